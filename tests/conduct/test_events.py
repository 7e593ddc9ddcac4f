"""What is learnt about a participant after randomization, and what analyses make of it."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.api.client import CONTROL, GOOD, POOR, SUPERIOR, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import download, verified

ANN = {"initials": "A. É.", "born": "1970-01-31"}


def record(trial, path, participant, role="site", **body):
    return trial.post(role, path, {"participant": participant, "reason": "Found by the monitor", **body})


def preview(trial, work):
    analysis = trial.request()
    work()
    return trial.read(f"/analyses/{analysis}")


def totals(analysis, population="all"):
    rows = [row for row in analysis["counts"] if row["population"] == population]
    return {column: sum(row[column] for row in rows) for column in ("observed", "events", "pending", "missing")}


@one_database
def test_a_denied_confirmation_is_refused_and_a_missing_one_is_recorded(trial):
    refusal = expect(trial.randomize("P1", eligible=False, consent=False), 422)
    assert [error["field"] for error in refusal["errors"]] == ["eligible", "consent"]
    expect(trial.randomize("P1"), 201)
    expect(trial.randomize("P2", consent=None), 201)
    assert [row["confirmed"] for row in trial.read("/allocations")["items"]] == [True, False]


def test_the_same_person_at_another_site_is_warned_of_and_their_details_are_not_kept(trial, tmp_path):
    expect(trial.randomize("N1", identity=ANN), 201)
    expect(trial.randomize("N1", identity=ANN), 200)
    respelt = {"Born": "1970/01/31", "initials": "ae"}
    warning = expect(trial.randomize("S1", role="south", identity=respelt), 409)["detail"]
    assert "at another site" in warning
    assert "N1" not in warning
    assert "here, as N1" in expect(trial.randomize("N2", identity=ANN), 409)["detail"]
    assert expect(trial.randomize("S1", role="south", identity=ANN, not_a_duplicate="Her twin"), 201)["number"] == 2
    log = str(trial.read("/audit"))
    assert "Her twin" in log
    assert "1970-01" not in log
    verified(download(trial, tmp_path))


@one_database
@pytest.mark.parametrize(("rule", "observed"), [("analysed", 5), ("excluded", 4)])
def test_one_randomized_in_error_stays_and_of_a_duplicate_the_first_stands(new_trial, work, tmp_path, rule, observed):
    trial = new_trial(design(conduct={"randomized_in_error": rule}))
    trial.play(6)
    before = trial.read("/allocations")
    expect(record(trial, "/errors", "P0"), 201)
    expect(record(trial, "/errors", "P0"), 409)
    expect(record(trial, "/errors", "P1", "south"), 404)
    assert "flag the later one" in expect(record(trial, "/errors", "P1", duplicate_of="P2"), 422)["detail"]
    expect(record(trial, "/errors", "P2", duplicate_of="P1"), 201)
    analysis = preview(trial, work)
    assert (analysis["participants"], totals(analysis)["observed"]) == (6, observed)
    assert sum(row["participants"] for row in analysis["flow"] if row["event"] == "excluded") == 6 - observed
    assert trial.read("/allocations") == before
    assert expect(trial.randomize("P6"), 201)["number"] == 7
    verified(download(trial, tmp_path))


@one_database
@pytest.mark.parametrize(("rule", "severe"), [("as_randomized", 0), ("corrected", 1)])
def test_a_wrong_stratum_keeps_both_values_and_the_design_says_which_counts(new_trial, work, tmp_path, rule, severe):
    trial = new_trial(design(conduct={"wrong_factors": rule}, populations={"ill": "severity == 'severe'"}))
    trial.play(4)
    expect(record(trial, "/factor-corrections", "P1", factors={"severity": "grave"}), 422)
    expect(record(trial, "/factor-corrections", "P1", factors={"severity": "moderate"}), 409)
    event = expect(record(trial, "/factor-corrections", "P1", factors={"severity": "severe"}), 201)
    assert event["details"] == {"factors": {"severity": "severe"}, "old": {"severity": "moderate"}}
    row = trial.read("/allocations")["items"][1]
    assert (row["factors"], row["arm"]) == ({"severity": "moderate"}, trial.arms["P1"])
    assert totals(preview(trial, work), "ill")["observed"] == severe
    verified(download(trial, tmp_path))


@pytest.mark.parametrize(("rule", "kept"), [("excluded", 0), ("kept", 1)])
def test_no_withdrawal_becomes_an_outcome_and_the_counts_reconcile(new_trial, work, service, tmp_path, rule, kept):
    trial = new_trial(design(conduct={"withdrawn_data": rule}))
    trial.enrol(6)
    trial.report({"participant": "P2", "value": 1})
    before = service.sources.now().isoformat()
    for participant, kind in [("P0", "treatment"), ("P1", "follow_up"), ("P2", "data"), ("P3", "follow_up")]:
        expect(record(trial, "/withdrawals", participant, of=kind), 201)
    after = (service.sources.now() + timedelta(hours=1)).isoformat()
    receipt = trial.report(
        {"participant": "P0", "value": 0},
        {"participant": "P1", "value": 1, "observed_at": after},
        {"participant": "P2", "value": 0},
        {"participant": "P3", "value": 0, "observed_at": before},
    )
    assert [row["index"] for row in receipt["rejected"]] == [1, 2]
    expected = {"observed": 2 + kept, "events": kept, "pending": 2, "missing": 2 - kept}
    assert totals(preview(trial, work)) == expected
    verified(download(trial, tmp_path))


@one_database
def test_a_retraction_restores_the_data_and_both_stay_in_the_history(trial, work):
    trial.play(2)
    mistake = expect(record(trial, "/withdrawals", "P0", of="data"), 201)["entry"]
    assert totals(preview(trial, work))["observed"] == 1
    expect(record(trial, "/retractions", "P1", event=mistake), 409)
    expect(record(trial, "/retractions", "P0", event=mistake), 201)
    assert totals(preview(trial, work))["observed"] == 2
    steps = expect(trial.get("coordinator", "/history", participant="P0"), 200)["steps"]
    actions = ["participant.randomized", "outcome.recorded", "participant.withdrew_data", "participant.retraction"]
    assert [step["action"] for step in steps] == actions
    assert "zz" not in str(steps)
    expect(trial.get("south", "/history", participant="P0"), 404)


@one_database
def test_a_time_needs_an_offset_and_a_local_date_follows_the_clock_change(trial, service):
    expected = {0: "2030-10-27T01:30:00.001000+01:00", 1: "2030-10-27T01:30:00.001000Z"}
    service.sources.now.time = datetime(2030, 10, 26, 23, 30, tzinfo=UTC)
    assert expect(trial.randomize("P"), 201)["local_time"].startswith("2030-10-27T00:30")
    for hour, local in expected.items():
        service.sources.now.time = datetime(2030, 10, 27, hour, 30, tzinfo=UTC)
        found = expect(trial.randomize(f"P{hour}"), 201)["local_time"]
        assert (found[:16], found[26:]) == (local[:16], local[26:])
    naive = "2030-10-27T01:30:00"
    assert "timezone" in expect(record(trial, "/withdrawals", "P", of="data", happened_at=naive), 422)["detail"]
    assert (
        "observed_at" in trial.report({"participant": "P", "value": 0, "observed_at": naive})["rejected"][0]["detail"]
    )


def test_after_a_correction_a_report_says_whether_a_decision_would_have_changed(new_trial, work, tmp_path):
    trial = new_trial(design(rules=[SUPERIOR]))
    trial.play(60, {CONTROL: 0.7, GOOD: 0.1, POOR: 0.7})
    work()
    stop = trial.read("/analyses/1")
    assert stop["ending"]

    def recheck():
        job = expect(trial.post("statistician", "/rechecks"), 202)["id"]
        work()
        return trial.read(f"/rechecks/{job}")

    assert recheck()["looks"] == [{"analysis": 1, "corrected_participants": [], "changed": False}]
    stored = trial.read("/outcomes")["items"]
    alive = [row["participant"] for row in stored if trial.arms[row["participant"]] == GOOD and not row["value"]]
    trial.report({"participant": alive[0], "value": 1, "reason": "Registry"})
    report = recheck()
    assert (report["changed"], report["looks"][0]["corrected_participants"]) == (False, alive[:1])
    trial.report(*({"participant": participant, "value": 1, "reason": "Registry"} for participant in alive[1:9]))
    report = recheck()
    assert report["changed"]
    assert [(row["rule"], row["arm"]) for row in report["looks"][0]["lost"]] == [("superior", GOOD)]
    assert trial.read("/analyses/1") == stop
    verified(download(trial, tmp_path))
