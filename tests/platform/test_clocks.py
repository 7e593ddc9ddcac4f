"""Arms that enter, graduate and leave on their own clocks."""

import numpy as np
import pytest

from app.design import parse_design
from app.errors import InputError
from app.simulation.traces import trace
from tests.simulation.worlds import Rows, assert_near, document, plan, played, world

CONTROL = {"id": "usual", "control": True}
FINAL = {"name": "works", "when": "p_benefit > 0.975", "then": "declare", "verdict": "success", "at": "final"}
MARKER = {"factors": {"marker": ["plus", "minus"]}, "populations": {"plus": "marker == 'plus'"}}


def platform(*arms, **changes):
    settings = {"looks": {"count": "participants", "every": 50}, "max_participants": 600, "rules": [FINAL]}
    return document(arms=[CONTROL, *arms], **settings | changes)


def looks_of(design, scenarios, trial=0):
    made = plan(design, scenarios)
    return trace(made.design, made.scenarios.complete("s"), 1, trial)


def offers(run, arm):
    """[T, N]: who could have received the arm."""
    main = run.cohort.data.main
    bits = np.take_along_axis(main.offered(run.state.rows), main.group, 1)
    return (bits >> arm & 1).astype(bool) & (np.arange(bits.shape[1]) < main.assigned[:, None])


def status(look, arm):
    return next(row for row in look["arms"] if row["arm"] == arm)


def test_an_arm_enters_on_its_day_at_a_look_that_gives_no_verdict():
    always = {"name": "always", "when": "day > 39", "then": "declare", "verdict": "futility"}
    design = platform({"id": "drug"}, {"id": "late", "enters": {"day": 40}}, rules=[always])
    run = played(design, world(more={"late": 0.3}), range(50))
    assert (offers(run, 2) == (run.cohort.data.day > 40)).all()
    [entry] = [look for look in looks_of(design, world(more={"late": 0.3})) if look["day"] == 40]
    assert [(row["action"], row["arm"]) for row in entry["decisions"]] == [("enter_arm", "late")]


def test_a_waiting_arm_takes_the_first_free_place():
    arms = [{"id": "drug", "max_participants": 40}, {"id": "b"}, {"id": "c", "enters": {"beside": 1}}]
    run = played(platform(*arms), world(more={"b": 0.3, "c": 0.3}), range(50))
    last_of_first = offers(run, 1).sum(1)
    assert (offers(run, 3).argmax(1) == -(-last_of_first // 50) * 50).all()


def test_an_arm_has_its_final_analysis_after_its_own_follow_up_and_only_then_is_announced():
    design = platform({"id": "drug", "offered_to": 150}, {"id": "other"}, due_days=60)
    scenarios = world(drug=0.01, usual=0.6, more={"other": 0.6})
    looks = looks_of(design, scenarios)
    ended = played(design, scenarios, range(1)).cohort.data.day[0, 149] + 60
    stages = [
        "open" if each["participants"] < 150 else "following" if each["day"] < ended else "dropped" for each in looks
    ]
    assert [status(look, "drug")["status"] for look in looks] == stages
    assert [status(look, "drug")["announced"] for look in looks] == [stage == "dropped" for stage in stages]
    final = looks[stages.index("dropped")]
    assert not final["final"]
    assert [(row["action"], row["arm"]) for row in final["decisions"]] == [
        ("declare", "drug"),
        ("conclude_arm", "drug"),
    ]


def test_an_arm_that_has_had_its_final_analysis_does_not_count_as_dropped():
    harms = {"name": "harms", "when": "p_benefit < 1e-4", "then": "drop_arm"}
    design = platform({"id": "drug", "offered_to": 300}, {"id": "other", "offered_to": 300}, rules=[harms, FINAL])
    rows = Rows(design, world(drug=0.01, usual=0.4, more={"other": 0.99}), 20)
    assert [rows("dropped", arm)["value"] for arm in ("drug", "other")] == [0, 1]


def test_the_schedule_restarts_and_a_winner_is_the_next_control():
    wins = FINAL | {"then": "make_control"}
    arms = [{"id": "drug", "offered_to": 100}, {"id": "next", "offered_to": 100, "enters": {"after": "drug"}}]
    design = platform(*arms, rules=[wins], looks={"count": "outcomes", "at": [30, 70], "restart": True})
    scenarios = world(usual=0.9, drug={"times_control": 0.3}, more={"next": {"times_control": 1}})
    looks = looks_of(design, scenarios)
    assert [look["participants"] for look in looks] == [30, 70, 100, 130, 170, 200]
    assert status(looks[2], "drug")["control"]
    data = played(design, scenarios).cohort.data
    assert set(np.unique(data.main.arm[:, 100:200])) == {1, 2}
    assert data.outcomes["y"].value[:, 100:200].mean() == pytest.approx(0.27, abs=4 * np.sqrt(0.27 * 0.73 / 30_000))


def test_a_step_moves_every_arm_from_an_entry_on():
    arms = [{"id": "drug", "offered_to": 100}, {"id": "next", "offered_to": 100, "enters": {"after": "drug"}}]
    data = played(platform(*arms), world(0.6, 0.6, more={"next": 0.6}, steps={"y": {"next": 0.5}})).cohort.data
    means = data.outcomes["y"].value[:, :200].reshape(-1, 2, 100).mean((0, 2))
    assert means == pytest.approx([0.6, 0.3], abs=4 * np.sqrt(0.25 / 30_000))


def test_a_limit_in_a_population_closes_the_arm_there_exactly():
    design = platform({"id": "drug", "max_participants": {"plus": 20, "all": 70}}, {"id": "other"}, **MARKER)
    data = played(design, world(more={"other": 0.3}), range(50)).cohort.data
    on_drug = data.main.arm == 1
    assert ((on_drug & (data.factors["marker"] == 0)).sum(1) == 20).all()
    assert (on_drug.sum(1) == 70).all()


def test_a_graduate_goes_on_in_its_signature_at_a_fixed_share():
    graduates = {"name": "graduates", "when": "p_benefit > 0.9 and look == 3", "then": "graduate", "arms": ["drug"]}
    graduates |= {"more": 60, "share": 0.5, "populations": ["plus"]}
    settings = {"rules": [graduates, FINAL], "allocation": {"kind": "fixed", "control_share": 0.2}} | MARKER
    settings["rules"] = [graduates, FINAL | {"populations": ["plus"]}]
    design = platform({"id": "drug", "max_participants": 100}, {"id": "other"}, **settings | {"max_participants": 900})
    scenarios = world(usual=0.9, drug=0.05, more={"other": 0.9})
    third = looks_of(design, scenarios)[2]
    shares = {row["arm"]: row["probability"] for row in third["allocation"] if row["population"] == "plus"}
    assert shares == pytest.approx({"usual": 0.2, "drug": 0.5, "other": 0.3})
    run = played(design, scenarios, range(50))
    later = run.cohort.data.main.arm[:, 150:] == 1
    assert (run.state.signature[:, 1] == 1).all()
    assert (later.sum(1) == 60).all()
    assert not run.cohort.data.factors["marker"][:, 150:][later].any()
    assert (run.state.verdicts[:, 1, 1] == 1).all()


def test_a_rule_can_need_every_signature_and_an_appendix_can_replace_it():
    futile = {"name": "futile", "when": "p_benefit < 0.001", "then": "drop_arm", "verdict": "futility"}
    own = futile | {"name": "lenient", "when": "p_benefit < 0", "arms": ["kept"], "replaces": "futile"}
    populations = {"plus": "marker == 'plus'", "minus": "marker == 'minus'"}
    rules = [futile | {"everywhere": True}, own]
    design = platform(
        {"id": "drug"}, {"id": "half"}, {"id": "kept"}, rules=rules, **MARKER | {"populations": populations}
    )
    helps = {"when": "arm == 'half' and marker == 'plus'", "value": 0.01}
    rows = Rows(design, world(0.2, 0.95, more={"half": 0.95, "kept": 0.95}, effects=[helps]), 100)
    assert [rows("futility", arm)["value"] for arm in ("drug", "half", "kept")] == [1, 0, 0]


def test_a_late_arm_keeps_its_error_rate_under_drift():
    design = platform({"id": "drug"}, {"id": "late", "enters": {"participants": 300}})
    assert_near(Rows(design, world(more={"late": 0.3}, drift={"y": -1.5}), 4000)("type_i_error", "late"), 0.025)


def test_a_trial_does_not_depend_on_its_batch():
    wins = {"name": "wins", "when": "p_benefit > 0.8", "then": "graduate", "more": 20}
    arms = [{"id": "drug", "max_participants": 60}, {"id": "next", "offered_to": 90, "enters": {"after": "drug"}}]
    design, scenarios = platform(*arms, rules=[wins, FINAL], due_days=20), world(more={"next": 0.2})
    batch = played(design, scenarios, range(20))
    for trial in (3, 11, 19):
        alone = played(design, scenarios, range(trial, trial + 1))
        assert alone.duration[0] == batch.duration[trial]
        assert (alone.state.verdicts[0] == batch.state.verdicts[trial]).all()


@pytest.mark.parametrize(
    ("arms", "changes", "field"),
    [
        ([{"id": "drug", "enters": {"day": 5}}], {}, "arms"),
        ([{"id": "drug"}, {"id": "b", "enters": {"after": "b"}}], {}, "arms[2].enters.after"),
        ([{"id": "drug"}, {"id": "b", "enters": {}}], {}, "arms[2].enters"),
        ([{"id": "drug", "max_participants": {"elders": 3}}], {}, "arms[1].max_participants"),
        ([{"id": "drug", "against": "drug"}], {}, "arms[1].against"),
        ([{"id": "drug"}], {"rules": [FINAL | {"replaces": "other", "arms": ["drug"]}]}, "rules[0].replaces"),
        ([{"id": "drug"}], {"rules": [FINAL | {"then": "graduate", "more": 5, "share": 0.4}]}, "rules[0].share"),
        (
            [{"id": "drug"}],
            MARKER | {"populations": {"none": "marker == 'plus' and marker == 'minus'"}},
            "populations.none",
        ),
    ],
)
def test_an_appendix_that_does_not_fit_is_refused(arms, changes, field):
    with pytest.raises(InputError) as refusal:
        parse_design(platform(*arms, **changes))
    assert refusal.value.problems[0].field == field


STAGED = [
    {"name": "graduates", "when": "p_benefit > 0.8 and arm_n >= 100", "then": "graduate", "more": 50},
    FINAL | {"when": "p_benefit > 0.975 and stage == 2"},
]


def test_an_arm_that_graduates_at_its_limit_has_its_second_stage_before_any_success():
    run = played(platform({"id": "drug", "max_participants": 100}, rules=STAGED), world(drug=0.15), range(100))
    sizes, won = run.cohort.data.main.counts(run.state.rows).sum(1)[:, 1], run.state.verdicts[:, 0, 1] == 1
    assert won.sum() > 50
    assert (sizes == 100 + 50 * run.state.graduated[:, 1]).all()
    assert run.state.graduated[won, 1].all()
    assert not run.state.running.any()


def test_no_second_stage_opens_in_a_trial_that_is_full():
    rules = [STAGED[0] | {"when": "participants >= 200"}, STAGED[1]]
    design = platform({"id": "drug"}, rules=rules, max_participants=200, due_days=30)
    design["looks"] = {"count": "calendar", "every": 10}
    assert not played(design, world(drug=0.05), range(20)).state.graduated.any()


def test_a_graduate_with_nothing_pending_makes_way_at_once():
    leaves = {"name": "leaves", "when": "arm == 'drug'", "then": "graduate"}
    design = platform({"id": "drug"}, {"id": "next", "enters": {"after": "drug"}}, rules=[leaves, FINAL])
    first = looks_of(design, world(0.9, 0.05, more={"next": 0.9}))[0]
    assert [row["action"] for row in first["decisions"]] == ["graduate", "declare", "conclude_arm", "enter_arm"]


def test_a_full_control_ends_accrual():
    arms = [CONTROL | {"max_participants": 100}, {"id": "drug", "max_participants": 100}]
    run = played(document(arms=arms, rules=[FINAL], max_participants=600), world(), range(50))
    assert not run.state.awaits_final.any()


def test_a_winner_has_no_limit_as_the_control_and_a_win_over_it_can_be_false():
    arms = [{"id": "drug", "max_participants": 100}, {"id": "next", "offered_to": 400, "enters": {"after": "drug"}}]
    design = platform(*arms, rules=[FINAL | {"then": "make_control"}], max_participants=800)
    rows = Rows(design, world(0.7, 0.15, more={"next": 0.15}))
    assert_near(rows("participants", "drug"), 300)
    assert_near(rows("type_i_error", "next"), 0.025)
    assert rows("power", "next")["value"] == 0


def test_an_arm_in_follow_up_is_no_rival_for_the_best():
    arms = [{"id": "drug", "max_participants": 20}, {"id": "next", "enters": {"beside": 0}}]
    best = {"p_best": {"kind": "best", "model": "main"}}
    design = platform(*arms, quantities=best, rules=[], due_days=100)
    entry, look, *_ = looks_of(design, world(more={"next": 0.3}))
    assert [row["action"] for row in entry["decisions"]] == ["enter_arm"]
    assert status(look, "drug")["status"] == "following"
    assert [row["arm"] for row in look["quantities"]] == ["usual", "next"]
    with pytest.raises(InputError, match="no chance of being best"):
        parse_design(design | {"rules": [FINAL | {"when": "p_best > 0.9"}]})
