"""Whether a correction would have changed a past look."""

import pytest

from app.engine.corrections import corrected, differences
from app.engine.records import Report
from tests.engine.trials import design_of, rated, results_of, rule, valued, waiting

DESIGN = design_of(rules=[rule("benefit > 0.95", "stop_trial", verdict="success")])
THEN = rated(c=(7, 25), a=(2, 25)) + waiting("a", 1)


def with_report(people, index, value):
    reports = [*people[index].outcomes.get("y", ()), Report(value, 50.0)]
    return [*people[:index], people[index]._replace(outcomes={"y": reports}), *people[index + 1 :]]


def compared(now):
    return differences(results_of(DESIGN, THEN, day=10), results_of(DESIGN, corrected(DESIGN, THEN, now, 10), day=10))


def test_a_correction_that_undoes_a_stop_is_reported():
    found = compared(with_report(THEN, 30, 1))
    assert (found["changed"], [row["arm"] for row in found["lost"]], found["gained"]) == (True, ["a"], [])
    assert found["ending"] == {"stored": "stopped_by_rule", "corrected": None}
    (moved,) = (row for row in found["quantities"] if (row["name"], row["arm"]) == ("benefit", "a"))
    assert moved["stored"] == pytest.approx(0.962434, abs=5e-7)
    assert moved["corrected"] < 0.95


def test_a_correction_that_moves_only_numbers_changes_no_decision():
    found = compared(with_report(THEN, 20, 1))
    assert not found["changed"]
    assert found["quantities"]


def test_later_outcomes_and_participants_are_no_corrections():
    found = compared(with_report(THEN, 50, 1) + rated(day=20, a=(9, 9)))
    assert (found["changed"], found["quantities"]) == (False, [])


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ((8, 0), (40, 1), (8, 0)),
        ((8, 0), (5, 1), (5, 1)),
        ((8, 0), (8, 1), (8, 1)),
        ((8, 1), (9, 1), (9, 1)),
        ((8, 1), (40, 0), (10, 0)),
    ],
)
def test_longer_follow_up_is_no_correction_and_nothing_after_the_cut_is_known(then, now, expected):
    design = design_of(endpoint={"type": "time_to_event", "due_days": 90}, prior="reference")
    then, now, expected = ({"days": days, "event": event} for days, event in (then, now, expected))
    people = valued("a", [then], reported=9.0)
    (revised,) = corrected(design, people, with_report(people, 0, now), 10)
    assert revised.outcomes["y"][-1] == Report(expected, 9.0)
