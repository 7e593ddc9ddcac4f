"""The checks before a release catch planted faults, and let a sound analysis through."""

import json

import numpy as np
import pytest
from scipy import stats

from app.engine.checks import _fisher
from app.stats.endpoints.binary import Binary
from app.stats.exact.posterior import ExactPosterior
from tests.engine.trials import (
    BY_SEVERITY,
    CONTROL,
    MILD,
    SEVERE,
    SEVERITY,
    THOMPSON,
    column,
    design_of,
    look_at,
    rated,
    results_of,
    rule,
    valued,
    waiting,
)

A_WINS = rated(c=(50, 100), a=(20, 100), b=(48, 100))


def checks_of(participants, state=None, day=0.0, drawn=(), **settings):
    return results_of(design_of(**settings), participants, state=state, day=day, drawn=drawn)["checks"]


def test_a_sound_analysis_is_explained_and_not_held():
    checks = checks_of(A_WINS, allocation=THOMPSON | {"floor": 0.1})
    assert checks["holds"] == []
    assert checks["summary"] == (
        "a gains most, from 33% to 80%, because the weights follow best: "
        "its raw rate of y is 0.2 against 0.5 for c, where lower is better."
    )
    assert json.loads(json.dumps(checks, allow_nan=False)) == checks


def test_the_raw_statistic_is_pearsons_for_equal_arms():
    z = column(checks_of(A_WINS)["direction"], "z")["a"]
    assert z == pytest.approx(stats.chi2_contingency([[50, 50], [20, 80]], correction=False).statistic ** 0.5)


def test_a_model_that_swaps_the_arms_is_held(monkeypatch):
    right = ExactPosterior.contrast_above
    monkeypatch.setattr(ExactPosterior, "contrast_above", lambda *given: right(*given).complement())
    (hold,) = checks_of(A_WINS)["holds"]
    assert hold.startswith("The model m gives a a probability of")


def test_totals_that_are_coded_the_wrong_way_round_are_held(monkeypatch):
    monkeypatch.setattr(Binary, "summands", lambda _, outcomes, window, origin: [1 - outcomes.value[window]])
    assert "0.2 against 0.5" in checks_of(A_WINS)["holds"][0]


def test_a_weight_that_favours_the_worst_arm_is_held():
    holds = checks_of(A_WINS, allocation=THOMPSON | {"weight": "1 - best"})["holds"]
    assert holds[0] == "The table favours c, but its raw rate of y is 0.5 against 0.2 for a, where lower is better."


def test_success_for_a_clearly_worse_arm_is_held():
    rules = [rule("benefit < 0.001", "stop_trial", verdict="success")]
    (hold,) = checks_of(rated(c=(20, 100), a=(50, 100), b=(20, 100)), rules=rules)["holds"]
    assert hold.startswith("Success is declared for a")


def test_raw_rates_compare_like_with_like():
    arms = [CONTROL, {"id": "a"}, {"id": "b", "eligible": "severity == 'severe'"}]
    people = rated(MILD, c=(10, 400), a=(10, 400)) + rated(SEVERE, c=(50, 100), a=(50, 100), b=(45, 100))
    checks = checks_of(people, arms=arms, factors=SEVERITY)
    assert (column(checks["direction"], "raw_against"), checks["holds"]) == ({"a": 0.12, "b": 0.5}, [])


@pytest.mark.parametrize("people", [[], waiting("a", 3), rated(c=(0, 9), a=(0, 9)), rated(c=(2, 2), a=(0, 2))])
def test_little_data_is_not_held(people):
    assert checks_of(people, allocation=THOMPSON)["holds"] == []


def test_a_reversal_is_held_but_a_first_table_is_not():
    design = design_of(allocation=THOMPSON)
    first, state = look_at(design, A_WINS)
    assert first["checks"]["holds"] == []
    second = results_of(design, A_WINS + rated(a=(150, 200), b=(0, 200)), state=state)
    assert second["checks"]["holds"] == ["The probability of b jumps from 0% to 100%."]


def test_a_share_freed_by_a_drop_is_explained_by_the_rule():
    checks = checks_of(rated(c=(20, 100), a=(20, 100), b=(50, 100)), rules=[rule("benefit < 0.01", "drop_arm")])
    assert checks["summary"] == "c gains most, from 33% to 50%, because the rule drop_arm acts on b."
    assert column(checks["jump"], "rescaled") == column(checks["jump"], "after")


def test_outcomes_missing_mostly_in_one_arm_are_held_and_pending_ones_are_not():
    people = A_WINS + waiting("a", 30) + valued("c", [None] * 2)
    assert checks_of(people, day=27)["holds"] == []
    checks = checks_of(people, day=28)
    assert checks["holds"] == ["y is missing for 23% of a, and for 1% of the others."]
    assert column(checks["completeness"], "complete") == {"c": 100 / 102, "a": 100 / 130, "b": 1}


@pytest.mark.parametrize("case", [(30, 130, 32, 332), (0, 5, 3, 9), (900, 5000, 1700, 10_000)])
def test_fishers_tail_matches_scipy(case):
    marked, size, all_marked, total = case
    assert _fisher(*case) == pytest.approx(stats.hypergeom.sf(marked - 1, total, all_marked, size), rel=1e-8)


def test_allocations_that_ignore_their_probabilities_are_held():
    stated, rng = {"c": 0.2, "a": 0.6, "b": 0.2}, np.random.default_rng(1)
    fair = checks_of(A_WINS, drawn=[(arm, stated) for arm in rng.choice(list(stated), 300, p=list(stated.values()))])
    assert fair["holds"] == []
    assert column(fair["allocations"], "expected") == pytest.approx({"c": 60, "a": 180, "b": 60})
    even = checks_of(A_WINS, drawn=[(each.arm, stated) for each in A_WINS])
    assert "a has 100 participants, where its probabilities give 180.0." in even["holds"]


def test_raw_outcomes_are_compared_within_subtypes_as_an_adjusted_model_does():
    """Pooled, a has 19% against 37%, only because its participants are mostly mild."""
    models = {"m": {"kind": "regression", "endpoint": "y", "terms": ["severity"]}}
    people = rated(MILD, c=(10, 100), a=(44, 400)) + rated(SEVERE, c=(100, 200), a=(53, 100))
    checks = checks_of(people, arms=[CONTROL, {"id": "a"}], factors=SEVERITY, populations=BY_SEVERITY, models=models)
    assert checks["holds"] == []
    assert -1 < column(checks["direction"], "z")["a"] < 0


def test_an_ordinal_outcome_is_checked_by_its_scores():
    endpoint = {"type": "ordinal", "better": "higher", "levels": ["dead", "ill", "well"], "scores": [0, 7, 10]}
    people = valued("c", ["dead", "ill"] * 30) + valued("a", ["ill", "well"] * 30)
    checks = checks_of(people, endpoint=endpoint, models={"m": {"kind": "regression", "endpoint": "y"}})
    assert (column(checks["direction"], "raw"), checks["holds"]) == ({"a": 8.5}, [])
    assert column(checks["direction"], "probability_better")["a"] > 0.99
