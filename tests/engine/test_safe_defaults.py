"""The statistics that are safe by default, and faults that other systems had."""

import numpy as np
import pytest

from app.engine import single
from app.engine.analysis import apply
from app.engine.records import data_of
from app.engine.state import State
from app.errors import InputError
from tests.engine.trials import (
    CONTROL,
    MILD,
    SEVERE,
    SEVERITY,
    THOMPSON,
    chances,
    column,
    decided,
    design_of,
    look_at,
    quantity,
    rated,
    results_of,
    rule,
    table,
    valued,
    waiting,
)
from tests.stats import reference

SUCCESS = rule("best > 0.99", "stop_trial", verdict="success")
HARMFUL = rated(c=(10, 200), a=(60, 200), b=(90, 200))
MIXED = rated(c=(30, 100), a=(22, 90), b=(35, 110))


def values(results):
    found = {(row["name"], row["arm"]): row["value"] for row in results["quantities"]}
    return found | {("allocation", arm): chance for arm, chance in table(results).items()}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", ["planned", "final"])
def test_two_harmful_drugs_give_no_success(order, kind):
    design = design_of(allocation=THOMPSON, rules=[rule("best < 0.01", "drop_arm"), SUCCESS][::order])
    results, state = look_at(design, HARMFUL, kind=kind)
    assert (decided(results), results["verdicts"]) == ([("drop_arm", "a"), ("drop_arm", "b")], [])
    assert results["ending"] == ("no_arm_left" if kind == "planned" else "completed")
    assert chances(design, state) is None


def test_a_rule_that_names_the_control_never_calls_its_win_a_success():
    results = results_of(design_of(rules=[SUCCESS | {"arms": ["c", "a", "b"]}]), HARMFUL)
    assert column(results["verdicts"], "verdict") == column(results["decisions"], "verdict") == {"c": "control_wins"}


def test_a_paused_control_still_has_to_be_beaten_and_nobody_is_randomized_to_the_drug_alone():
    pause = rule("events > 5", "pause_arm", arms=["c"], safety=True)
    design = design_of(arms=[CONTROL, {"id": "a"}], rules=[pause, SUCCESS])
    results, state = look_at(design, rated(c=(10, 100), a=(10, 100)))
    assert (decided(results), chances(design, state)) == ([("pause_arm", "c")], None)


def test_an_arm_for_the_severely_ill_is_not_judged_against_the_mildly_ill():
    arms = [CONTROL, {"id": "a"}, {"id": "b", "eligible": "severity == 'severe'"}]
    design = design_of(arms=arms, factors=SEVERITY, rules=[rule("benefit < 0.01", "drop_arm")])
    severe = {"c": (50, 100), "a": (52, 100), "b": (45, 100)}
    results = results_of(design, rated(MILD, c=(20, 400), a=(18, 400)) + rated(SEVERE, **severe))
    posteriors = {arm: reference.beta(*counts) for arm, counts in severe.items()}
    assert decided(results) == []
    assert quantity(results, "best") == pytest.approx({arm: reference.best(posteriors, arm, "lower") for arm in "cab"})
    assert quantity(results, "benefit") == pytest.approx(
        {
            "a": reference.above(reference.beta(70, 500), reference.beta(70, 500), 0),
            "b": reference.above(posteriors["c"], posteriors["b"], 0),
        }
    )


def test_controls_randomized_while_an_arm_was_unavailable_are_not_its_controls():
    meanwhile = rated(offered=["c", "a"], c=(90, 100), a=(0, 0))
    both, before = (quantity(results_of(design_of(), people), "benefit") for people in (MIXED + meanwhile, MIXED))
    assert both["b"] == before["b"]
    assert both["a"] > 0.999 > before["a"]


def test_early_deaths_wait_for_their_window_except_in_a_safety_rule():
    rules = [rule("benefit < 0.01", "drop_arm"), rule("benefit < 0.01", "pause_arm", safety=True)]
    design = design_of(endpoint={"due_days": 28}, rules=rules)
    people = rated(c=(5, 50), a=(5, 50)) + rated(day=20, reported=22, a=(30, 30))
    early = results_of(design, people, day=47.9)
    assert (quantity(early, "benefit")["a"], decided(early)) == (pytest.approx(0.5), [("pause_arm", "a")])
    assert column(early["counts"], "pending")["a"] == 30
    assert decided(results_of(design, people, day=48)) == [("drop_arm", "a")]


def test_an_event_time_counts_once_reported_and_censoring_is_at_last_contact():
    design = design_of(endpoint={"type": "time_to_event", "due_days": 365}, prior={"gamma": [1, 100]})
    people = valued("a", [{"days": 5, "event": 1}, {"days": 10, "event": 0}], reported=10.0) + waiting("a", 1)
    people += valued("a", [{"days": 90, "event": 1}], reported=201.0)
    assert column(results_of(design, people, day=200)["estimates"], "mean")["a"] == pytest.approx(2 / 115)


def test_events_are_divided_by_those_observed():
    results = single.analyse_undated(design_of(), rated(a=(30, 60)) + waiting("a", 40))
    (row,) = (row for row in results["counts"] if row["arm"] == "a")
    assert [row[each] for each in ("randomized", "observed", "events", "pending")] == [100, 60, 30, 40]
    assert column(results["estimates"], "mean")["a"] == 0.5


def test_zero_false_null_and_absent_stay_distinct():
    design = design_of()
    people = valued("a", [design.checked_outcome("y", each) for each in (0, False, None)]) + waiting("a", 1)
    counts = results_of(design, people)["counts"]
    assert [column(counts, each)["a"] for each in ("observed", "events", "missing", "pending")] == [2, 0, 1, 1]
    for wrong in ("", "0", np.nan, 2, []):
        with pytest.raises(InputError, match="0 or 1"):
            design.checked_outcome("y", wrong)


@pytest.mark.parametrize("informative", [False, True])
@pytest.mark.parametrize(("times", "plus"), [(1e-9, 0), (1e9, 0), (1.8, 32), (1, 1e7)])
def test_the_units_of_a_measurement_change_no_probability(times, plus, informative):
    def analysed(times, plus):
        prior = {"normal": {"mean": plus, "sd": times, "weight": 2}} if informative else "reference"
        quantities = {"best": {"kind": "best"}, "benefit": {"kind": "benefit", "margin": 0.1 * times}}
        drawn = np.random.default_rng(1).normal(size=(3, 12)) * times + plus
        people = [each for arm, row in zip("cab", drawn.tolist(), strict=True) for each in valued(arm, row)]
        return values(
            results_of(design_of(endpoint={"type": "continuous"}, prior=prior, quantities=quantities), people)
        )

    # Adding 1e7 rounds the data itself to 2e-9.
    assert analysed(times, plus) == pytest.approx(analysed(1, 0), abs=1e-8)


@pytest.mark.parametrize("times", [1e-9, 365.25, 1e12])
def test_the_unit_of_exposure_changes_no_probability(times):
    def analysed(times):
        totals = {"c": (9, 20), "a": (0, 3), "b": (400, 1000)}
        people = [each for arm, (k, t) in totals.items() for each in valued(arm, [{"count": k, "exposure": t * times}])]
        return values(results_of(design_of(endpoint={"type": "count"}, prior="reference"), people))

    assert analysed(times) == pytest.approx(analysed(1), abs=1e-10)


def test_reordering_arms_or_rows_changes_no_result():
    settings = {"allocation": THOMPSON | {"floor": 0.1}, "rules": [rule("best < 0.12", "drop_arm")]}
    first = results_of(design_of(**settings), MIXED)
    second = results_of(design_of(**settings, arms=[{"id": "b"}, CONTROL, {"id": "a"}]), MIXED[::-1])
    assert values(second) == pytest.approx(values(first), abs=1e-11)
    assert decided(first) == decided(second) == [("drop_arm", "b")]


def test_flipping_both_the_coding_and_the_direction_changes_no_result():
    quantities = {"best": {"kind": "best"}, "benefit": {"kind": "benefit", "margin": 0.03}}
    lower = results_of(design_of(allocation=THOMPSON, quantities=quantities), MIXED)
    flipped = design_of(allocation=THOMPSON, quantities=quantities, endpoint={"better": "higher"})
    higher = results_of(flipped, rated(c=(70, 100), a=(68, 90), b=(75, 110)))
    assert values(higher) == pytest.approx(values(lower), abs=1e-10)
    assert table(lower)["a"] > 0.7


@pytest.mark.parametrize("weight", ["log(best - 0.5)", "best - 0.5", "1 / (n - 90)"])
def test_an_invalid_table_is_never_released(weight):
    design = design_of(allocation=THOMPSON | {"weight": weight}, rules=[rule("best < 0.12", "declare", verdict="harm")])
    results, state = look_at(design, MIXED)
    assert "weight" in results["failure"]
    assert results["verdicts"] == []
    assert chances(design, state) == pytest.approx(dict.fromkeys("cab", 1 / 3))


@pytest.mark.parametrize(("weight", "people"), [("0 * best", MIXED), ("best", rated(c=(3, 9), a=(3, 9), b=(3, 9)))])
def test_weights_that_are_all_zero_or_tied_share_evenly(weight, people):
    results = results_of(design_of(allocation=THOMPSON | {"weight": weight}), people)
    assert table(results) == pytest.approx(dict.fromkeys("cab", 1 / 3))


def test_a_pending_release_does_not_reopen_an_arm_paused_meanwhile():
    design = design_of(allocation=THOMPSON | {"floor": 0.1}, rules=[rule("events > 50", "pause_arm", safety=True)])
    state = State.initial(design)
    pending, _ = single.analyse(design, state, data_of(design, MIXED), single.requested_look(state, 0, "planned"), 0)
    _, paused = look_at(design, MIXED + rated(a=(40, 40)), kind="unplanned")
    assert list(chances(design, apply(paused, pending))) == ["c", "b"]


def test_a_follow_up_analysis_leaves_the_stopping_decision():
    design = design_of(allocation=THOMPSON, rules=[SUCCESS])
    people = rated(c=(50, 100), a=(20, 100), b=(50, 100))
    _, stopped = look_at(design, people)
    later = results_of(design, people + rated(a=(200, 200), b=(0, 200)), state=stopped, kind="final")
    assert quantity(later, "best")["b"] > 0.99
    assert (decided(later), column(later["verdicts"], "verdict")) == ([], {"a": "success"})
    assert later["ending"] == "stopped_by_rule"
