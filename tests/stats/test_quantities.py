"""Every conjugate model and quantity against scipy, closed forms and published values."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import special

from app.engine import analysis, single
from app.engine.records import data_of
from app.engine.state import State
from app.stats.posterior import LIVE, SIMULATED
from tests.engine.trials import (
    BY_SEVERITY,
    CONTROL,
    MILD,
    SEVERE,
    SEVERITY,
    column,
    design_of,
    quantity,
    rated,
    results_of,
    valued,
)
from tests.stats import reference

ROUNDING = 1e-11
"""The reference's own error."""
NORMAL = {"mean": 1.0, "sd": 2.0, "weight": 0.5, "sd_weight": 3}


def binary(prior, **arms):
    posteriors = {arm: reference.beta(*counts, prior) for arm, counts in arms.items()}
    return {"prior": {"beta": prior}}, rated(**arms), posteriors, 0.05


def continuous(prior, **arms):
    rng = np.random.default_rng(3)
    values = {arm: rng.normal(mean, sd, size).tolist() for arm, (mean, sd, size) in arms.items()}
    settings = {"endpoint": {"type": "continuous"}, "prior": {"normal": prior} if prior else "reference"}
    people = [each for arm in arms for each in valued(arm, values[arm])]
    return settings, people, {arm: reference.student(values[arm], prior) for arm in arms}, 0.4


def counts(prior, **arms):
    people = [each for arm, (k, t) in arms.items() for each in valued(arm, [{"count": k, "exposure": t}])]
    posteriors = {arm: reference.gamma(*totals, prior or (0.5, 0)) for arm, totals in arms.items()}
    return {"endpoint": {"type": "count"}, "prior": {"gamma": prior} if prior else "reference"}, people, posteriors, 0.1


def survival(prior, **arms):
    """Each arm's days, negative where censored. Follow-up ends on day 100."""
    people = [each for arm in arms for each in valued(arm, [{"days": abs(d), "event": int(d > 0)} for d in arms[arm]])]
    totals = {arm: (sum(0 < d <= 100 for d in days), np.minimum(np.abs(days), 100).sum()) for arm, days in arms.items()}
    settings = {"endpoint": {"type": "time_to_event", "due_days": 100}, "prior": {"gamma": prior}}
    return settings, people, {arm: reference.gamma(*totals[arm], prior) for arm in arms}, 0.003


CASES = {
    "binary": binary((1, 1), c=(30, 100), a=(22, 90), b=(35, 110)),
    "binary, no data": binary((2, 3), c=(0, 0), a=(0, 0), b=(1, 1)),
    "binary, no events": binary((0.5, 0.5), c=(0, 40), a=(0, 400), b=(1, 30)),
    "binary, very unequal": binary((1, 1), c=(6000, 20_000), a=(1, 3), b=(290, 1000)),
    "continuous": continuous(NORMAL, c=(0, 2, 40), a=(0.5, 1, 25), b=(0.3, 4, 60)),
    "continuous, heavy tails": continuous(None, c=(0, 1, 2), a=(0.5, 1, 3), b=(0.3, 1, 2000)),
    "counts": counts((2, 1.5), c=(40, 50), a=(30, 52), b=(9, 8)),
    "counts, none": counts(None, c=(0, 3), a=(0, 7), b=(2, 4)),
    "counts, huge against few": counts((1, 1), c=(1_000_000, 2e6), a=(3, 5), b=(5050, 1e4)),
    "survival": survival((1, 80), c=[5, 20, -60, 90, 140], a=[-100, -30, 70, -200], b=[3, 8, 15, -2]),
}


def computed(design, people, precision=LIVE):
    """Each quantity's value and error by arm, without the summaries that a report adds."""
    state = State.initial(design)
    look = single.requested_look(state, 0, "planned")
    found = analysis.analyse(design, state, data_of(design, people), look, precision, np.zeros(1, int))
    estimates = {name: found.values.quantity(name, False) for name in design.quantities}
    assert not found.computed.evidence().effort.failures
    return {
        (name, arm): (value[0, 0, index], error[0, 0, index])
        for name, (value, error) in estimates.items()
        for index, arm in enumerate(design.layout.arms)
    }


def assert_within_errors(design, people, expected):
    for precision in (LIVE, SIMULATED):
        found = computed(design, people, precision)
        for key, truth in expected.items():
            value, error = found[key]
            assert abs(value - truth) <= error + ROUNDING, (key, precision)
            assert error <= max(2 * precision.exact, 1e-7), (key, precision)


@pytest.mark.parametrize("better", ["lower", "higher"])
@pytest.mark.parametrize("case", CASES)
def test_probabilities_lie_within_their_reported_errors(case, better):
    settings, people, posteriors, margin = CASES[case]
    c, a, b = posteriors.values()
    sign = 1 if better == "higher" else -1

    def benefit(own, other, amount, scale="difference"):
        above = reference.above(own, other, amount, scale)
        return above if sign > 0 else 1 - above

    asked = {
        "plain": ({"kind": "benefit"}, benefit(a, c, 0)),
        "beyond": ({"kind": "benefit", "margin": margin}, benefit(a, c, sign * margin)),
        "non_inferior": ({"kind": "benefit", "margin": -margin}, benefit(a, c, -sign * margin)),
        "against_b": ({"kind": "benefit", "against": "b"}, benefit(a, b, 0)),
        "alike": (
            {"kind": "equivalence", "margin": margin},
            reference.above(a, c, -margin) - reference.above(a, c, margin),
        ),
        "exceeds": ({"kind": "exceeds", "value": 4 * margin}, a.sf(4 * margin)),
    }
    scales = {"binary": ["ratio", "odds_ratio"], "continuous": []}.get(case.split(",")[0], ["ratio"])
    for scale in scales:
        asked[scale] = ({"kind": "benefit", "scale": scale, "margin": 0.2}, benefit(a, c, 1 + sign * 0.2, scale))
        asked[f"{scale}_non_inferior"] = (
            {"kind": "benefit", "scale": scale, "margin": -0.3},
            benefit(a, c, 1 - sign * 0.3, scale),
        )
        asked[f"{scale}_alike"] = (
            {"kind": "equivalence", "scale": scale, "margin": 0.25},
            reference.above(a, c, 0.8, scale) - reference.above(a, c, 1.25, scale),
        )
    quantities = {name: each for name, (each, _) in asked.items()} | {"best": {"kind": "best"}}
    endpoint = settings.get("endpoint", {}) | {"better": better}
    expected = {(name, "a"): truth for name, (_, truth) in asked.items()}
    expected |= {("best", arm): reference.best(posteriors, arm, better) for arm in posteriors}
    assert_within_errors(design_of(**settings | {"endpoint": endpoint}, quantities=quantities), people, expected)


@pytest.mark.parametrize("case", CASES)
def test_means_and_intervals(case):
    settings, people, posteriors, _ = CASES[case]
    quantities = {
        "mean": {"kind": "mean"},
        "variance": {"kind": "variance"},
        "low": {"kind": "quantile", "probability": 0.1},
        "effect": {"kind": "effect", "probability": 0.9},
    }
    results = results_of(design_of(**settings, quantities=quantities), people)
    for name, method in (("mean", "mean"), ("variance", "var")):
        moments = {arm: getattr(each, method)() for arm, each in posteriors.items()}
        assert quantity(results, name) == pytest.approx({arm: x for arm, x in moments.items() if np.isfinite(x)})
    assert quantity(results, "low") == pytest.approx({arm: each.ppf(0.1) for arm, each in posteriors.items()})
    for end, level in (("lower", 0.025), ("upper", 0.975)):
        ends = {arm: each.ppf(level) for arm, each in posteriors.items()}
        assert column(results["estimates"], end) == pytest.approx(ends)
        effect = results["effects"][0]
        beyond = reference.above(posteriors["a"], posteriors["c"], effect[end], effect["scale"])
        assert beyond == pytest.approx(1 - level, abs=1e-7)
    beyond = reference.above(posteriors["a"], posteriors["c"], quantity(results, "effect")["a"])
    assert beyond == pytest.approx(0.1, abs=1e-7)


@pytest.mark.parametrize(
    ("better", "arms", "published"),
    [("higher", {"a": (7, 25), "c": (2, 25)}, 0.962434), ("lower", {"a": (8, 36), "c": (13, 35)}, 0.912127)],
    ids=["7 of 25 against 2 of 25", "PREVAIL II"],
)
def test_published_values(better, arms, published):
    design = design_of(arms=[CONTROL, {"id": "a"}], endpoint={"better": better})
    results = single.analyse_undated(design, rated(**arms))
    assert round(quantity(results, "benefit")["a"], 6) == round(quantity(results, "best")["a"], 6) == published


def test_uniform_priors_match_exact_fractions():
    """Pr(higher) is a hypergeometric tail (Altham, 1969)."""
    design, rng = design_of(arms=[CONTROL, {"id": "a"}], endpoint={"better": "higher"}), np.random.default_rng(5)
    for _ in range(40):
        n, m = (int(size) for size in 10 ** rng.uniform(0, 3, 2))
        x, y = (int(rng.binomial(size, rate)) for rate in [rng.beta(0.4, 0.4)] for size in (n, m))
        ways = sum(comb(n + 1, k) * comb(m + 1, x + y + 1 - k) for k in range(x + 1))
        truth = float(Fraction(ways, comb(n + m + 2, x + y + 1)))
        assert_within_errors(design, rated(a=(x, n), c=(y, m)), {("benefit", "a"): truth, ("best", "a"): truth})


def test_gamma_shapes_from_tiny_to_huge_match_the_closed_form():
    """A ratio of gammas is a beta's odds."""
    rng = np.random.default_rng(6)
    quantities = {"best": {"kind": "best"}, "ratio": {"kind": "benefit", "scale": "ratio", "margin": 0.2}}
    for _ in range(60):
        shape, events = 10 ** rng.uniform(-6, 1), [int(10 ** rng.uniform(-3, 6)) for _ in range(2)]
        exposures = [(shape + k) * np.exp(rng.normal() / np.sqrt(k + 1)) for k in events]
        settings, people, *_ = counts((shape, 0), a=(events[0], exposures[0]), c=(events[1], exposures[1]))
        expected = {
            (name, "a"): special.betainc(*(shape + k for k in events), 1 / (1 + exposures[1] / exposures[0] / ratio))
            for name, ratio in (("best", 1), ("ratio", 0.8))
        }
        design = design_of(**settings, arms=[CONTROL, {"id": "a"}], quantities=quantities)
        assert_within_errors(design, people, expected)


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.05])
@pytest.mark.parametrize("events", [0, 5])
def test_equal_arms_with_tiny_shapes_are_equally_likely_to_be_best(shape, events):
    people = rated(c=(events, 5), a=(events, 5), b=(events, 5))
    expected = {("best", "a"): 1 / 3, ("benefit", "a"): 0.5}
    assert_within_errors(design_of(prior={"beta": [shape, shape]}), people, expected)


def test_each_population_uses_its_own_participants():
    people = rated(MILD, c=(5, 40), a=(9, 41), b=(4, 38)) + rated(SEVERE, c=(20, 30), a=(11, 33), b=(15, 29))
    results = results_of(design_of(factors=SEVERITY, populations=BY_SEVERITY), people)
    for population in ("all", "mild", "severe"):
        alone = results_of(design_of(), [each for each in people if population in ("all", each.factors["severity"])])
        for name in ("best", "benefit"):
            assert quantity(results, name, population) == pytest.approx(quantity(alone, name), abs=1e-10)


def test_undefined_quantities_are_left_out():
    design = design_of(endpoint={"type": "continuous"}, prior="reference")
    results = results_of(design, valued("c", [1.0, 2.0]) + valued("a", [1.5, 0.5, 3.0]) + valued("b", [4.0, 4.0]))
    assert [(row["name"], row["arm"]) for row in results["quantities"]] == [("benefit", "a")]
    assert results["failure"] is None
