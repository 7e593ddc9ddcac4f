"""The searches that rest on digests, against a plain reading of everything, while the trial grows."""

import re

import pytest

from app.conduct import digests, review
from app.conduct.roles import Actor, Role
from app.reports import stored
from tests.api.client import GOOD, design
from tests.api.tour import WHY, ok
from tests.web.reader import Reader

both_databases = pytest.mark.parametrize("settings", ["sqlite", "postgresql"], indirect=True)


@both_databases
def test_a_search_of_the_audit_log_finds_each_entry_once_in_either_order(trial, service, monkeypatch):
    monkeypatch.setattr(digests, "BLOCK", 8)

    def read(search, newest_first):
        found, actor = {"next": None}, Actor("reader", Role.DSMB)
        while True:
            found = review.audit_entries(
                service, actor, "t1", search, None, found["next"], 3, newest_first=newest_first
            )
            yield from (each["number"] for each in found["items"])
            if found["next"] is None:
                return

    for _ in range(2):
        trial.play(7)
        digests.catch_up_all(service)
        since = service.sources.now()
        trial.enrol(3, role="investigator")
        log = trial.read("/audit", limit=1000)["items"]
        for search, wanted in (
            (review.Search(action="outcome"), lambda entry: entry["action"] == "outcome.recorded"),
            (review.Search(actor="a INVEST"), lambda entry: "investigator" in entry["actor"]),
            (review.Search(action="participant.randomized", actor="site"), lambda entry: "A site" in entry["actor"]),
            (review.Search(since=since), lambda entry, last=log[-3:]: entry in last),
            (review.Search(until=since), lambda entry, last=log[-3:]: entry not in last),
        ):
            numbers = [entry["number"] for entry in log if wanted(entry)]
            assert list(read(search, False)) == list(read(search, True))[::-1] == numbers != []


def test_part_of_an_id_finds_a_site_s_own_participants(trial, http):
    def found(role, query):
        reader = Reader(http, trial.tokens[role])
        reader.open(f"participants?{query}")
        return re.findall(r"participant\?participant=(\w+)", reader.page.text)

    trial.enrol(2)
    assert found("site", "find=p") == ["P1", "P0"]
    trial.enrol(1, role="south")
    assert (found("site", "find=p"), found("south", "find=p"), found("site", "find=2")) == (["P1", "P0"], ["P2"], [])
    assert found("coordinator", "find=p&after=3") == ["P1", "P0"]


@both_databases
def test_the_overdue_outcomes_follow_each_change(new_trial, monkeypatch):
    def overdue():
        return [each["participant"] for each in ok(trial.get("coordinator", "/overdue"))["items"]]

    monkeypatch.setattr(digests, "BLOCK", 4)
    endpoints = design()["endpoints"] | {"relapse": {"type": "time_to_event", "better": "lower", "due_days": 28}}
    trial = new_trial(design(endpoints=endpoints))
    trial.enrol(3)
    assert overdue() == []
    ok(trial.post("statistician", "/clock", {"advance_days": 29}))
    trial.enrol(1)
    assert overdue() == ["P0", "P1", "P2"]
    trial.report({"participant": "P0", "endpoint": "relapse", "value": {"days": 9, "event": 1}})
    ok(trial.post("site", "/withdrawals", {"participant": "P1", "of": "follow_up"} | WHY))
    assert overdue() == ["P2"]
    trial.report({"participant": "P0", "endpoint": "relapse", "value": {"days": 9, "event": 0}})
    assert overdue() == ["P0", "P2"]
    ok(trial.post("coordinator", "/errors", {"participant": "P2"} | WHY))
    assert overdue() == ["P0", "P2"]
    amended = design(endpoints=endpoints, conduct={"randomized_in_error": "excluded"})
    ok(trial.post("statistician", "/amendments", {"design": amended} | WHY))
    assert overdue() == ["P0"]


@both_databases
def test_accrual_counts_an_allocation_that_was_entered_late_on_its_own_day(trial, service, monkeypatch):
    monkeypatch.setattr(digests, "BLOCK", 4)
    monkeypatch.setattr(stored, "accrual", lambda _, totals: [(int(day), count) for day, count in totals])
    trial.enrol(2)
    late = {"participant": "Late", "site": "north", "factors": {"severity": "severe"}, "arm": GOOD}
    late["randomized_at"] = service.sources.now().isoformat()
    ok(trial.post("statistician", "/clock", {"advance_days": 3}))
    trial.play(5)
    digests.catch_up_all(service)
    ok(trial.post("statistician", "/allocations/entries", late | WHY))
    assert stored.accrual_figure(service, "t1") == [(0, 3), (3, 8)]
