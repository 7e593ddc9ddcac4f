"""A dose escalation through the REST API: nobody gets a dose that is full, under review or out of date."""

import json

import pytest

from app.conduct.cohorts import FULL, IN_REVIEW, PAUSED
from app.design.single_arm import document as single_arm
from app.stats.multistage.plans import Bound, Flexible
from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.api.people import LiveTrial
from tests.conduct.exports import Copy, after_edit, download, verified
from tests.dose.designs import BOIN, THREE, crm, decision, document_of, escalation, posterior_means, toxicities
from tests.parity.play import check_parity

TOXICITY = {"toxicity": {"type": "binary", "better": "lower", "due_days": 28}}
RECEIVED = TOXICITY | {"given": {"type": "dose_received", "doses": [10, 20, 30, 40, 50]}}


class Study:
    def __init__(self, trial, work):
        self.trial, self.work, self.count = trial, work, 0

    def ask(self):
        return self.trial.randomize(f"P{self.count}", factors={})

    def enrol(self, count=3):
        given = []
        for _ in range(count):
            given.append(expect(self.ask(), 201)["arm"])
            self.count += 1
        return given

    def refusal(self):
        return expect(self.ask(), 409)["detail"]

    def report(self, who, value, endpoint="toxicity"):
        assert self.trial.report({"participant": f"P{who}", "endpoint": endpoint, "value": value})["accepted"] == 1

    def wait(self, days=29):
        expect(self.trial.post("statistician", "/clock", {"advance_days": days}), 200)
        self.work()

    def cohort(self, *values):
        """Treat, report and follow up. Gives the dose."""
        [arm] = set(self.enrol(len(values)))
        for who, value in enumerate(values, self.count - len(values)):
            self.report(who, value)
        self.wait()
        return arm

    @property
    def latest(self):
        return self.trial.analyses()[-1]["id"]

    def approve(self):
        expect(self.trial.post("dsmb", f"/analyses/{self.latest}/approve"), 200)

    def lower(self, arm, role="dsmb", **more):
        return self.trial.post(role, "/doses/lower", {"arm": arm, "reason": "Grade 2 events"} | more)

    def doses(self):
        return expect(self.trial.get("investigator", "/doses"), 200)


@pytest.fixture
def study(new_trial, work, tmp_path):
    """Every trial must also replay from its export."""
    made = []
    yield lambda document: made.append(Study(new_trial(document), work)) or made[0]
    verified(download(made[0].trial, tmp_path))


def test_a_site_is_told_when_the_cohort_is_full_and_when_it_awaits_review(study):
    run = study(escalation(THREE, review="all"))
    assert run.enrol() == ["d1"] * 3
    assert run.refusal() == FULL
    assert expect(run.trial.randomize("P0", factors={}), 200)["arm"] == "d1"
    for who in range(3):
        run.report(who, 0)
    run.wait(27)
    assert (run.refusal(), run.trial.analyses()) == (FULL, [])
    run.wait(2)
    assert run.refusal() == IN_REVIEW
    assert (run.doses()["arm"], run.doses()["places"]) == ("d1", 0)
    run.approve()
    assert run.doses()["places"] == 3
    assert run.cohort(1, 1, 0) == "d2"
    run.approve()
    assert run.cohort(0, 1, 0) == "d1"
    run.approve()
    assert [row["verdict"] for row in run.doses()["doses"]] == ["selected", *["harm"] * 4]
    assert "closed" in run.refusal()


@one_database
@pytest.mark.parametrize("how", ["missing", "withdrawn", "silent"])
def test_whoever_cannot_be_evaluated_is_replaced(study, how):
    run = study(escalation(THREE))
    run.enrol()
    run.report(0, 0)
    run.report(1, 0)
    if how == "missing":
        run.report(2, None)
    elif how == "withdrawn":
        body = {"participant": "P2", "of": "follow_up", "reason": "Moved away"}
        expect(run.trial.post("site", "/withdrawals", body), 201)
    else:
        run.wait(50)
        assert run.refusal() == FULL
    run.wait()
    assert (run.doses()["places"], run.doses()["doses"][0]["not_evaluable"]) == (1, 1)
    assert run.cohort(0) == "d1"
    assert run.enrol() == ["d2"] * 3


@one_database
def test_each_new_dose_starts_with_a_sentinel(study):
    run = study(escalation(THREE | {"sentinels": {"days": 7}}))
    for dose, first in (("d1", 0), ("d2", 3)):
        assert run.enrol(1) == [dose]
        run.wait(6.9)
        assert run.refusal() == FULL
        run.wait(0.2)
        assert run.enrol(2) == [dose] * 2
        for who in range(first, first + 3):
            run.report(who, int(who == 5))
        run.wait()
    assert run.enrol() == ["d2"] * 3


@one_database
def test_a_toxicity_closes_the_open_places_before_the_scheduler_has_seen_it(study):
    run = study(escalation(THREE))
    run.cohort(0, 0, 0)
    run.enrol(2)
    run.report(3, 1)
    run.report(4, 1)
    assert run.refusal() == IN_REVIEW
    run.work()
    assert run.enrol() == ["d1"] * 3


@one_database
@pytest.mark.parametrize("document", [escalation(THREE), escalation(BOIN), crm()], ids=["3+3", "boin", "crm"])
def test_a_late_toxicity_takes_back_an_escalation(study, document):
    run = study(document | {"review": "all"})
    run.cohort(0, 0, 0)
    run.report(2, 1)  # After the cut, and before the approval.
    run.approve()
    assert run.refusal() == IN_REVIEW
    run.work()
    run.approve()
    assert run.enrol(1) == [decision(document, "1NNT")] == ["d1"]


@one_database
def test_analyses_use_the_dose_that_was_received(study):
    run = study(crm(endpoints=RECEIVED))
    run.cohort(0, 0, 0)
    run.enrol()
    run.report(5, 40, "given")
    for who, value in ((3, 0), (4, 0), (5, 1)):
        run.report(who, value)
    run.wait()
    assert run.cohort(0) == "d2"
    seen = run.doses()
    assert [(row["evaluable"], row["toxicities"]) for row in seen["doses"]] == [(3, 0), (3, 0), (0, 0), (1, 1), (0, 0)]
    assert seen["history"] == "1NNN 2NNN 4T"
    rates = [row["value"] for row in run.trial.read(f"/analyses/{run.latest}")["quantities"] if row["name"] == "rate"]
    assert rates == pytest.approx(posterior_means([0.05, 0.15, 0.25, 0.4, 0.6], [3, 3, 0, 1, 0], [0, 0, 0, 1, 0]))
    assert run.enrol(1) == ["d3"]


@one_database
def test_a_dose_corrected_after_the_look_takes_back_an_escalation(study):
    run = study(escalation(THREE, endpoints=RECEIVED))
    assert [run.cohort(0, 0, 0), run.cohort(0, 0, 0), run.doses()["arm"]] == ["d1", "d2", "d3"]
    run.report(5, 10, "given")
    assert run.refusal() == IN_REVIEW
    run.work()
    assert run.enrol(1) == ["d2"]


@one_database
def test_the_committee_can_choose_a_lower_dose_and_the_design_goes_on_from_there(study, tmp_path):
    run = study(escalation(BOIN, review="all"))
    run.cohort(0, 0, 0)
    run.approve()
    run.cohort(0, 0, 0)
    expect(run.lower("d1"), 409)
    expect(run.lower("d1", "investigator", analysis=2), 403)
    for arm in ("d3", "d4", "none"):
        assert "d1 or d2" in expect(run.lower(arm, analysis=2), 422)["detail"]
    assert run.refusal() == IN_REVIEW
    assert expect(run.lower("d1", analysis=2), 200)["arm"] == "d1"
    assert run.cohort(0, 0, 0) == "d1"
    run.approve()
    assert run.enrol(1) == ["d2"]

    expect(run.lower("d1"), 200)
    run.report(9, 0)
    assert run.cohort(0, 0) == "d1"
    run.approve()
    assert (run.doses()["arm"], run.doses()["places"]) == ("d1", 1)
    assert "Release 3 does not follow" in after_edit(
        download(run.trial, tmp_path), "releases", 3, forged=True, arm="d2"
    )


@one_database
def test_a_rejected_look_grants_no_place_until_another_is_approved(study):
    run = study(escalation(BOIN, review="all"))
    run.cohort(0, 0, 0)
    expect(run.trial.post("dsmb", "/analyses/1/reject", {"reason": "Wait for the levels in blood"}), 200)
    run.wait()
    assert run.refusal() == IN_REVIEW
    run.trial.request(apply=True, reason="They are in")
    run.work()
    run.approve()
    assert run.enrol() == ["d2"] * 3


@one_database
def test_a_pause_bars_the_doses_above_too_and_no_envelope_holds_a_dose(study):
    run = study(escalation(BOIN))
    run.cohort(0, 0, 0)
    expect(run.trial.post("dsmb", "/pauses", {"arm": "d1", "reason": "A death"}), 201)
    assert run.refusal() == PAUSED
    assert run.doses()["doses"][0]["status"] == "paused"
    assert "stale" in expect(run.trial.post("statistician", "/envelopes", {"site": "north", "count": 2}), 409)["detail"]


@one_database
def test_an_amendment_can_add_a_dose_and_keeps_the_cohort_at_its_own(study):
    document = escalation(BOIN, endpoints=RECEIVED)
    run = study(document)
    run.cohort(0, 0, 0)
    doses = [5, 10, 20, 25, 30, 40, 50]
    amended = document | {
        "arms": [{"id": f"d{dose / 10:g}", "dose": dose} for dose in doses],
        "endpoints": TOXICITY | {"given": {"type": "dose_received", "doses": doses}},
    }
    moved = document | {"arms": [*document["arms"][:4], {"id": "d5", "dose": 60}]}
    moved["endpoints"] = TOXICITY | {"given": {"type": "dose_received", "doses": [10, 20, 30, 40, 60]}}
    refused = expect(run.trial.post("statistician", "/amendments", {"design": moved, "reason": "More"}), 422)
    assert "keep its dose" in refused["detail"]
    expect(run.trial.post("statistician", "/amendments", {"design": amended, "reason": "Finer steps"}), 201)
    expect(run.trial.post("coordinator", "/sites/north/version", {"version": 2, "reason": "Approved"}), 200)
    assert [run.cohort(0, 0, 0), run.cohort(0, 0, 0)] == ["d2", "d2.5"]


@one_database
def test_a_single_arm_trial_waits_between_its_stages_and_shows_no_doses(study):
    run = study(document_of("simon-two-stage"))
    run.enrol(10)
    assert run.refusal() == FULL
    for who in range(10):
        run.report(who, int(who < 2), "response")
    run.wait(57)
    run.enrol(19)
    assert run.refusal() == FULL
    assert run.doses() == {"test": True, "doses": []}
    expect(run.lower("treatment"), 409)


def test_in_a_live_trial_a_lower_dose_takes_a_signature(http, admin, service, tmp_path):
    trial = LiveTrial(http, admin, escalation(BOIN | {"start": "d2"}), service, roles=("dsmb", "site"))
    body = {"arm": "d1", "reason": "New findings in animals"}
    expect(trial.post("dsmb", "/doses/lower", body), 403)
    assert trial.read("/doses")["arm"] == "d2"
    expect(trial.sign("dsmb", "/doses/lower", body), 200)
    assert expect(trial.randomize("P0", factors={}), 201)["arm"] == "d1"
    signature = Copy(download(trial, tmp_path)).tables["signatures"][-1]
    assert (signature["role"], signature["meaning"]) == ("dsmb", "I approve this dose in place of the design's")
    verified(tmp_path / "export.zip")


@one_database
@pytest.mark.parametrize(("pending", "responses"), [(False, 0), (True, 0), (False, 1)])
def test_a_flexible_stage_can_be_ended_before_its_spare_places_are_taken(study, pending, responses):
    plan = Flexible((Bound(0, 2), Bound(0, 3), Bound(0, 4)), (Bound(1, 6), Bound(1, 7), Bound(2, 8)))
    run = study(single_arm(plan, 0.1, 28) | {"review": "none"})
    run.enrol(3)
    for who in range(3):
        run.report(who, int(who < responses), "response")
    run.wait(1 if pending else 29)
    run.trial.request(apply=True, reason="The stage ends here")
    assert run.refusal() == IN_REVIEW
    run.wait()
    run.wait()
    if responses:
        run.enrol(5)
        assert run.refusal() == FULL
    else:
        assert [row["verdict"] for row in run.trial.read("/probabilities")["verdicts"]] == ["futility"]


@pytest.mark.parametrize("timed", [False, True], ids=["3+3", "time to event"])
def test_a_whole_trial_with_sentinels_late_reports_and_dropouts_runs_as_simulated(tmp_path, timed):
    policy = {"sentinels": {"days": 5}}
    document = crm(policy=policy | {"wait_days": 7}) if timed else escalation(THREE | policy)
    document["endpoints"]["toxicity"]["type"] = "timed_binary" if timed else "binary"
    late = {"toxicity": {"delay_days": 10, "dropout": 0.2}}
    world = toxicities([0.1, 0.3, 0.4, 0.5, 0.6], endpoints=late, release_delay_days=2)
    for name, content in (("design", document | {"max_participants": 18}), ("scenarios", world)):
        (tmp_path / f"{name}.yaml").write_text(json.dumps(content))
    assert 6 < check_parity(tmp_path, tmp_path, looks=100) < 100
