"""Outcomes in stages: what is generated, what counts when, and the model against another sampler."""

import numpy as np
import pytest
from scipy.special import softmax

from app.design import parse_design
from app.engine.records import Participant, Report, data_of
from tests.dose.designs import Analysed, document_of, person

COURSE = parse_design(document_of("multi-course")).endpoints["course"]


def test_generated_courses_have_the_stated_chances():
    shares = np.array([0.6, 0.25, 0.15, 0.5, 0.2, 0.3])
    mean_score = np.array(0.25 + 0.6 * 0.2 - 0.15 - 0.6 * 0.3)
    value, days, _ = COURSE.generate(mean_score, (np.arange(10_000) + 0.5) / 10_000, shares)
    found = [((value == level) & (days == day)).mean() for day in (35, 70) for level in range(3)]
    assert found == pytest.approx([0, 0.25, 0.15, 0.3, 0.12, 0.18], abs=2e-4)


@pytest.mark.parametrize(
    ("days", "event", "today", "expected"),
    [
        (33, "failure", 40, (0, 35)),
        (20, "failure", 40, (0, 0)),
        (68, "failure", 80, (0, 70)),
        (39, "response", 40, (1, 35)),
        (10, "death", 20, (0, 0)),
        (10, "death", 35, (2, 35)),
        (45, "death", 50, (0, 35)),
        (45, "death", 70, (2, 70)),
    ],
)
def test_a_result_counts_in_its_stage_once_that_has_closed(days, event, today, expected):
    design = parse_design(document_of("multi-course"))
    report = Report(COURSE.read({"days": days, "event": event}), days)
    data = data_of(design, [Participant("A_then_B", {"prognosis": "good"}, {"course": [report]})])
    seen = design.cut(data, np.array([float(today)]), np.zeros(1, int)).participants(0, "course")
    assert (seen.value[0], seen.exposure[0]) == expected


def test_utilities_by_subgroup_agree_with_weighted_draws_from_the_prior():
    document = document_of("multi-course")
    document["models"]["courses"]["prior"] = {"intercept": 0.7, "treatment": 0.8, "covariate": 0.6}
    plans = document["models"]["courses"]["strategies"]
    # The strategy, the prognosis, and each course's result: 0 is failure, 1 response and 2 death.
    histories = [("A_then_B", 0, [1]), ("A_then_B", 1, [0, 2]), ("A_then_C", 0, [0, 1]), ("A_then_C", 1, [2])]
    histories += [("B_then_A", 0, [0, 0]), ("C_then_A", 0, [1]), ("C_then_A", 1, [1]), ("C_then_A", 1, [0])]
    people = [
        person(arm, {"prognosis": ("good", "poor")[poor]}, course={"days": 35 * len(results), "event": results[-1]})
        for arm, poor, results in histories
    ]
    found = Analysed(document, people)

    rng, count, effects = np.random.default_rng(1), 600_000, {}

    def effect(sd, *key):
        if key not in effects:
            effects[key] = sd * rng.standard_normal((2, count), np.float32)
        return effects[key]

    def chances(arm, poor, course):
        drug = plans[arm][course]
        odds = effect(0.7, "all") + effect(0.8, drug) + effect(0.6, poor) + effect(0.5, drug, poor)
        odds = odds + effect(1, "second") + effect(0.5, "after", plans[arm][0]) if course else odds
        return softmax(np.vstack([np.zeros(count, np.float32), odds]), axis=0)

    steps = [(arm, poor, *each) for arm, poor, results in histories for each in enumerate(results)]
    weights = np.prod([chances(*step)[result] for *step, result in steps], 0, float)
    weights /= weights.sum()
    error = np.sqrt(weights @ weights)
    for poor, population in enumerate(("good", "poor")):
        courses = [(chances(arm, poor, 0), chances(arm, poor, 1)) for arm in plans]
        _, response, death = np.array([first + first[0] * second for first, second in courses]).transpose(1, 0, 2)
        utility = response - 1.2 * death**1.2
        beaten = [max(weights @ (other > own) for other in utility) for own in utility]
        assert found("utility", population=population) == pytest.approx(utility @ weights, abs=2 * error + 0.004)
        assert found("p_beaten", population=population) == pytest.approx(beaten, abs=2 * error + 0.004)
    assert error < 0.007
