"""Electronic signatures, the database lock and the final unblinding."""

import json

import pytest

from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database
from tests.api.people import PASSWORD, LiveTrial
from tests.api.tour import HARM
from tests.conduct.exports import Copy, after_edit, download, verified

WHY = {"reason": "Last visit done"}
DESIGN = design(review="decisions", rules=[INFERIOR])


@pytest.fixture
def live(http, admin, service):
    return LiveTrial(http, admin, DESIGN, service, roles=("dsmb", "coordinator", "site", "investigator", "auditor"))


@one_database
def test_signing_takes_a_person_with_both_factors_and_later_the_password(http, admin, service):
    trial = LiveTrial(http, admin, DESIGN, service, roles=(), activate=False)
    asked = expect(trial.post("admin", "/tokens", {"name": "Scripts", "role": "statistician"}), 202)["id"]
    person, password = trial.people["statistician"], {"signature": {"password": PASSWORD}}
    trial.tokens["scripts"] = expect(trial.post("statistician", f"/roles/{asked}/approve", password), 200)["token"]
    for role, body, why in (
        ("scripts", {}, "a token is not enough"),
        ("scripts", {"signature": person.credentials()}, "A token cannot sign"),
        ("statistician", {}, "needs your password"),
        ("statistician", password, "needs a code too"),
        ("statistician", {"signature": person.credentials() | {"password": "wrong"}}, "is wrong"),
        ("statistician", {"signature": {"password": PASSWORD, "code": "wrong"}}, "is wrong"),
    ):
        assert why in expect(trial.post(role, "/activate", body), 403)["detail"]
    assert (trial.read()["status"], trial.read("/signatures")["items"]) == ("draft", [])
    expect(trial.sign("statistician", "/activate"), 200)
    expect(trial.post("statistician", "/lock", WHY | password), 200)
    person.log_in()
    expect(trial.post("statistician", "/request-unlock", WHY | password), 403)


def test_a_signed_record_shows_name_time_and_meaning_and_its_signature_cannot_be_moved(live, work, tmp_path):
    live.play(60, HARM)
    work()
    for path, body in (("/analyses/1/approve", {}), ("/amendments", {"design": DESIGN | {"title": "New"}} | WHY)):
        expect(live.post("statistician", path, body), 403)
        assert live.sign("statistician", path, body).is_success
    expect(live.sign("coordinator", "/lock", WHY), 200)

    first, second = live.read("/designs")["items"]
    records = (first, live.read("/analyses/1"), second, live.read("/locks")["items"][0])
    shown = [each for record in records for each in record["signatures"]]
    assert [(each["name"], each["meaning"]) for each in shown] == [
        ("Statistician.T1", "I approve this design and open the trial"),
        ("Statistician.T1", "I have reviewed this analysis and approve its release"),
        ("Statistician.T1", "I approve this version of the design"),
        ("Coordinator.T1", "I lock the database"),
    ]
    assert all(each["at"].startswith("2030-01-01") for each in shown)
    assert live.read("/signatures")["items"] == shown
    assert expect(live.get("auditor", "/signatures"), 200)["items"] == [shown[0], *shown[2:]]

    export = download(live, tmp_path)
    verified(export)
    assert all(each["meaning"] in Copy(export).files["csv/signatures.csv"] for each in shown)
    moved = after_edit(export, "signatures", 0, forged=True, record_entry=shown[2]["record_entry"])
    changed = after_edit(export, "locks", 0, forged=True, reason="Something else")
    assert f"The signature in entry {shown[0]['entry']} is not of" in moved
    assert f"The signature in entry {shown[3]['entry']} is not of" in changed


def test_a_lock_records_completeness_refuses_edits_and_is_lifted_by_two_people(live):
    live.play(3)
    live.enrol(1)
    expect(live.sign("statistician", "/unblind", WHY), 409)
    assert expect(live.sign("coordinator", "/lock", WHY), 200)["checks"] == {
        "participants": 4,
        "reported": {"death": 3},
    }
    assert live.read()["status"] == "locked"
    late = {"outcomes": [{"participant": "P3", "endpoint": "death", "value": 1}]}
    for refused in (
        live.randomize("Late"),
        live.post("edc", "/outcomes", late),
        live.http.post(f"{live.path}/imports", content="participant,death\nP3,1\n", headers=live.headers("edc")),
        live.post("site", "/withdrawals", {"participant": "P0", "of": "data"} | WHY),
        live.post("site", "/factor-corrections", {"participant": "P0", "factors": {"severity": "severe"}} | WHY),
        live.sign("statistician", "/amendments", {"design": DESIGN | {"title": "New"}} | WHY),
    ):
        assert "locked" in expect(refused, 409)["detail"]
    expect(live.randomize("P0"), 200)
    expect(live.sign("investigator", "/emergency-unblindings", {"participant": "P0"} | WHY), 201)

    expect(live.sign("statistician", "/unlock", WHY), 409)
    expect(live.sign("coordinator", "/request-unlock"), 422)
    expect(live.sign("coordinator", "/request-unlock", WHY), 200)
    expect(live.sign("coordinator", "/unlock", WHY), 403)
    expect(live.post("edc", "/outcomes", late), 409)
    expect(live.sign("statistician", "/unlock", WHY), 200)
    assert expect(live.post("edc", "/outcomes", late), 200)["accepted"] == 1
    assert live.read("/audit/verification")["intact"]


@one_database
def test_the_final_unblinding_is_for_good_and_opens_results_to_an_approved_auditor(live, tmp_path):
    def manifest(role):
        found = json.loads(Copy(download(live, tmp_path, role)).files["manifest.json"])
        return found["blinded"], bool(found["secret"])

    live.tokens["unapproved"] = live.grant("auditor")["token"]
    expect(live.sign("statistician", "/lock", WHY), 200)
    expect(live.get("auditor", "/probabilities"), 403)
    assert (manifest("auditor"), manifest("dsmb")) == ((True, False), (False, False))
    expect(live.sign("statistician", "/unblind", WHY), 200)
    expect(live.get("auditor", "/outcomes"), 200)
    expect(live.get("unapproved", "/outcomes"), 403)
    assert (manifest("unapproved"), manifest("auditor")) == ((True, False), (False, True))
    verified(tmp_path / "export.zip")
    expect(live.sign("statistician", "/request-unlock", WHY), 409)
    expect(live.randomize("Late"), 409)


@one_database
def test_a_locked_arm_keeps_its_late_outcomes_out_of_analyses_while_the_rest_goes_on(new_trial, work, tmp_path):
    def counted():
        analysis = trial.request()
        work()
        return {row["arm"]: row["observed"] for row in trial.read(f"/analyses/{analysis}")["counts"]}

    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, HARM)
    trial.enrol(12)
    pending = {arm: participant for participant, arm in list(trial.arms.items())[60:]}
    expect(trial.post("dsmb", f"/arms/{POOR}/lock", WHY), 409)
    work()
    for arm, status in ((CONTROL, 409), ("unknown", 404), (POOR, 200)):
        expect(trial.post("dsmb", f"/arms/{arm}/lock", WHY), status)
    before = counted()
    assert trial.report(*({"participant": pending[arm], "value": 0} for arm in (GOOD, POOR)))["accepted"] == 2
    assert counted() == before | {GOOD: before[GOOD] + 1}
    expect(trial.post("dsmb", f"/arms/{POOR}/request-unlock", WHY), 200)
    expect(trial.post("statistician", f"/arms/{POOR}/unlock", WHY), 200)
    assert counted()[POOR] == before[POOR] + 1
    verified(download(trial, tmp_path))
