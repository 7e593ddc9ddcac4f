"""Each kind of rule, their order, and the table that a look leaves."""

import numpy as np
import pytest

from app.engine import single
from app.engine.analysis import pause_for_safety
from app.engine.records import data_of
from app.engine.state import State
from tests.engine.trials import (
    BY_SEVERITY,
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
)

B_HARMS = rated(c=(30, 100), a=(27, 100), b=(60, 100))
MIXED = rated(c=(30, 100), a=(22, 90), b=(35, 110))
BY_POPULATION = {"factors": SEVERITY, "populations": BY_SEVERITY}


def test_a_drop_recomputes_what_follows_the_open_arms_but_the_rows_keep_the_first_values():
    design = design_of(allocation=THOMPSON, rules=[rule("best < 0.12", "drop_arm", verdict="inferiority")])
    results = results_of(design, MIXED)
    better = quantity(results, "benefit")["a"]
    assert table(results) == pytest.approx({"c": 1 - better, "a": better, "b": 0})
    assert quantity(results, "best") == quantity(results_of(design_of(), MIXED), "best")
    assert column(results["verdicts"], "verdict") == {"b": "inferiority"}


def test_the_list_starts_again_after_a_change_and_can_be_replayed():
    rules = [
        rule("best > 0.78", "stop_trial", verdict="success"),
        rule("best < 0.12", "drop_arm"),
        rule("n > 0", "end_accrual"),
    ]
    design = design_of(rules=rules)
    state, data = State.initial(design), data_of(design, MIXED)
    proposal, results = single.analyse(design, state, data, look := single.requested_look(state, 0, "planned"), 0)
    assert quantity(results, "best")["a"] < 0.78
    assert decided(results) == [("drop_arm", "b"), ("stop_trial", "a")]
    assert single.to_json(single.replay(design, state, data, look, results).after) == single.to_json(proposal.after)


def test_a_rule_sees_all_arms_before_it_acts():
    results = results_of(design_of(rules=[rule("open_arms == 3", "drop_arm")]), MIXED)
    assert (decided(results), results["ending"]) == ([("drop_arm", "a"), ("drop_arm", "b")], "no_arm_left")


def test_the_leading_winner_becomes_the_control_and_the_rest_are_judged_against_it():
    rules = [rule("benefit > 0.99", "make_control", verdict="success")]
    design = design_of(allocation=THOMPSON | {"control_share": 0.4}, rules=rules)
    people = rated(c=(60, 100), a=(35, 100), b=(30, 100))
    results, state = look_at(design, people)
    assert (decided(results), table(results)) == ([("make_control", "b")], {"c": 0, "a": 0.6, "b": 0.4})
    assert quantity(results_of(design, people, state=state), "benefit")["a"] < 0.5


def test_a_suspended_arm_is_resumed_by_a_rule():
    design = design_of(rules=[rule("benefit < 0.01", "pause_arm"), rule("benefit > 0.1", "resume_arm")])
    _, state = look_at(design, B_HARMS)
    assert list(chances(design, state)) == ["c", "a"]
    results, state = look_at(design, B_HARMS + rated(b=(0, 100)), state)
    assert (decided(results), list(chances(design, state))) == ([("resume_arm", "b")], ["c", "a", "b"])


def test_rules_that_undo_each_other_act_once_each():
    design = design_of(rules=[rule("n > 100", "pause_arm"), rule("n > 100", "resume_arm")])
    assert decided(results_of(design, MIXED)) == [("pause_arm", "b"), ("resume_arm", "b")]


def test_only_a_person_lifts_a_safety_pause():
    design = design_of(rules=[rule("benefit < 0.01", "pause_arm", safety=True), rule("n > 0", "resume_arm")])
    _, state = look_at(design, B_HARMS)
    _, state = look_at(design, B_HARMS + rated(b=(0, 100)), state)
    assert "b" not in chances(design, state)
    assert "b" in chances(design, single.resume(design, state, "b"))


def test_a_safety_drop_pauses_the_arm_before_any_review():
    design = design_of(review="decisions", rules=[rule("benefit < 0.01", "drop_arm", safety=True)])
    state, data = State.initial(design), data_of(design, B_HARMS)
    proposal, results = single.analyse(design, state, data, single.requested_look(state, 0, "unplanned"), 0)
    assert single.needs_review(design, results)
    assert column(single.in_force(design, pause_for_safety(state, proposal))["arms"], "status")["b"] == "paused"


@pytest.mark.parametrize(
    ("review", "waits"), [("none", [False, False]), ("decisions", [False, True]), ("all", [True, True])]
)
def test_what_waits_for_a_review(review, waits):
    design = design_of(review=review, rules=[rule("benefit < 0.01", "drop_arm")])
    assert [single.needs_review(design, results_of(design, people)) for people in (MIXED, B_HARMS)] == waits


def test_ending_accrual_and_reaching_a_verdict_are_separate():
    rules = [rule("benefit > 0.7", "end_accrual"), rule("benefit > 0.7", "declare", verdict="success", at="final")]
    design = design_of(rules=rules)
    results, state = look_at(design, MIXED)
    assert (results["ending"], results["verdicts"], chances(design, state)) == (None, [], None)
    final = results_of(design, MIXED, state=state, kind="final")
    assert (decided(final), final["ending"]) == ([("declare", "a")], "completed")


@pytest.mark.parametrize(
    ("at", "acts"), [("every", [True, True]), ("interim", [True, False]), ("final", [False, True])]
)
def test_at_which_looks_a_rule_runs(at, acts):
    design = design_of(rules=[rule("benefit < 0.01", "drop_arm", at=at)])
    assert [bool(decided(results_of(design, B_HARMS, kind=kind))) for kind in ("planned", "final")] == acts


def test_only_futility_does_not_bind_by_default():
    settings = [{"verdict": "futility"}, {"verdict": "futility", "binding": True}, {"verdict": "inferiority"}]
    rules = [design_of(rules=[rule("n > 0", "drop_arm", **each)]).rules[0] for each in settings]
    assert [each.binds for each in rules] == [False, True, True]


def test_a_rule_does_not_act_on_an_undefined_value():
    assert decided(results_of(design_of(rules=[rule("not events / outcomes < 0.5", "drop_arm")]), [])) == []
    design = design_of(
        endpoint={"type": "continuous"}, prior="reference", rules=[rule("not benefit > 0.1", "drop_arm")]
    )
    assert decided(results_of(design, valued("c", [1.0, 2.0]))) == []


def test_a_drop_in_one_population_leaves_the_other_and_refuses_those_with_no_comparison():
    drop = rule("benefit < 0.01", "drop_arm", populations=["mild", "severe"])
    design = design_of(**BY_POPULATION, arms=[CONTROL, {"id": "a"}], rules=[drop])
    results, state = look_at(design, rated(MILD, c=(5, 100), a=(30, 100)) + rated(SEVERE, c=(50, 100), a=(40, 100)))
    assert (column(results["decisions"], "rule", "mild"), results["ending"]) == ({"a": "drop_arm"}, None)
    assert (chances(design, state, MILD), chances(design, state, SEVERE)) == (None, {"c": 0.5, "a": 0.5})


@pytest.mark.parametrize(("by", "source"), [([], "all"), (["severe"], "severe")])
def test_weights_come_from_the_whole_trial_unless_by_names_the_population(by, source):
    design = design_of(**BY_POPULATION, allocation=THOMPSON | {"by": by})
    people = rated(MILD, c=(5, 40), a=(9, 41), b=(4, 38)) + rated(SEVERE, c=(20, 30), a=(11, 33), b=(15, 29))
    results, state = look_at(design, people)
    assert chances(design, state, SEVERE) == pytest.approx(quantity(results, "best", source))
    assert chances(design, state, MILD) == pytest.approx(quantity(results, "best"))


def test_thall_wathen_and_information_weights():
    quantities = {"best": {"kind": "best"}, "variance": {"kind": "variance"}}
    for weight, formula in {
        "best ** (participants / (2 * max_participants))": lambda best, _: best**0.25,
        "sqrt(best * variance / (n + 1))": lambda best, variance: np.sqrt(best * variance / [101, 91, 111]),
    }.items():
        design = design_of(quantities=quantities, allocation=THOMPSON | {"weight": weight}, max_participants=600)
        results = results_of(design, MIXED)
        weights = formula(*(np.array(list(quantity(results, name).values())) for name in quantities))
        assert list(table(results).values()) == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize(("burn_in", "adapts"), [(300, True), (301, False)])
def test_the_ratios_hold_through_the_burn_in(burn_in, adapts):
    arms = [CONTROL | {"ratio": 2}, {"id": "a"}, {"id": "b"}]
    results = results_of(design_of(arms=arms, allocation=THOMPSON | {"burn_in": burn_in}), MIXED)
    assert table(results) == pytest.approx(quantity(results, "best") if adapts else {"c": 0.5, "a": 0.25, "b": 0.25})


def test_a_full_arm_leaves_the_offer():
    design = design_of(arms=[CONTROL, {"id": "a"}, {"id": "b", "max_participants": 110}])
    assert table(results_of(design, MIXED)) == {"c": 0.5, "a": 0.5, "b": 0}
    assert table(results_of(design, MIXED[:-1]))["b"] == pytest.approx(1 / 3)
