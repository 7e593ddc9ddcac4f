"""Once the table has moved, arms are compared on the same mix of subtypes."""

import numpy as np
import pytest

from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.engine.trials import (
    CONTROL,
    MILD,
    SEVERE,
    SEVERITY,
    THOMPSON,
    design_of,
    look_at,
    quantity,
    rated,
    results_of,
    rule,
)
from tests.stats import reference

SPLIT = {"factors": SEVERITY, "arms": [CONTROL, {"id": "a"}, {"id": "b", "eligible": "severity == 'severe'"}]}
ADAPTIVE = SPLIT | {"allocation": THOMPSON | {"weight": "sqrt(best)", "floor": 0.1}}
# In each subtype a and c have the same rate, but a's participants are mostly mild.
SKEWED = rated(MILD, c=(10, 100), a=(40, 400)) + rated(SEVERE, c=(100, 200), a=(50, 100), b=(30, 100))


def benefit_after(first, people, settings=ADAPTIVE):
    design = design_of(**settings)
    results = results_of(design, people, state=look_at(design, first)[1])
    return quantity(results, "benefit")


def plain(people):
    return quantity(results_of(design_of(**SPLIT), people), "benefit")


def test_the_weighted_totals_worked_out_step_by_step():
    share, rate = np.array([100 * 400 / 500, 200 * 100 / 300]), np.array([0.1, 0.5])
    variance = np.array([50.5 * 450.5 / 501**2, 0.25])
    posteriors = []
    for size in (np.array([100, 200]), np.array([400, 100])):
        effective = share * (share @ variance) / (share**2 / size @ variance)
        posteriors.append(reference.beta(effective @ rate, effective.sum()))
    found = benefit_after(SKEWED[::50], SKEWED)
    assert found["a"] == pytest.approx(reference.above(*posteriors, 0), abs=1e-9)
    assert found["a"] == pytest.approx(0.5, abs=0.01)
    assert plain(SKEWED)["a"] > 0.999
    assert found["b"] == plain(SKEWED)["b"]


def test_plain_sums_stay_where_they_are_sound():
    people = rated(MILD, c=(10, 100), a=(14, 110)) + rated(SEVERE, c=(50, 105), a=(40, 90), b=(30, 100))
    assert benefit_after(people, people) == plain(people)
    assert benefit_after(people[::9], people, SPLIT) == plain(people)
    alike = rated(MILD, c=(10, 100), a=(24, 200)) + rated(SEVERE, c=(25, 50), a=(41, 100), b=(30, 100))
    assert benefit_after(alike[::9], alike) == pytest.approx(plain(alike), abs=1e-11)


@pytest.mark.parametrize(
    ("kind", "mild", "severe", "treated"),
    [("binary", 0.1, 0.5, 0.35), ("count", 0.1, 1, 0.7), ("continuous", -1.5, 0, -0.3)],
)
def test_an_idle_arm_beside_one_for_the_severely_ill_rarely_succeeds(kind, mild, severe, treated):
    """Plain sums give 25% in the binary case. The same looks with no restricted arm give 2% to 4.5%."""
    design = design_of(
        **ADAPTIVE,
        endpoint={"type": kind},
        prior="reference",
        looks={"count": "outcomes", "first": 200, "every": 100},
        max_participants=2000,
        rules=[
            rule("benefit > 0.995", "stop_trial", verdict="success", arms=["a"]),
            rule("benefit < 0.01", "drop_arm"),
        ],
    )
    world = {
        "truth": {"y": {"c": severe, "a": severe, "b": treated}},
        "effects": [{"when": "severity == 'mild'", "value": mild}],
        "endpoints": {"y": {"sd": 1} if kind == "continuous" else {}},
    }
    scenario = parse_scenarios({"accrual": {"per_day": 5}, "scenarios": {"s": world}}, design).complete("s")
    assert (play(design, scenario, Streams(1, range(600))).fired[0, :, 0, 1] > 0).mean() < 0.05
