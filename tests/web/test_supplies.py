"""Envelopes, shortages, lower doses, arms' locks and checkpoints, through the pages."""

from datetime import UTC, datetime

from sqlalchemy import text

from app.design import read_design
from app.web.documents import example
from tests.api.client import GOOD, POOR, design
from tests.api.tour import TELLING, WHY, ok
from tests.web.reader import Reader

PAPER = {"participant": "E1", "factors.severity": "severe", "eligible": "yes", "consent": "yes"} | WHY


def readers(trial, *roles):
    return [Reader(trial.http, trial.tokens[role]) for role in roles]


def test_an_envelope_is_recorded_once_at_the_site_s_own_time(trial):
    statistician, investigator = readers(trial, "statistician", "investigator")
    slips = statistician.fill("envelopes/new", {"site": "north", "count": "3"})
    second = trial.read("/envelopes")["items"][1]["arm"]
    assert f"Envelope 2 Treatment: {second}" in slips
    ok(trial.post("statistician", "/clock", {"advance_days": 330}))
    paper = PAPER | {"envelope": "2", "randomized_at": "2030-10-27"}
    for changes, fault in (
        ({"time": "1:30"}, "Time: the clocks changed in that hour, so add GMT or BST."),
        ({"time": "2:30 pm"}, "Time: enter it on the 24-hour clock, such as 14:05."),
        ({"time": "1430", "envelope": ""}, "Envelope number: enter it."),
        ({"time": "1430", "envelope": "4"}, "Envelope number: the site has no envelope 4."),
    ):
        assert investigator.fill("envelopes/entry", paper | changes, status=422) == [fault]
    for _ in range(2):
        assert "Randomized on paper" in investigator.fill("envelopes/entry", paper | {"time": "01:30 bst"})
    [row] = trial.read("/allocations")["items"]
    assert row["arm"] == second
    assert datetime.fromisoformat(row["randomized_at"]) == datetime(2030, 10, 27, 0, 30, tzinfo=UTC)
    assert "1 Skipped" in investigator.open("envelopes")
    assert "Envelopes recalled: 2" in statistician.fill("envelopes/recall", WHY | {"site": "north"})


def test_a_site_with_envelopes_is_asked_about_them_and_one_that_it_forgot_is_shown(trial):
    statistician, investigator = readers(trial, "statistician", "investigator")
    statistician.fill("envelopes/new", {"site": "north", "count": "1"})
    investigator.fill("randomize", {"participant": "E1", "factors.severity": "severe"})
    ticks = {"eligible": "yes", "consent": "yes"}
    assert "no envelope was opened" in investigator.send(ticks, status=422)[0]
    investigator.send(ticks | {"no_envelope": "yes"})
    investigator.send()
    ok(trial.post("statistician", "/clock", {"advance_days": 2}))
    paper = PAPER | {"participant": "e1", "envelope": "1", "randomized_at": "2030-01-02", "time": "09:00"}
    assert "randomized here already" in investigator.fill("envelopes/entry", paper, status=422)[0]
    assert "but this participant was" in investigator.fill("envelopes/entry", paper | {"randomized_twice": "yes"})
    assert "An envelope was opened too" in investigator.open("participant?participant=e1")
    assert "Envelope 1 was opened too" in investigator.fill("emergency", WHY | {"participant": "e1"})


def test_a_site_sees_and_ends_only_its_own_shortages(trial):
    statistician, pharmacist, coordinator = readers(trial, "statistician", "pharmacist", "coordinator")
    statistician.fill("shortages/new", WHY | {"site": "south", "arm": POOR})
    statistician.fill("shortages/new", TELLING | {"site": "north", "arm": GOOD})
    statistician.fill("pause", WHY | {"what": f"arm:{POOR}"})
    south, north, paused = (row["entry"] for row in trial.read("/pauses")["items"])
    assert GOOD in (listed := pharmacist.open("shortages"))
    assert POOR not in listed
    for entry in (south, paused):
        pharmacist.open(f"shortages/{entry}/end", 404)
    coordinator.open("shortages", 403)
    assert "No shortage" in pharmacist.fill(f"shortages/{north}/end", WHY)
    assert "2 Jan 2030, 23:59" in pharmacist.fill("shortages/new", WHY | {"arm": GOOD, "ends_at": "2030-01-02"})


def test_the_committee_is_offered_only_lower_doses(new_trial, work):
    trial = new_trial(read_design(example("boin", "design")).document | {"review": "none"})
    for name in "ABC":
        ok(trial.post("site", "/allocations", {"participant": name, "factors": {}}))
    ok(trial.post("statistician", "/clock", {"advance_days": 40}))
    trial.report(*({"participant": name, "endpoint": "toxicity", "value": 0} for name in "ABC"))
    work()
    [dsmb] = readers(trial, "dsmb")
    assert "Present dose 20mg Lower dose 10mg Reason" in dsmb.open("doses/lower")
    assert "Its dose 10mg" in dsmb.send(WHY | {"arm": "10mg"})


def test_a_closed_arm_is_locked_and_two_people_unlock_it(trial):
    statistician, dsmb, coordinator = readers(trial, "statistician", "dsmb", "coordinator")
    assert "Close it first" in statistician.fill(f"locks/arms/{POOR}/lock", WHY, status=409)
    ok(trial.post("statistician", "/amendments", WHY | {"design": design(), "close": [POOR]}))
    assert f"{POOR} Locked Ask to unlock" in statistician.fill(f"locks/arms/{POOR}/lock", WHY)
    assert "never been locked" in coordinator.open("locks")
    statistician.fill(f"locks/arms/{POOR}/request", WHY)
    statistician.fill(f"locks/arms/{POOR}/unlock", WHY, status=403)
    assert f"{POOR} Not locked" in dsmb.fill(f"locks/arms/{POOR}/unlock", WHY)


def test_the_verification_finds_a_changed_checkpoint_row_or_result(trial, service, work):
    def verified(content):
        auditor.fill("audit/checkpoints", files={"file": ("kept.jsonl", content)})
        work()
        return auditor.open(auditor.path)

    def change(statement):
        with service.database.write() as connection:
            connection.execute(text(statement))

    [auditor] = readers(trial, "auditor")
    kept = auditor.request("GET", "audit/checkpoint").content
    assert "holds all that your 1 checkpoint saw" in verified(kept)
    assert "was not signed by this server" in verified(kept.replace(b'"allocations":0', b'"allocations":1'))
    [fault] = auditor.fill("audit/checkpoints", files={"file": ("notes.txt", b"Notes")}, status=422)
    assert fault.startswith("File: line 1: this is not a checkpoint")
    change("UPDATE sites SET time_zone = 'UTC'")
    assert "is not intact" in verified(kept)
    change("UPDATE verifications SET result = (SELECT result FROM verifications ORDER BY job LIMIT 1)")
    assert "This result was changed" in auditor.open(auditor.path, 409)


def test_a_long_packing_list_says_that_it_is_cut_and_its_file_is_whole(new_trial):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(101)
    [statistician] = readers(trial, "statistician")
    assert "only the first 300 kits" in statistician.open("kits/packing?lot=L0")
    _, *lines = statistician.request("GET", "kits/packing.csv?lot=L0").text.split()
    assert sorted(lines) == sorted(f"L0,{arm},{code}" for code, arm in trial.kits.items())
