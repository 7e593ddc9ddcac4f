"""Looks from falling due to release."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from app.cli.main import main
from app.conduct import cuts, looks
from app.engine import single
from tests.api.client import ARMS, CONTROL, GOOD, INFERIOR, POOR, SUPERIOR, design, expect
from tests.api.fixtures import one_database

EQUAL = pytest.approx(dict.fromkeys(ARMS, 1 / 3))
HARM = {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95}
CURE = {CONTROL: 0.9, GOOD: 0.1, POOR: 0.9}
UNSAFE = {"name": "unsafe", "when": "p_benefit < 0.01", "then": "pause_arm", "safety": True}
WINDOW = {"death": {"type": "binary", "better": "lower", "due_days": 28}}


@pytest.fixture
def replays(tmp_path):
    def check(trial):
        (tmp_path / "export.zip").write_bytes(trial.get("dsmb", "/export").content)
        return main(["verify", str(tmp_path / "export.zip")]) == 0

    return check


def stages(trial):
    return [(each["kind"], each["review"]) for each in trial.analyses()]


def total(analysis, column):
    return sum(row[column] for row in analysis["counts"])


def advance(trial, days):
    expect(trial.post("statistician", "/clock", {"advance_days": days}), 200)


def test_a_due_look_runs_once_on_the_data_of_its_moment(trial, work):
    trial.play(59)
    work()
    assert (trial.analyses(), trial.table()) == ([], EQUAL)
    trial.play(1)
    trial.play(20)
    trial.report({"participant": "P0", "value": 1, "reason": "Corrected after the look fell due"})
    work()
    work()
    assert stages(trial) == [("planned", "released")]
    analysis = trial.read("/analyses/1")
    assert (analysis["participants"], total(analysis, "observed")) == (60, 60)
    counts = {row["arm"]: row for row in analysis["counts"]}
    assert [counts[arm]["events"] for arm in ARMS] == [
        int(counts[arm]["observed"] * rate) for arm, rate in zip(ARMS, (0.5, 0.2, 0.5), strict=True)
    ]
    control, good = (
        stats.beta(1 + counts[arm]["events"], 1 + counts[arm]["observed"] - counts[arm]["events"])
        for arm in (CONTROL, GOOD)
    )
    (benefit,) = [row for row in analysis["quantities"] if (row["name"], row["arm"]) == ("p_benefit", GOOD)]
    assert benefit["value"] == pytest.approx(integrate.quad(lambda x: control.pdf(x) * good.cdf(x), 0, 1)[0], abs=1e-8)
    assert trial.read("/probabilities")["allocation"] == analysis["allocation"]
    assert trial.table()[GOOD] > 0.5
    assert analysis["design_hash"] == trial.read()["design_hash"]


def test_overdue_looks_merge_and_the_history_says_so(trial, work):
    for _ in range(3):
        trial.play(61)
    work()
    assert stages(trial) == [("planned", "released")]
    assert (trial.read("/analyses/1")["look"], trial.read("/analyses/1")["merged_looks"]) == (3, [1, 2])


def test_a_look_waits_for_windows_and_the_scheduler_reads_no_data_meanwhile(new_trial, work, service, monkeypatch):
    trial, reads, read_cut = new_trial(design(endpoints=WINDOW)), [], cuts.read_cut
    monkeypatch.setattr(cuts, "read_cut", lambda *given: reads.append(1) or read_cut(*given))
    trial.play(59)
    work()
    assert reads == []
    trial.play(1)
    for _ in range(3):
        looks.start_due_looks(service)
    assert (reads, trial.analyses()) == ([1], [])
    advance(trial, 27)
    trial.play(40)
    work()
    assert trial.analyses() == []
    service.sources.now.time += 2 * cuts.DAY  # Time alone, with nothing recorded.
    work()
    analysis = trial.read("/analyses/1")
    assert [total(analysis, column) for column in ("randomized", "observed", "pending")] == [100, 60, 40]


def test_a_preview_changes_nothing_and_reruns_to_the_same_result(trial, work):
    trial.play(40)
    analysis = trial.request()
    assert trial.read(f"/analyses/{analysis}")["status"] == "queued"
    expect(trial.post("statistician", f"/analyses/{analysis}/rerun"), 409)
    trial.report({"participant": "P1", "value": None})
    work()
    first = trial.read(f"/analyses/{analysis}")
    assert (first["status"], total(first, "observed"), trial.table()) == ("done", 40, EQUAL)
    trial.play(5)
    expect(trial.post("statistician", f"/analyses/{analysis}/rerun"), 202)
    work()
    again = trial.read(f"/analyses/{analysis}")
    assert [(run["seed"], run["reproduced"]) for run in again["runs"]] == [(first["seed"], None), (first["seed"], True)]
    expect(trial.post("statistician", f"/analyses/{analysis}/approve"), 409)
    expect(trial.get("statistician", "/analyses/9"), 404)


@one_database
@pytest.mark.parametrize(
    ("review", "rates", "outcome"),
    [
        ("none", HARM, "released"),
        ("decisions", CURE, "released"),
        ("decisions", HARM, "pending"),
        ("all", CURE, "pending"),
    ],
)
def test_review_modes(new_trial, work, review, rates, outcome):
    trial = new_trial(design(review=review, rules=[INFERIOR]))
    trial.play(60, rates)
    work()
    assert stages(trial) == [("planned", outcome)]
    assert (trial.table() == EQUAL) == (outcome == "pending")


def test_no_other_look_starts_until_one_is_approved_or_rejected(new_trial, work, replays):
    trial = new_trial(design(review="all", rules=[INFERIOR]))
    trial.play(60, HARM)
    work()
    trial.play(60, HARM)
    work()
    assert stages(trial) == [("planned", "pending")]
    assert "drop_arm" in trial.read("/alerts")["items"][0]["detail"]
    expect(trial.post("dsmb", "/analyses/1/reject"), 422)
    expect(trial.post("dsmb", "/analyses/1/reject", {"reason": "Query the data"}), 200)
    work()
    assert (stages(trial), trial.table()) == ([("planned", "rejected"), ("planned", "pending")], EQUAL)
    expect(trial.post("dsmb", "/analyses/1/approve"), 409)
    expect(trial.post("dsmb", "/analyses/2/approve"), 200)
    expect(trial.post("dsmb", "/analyses/2/approve"), 409)
    assert POOR not in {trial.arms[each] for each in trial.enrol(40)}
    assert replays(trial)


def test_a_safety_pause_waits_for_nobody_and_only_a_person_lifts_it(new_trial, work, replays):
    trial = new_trial(design(review="all", rules=[UNSAFE]))
    trial.play(60, HARM)
    work()
    assert (stages(trial), trial.table()) == ([("planned", "pending")], {CONTROL: 0.5, GOOD: 0.5, POOR: 0})
    resume = ("statistician", f"/arms/{POOR}/resume", {"reason": "The DSMB advises it"})
    expect(trial.post(*resume), 409)
    expect(trial.post("dsmb", "/analyses/1/reject", {"reason": "No"}), 200)
    assert trial.table()[POOR] == 0
    expect(trial.post(*resume), 200)
    expect(trial.post(*resume), 409)
    assert trial.table() == EQUAL
    assert replays(trial)


@one_database
def test_an_invalid_table_is_held_and_can_only_be_rejected(new_trial, work, replays):
    trial = new_trial(design(allocation={"kind": "adaptive", "weight": "p_best - 0.5"}, rules=[UNSAFE]))
    trial.play(60, HARM | {GOOD: 0.05})
    work()
    assert (stages(trial), trial.table()) == ([("planned", "held")], {CONTROL: 0.5, GOOD: 0.5, POOR: 0})
    assert trial.read("/alerts")["items"][0]["kind"] == "failure"
    assert "numerical" in expect(trial.post("statistician", "/analyses/1/approve"), 409)["detail"]
    expect(trial.post("statistician", "/analyses/1/rerun"), 202)
    work()
    assert stages(trial) == [("planned", "held")]
    expect(trial.post("statistician", "/analyses/1/reject", {"reason": "The weight is wrong"}), 200)
    assert replays(trial)


@pytest.mark.parametrize("fault", ["numbers", "crash"])
def test_a_held_look_is_released_once_a_rerun_passes(trial, work, monkeypatch, fault):
    analyse = single.analyse

    def failing(*given):
        if fault == "crash":
            raise MemoryError
        proposal, results = analyse(*given)
        return replace(proposal, failed=np.array([True])), results | {"failure": "the sampler diverged"}

    trial.play(60)
    with monkeypatch.context() as patch:
        patch.setattr(single, "analyse", failing)
        work()
    assert (stages(trial), trial.table(), len(trial.read("/alerts")["items"])) == ([("planned", "held")], EQUAL, 1)
    expect(trial.post("statistician", "/analyses/1/rerun"), 202)
    work()
    assert stages(trial) == [("planned", "released")]
    assert trial.table()[GOOD] > 0.5


def test_an_unplanned_look_gives_a_verdict_only_as_a_deviation(new_trial, work, replays):
    trial = new_trial(design(rules=[SUPERIOR]))
    trial.play(45, CURE)
    assert "reason" in expect(trial.post("statistician", "/analyses", {"apply": True}), 422)["detail"]
    expect(trial.post("statistician", "/analyses", {"apply": True, "final": True, "reason": "Early"}), 422)
    trial.request(apply=True, reason="The DSMB asked")
    work()
    assert trial.table()[GOOD] > 0.7
    assert trial.read()["status"] == "open"
    (late,) = trial.enrol(1)
    trial.request(apply=True, deviation=True, reason="The DSMB insists")
    trial.request(apply=True, reason="Too late")
    work()
    assert trial.read("/probabilities")["verdicts"] == [{"arm": GOOD, "population": "all", "verdict": "success"}]
    expect(trial.randomize("new"), 409)

    expect(trial.post("statistician", "/analyses", {"apply": True, "reason": "Again"}), 409)
    assert trial.report({"participant": late, "value": 1})["accepted"] == 1
    trial.request()
    work()
    assert stages(trial) == [
        ("unplanned", "released"),
        ("deviation", "released"),
        ("unplanned", "superseded"),
        ("follow_up", None),
    ]
    assert [total(trial.read(f"/analyses/{each}"), "observed") for each in (2, 4)] == [45, 46]
    assert replays(trial)


def test_looks_are_released_in_the_order_of_their_cuts(trial, work):
    trial.play(60)
    trial.play(10)
    trial.request(apply=True, reason="Asked while the worker was down")
    trial.play(50)
    work()
    completed = [each for each in trial.read("/audit", limit=1000)["items"] if each["action"] == "analysis.completed"]
    assert [each["content"]["added"]["runs"]["results"]["participants"] for each in completed] == [60, 70, 120]
    assert [each["look"] for each in trial.analyses() if each["kind"] == "planned"] == [1, 2]


@one_database
def test_looks_on_demand_are_planned_and_one_can_be_the_final(new_trial, work):
    trial = new_trial(design(looks={"count": "on_demand"}, rules=[SUPERIOR | {"at": "final"}]))
    trial.play(60, CURE)
    trial.request(apply=True, reason="First meeting")
    work()
    assert not trial.read("/probabilities")["finished"]
    trial.request(apply=True, final=True, reason="Last meeting")
    work()
    assert stages(trial) == [("planned", "released"), ("final", "released")]
    assert trial.read("/probabilities")["verdicts"][0]["verdict"] == "success"


@one_database
def test_the_final_analysis_follows_follow_up_and_one_lost_participant_does_not_block_it(new_trial, work):
    trial = new_trial(design(endpoints=WINDOW, max_participants=31, looks={"count": "calendar", "every": 100}))
    trial.play(30)
    trial.enrol(1)
    advance(trial, 50)
    work()
    assert trial.analyses() == []
    advance(trial, 10)
    work()
    assert (stages(trial), total(trial.read("/analyses/1"), "missing")) == ([("final", "released")], 1)
    assert trial.read("/probabilities")["ending"] == "completed"


@one_database
def test_two_harmful_drugs_end_the_trial_with_no_success(new_trial, work):
    best = {"name": "best", "when": "p_best > 0.99", "then": "stop_trial", "verdict": "success"}
    trial = new_trial(design(rules=[best, INFERIOR]))
    trial.play(60, HARM | {GOOD: 0.95})
    work()
    state = trial.read("/probabilities")
    assert (state["ending"], state["verdicts"], trial.read()["status"]) == ("no_arm_left", [], "closed")


def test_a_full_arm_leaves_the_offer(new_trial, replays):
    trial = new_trial(
        design(arms=[{"id": CONTROL, "control": True}, {"id": GOOD}, {"id": POOR, "max_participants": 3}])
    )
    trial.enrol(40)
    assert (list(trial.arms.values()).count(POOR), trial.table()[POOR]) == (3, 0)
    assert replays(trial)
