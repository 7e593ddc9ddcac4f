"""Pauses that a person orders, shortages, the limits of a site, and the hold of an implausible look."""

from datetime import timedelta

import pytest

from tests.api.client import ARMS, CONTROL, GOOD, POOR, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import download, verified

REASON = {"reason": "Two deaths"}


def offered(trial, role="site"):
    trial.enrol(1, role=role)
    return set(trial.read("/allocations", after=len(trial.arms) - 1)["items"][0]["probabilities"])


def test_no_pending_release_reopens_a_paused_arm(new_trial, work, tmp_path):
    trial = new_trial(design(review="all"))
    trial.play(60)
    work()
    expect(trial.post("coordinator", "/pauses", REASON | {"arm": GOOD}), 403)
    pause = expect(trial.post("dsmb", "/pauses", REASON | {"arm": GOOD}), 201)["entry"]
    assert offered(trial) == {CONTROL, POOR}
    assert expect(trial.post("dsmb", "/analyses/1/approve"), 200)["review"] == "released"
    assert (trial.table()[GOOD], offered(trial)) == (0, {CONTROL, POOR})
    assert expect(trial.get("coordinator", "/pauses"), 200)["items"] == []
    expect(trial.post("statistician", f"/shortages/{pause}/end", REASON), 404)
    expect(trial.post("dsmb", f"/pauses/{pause}/resume", REASON), 200)
    expect(trial.post("dsmb", f"/pauses/{pause}/resume", REASON), 409)
    assert trial.table()[GOOD] > 0.4
    assert offered(trial) == set(ARMS)
    verified(download(trial, tmp_path))


@one_database
def test_an_investigator_pauses_their_own_site_and_a_coordinator_the_trial(trial, tmp_path):
    trial.enrol(1)
    expect(trial.post("investigator", "/pauses", REASON | {"site": "south"}), 403)
    site = expect(trial.post("investigator", "/pauses", REASON), 201)["entry"]
    assert "paused" in expect(trial.randomize("Q"), 409)["detail"]
    expect(trial.randomize("P0"), 200)
    assert [expect(trial.get(role), 200)["status"] for role in ("site", "south")] == ["paused", "open"]
    trial.enrol(1, role="south")
    whole = expect(trial.post("coordinator", "/pauses", REASON), 201)["entry"]
    expect(trial.post("dsmb", f"/pauses/{site}/resume", REASON), 200)
    for role in ("site", "south"):
        expect(trial.randomize("Q", role=role), 409)
    assert trial.report({"participant": "P0", "value": 1})["accepted"] == 1
    expect(trial.post("statistician", f"/pauses/{whole}/resume", REASON), 200)
    assert expect(trial.randomize("Q"), 201)["number"] == 3
    verified(download(trial, tmp_path))


@one_database
@pytest.mark.parametrize("arms", [[GOOD, POOR], [CONTROL, GOOD]])
def test_nobody_can_choose_an_arm_by_pausing_the_others(trial, arms):
    for arm in arms:
        expect(trial.post("pharmacist", "/shortages", REASON | {"site": "north", "arm": arm}), 201)
        expect(trial.post("dsmb", "/pauses", REASON | {"site": "south", "arm": arm}), 201)
    for role in ("site", "south"):
        expect(trial.randomize("Q", role=role), 409)


@one_database
def test_a_shortage_holds_at_its_site_between_its_dates(trial, service, tmp_path):
    clock = service.sources.now
    dates = {name: (clock() + timedelta(days=day)).isoformat() for name, day in (("starts_at", 1), ("ends_at", 3))}
    expect(trial.post("pharmacist", "/shortages", REASON | dates | {"site": "north", "arm": POOR}), 201)
    for arms in (ARMS, (CONTROL, GOOD), ARMS):
        assert (offered(trial), offered(trial, "south")) == (set(arms), set(ARMS))
        clock.time += timedelta(days=2)
    verified(download(trial, tmp_path))


@one_database
def test_a_site_stops_at_its_limit_or_when_it_is_closed(trial):
    def recruit(**body):
        expect(trial.post("coordinator", "/sites/north/recruitment", REASON | body), 200)

    trial.enrol(2)
    recruit(status="open", max_participants=3)
    trial.enrol(1)
    assert "limit of 3" in expect(trial.randomize("Q"), 409)["detail"]
    trial.enrol(1, role="south")
    recruit(status="closed")
    assert "site is closed" in expect(trial.randomize("Q"), 409)["detail"]
    recruit(status="open")
    assert "limit of 3" in expect(trial.randomize("Q"), 409)["detail"]
    recruit(status="open", max_participants=None)
    trial.enrol(2)


@one_database
def test_a_table_that_favours_the_worst_arm_waits_for_a_statistician(new_trial, work, tmp_path):
    trial = new_trial(design(allocation={"kind": "adaptive", "weight": "1 - p_best", "floor": 0.1}))
    trial.play(60, {CONTROL: 0.9, GOOD: 0.05, POOR: 0.9})
    work()
    analysis = trial.read("/analyses/1")
    assert analysis["review"] == "queried"
    assert f"for {GOOD}, where lower is better" in analysis["checks"]["holds"][0]
    assert sum(row["observed"] for row in analysis["checks"]["allocations"]) == 60
    assert [alert["kind"] for alert in trial.read("/alerts")["items"]] == ["query"]
    expect(trial.post("dsmb", "/analyses/1/approve"), 409)
    assert trial.table()[GOOD] == pytest.approx(1 / 3)
    assert expect(trial.post("statistician", "/analyses/1/clear", {"reason": "Intended"}), 200)["review"] == "released"
    assert trial.table()[GOOD] == pytest.approx(0.1)
    verified(download(trial, tmp_path))
