"""The numbers behind tables and figures, against published values, peers and brute force."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from app.design import parse_design
from app.engine import single
from app.engine.charts import chart_rows, kaplan_meier
from app.engine.records import Participant, Report
from app.reports import intervals, wording
from app.reports.course import Analysed
from app.reports.plots.densities import density, likelihood
from app.reports.readings import comparisons, readings
from tests.api.client import CONTROL, GOOD, POOR, design


def analysed(values, endpoint="death", **changes):
    """From each arm's outcomes."""
    parsed = parse_design(design(factors={}, **changes))
    people = [Participant(arm, {}, {endpoint: [Report(value)]}) for arm, own in values.items() for value in own]
    return parsed, single.analyse_undated(parsed, people, more=chart_rows)


def binary(events, n):
    return [1] * events + [0] * (n - events)


DEATHS = {CONTROL: binary(30, 60), GOOD: binary(9, 50), POOR: binary(0, 4)}


@pytest.mark.parametrize(("events", "n"), [(81, 263), (15, 148), (0, 20), (1, 29), (29, 29)])
def test_a_proportion_has_wilsons_interval(events, n):
    expected = stats.binomtest(events, n).proportion_ci(method="wilson")
    assert intervals.of_arm({"events": events, "n": n}) == pytest.approx((events / n, *expected), abs=1e-12)


def test_a_difference_in_proportions_joins_the_two_wilson_intervals():
    (low, high), (other_low, other_high) = (
        stats.binomtest(*each).proportion_ci(method="wilson") for each in ((56, 70), (48, 80))
    )
    expected = 0.2, 0.2 - np.hypot(0.8 - low, other_high - 0.6), 0.2 + np.hypot(high - 0.8, 0.6 - other_low)
    assert intervals.of_contrast({"events": 56, "n": 70}, {"events": 48, "n": 80}) == pytest.approx(expected)


def test_rates_have_the_intervals_of_poisson_test():
    """R 4.2.2: poisson.test(11, 800) and poisson.test(c(11, 23), c(800, 3011))."""
    first, second = {"n": 9, "events": 11, "exposure": 800}, {"n": 9, "events": 23, "exposure": 3011}
    assert intervals.of_arm(first)[1:] == pytest.approx((0.00686395046, 0.02460254814), rel=1e-7)
    assert intervals.of_contrast(first, second)[1:] == pytest.approx((0.792205086, 3.843862740), rel=1e-7)
    assert intervals.of_contrast(first, second | {"events": 0}).upper == np.inf


def test_means_have_students_and_welchs_intervals():
    rng = np.random.default_rng(1)
    samples = rng.normal(5, 1, 12), rng.normal(3, 4, 7)
    seen = [{"n": len(each), "mean": each.mean(), "sd": each.std(ddof=1)} for each in samples]
    assert intervals.of_arm(seen[0])[1:] == pytest.approx(stats.ttest_1samp(samples[0], 0).confidence_interval())
    assert intervals.of_contrast(*seen)[1:] == pytest.approx(
        stats.ttest_ind(*samples, equal_var=False).confidence_interval()
    )


def test_kaplan_meier_agrees_with_scipy_where_events_and_censoring_tie():
    rng = np.random.default_rng(2)
    days, event = rng.integers(1, 40, 300).astype(float), (rng.random(300) < 0.6).astype(float)
    times, free = kaplan_meier(days, event)
    expected = stats.ecdf(stats.CensoredData.right_censored(days, event == 0)).sf.evaluate(times)
    assert free == pytest.approx(expected, abs=1e-12)


def test_the_drawn_densities_are_those_of_the_beta_distributions():
    model = {"kind": "conjugate", "endpoint": "death", "prior": {"beta": [6, 14]}, "time": "ignored"}
    charts = analysed(DEATHS, models={"primary": model})[1]["charts"]
    for row, seen in zip(charts["densities"], charts["observed"], strict=True):
        events, others = sum(DEATHS[row["arm"]]), DEATHS[row["arm"]].count(0)
        x, drawn = density(row["posterior"])
        assert drawn == pytest.approx(stats.beta(6 + events, 14 + others).pdf(x), abs=0.005 * drawn.max())
        x, drawn = likelihood(seen, 0, 1)
        assert drawn == pytest.approx(stats.beta(1 + events, 1 + others).pdf(x), abs=0.005 * drawn.max())
        edges = np.linspace(row["prior"]["low"], row["prior"]["high"], len(row["prior"]["masses"]) + 1)
        assert row["prior"]["masses"] == pytest.approx(np.diff(stats.beta(6, 14).cdf(edges)), abs=1e-5)


def test_a_regressions_prior_for_an_arm_is_logit_normal():
    """The intercept's variance, and half of the default variance of a difference between arms."""
    model = {"kind": "regression", "endpoint": "death", "prior": {"mean": -1, "sd": 0.7}, "time": "ignored"}
    prior = analysed(DEATHS, models={"primary": model})[1]["charts"]["densities"][0]["prior"]
    edges = special.logit(np.linspace(prior["low"], prior["high"], len(prior["masses"]) + 1))
    assert prior["masses"] == pytest.approx(np.diff(stats.norm(-1, np.sqrt(0.7**2 + 2**2 / 2)).cdf(edges)), abs=0.02)


def test_a_regressions_drawn_posterior_has_the_mean_and_interval_of_its_results():
    model = {"kind": "regression", "endpoint": "death", "time": "ignored"}
    results = analysed(DEATHS, models={"primary": model})[1]
    for row, estimate in zip(results["charts"]["densities"], results["estimates"], strict=True):
        x, drawn = density(row["posterior"])
        below = integrate.cumulative_trapezoid(drawn, x, initial=0)
        assert np.trapezoid(x * drawn, x) == pytest.approx(estimate["mean"], abs=0.003)
        assert np.interp([estimate["lower"], estimate["upper"]], x, below) == pytest.approx([0.025, 0.975], abs=0.005)


def test_an_improper_prior_is_not_drawn():
    endpoints = {"pain": {"type": "continuous", "better": "lower"}}
    model = {"kind": "conjugate", "endpoint": "pain", "prior": "reference", "time": "ignored"}
    values = {arm: [1.0, 2.5, 4.0, 3.0, 2.0] for arm in DEATHS}
    rows = analysed(values, "pain", endpoints=endpoints, models={"primary": model})[1]["charts"]["densities"]
    assert [row["prior"] for row in rows] == [None] * 3


def benefit(arm, control):
    """Pr(a lower rate), from (events, n) under uniform priors."""
    first, second = (stats.beta(1 + events, 1 + n - events) for events, n in (arm, control))
    return integrate.quad(lambda x: first.pdf(x) * second.sf(x), 0, 1, points=[0.2, 0.5])[0]


def test_a_threshold_is_read_whichever_way_it_is_written_and_at_its_own_look():
    when = "1 - 0.01 * look < p_benefit and outcomes >= 10 and p_best == highest(p_best)"
    parsed, results = analysed(DEATHS, rules=[{"name": "wins", "when": when, "then": "stop_trial"}])
    look, [rule] = Analysed(1, 0, parsed, results), parsed.rules
    quantity, count = comparisons(parsed, rule)
    assert (quantity.measure, quantity.sign, count.measure, count.sign) == ("p_benefit", ">", "outcomes", "≥")
    good, poor = readings(look, rule, quantity)
    assert (good.arm, good.holds, poor.holds) == (GOOD, True, False)
    assert (good.value, good.threshold) == pytest.approx((benefit((9, 50), (30, 60)), 1 - 0.01 * results["look"]))
    assert [(each.value, each.holds) for each in readings(look, rule, count)] == [(50, True), (4, False)]
    assert good._replace(value=0.9912, threshold=0.99, error=0.0005).near
    assert not good.near


def test_rounding_never_makes_a_probability_certain_or_an_interval_empty():
    assert [wording.probability(each) for each in (1e-9, 0.99996, 0.5)] == ["<0.0001", ">0.9999", "0.5000"]
    assert wording.interval((0.0252, -2.51, 2.54)) == "0.03 (\N{MINUS SIGN}2.51 to 2.54)"
    assert wording.interval((140.12, 140.07, 140.17)) == "140.120 (140.070 to 140.170)"
