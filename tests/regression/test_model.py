"""`kind: regression` as a design uses it."""

import json

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from app.design.checks import parse_design
from app.design.description import describe
from app.engine.single import analyse_undated
from app.errors import InputError
from app.stats.models.regression import standard
from app.stats.regression import diagnostics
from tests.regression.trials import BINARY, Analysed, assert_agrees, counted, design_of, person, weighted

BENEFIT = {"p": {"kind": "benefit", "model": "m"}}
MARKER = {"marker": ["neg", "pos"]}
BY_MARKER = {"neg": "marker == 'neg'", "pos": "marker == 'pos'"}
REFERENCE = {"prior": "reference"}
ENDPOINTS = {
    "logit": (BINARY, {}, 0),
    "probit": (BINARY, {"link": "probit"}, 1),
    "continuous": ({**BINARY, "type": "continuous"}, {"prior": {"mean": 0, "sd": 5, "residual_sd": 1}}, 2.5),
    "poisson": ({**BINARY, "type": "count"}, {**REFERENCE, "counts": "poisson"}, {"count": 0, "exposure": 1}),
    "negative_binomial": ({**BINARY, "type": "count"}, REFERENCE, {"count": 0, "exposure": 1}),
    "hazard": ({**BINARY, "type": "time_to_event", "due_days": 90}, REFERENCE, {"days": 90, "event": 0}),
    "ordinal": ({**BINARY, "type": "ordinal", "levels": list("12345")}, {}, "2"),
    "categorical": ({**BINARY, "type": "categorical", "levels": list("abc"), "scores": [0, 1, 0]}, {}, "a"),
}


@pytest.mark.parametrize("name", ENDPOINTS)
def test_sparse_data_give_a_valid_posterior(name):
    """No events, or one level only; an arm and a level with nobody; a site of one."""
    endpoint, model, value = ENDPOINTS[name]
    model = {"terms": ["site", "marker", ["arm", "marker"]], "time": {"every_days": 30}, **model}
    design = design_of(model, endpoint, ("control", "drug", "empty"), factors=MARKER, quantities=BENEFIT)
    people = [person(("control", "drug")[n % 2], value, 10.0 * n, site=int(n == 3), marker="neg") for n in range(6)]
    analysed = Analysed(design, people, 0.01)
    chance, error = analysed.quantity("p")
    assert np.all((chance[0, 1:] > 0.02) & (chance[0, 1:] < 0.98) & (error[0, 1:] <= 0.01))
    assert np.all(analysed.posterior.quantile(0.1).value < analysed.posterior.quantile(0.9).value)
    assert not analysed.effort.failures
    json.dumps(analysed.posterior.diagnostics(0), allow_nan=False)
    assert "regression of y" in str(describe(design))
    assert parse_design(design.document).hash == design.hash


@pytest.mark.parametrize("name", ENDPOINTS)
def test_an_analysis_of_nobody_is_the_prior_or_undefined(name):
    endpoint, model, _ = ENDPOINTS[name]
    model = {"terms": ["site", "age"], "time": {"every_days": 30}, **model}
    analysed = Analysed(design_of(model, endpoint, factors={"age": {"min": 0, "max": 9}}, quantities=BENEFIT), [], 0.01)
    chance, error = analysed.quantity("p")
    if model.get("prior") == "reference":
        assert np.isnan(chance).all()
    else:
        assert_agrees((chance[0, 1], error[0, 1]), 0.5)
    assert not analysed.effort.failures
    json.dumps(analysed.posterior.diagnostics(0), allow_nan=False)


def test_a_signature_weighs_its_subtypes_by_their_stated_prevalence():
    model = {"terms": ["arm", "marker", ["arm", "marker"]], "prevalence": {"neg": 1, "pos": 3}}
    cells = [("control", "neg", 3, 12), ("drug", "neg", 2, 12), ("control", "pos", 1, 4), ("drug", "pos", 3, 4)]
    people = [each for arm, marker, *counts in cells for each in counted(arm, *counts, marker=marker)]
    analysed = Analysed(design_of(model, factors=MARKER, populations=BY_MARKER, quantities=BENEFIT), people)

    base, arm, marker, both = np.random.default_rng(1).normal(size=(4, 1_000_000)) * np.c_[[2.5, 2, 2, 1]]
    rates = expit(base + np.array([0 * base, arm, marker, arm + marker + both]))
    log_weights = binom.logpmf(np.c_[[3, 2, 1, 3]], np.c_[[12, 12, 4, 4]], rates).sum(0)
    gain = rates[1::2] - rates[::2]
    expected = weighted(np.vstack([[0.25, 0.75] @ gain, gain]) > 0, log_weights)
    assert_agrees([each[:, 1] for each in analysed.quantity("p")], *expected)


def test_controls_that_borrow_from_each_other():
    model = {"terms": [{"of": "arm", "arms": ["control", "other"], "sd": {"half_normal": 0.3}}]}
    people = counted("control", 2, 10) + counted("other", 9, 20) + counted("drug", 6, 10)
    analysed = Analysed(design_of(model, arms=("control", "other", "drug"), quantities=BENEFIT), people)

    base, sd, first, second, drug = np.random.default_rng(1).normal(size=(5, 1_000_000)) * np.c_[[2.5, 0.3, 1, 1, 2]]
    rates = expit(base + np.array([sd * first, sd * second, drug]))
    log_weights = binom.logpmf(np.c_[[2, 9, 6]], np.c_[[10, 20, 10]], rates).sum(0)
    assert_agrees([each[0, 0] for each in analysed.posterior.mean()], *weighted(rates, log_weights))
    assert_agrees([each[0, 1:] for each in analysed.quantity("p")], *weighted(rates[1:] > rates[0], log_weights))


@pytest.mark.parametrize(
    ("term", "covariance"),
    [
        ({"doses": {"control": 0, "b": 30, "a": 10}}, [[0.5, 0.5], [0.5, 1.5]] * np.array(4 / 3)),
        ({"doses": {"control": 0, "a": 5, "b": 10}, "walk": 2}, [[1, 2], [2, 5]]),
        ({"grid": {"control": [1, 1], "a": [2, 1], "b": [2, 2]}}, [[1, 0.5], [0.5, 1]]),
    ],
)
def test_the_prior_of_a_walk_over_doses(term, covariance):
    model = {"terms": [{**term, "sd": 1}], "prior": {"mean": 0, "sd": 1, "residual_sd": 1}}
    analysed = Analysed(design_of(model, {**BINARY, "type": "continuous"}, ("control", "a", "b")), [])
    means = analysed.posterior.forecast(0, 40_000, np.random.default_rng(1)).parameters
    assert np.cov(means[1:] - means[0]) == pytest.approx(np.array(covariance), rel=0.05)


def test_the_latest_bucket_can_be_longer():
    people = [person("drug", day % 2, float(day)) for day in range(100)]
    analysed = Analysed(design_of({"time": {"every_days": 10, "latest_days": 40}}), people)
    assert np.bincount(analysed.posterior.trials[0].variables.rows["calendar time"]).tolist() == [40, *[10] * 6]


def test_changing_units_changes_no_probability():
    rng = np.random.default_rng(1)
    values, ages = rng.normal(size=30) + np.arange(30) % 2 / 2, rng.uniform(size=30)

    def chance(unit, zero):
        people = [
            person(("control", "drug")[n % 2], zero + unit * values[n], age=unit * ages[n], site=n % 3)
            for n in range(30)
        ]
        model, factors = {**REFERENCE, "terms": ["age", "site"]}, {"age": {"min": 0, "max": 1e9}}
        design = design_of(model, {**BINARY, "type": "continuous"}, factors=factors, quantities=BENEFIT)
        return [each[0, 1] for each in Analysed(design, people).quantity("p")]

    assert_agrees(chance(1e-6, 0), *chance(1e6, 1e9))


def test_it_draws_more_near_a_threshold():
    def error(threshold):
        rules = [{"name": "wins", "when": f"p > {threshold}", "then": "stop_trial", "verdict": "success"}]
        people = counted("control", 10, 40) + counted("drug", 15, 40)
        return [each[0, 1] for each in Analysed(design_of({}, quantities=BENEFIT, rules=rules), people).quantity("p")]

    value, far = error(0.999)
    assert error(round(value, 3))[1] < far / 2


def test_failed_diagnostics_are_reported(monkeypatch):
    monkeypatch.setattr(diagnostics, "LEAST_EFFICIENCY", 2)
    monkeypatch.setattr(diagnostics, "LARGEST_R_HAT", 0.5)
    results = analyse_undated(design_of({}, quantities=BENEFIT), counted("control", 1, 4) + counted("drug", 2, 4))
    assert "model m: the chains disagree" in results["failure"]
    assert results["diagnostics"]["m"]["fits"][0]["failures"]


def test_predictive_checks_show_a_missing_interaction():
    cells = [("control", "neg", 15), ("drug", "neg", 45), ("control", "pos", 45), ("drug", "pos", 15)]
    people = [each for arm, marker, ones in cells for each in counted(arm, ones, 60, marker=marker)]

    def least_tail(terms):
        results = analyse_undated(design_of({"terms": terms}, factors=MARKER), people)
        return min(check["tail"] for check in results["diagnostics"]["m"]["checks"])

    assert least_tail(["marker"]) < 0.02 < 0.2 < least_tail(["marker", {"of": ["arm", "marker"], "sd": 5}])


def test_only_time_adjustment_lets_earlier_controls_count():
    people = counted("control", 30, 40, offered=["control"])
    people += counted("control", 5, 20, day=100.0) + counted("drug", 10, 20, day=100.0)

    def outcomes(time):
        analysed = Analysed(design_of({"time": time}, quantities=BENEFIT), people)
        analysed.quantity("p")
        return [fit["outcomes"] for fit in analysed.posterior.diagnostics(0)["fits"]]

    assert (outcomes("ignored"), outcomes({"every_days": 30})) == ([40], [80])


def test_binned_averages_are_those_over_every_participant(monkeypatch):
    rng = np.random.default_rng(1)
    people = [
        person(
            ("control", "drug")[n % 2], str(int(np.clip(age + rng.logistic(), 1, 5))), site=n % 40, age=age, marker=m
        )
        for n, (age, m) in enumerate(zip(rng.normal(3, 1.5, 600), rng.choice(["neg", "pos"], 600), strict=True))
    ]
    factors = {**MARKER, "age": {"min": -9, "max": 19}}
    design = design_of({"terms": ["age", "site", ["arm", "marker"]]}, ENDPOINTS["ordinal"][0], factors=factors)
    binned = Analysed(design, people, 0.02).posterior.mean().value
    monkeypatch.setattr(standard, "BINS", 1000)
    exact = Analysed(design, people, 0.02).posterior.mean().value
    assert 0 < np.abs(binned - exact).max() < 2e-4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"terms": ["markr"]}, "terms.0.of.*unknown factor 'markr'"),
        ({"terms": ["marker", "marker"]}, "the term is repeated"),
        ({"terms": [{"doses": {"control": 1, "drug": 1}}]}, "two arms have the same dose"),
        ({"terms": [{"grid": {"control": [1, 1], "drugs": [1, 2]}}]}, "unknown arm 'drugs'"),
        ({"terms": [{"of": "site", "walk": 1}]}, "a walk needs an order"),
        ({"terms": [{"of": "marker", "sd": "wide"}]}, "expected a number, learnt"),
        ({"intervals": [30]}, "a setting for a time_to_event endpoint"),
        ({"prior": {"dirichlet": 1}}, "needs the prior"),
        ({"offset": {"marker": {"neg": 1}}}, "an amount for each level"),
        ({"prevalence": {"neg": 1}}, "marker pos is in none of these"),
        ({"prevalence": {"all": 1, "neg": 1}}, "is in more than one"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(InputError, match=message):
        design_of(model, factors=MARKER, populations=BY_MARKER)


def test_the_rounding_of_a_clock_does_not_change_the_draws():
    endpoint = {**BINARY, "type": "time_to_event", "due_days": 900}
    terms = ["site", {"of": ["arm", "marker"], "sd": "learnt"}]
    design = design_of(
        {"prior": "reference", "terms": terms},
        endpoint,
        ("control", "drug", "empty"),
        factors=MARKER,
        quantities=BENEFIT,
    )
    days, noise = np.random.default_rng(1).exponential(100, (2, 60))

    def chances(days):
        people = [
            person(("control", "drug")[n % 2], {"days": day, "event": 1}, site=n % 7, marker="neg")
            for n, day in enumerate(days)
        ]
        return Analysed(design, people, 0.01).quantity("p")[0][0, 1:]

    assert chances(days + 1e-13 * noise) == pytest.approx(chances(days), rel=1e-9)
