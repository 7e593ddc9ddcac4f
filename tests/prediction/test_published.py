"""Published values, out of the example designs."""

import numpy as np
import pytest

from tests.engine.trials import decided, quantity, results_of
from tests.prediction.cases import computed, followed, visited
from tests.simulation.worlds import example


def test_the_tutorials_predictive_probability():
    """Muehlemann et al. (2023) print 0.924."""
    design, _ = example("predictive-futility")
    people = visited("treatment", ["response"], [[1]] * 5 + [[0]] * 20) + visited("control", ["response"], [[0]] * 25)
    assert quantity(results_of(design, people), "p_success")["treatment"] == pytest.approx(0.92405, abs=5e-6)


def cases(vaccine, placebo, days=(100.0, 100.0)):
    """Each arm's surveillance time is in proportion to its days."""
    return [
        person
        for arm, count, each in zip(("vaccine", "placebo"), (vaccine, placebo), days, strict=True)
        for person in followed(arm, [28 + each] * 170, np.arange(170) < count, "covid")
    ]


@pytest.mark.parametrize(
    ("total", "most", "threshold"),
    [(32, 6, 0.995), (62, 15, 0.995), (92, 25, 0.995), (120, 35, 0.995), (164, 53, 0.986)],
)
def test_the_vaccine_protocols_success_boundaries(total, most, threshold):
    design, _ = example("bnt162b2")
    inside, outside = (computed(design, cases(each, total - each), 200)["p_efficacy"][0] for each in (most, most + 1))
    assert outside < threshold < inside


@pytest.mark.parametrize(("total", "least"), [(32, 15), (62, 26), (92, 35)])
def test_the_vaccine_protocols_futility_boundaries(total, least):
    design, _ = example("bnt162b2")
    assert decided(results_of(design, cases(least, total - least), day=200)) == [("futile", "vaccine")]
    assert decided(results_of(design, cases(least - 1, total - least + 1), day=200)) == []


def test_the_vaccines_published_interval():
    """Polack et al. (2020) print 90.3 to 97.6."""
    [effect] = results_of(example("bnt162b2")[0], cases(8, 162, (221.4, 222.2)), day=300)["effects"]
    assert (1 - effect["upper"], 1 - effect["lower"]) == pytest.approx((0.90317, 0.97617), abs=5e-6)


def test_a_case_before_surveillance_starts_counts_for_nothing():
    design, _ = example("bnt162b2")
    early = followed("vaccine", [5, 27.9], [1, 1], "covid")
    assert computed(design, cases(5, 20) + early, 200) == computed(design, cases(5, 20), 200)
