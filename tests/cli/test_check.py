"""`equipoise check` and `equipoise schema`."""

from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from tests.api.client import design

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DEMO = (EXAMPLES / "demo" / "design.yaml").read_text()


def test_a_design_is_described_and_its_written_out_form_has_the_same_hash(equipoise):
    done = equipoise("check", EXAMPLES / "demo" / "design.yaml")
    assert done.code == 0
    assert all(word in done.out for word in ("usual_care", "28 days", "superior"))
    found = equipoise("check", EXAMPLES / "demo" / "design.yaml", "--json").json
    assert found["hash"] in done.out
    assert equipoise("check", found["design"], "--json").json["hash"] == found["hash"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("better: lower", "better: less", "endpoints.death.better"),
        ("review: none", "review: none\nrevue: all", "revue: unknown key"),
        ("review: none", "review: none\nreview: all", "review: this key is repeated"),
        ("p_benefit < 0.01", "p_benfit < 0.01", "p_benfit"),
        ("floor: 0.15", "floor: 0.5", "allocation"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(equipoise, tmp_path, old, new, named):
    text = DEMO.replace(old, new)
    (tmp_path / "d.yaml").write_text(text)
    done = equipoise("check", tmp_path / "d.yaml")
    line = text[: text.index(new) + len(new)].count("\n") + 1
    assert (done.code, done.out) == (2, "")
    assert f"d.yaml: line {line}: " in done.err
    assert named in done.err


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"title: \xe9", "UTF-8")])
def test_a_file_that_cannot_be_read(equipoise, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "d.yaml").write_bytes(content)
    done = equipoise("check", tmp_path / "d.yaml")
    assert done.code == 2
    assert cause in done.err


def test_the_schema_accepts_every_example_and_refuses_faults(equipoise):
    schema = equipoise("schema").json
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in EXAMPLES.glob("*/design.yaml"):
        assert [f"{path.parent.name}: {each}" for each in validator.iter_errors(YAML(typ="safe").load(path))] == []
    assert validator.is_valid(design())
    for change in ({"revue": "all"}, {"blinding": "triple"}, {"arms": []}, {"endpoints": {"x": {"type": "binary"}}}):
        assert not validator.is_valid(design(**change))
