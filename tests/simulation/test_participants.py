"""Virtual participants follow their scenario, each feature against its formula."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from tests.simulation.worlds import Rows, assert_near, document, played, world

SEVERITY = {"severity": ["mild", "severe"]}
NO_RULES = {"rules": []}


def mean_of(values):
    return {"value": values.mean(), "error": values.std() / values.size**0.5}


def test_arrivals_are_poisson_and_ramp_up():
    day = played(document(), world(accrual={"per_day": 2, "ramp_up_days": 60})).cohort.data.day
    for until, expected in ((30, 15), (60, 60), (100, 140)):
        counts = (day <= until).sum(1)
        assert_near(mean_of(counts), expected)
        assert counts.var() == pytest.approx(expected, rel=0.3)


def test_prevalence_and_effects_that_multiply():
    effects = [
        {"when": "severity == 'severe'", "times": 3},
        {"when": "severity == 'severe' and arm == 'drug'", "times": 0.5},
    ]
    data = played(
        document(factors=SEVERITY), world(factors={"severity": {"mild": 0.7, "severe": 0.3}}, effects=effects)
    ).cohort.data
    severe, drug, value = data.factors["severity"] == 1, data.main.arm == 1, data.outcomes["y"].value
    assert_near(mean_of(severe), 0.3)
    for chosen, odds in ((~severe, 1), (severe & ~drug, 3), (severe & drug, 1.5)):
        assert_near(mean_of(value[chosen]), expit(logit(0.3) + np.log(odds)))


def test_drift_moves_the_log_odds_steadily():
    data = played(document(), world(drift={"y": 2})).cohort.data
    assert_near(mean_of(data.outcomes["y"].value - expit(logit(0.3) + 2 * np.minimum(data.day / 100, 1))), 0)


def test_delay_and_dropout():
    data = played(
        document(due_days=28), world(endpoints={"y": {"delay_days": 5, "dropout": {"drug": 0.2}}})
    ).cohort.data
    wait = data.outcomes["y"].reported - data.day
    assert_near(mean_of(np.isinf(wait[data.main.arm == 1])), 0.2)
    assert np.isfinite(wait[data.main.arm == 0]).all()
    assert stats.kstest(wait[np.isfinite(wait)] - 28, "expon", (0, 5)).pvalue > 1e-4


def test_a_late_release_lets_more_participants_in():
    design = document(looks={"count": "outcomes", "at": [100]})
    rows = Rows(design, world(0.9, 0.1, release_delay_days=10))
    assert_near(rows("participants"), 120)
    assert_near(rows("duration_days"), 60)


def test_the_values_of_each_endpoint():
    def values(kind, truth, **behaviour):
        design = document(kind, due_days=300, **NO_RULES)
        return played(design, world(truth, truth, endpoints={"y": behaviour}), range(50)).cohort.data.outcomes["y"]

    assert stats.kstest(values("continuous", 7, sd=2).value.ravel(), "norm", (7, 2)).pvalue > 1e-4
    assert_near(mean_of(values("count", 1.5, exposure=2).value == 0), np.exp(-3))
    survival = values("time_to_event", {"median_days": 100}, shape=2)
    assert_near(mean_of(survival.exposure < 100), 0.5)
    assert_near(mean_of(survival.exposure > 200), 0.5**4)


def test_a_look_by_events_falls_due_at_that_event():
    design = document("time_to_event", looks={"count": "events", "final": 60}, **NO_RULES)
    found = played(design, world(0.01, 0.005))
    outcomes, present = found.cohort.data.outcomes["y"], np.arange(200) < found.cohort.data.main.assigned[:, None]
    assert (((outcomes.reported <= found.duration[:, None]) & present).sum(1) == 60).all()


def test_a_full_arm_gets_nobody_more():
    arms = [{"id": "usual", "control": True}, {"id": "drug"}, {"id": "scarce", "max_participants": 20}]
    main = played(document(arms=arms, **NO_RULES), world(more={"scarce": 0.3})).cohort.data.main
    assert ((main.arm == 2).sum(1) == 20).all()
    assert (main.assigned == 200).all()


def test_accrual_slows_when_a_population_closes():
    close = {"name": "enough", "when": "look == 1", "then": "end_accrual", "populations": ["mild"]}
    design = document(
        factors=SEVERITY,
        populations={"mild": "severity == 'mild'"},
        looks={"count": "participants", "at": [100]},
        rules=[close],
    )
    found = played(design, world(factors={"severity": {"mild": 0.75, "severe": 0.25}}))
    assert (found.cohort.data.factors["severity"][:, 100:] == 1).all()
    assert_near(mean_of(found.duration), 100 / 2 + 100 / 0.5)


def test_a_trial_is_the_same_in_any_batch_and_other_designs_face_the_same_participants():
    design, scenarios = document(looks={"count": "outcomes", "every": 50}), world(0.4, 0.2)
    whole, part = played(design, scenarios), played(design, scenarios, range(40, 43))
    assert (whole.duration[40:43] == part.duration).all()
    small, large = (played(document(max_participants=size, **NO_RULES), scenarios).cohort.data for size in (100, 200))
    assert (small.day == large.day[:, :100]).all()
    assert (small.outcomes["y"].value == large.outcomes["y"].value[:, :100]).all()
