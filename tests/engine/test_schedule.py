"""When looks fall due."""

import pytest

from app.engine import single
from app.engine.analysis import skip
from app.engine.records import data_of
from app.engine.state import State
from tests.engine.trials import THOMPSON, decided, design_of, look_at, rated, rule, table, valued, waiting

# One participant a day from day 1 to day 12. Every third has the event, reported after 1 day; the rest after 10.
DAILY = [
    each
    for day in range(1, 13)
    for each in valued("cab"[day % 3], [int(day % 3 == 0)], day=float(day), reported=day + (10.0 if day % 3 else 1.0))
]


def design_with(looks, **settings):
    return design_of(**{"endpoint": {"due_days": 10}, "max_participants": 12} | settings, looks=looks)


def days_of_looks(design, people):
    state, data, days = State.initial(design), data_of(design, people), []
    while (look := single.next_look(design, state, data, 0)) is not None:
        days.append(f"final {look.day[0]:g}" if look.final[0] else look.day[0])
        state = skip(state, look)
    return days


@pytest.mark.parametrize(
    ("looks", "days"),
    [
        ({"count": "participants", "first": 5, "every": 3}, [5, 8, 11, "final 22"]),
        ({"count": "participants", "at": [2, 12]}, [2, 12, "final 22"]),
        ({"count": "outcomes", "every": 4}, [14, 18, "final 22"]),
        ({"count": "outcomes", "first": 3}, [13, "final 22"]),
        ({"count": "events", "every": 1, "final": 3}, [13, 16, "final 19"]),
        ({"count": "calendar", "every": 7}, [7, 14, 21, "final 22"]),
        ({"count": "on_demand"}, ["final 22"]),
    ],
)
def test_each_kind_of_schedule(looks, days):
    assert days_of_looks(design_with(looks), DAILY) == days


def test_the_events_of_a_time_to_event_count_when_reported():
    design = design_with(
        {"count": "events", "at": [2]}, endpoint={"type": "time_to_event", "due_days": 99}, prior="reference"
    )
    reports = [(1, 9.0), (0, 5.0), (1, 7.0)]
    people = [each for event, day in reports for each in valued("a", [{"days": 3, "event": event}], reported=day)]
    assert days_of_looks(design, people) == [9]


@pytest.mark.parametrize(
    ("settings", "final"), [({}, "final 50"), ({"grace_days": 3}, "final 25"), ({"follow_up_days": 5}, "final 17")]
)
def test_one_lost_participant_blocks_no_final_analysis(settings, final):
    people = DAILY[:-1] + waiting("a", 1, day=12.0)
    assert days_of_looks(design_with({"count": "on_demand"}, **settings), people) == [final]


def test_a_missing_value_is_not_counted_as_an_outcome():
    people = valued("a", [None], day=0.5) + DAILY[:5]
    assert days_of_looks(design_with({"count": "outcomes", "at": [2]}), people) == [12]


def test_overdue_looks_merge_into_the_latest_whose_cut_is_when_it_fell_due():
    design = design_with({"count": "participants", "every": 3})
    state, data = State.initial(design), data_of(design, DAILY)
    look = single.next_look(design, state, data, now=10.5)
    _, results = single.analyse(design, state, data, look, 0)
    assert (look.day[0], results["look"], results["participants"]) == (9, 3, 9)
    assert single.merged_looks(state, look) == [1, 2]


def test_looks_at_the_same_moment_merge():
    assert days_of_looks(design_with({"count": "participants", "every": 2}), rated(day=1.0, a=(0, 7))) == [1]


@pytest.mark.parametrize(("kind", "efficacy"), [("unplanned", []), ("deviation", [("declare", "a")])])
def test_an_unplanned_look_adapts_and_runs_safety_rules_but_shifts_no_look(kind, efficacy):
    rules = [rule("benefit < 0.01", "pause_arm", safety=True), rule("benefit > 0.99", "declare", verdict="success")]
    design = design_of(looks={"count": "calendar", "every": 30}, allocation=THOMPSON, rules=rules)
    people = rated(c=(40, 100), a=(10, 100), b=(70, 100))
    results, state = look_at(design, people, day=12, kind=kind)
    assert decided(results) == [("pause_arm", "b"), *efficacy]
    assert table(results)["a"] > 0.99
    look = single.next_look(design, state, data_of(design, people), 12)
    assert (look.day[0], look.number[0]) == (30, 1)


def test_while_everybody_waits_a_look_follows_the_last_window():
    design = design_with({"count": "participants", "at": [6, 9]}, rules=[rule("n > 0", "pause_arm")])
    _, state = look_at(design, DAILY[:6], day=6)
    look = single.next_look(design, state, data_of(design, DAILY[:6]), 6)
    assert (look.day[0], look.final[0]) == (16, False)


def test_the_quick_test_never_misses_a_look_that_is_due():
    for count in ("participants", "outcomes", "events", "calendar"):
        design = design_with({"count": count, "first": 2})
        state = State.initial(design)
        for size in range(13):
            if single.next_look(design, state, data_of(design, DAILY[:size]), 0) is not None:
                assert single.could_be_due(design, state, size, size)
    assert not single.could_be_due(design_with({"count": "outcomes", "first": 2}), state, 5, 1)
