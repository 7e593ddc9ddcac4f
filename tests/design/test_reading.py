"""Errors that name the line and the field, limits on size, and the JSON Schema."""

import copy
import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from app.design import Design, describe, parse_design, read_design
from app.errors import InputError
from tests.engine.trials import BY_SEVERITY, SEVERITY, THOMPSON, document, rule

TEXT = """\
format: 1
title: Two drugs against usual care
blinding: open
review: decisions
factors:
  severity: [moderate, severe]
arms:
  - {id: usual_care, control: true}
  - {id: drug_a}
  - {id: drug_b, eligible: "severity == 'severe'"}
endpoints:
  death: {type: binary, better: lower, due_days: 28}
models:
  primary: {kind: conjugate, endpoint: death, prior: {beta: [1, 1]}, time: ignored}
quantities:
  p_best: {kind: best, model: primary}
  p_benefit: {kind: benefit, model: primary, margin: 0}
allocation: {kind: adaptive, weight: "p_best ** 0.5", floor: 0.1}
looks: {count: outcomes, first: 200, every: 100}
max_participants: 2000
rules:
  - {name: inferior, when: "p_benefit < 0.01", then: drop_arm}
  - {name: superior, when: "p_benefit > 0.995", then: stop_trial, verdict: success}
"""
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*/design.yaml"))


def refusal(text):
    with pytest.raises(InputError) as caught:
        read_design(text)
    return caught.value.problems[0]


@pytest.mark.parametrize(
    ("old", "new", "line", "field", "cause"),
    [
        ("review: decisions\n", "", None, "review", "required"),
        ("better: lower, ", "", 12, "endpoints.death.better", "required"),
        ("due_days", "due_day", 12, "endpoints.death.due_day", "unknown key"),
        ("blinding: open", "blinding: open\nblinding: double", 4, "blinding", "repeated"),
        ("margin: 0", "margin: 0, margin: 0.1", 17, "quantities.p_benefit.margin", "repeated"),
        ("kind: best", "kind: bset", 16, "quantities.p_best.kind", "'best'"),
        ("[1, 1]", "[1, -1]", 14, "models.primary.prior.beta[1]", "greater than"),
        ("{beta: [1, 1]}", "{gamma: [1, 1]}", 14, "models.primary.prior", "beta"),
        ("margin: 0", "margin: .nan", 17, "quantities.p_benefit.margin", "finite"),
        ("margin: 0", "margin: 5", 17, "quantities.p_benefit.margin", "0.05"),
        ("margin: 0", "margin: 20, scale: ratio", 17, "quantities.p_benefit.margin", "0.2"),
        ("margin: 0", "against: drug_c", 17, "quantities.p_benefit.against", "unknown arm"),
        ("p_benefit < 0.01", "p_benfit < 0.01", 22, "rules[0].when", "did you mean 'p_benefit'"),
        ("'severe'", "'sever'", 10, "arms[2].eligible", "unknown label"),
        ("id: drug_a", "id: Usual_Care", 9, "arms[1].id", "taken"),
        ("id: drug_a", "id: drug_a, control: true", 10, "arms[2].against", "several controls"),
        ("id: drug_a", "id: true", 9, "arms[1].id", "quotes"),
        ("endpoint: death", "endpoint: deaths", 14, "models.primary.endpoint", "unknown endpoint"),
        ("2000", "2,000", 20, "max_participants", "integer"),
        ("first: 200", "first: 2001", 19, "looks.first", "after all"),
        ("floor: 0.1", "floor: 0.4", 18, "allocation.floor", "3 open arms"),
        (", time: ignored", "", 14, "models.primary.time", "trend"),
        ("floor: 0.1}", "floor: 0.1", 19, "", "from line 18"),
        ("  severity", "\tseverity", 6, "", "cannot start"),
        ("title: Two", "title: !!python/name:os.getcwd Two", 2, "", "tag"),
    ],
)
def test_an_error_names_its_line_and_field(old, new, line, field, cause):
    assert old in TEXT
    problem = refusal(TEXT.replace(old, new, 1))
    assert (problem.line, problem.field) == (line, field)
    assert cause in problem.cause


@pytest.mark.parametrize(
    "text",
    [
        *("", "5", "[1]", "a: 1\n---\nb: 2", "a: \0", "? [a]\n: 1", "<<: 5", "%YAML 1.3\n---\na: 1", "a: !!bool x"),
        *("a: !!int ''", "a: !!omap [{a: 1}, {a: 2}]", 'a: "\\UFFFFFFFF"', 'a: "\\ud83d"', "a: !!str [1]"),
        pytest.param("a: " + "9" * 5000, id="digits"),
    ],
)
def test_what_is_no_design_is_refused_with_a_cause(text):
    assert refusal(text).cause


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 15))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 15))


@pytest.mark.parametrize(
    "text",
    [BOMB, MERGES, "a: &a [*a]", "- " * 50_000, "#" * 250_001],
    ids=["aliases", "merges", "cycle", "deep", "long"],
)
def test_oversized_documents_are_refused(text):
    assert "at most" in refusal(text).cause


def test_yaml_is_version_1_2():
    design = read_design(TEXT.replace("moderate,", "no, off, 2024-01-31,").replace("margin: 0", "margin: 1e-2"))
    assert design.factors["severity"].levels == ("no", "off", "2024-01-31", "severe")
    assert design.quantities["p_benefit"].margin == 0.01


def test_the_same_design_saved_in_other_ways_has_the_same_hash():
    text = TEXT.replace("usual care", "caf\xe9 \U0001f48a")
    design = read_design(text)
    for saved in (
        json.dumps(design.document),
        json.dumps(design.document, indent="\t", ensure_ascii=False),
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("model: primary}", "model: &m primary}").replace("model: primary,", "model: *m,"),
    ):
        assert read_design(saved).hash == design.hash
    assert read_design(text.replace("0.995", "0.99")).hash != design.hash


@pytest.fixture(scope="module")
def schema():
    jsonschema.Draft202012Validator.check_schema(Design.model_json_schema())
    return jsonschema.Draft202012Validator(Design.model_json_schema())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_each_example_fits_the_schema_and_is_read_back_the_same(path, schema):
    design = read_design(path.read_text(encoding="utf-8"))
    schema.validate(design.document)
    assert parse_design(design.document).hash == design.hash
    assert all(arm.id in describe(design) for arm in design.arms)


@pytest.mark.parametrize("change", [{"titel": "x"}, {"review": "some"}, {"endpoints": {"y": {"type": "binary"}}}])
def test_the_schema_refuses(change, schema):
    assert schema.is_valid(document())
    assert not schema.is_valid(document() | change)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(child)


def test_any_one_wrong_value_is_refused_or_harmless():
    settings = {"factors": SEVERITY, "populations": BY_SEVERITY, "allocation": THOMPSON, "prior": {"beta": [1, 1]}}
    whole = parse_design(document(**settings, rules=[rule("best < 0.1", "drop_arm")])).document
    strange = [None, True, -1, 0, 10**400, 1e308, np.nan, "", "x", "all", "\ud83d", [], [[]], {}, {"kind": []}, {1: 2}]
    refused = 0
    for parent, key in list(places(whole)):
        kept = parent[key]
        for parent[key] in strange:
            try:
                describe(parse_design(copy.deepcopy(whole)))
            except InputError:
                refused += 1
        parent[key] = kept
    assert refused > 900


def test_the_description_states_what_a_signer_needs():
    text = describe(read_design(TEXT.replace("margin: 0", "margin: 0.2, scale: ratio")))
    for fact in (
        "at most 2,000 participants",
        "only for participants with severity == 'severe'",
        "a lower rate is better, due 28 days",
        "Beta(1, 1)",
        "A site that lacks an arm randomizes among the remaining arms",
        "the ratio is below 0.8",
        "No open arm gets less than 0.1",
        "p_benefit > 0.995 for an arm other than the control, the trial stops, with the verdict success",
    ):
        assert fact in text
