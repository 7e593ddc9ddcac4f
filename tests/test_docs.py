"""The manual names only pages, files, commands, options and settings that exist."""

import argparse
import re
from functools import cache
from importlib import import_module
from pathlib import Path

from app.cli.main import COMMANDS
from app.infra.settings import PREFIX, Settings

ROOT = Path(__file__).parents[1]
PATHS = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md")]
PAGES = {path: path.read_text(encoding="utf-8") for path in PATHS}


def found(pattern):
    matches = [(path, each) for path, text in PAGES.items() for each in re.findall(pattern, text, re.MULTILINE)]
    assert matches
    return matches


def links():
    for page, (file, anchor) in found(r'(?:\]\(|src=")(?!https:)([^)"#]*)#?([^)"]*)'):
        yield page, (page.parent / file).resolve() if file else page.resolve(), anchor


@cache
def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@cache
def parser_of(command):
    parser = argparse.ArgumentParser()
    import_module(f"app.cli.{command.replace('-', '_')}").configure(parser)
    return parser


def test_links_resolve():
    assert not [link for link in links() if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))]


def test_each_page_and_example_is_listed():
    listed = {to for page, to, _ in links() if page in (ROOT / "README.md", ROOT / "examples/README.md")}
    wanted = [*ROOT.glob("docs/**/*.md"), *(each.parent for each in ROOT.glob("examples/*/design.yaml"))]
    assert not [each for each in wanted if each.resolve() not in listed]


def test_commands_take_the_options_that_they_are_shown_with():
    for page, (command, rest) in found(r"(?<![\w/.-])equipoise ([a-z][\w-]*)((?:\\\n|[^`|#\n])*)"):
        assert command in COMMANDS, page
        parser, words = parser_of(command), rest.split()
        for tasks in (each.choices for each in parser._actions if isinstance(each, argparse._SubParsersAction)):
            parser = tasks[words[0]] if words else parser
        assert {word for word in words if word.startswith("--")} <= parser._option_string_actions.keys(), (page, rest)


def test_files_and_modules_exist():
    files = found(r"(?<![\w/])((?:app|tests|examples|monitoring|requirements)/[\w./-]*\w)")
    assert not [each for each in files if not (ROOT / each[1]).exists()]
    modules = [(page, ROOT / name.replace(".", "/")) for page, name in found(r"python -m ([\w.]+)")]
    assert not [(page, path) for page, path in modules if not (path.is_dir() or path.with_suffix(".py").exists())]


def test_settings_exist():
    known = {name.upper() for name in Settings.model_fields} | {"URL", "TOKEN"}  # Those two are the commands' own.
    assert not [each for each in found(rf"{PREFIX}([A-Z_]+)") if each[1] not in known]


def test_requests_have_routes():
    """A page may leave out the start of a path, and give an id in place of its name."""
    routes = re.findall(r"^\| `([A-Z]+) (\S+)`", PAGES[ROOT / "docs/reference/api.md"], re.MULTILINE)
    routes = [(method, path.replace("…", "/trials/{trial}").split("/")) for method, path in routes]
    routes += [("GET", ["", "metrics"]), ("POST", ["", "log-in"])]  # The OpenAPI document leaves these out.

    def ends(route, steps):
        tail = route[-len(steps) :]
        return len(tail) == len(steps) and all(
            own == step or (own[:1] == "{" and (step[0] == "{" or len(step) == 1))
            for own, step in zip(tail, steps, strict=True)
        )

    assert not [
        (page, method, path)
        for page, (method, path) in found(r"`(GET|POST) …?/([^`? ]+)")
        if not any(method == own and ends(route, path.split("/")) for own, route in routes)
    ]
