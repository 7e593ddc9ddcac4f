from docs.reference.generate import FOLDER, pages


def test_the_references_are_current():
    written, current = {each.name: each.read_text(encoding="utf-8") for each in FOLDER.glob("*.md")}, pages()
    stale = sorted(name for name in written | current if written.get(name) != current.get(name))
    assert not stale, "Run `make reference`."
