"""Longitudinal models, against closed forms, brute force and calibration."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from app.engine.records import data_of
from app.errors import InputError
from app.stats.imputation.gaps import find_gaps
from app.stats.posterior import SIMULATED
from tests.engine.trials import BY_SEVERITY, CONTROL, MILD, SEVERE, SEVERITY, results_of
from tests.prediction.cases import CONTINUOUS, assert_agrees, computed, lower_rate, predictive, two_arms, visited
from tests.samples import samples  # noqa: F401

VISITS = {"visits": {"early": 10, "last": 20}}
KEYS = ["y.early", "y"]
NONE = np.nan
MOMENTS = {"mean": {"kind": "mean"}, "variance": {"kind": "variance"}}
BENEFIT = {"benefit": {"kind": "benefit"}}
KINDS = pytest.mark.parametrize("kind", ["conjugate", "regression"])


def normal_design(quantities, kind="conjugate", **impute):
    return two_arms(quantities, CONTINUOUS | VISITS, {"kind": kind, "prior": "reference", "impute": impute})


def correlated(rng, size, known, mean=0.0):
    rows = rng.multivariate_normal([0, mean], [[1, 0.85], [0.85, 1]], size)
    rows[known:, 1] = NONE
    return rows


def both_arms(a, c):
    return visited("a", KEYS, a) + visited("c", KEYS, c)


@KINDS
def test_a_mean_is_andersons_estimate_with_its_variance(kind):
    """The maximum likelihood estimate for a bivariate normal with values missing (Anderson 1957)."""
    a = correlated(np.random.default_rng(1), 600, 200)
    found = computed(normal_design(MOMENTS, kind), both_arms(a, a), 25)
    line, early = stats.linregress(*a[:200].T), a[:, 0]
    residual = a[:200, 1].var() * (1 - line.rvalue**2)
    assert found["mean"][0] == pytest.approx(line.intercept + line.slope * early.mean(), abs=0.002)
    assert found["variance"][0] == pytest.approx(residual / 200 + line.slope**2 * early.var() / 600, rel=0.04)


@KINDS
def test_units_change_no_probability(kind):
    rng = np.random.default_rng(2)
    a, c, design = correlated(rng, 40, 15, 0.2), correlated(rng, 40, 15), normal_design(BENEFIT, kind)
    plain = computed(design, both_arms(a, c), 25)["benefit"]
    scaled = computed(design, both_arms(1e3 * a + 5e6, 1e3 * c + 5e6), 25)["benefit"]
    assert scaled[0] == pytest.approx(plain[0], abs=plain[1])


def binary_rows(table, pending):
    """Participants by early visit and outcome, then by early visit alone."""
    rows = [[early, last] for early in (0, 1) for last in (0, 1) for _ in range(table[early][last])]
    return rows + [[early, NONE] for early in (0, 1) for _ in range(pending[early])]


TABLES, PENDING = np.array([[[14, 2], [3, 5]], [[10, 2], [2, 10]]]), np.array([[14, 6], [9, 11]])
BINARY = both_arms(*map(binary_rows, TABLES, PENDING))


@pytest.mark.parametrize("earlier", [None, [[30, 1], [10, 10]]])
def test_a_binary_outcome_is_imputed_from_the_shared_table(earlier):
    rng, draws = np.random.default_rng(3), 40_000
    impute = {"borrow": "fully"} | ({"earlier": {"tables": [earlier]}} if earlier else {})
    design = two_arms(BENEFIT | {"p": predictive("now", above=0.9)}, VISITS, {"impute": impute})
    table = TABLES.sum(0) + np.array(earlier or 0)
    table = table + (table.sum(0) + 0.5) / (table.sum() + 1)
    a, c = (TABLES[..., 1].sum(1) + rng.binomial(PENDING, rng.beta(*table.T[::-1], (draws, 2))[:, None]).sum(-1)).T
    found = computed(design, BINARY, 25)
    assert_agrees(found["benefit"], rng.beta(a + 1, 45 - a) < rng.beta(c + 1, 45 - c))
    assert_agrees(found["p"], lower_rate(np.ogrid[:45, :45], (44, 44))[a, c] > 0.9)


def test_a_regression_on_imputed_binary_outcomes_agrees_with_the_conjugate_model():
    people = BINARY * 3
    plain, regression = (
        computed(two_arms({"p": {"kind": "benefit", "margin": 0.15}}, VISITS, {"kind": kind, "impute": {}}), people, 25)
        for kind in ("conjugate", "regression")
    )
    assert 0.1 < plain["p"][0] < 0.9
    assert regression["p"][0] == pytest.approx(plain["p"][0], abs=0.02)


@pytest.mark.parametrize("size", ["now", 500])
@pytest.mark.parametrize("binary", [False, True])
def test_a_regressions_prediction_counts_what_the_visits_have_shown(size, binary):
    """The conjugate model completes the data, and the regression reweights its draws."""
    rng = np.random.default_rng(8)
    a, c = correlated(rng, 150, 60, 0.17), correlated(rng, 150, 60)
    a, c = (np.where(np.isnan(each), NONE, each > 0) if binary else each for each in (a, c))
    endpoint, quantities = VISITS | ({"better": "higher"} if binary else CONTINUOUS), {"p": predictive(size, above=0.9)}
    completed, approximated = (
        computed(
            two_arms(quantities, endpoint, {"kind": kind, "prior": "reference", "impute": {}}), both_arms(a, c), 25
        )
        for kind in ("conjugate", "regression")
    )
    assert 0.05 < completed["p"][0] < 0.95
    assert approximated["p"][0] == pytest.approx(completed["p"][0], abs=0.03)


def test_imputed_arms_are_compared_on_one_case_mix():
    """The arm has mostly mild participants and the control mostly severe ones. Within each, they are alike."""
    mild, severe = binary_rows([[16, 1], [2, 1]], [2, 0]), binary_rows([[2, 2], [2, 14]], [0, 2])
    people = visited("a", KEYS, mild * 4, MILD) + visited("c", KEYS, mild, MILD)
    people += visited("a", KEYS, severe, SEVERE) + visited("c", KEYS, severe * 4, SEVERE)
    design = two_arms(BENEFIT, VISITS, {"impute": {}}, factors=SEVERITY, populations=BY_SEVERITY)
    assert computed(design, people, 25, SIMULATED)["benefit"][0] > 0.999
    found = computed(design, people, 25, SIMULATED, strata=np.array([[0, 1]]))
    assert found["benefit"][0] == pytest.approx(0.5, abs=0.05)


def test_cervical_dystonia_agrees_with_a_mixed_model(samples):  # noqa: F811
    """The mixed model shares nothing between arms, so this borrows the least. Priors and REML still differ a little."""
    scores = defaultdict(lambda: [NONE] * 6)
    with (samples / "trials/cdystonia.csv").open() as file:
        for row in csv.DictReader(file):
            place = (0, 2, 4, 8, 12, 16).index(int(row["week"]))
            scores[int(row["site"]), int(row["id"]), row["treat"]][place] = float(row["twstrs"] or "nan")
    treat, rows = np.array([key[2] for key in sorted(scores)]), np.array([scores[key][:5] for key in sorted(scores)])
    rows[0::4, 3:] = rows[1::4, 4:] = NONE
    visits = {"visits": {f"week_{week}": 7 * week for week in (0, 2, 4, 8, 12)}}
    model = {"kind": "regression", "prior": "reference", "impute": {"borrow": 0.5}}
    quantities = {name: {"kind": "effect", "probability": stats.norm.cdf(z)} for name, z in (("low", -1), ("high", 1))}
    reference = json.loads((Path(__file__).parents[1] / "reference/imputation_cdystonia.json").read_text())
    for dose, code, other in (("5000", "2", "1"), ("10000", "1", "2")):
        design = two_arms(quantities, CONTINUOUS | visits, model, arms=[CONTROL, {"id": "b"}, {"id": "a"}])
        keys, arms = list(design.endpoints["y"].series("y")), {"c": "3", "b": other, "a": code}
        found = computed(design, [each for arm in arms for each in visited(arm, keys, rows[treat == arms[arm]])], 90)
        low, high, expected = found["low"][0], found["high"][0], reference["week_12_against_placebo"][dose]
        assert (low + high) / 2 == pytest.approx(expected["mean"], abs=0.1 * expected["sd"])
        assert (high - low) / 2 == pytest.approx(expected["sd"], rel=0.1)


def test_an_auxiliary_endpoint_in_bins_serves_as_a_visit_does():
    endpoints = {
        "y": {"type": "binary", "better": "lower", "due_days": 20},
        "scan": {"type": "continuous", "better": "lower", "due_days": 10},
    }
    impute = {"using": ["scan"], "bins": {"scan": [0.5]}}
    rows = map(binary_rows, TABLES, PENDING)
    people = [each for arm, own in zip("ac", rows, strict=True) for each in visited(arm, ["scan", "y"], own)]
    found = computed(two_arms(BENEFIT, model={"impute": impute}, endpoints=endpoints), people, 25)
    assert found == computed(two_arms(BENEFIT, VISITS, {"impute": {}}), BINARY, 25)


@KINDS
def test_a_delta_moves_missing_outcomes_and_not_pending_ones(kind):
    a = correlated(np.random.default_rng(4), 100, 75)
    plain, moved = (normal_design({"mean": {"kind": "mean"}}, kind, **each) for each in ({}, {"delta": {"a": -2}}))
    for day, shift in ((25, 0), (100, -0.5)):
        means = [computed(each, both_arms(a, a), day)["mean"][0] for each in (plain, moved)]
        assert means[1] - means[0] == pytest.approx(shift, abs=0.005)


def test_with_nothing_pending_a_prediction_follows_the_imputed_analysis():
    """The complete cases favour the arm, whose worse participants have left."""
    rng = np.random.default_rng(5)
    a, c = correlated(rng, 200, 200), correlated(rng, 200, 200)
    a[a[:, 0] < -0.3, 1] = NONE
    quantities = BENEFIT | {"p": predictive("now")}
    imputed = computed(normal_design(quantities), both_arms(a, c), 100)
    complete = computed(two_arms(quantities, CONTINUOUS | VISITS, {"prior": "reference"}), both_arms(a, c), 100)
    assert imputed["benefit"][0] < 0.9 < 0.99 < complete["benefit"][0]
    assert (imputed["p"][0], complete["p"][0]) == (0, 1)


def test_earlier_data_predict_before_any_outcome_is_in():
    earlier = {"participants": 1e4, "means": [10, 50], "sds": [2, 5], "correlations": [0.8]}
    design = normal_design(BENEFIT, borrow="fully", earlier=earlier)
    cut = design.cut(data_of(design, visited("a", KEYS, [[12, NONE], [8, NONE]])), 15)
    [gaps] = find_gaps(design.models["m"].impute, "y", cut)
    law = gaps.law(np.random.default_rng(0), 1000)
    assert [*law.mean.mean(0), law.sd.mean()] == pytest.approx([54, 46, 3], abs=0.02)


@KINDS
@pytest.mark.parametrize("endpoint", [{}, CONTINUOUS], ids=["binary", "continuous"])
@pytest.mark.parametrize("rows", [[], [[NONE, NONE]], [[1, NONE]], [[NONE, 1], [0, NONE]], [[1, 1]] * 9 + [[1, NONE]]])
def test_next_to_no_data_gives_a_valid_analysis(kind, endpoint, rows):
    model = {"kind": kind, "prior": "reference", "impute": {}}
    design = two_arms(BENEFIT | {"p": predictive("max")}, endpoint | VISITS, model, max_participants=30)
    results = results_of(design, both_arms(rows, rows), day=25, precision=SIMULATED)
    assert results["failure"] is None
    assert all(0 <= row["value"] <= 1 for row in results["quantities"])


@pytest.mark.parametrize(
    ("endpoint", "impute", "message"),
    [
        ({}, {}, "nothing to impute from"),
        (VISITS, {"using": ["z"]}, "unknown endpoint 'z'"),
        (VISITS, {"delta": {"b": 1}}, "unknown arm 'b'"),
        (VISITS, {"earlier": {"tables": [[[1, 2]]]}}, "2 rows of 2 counts"),
        (VISITS | CONTINUOUS, {"earlier": {"means": [1]}}, "2 means and sds"),
        ({"type": "count"}, {}, "only a binary or continuous"),
    ],
)
def test_faults_are_named(endpoint, impute, message):
    with pytest.raises(InputError, match=message):
        two_arms(BENEFIT, endpoint, {"prior": "reference", "impute": impute})
