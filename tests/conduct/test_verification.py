"""Changes made behind the service's back are found and named."""

import csv
import json
import re
from dataclasses import replace

import pytest

from app.cli.main import main
from app.conduct import verification
from app.conduct.service import Sources
from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import Copy, after_edit, download, verified

# The set-up takes 13 entries: 14 to 16 are the allocations and 17 to 19 the outcomes.
TAMPERING = [
    (["UPDATE audit SET actor = 'somebody' WHERE number = 15"], "Audit entry 15 was changed"),
    (["UPDATE audit SET content = 'x' WHERE number = 2"], "Audit entry 2 was changed"),
    (["DELETE FROM audit WHERE number = 15"], "Audit entry 15 is missing"),
    (["DELETE FROM audit WHERE number = 19", "DELETE FROM outcomes WHERE entry = 19"], "Audit entry 19 is missing"),
    (
        [
            "UPDATE audit SET number = -number WHERE number IN (15, 16)",
            "UPDATE audit SET number = 31 + number WHERE number < 0",
        ],
        "Audit entry 15 was changed or is out of order",
    ),
    (
        ["UPDATE allocations SET arm = 'zzother' WHERE number = 2"],
        "allocations (entry 15, participant P1) differs from the audit log in arm",
    ),
    (["DELETE FROM allocations WHERE number = 3"], "allocations (entry 16, participant P2) is missing"),
    (
        ["UPDATE outcomes SET value = 'null' WHERE entry = 17"],
        "outcomes (entry 17, participant P0) differs from the audit log in value",
    ),
    (["UPDATE outcomes SET value = '{' WHERE entry = 17"], "outcomes (entry 17, participant P0) differs"),
    (["UPDATE grants SET role = 'dsmb' WHERE role = 'edc'"], "differs from the audit log in role"),
    (
        [
            "INSERT INTO sites (trial, entry, id, number, time_zone, status, design_version, domains)"
            " VALUES ('t1', 99, 'east', 2, 'UTC', 'open', 1, 'null')"
        ],
        "sites (entry 99) has no audit entry",
    ),
]


def test_tampering_is_named(trial, service):
    trial.play(3)
    assert expect(trial.get("auditor", "/audit/verification"), 200) == {
        "intact": True,
        "entries": 19,
        "findings": [],
        "test": True,
    }
    for statements, finding in TAMPERING:
        with service.database.write() as connection:
            for table in ("audit", "allocations", "outcomes"):
                triggers = [f"{table}_no_update", f"{table}_no_delete"]
                for trigger in triggers if service.database.is_sqlite else [f"{table}_append_only ON {table}"]:
                    connection.exec_driver_sql(f"DROP TRIGGER {trigger}")
            for statement in statements:
                connection.exec_driver_sql(statement)
            first = verification.check_history(verification.stored_records(connection, "t1"))[0]
            connection.rollback()
        assert finding in first.detail
        assert "zz" not in first.detail
    with service.database.write() as connection:
        connection.exec_driver_sql("UPDATE trials SET clock_days = 3")
    answer = expect(trial.get("auditor", "/audit/verification"), 200)
    assert (answer["intact"], answer["findings"][0]["table"]) == (False, "trials")


@one_database
def test_draws_that_are_not_the_secrets_are_named(trial, service):
    trial.enrol(1)  # The fixture injects its own draws.
    _, findings = verification.verify(replace(service, sources=Sources()), "t1")
    assert [finding.detail for finding in findings] == ["The draws of allocation 1 are not the secret's."]


@pytest.mark.parametrize("allocation", [design()["allocation"], {"kind": "blocks", "strata": ["site"]}])
def test_an_export_replays_and_edits_to_it_do_not(new_trial, work, tmp_path, allocation):
    trial = new_trial(design(allocation=allocation, rules=[INFERIOR]))
    for _ in range(2):
        trial.play(60, {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95})
        trial.request()
        work()
    path = download(trial, tmp_path)
    assert "120 allocations and 4 analysis runs" in verified(path)
    tables = Copy(path).tables
    assert "secret" not in tables["trials"][0]
    assert json.loads(Copy(path).files["manifest.json"])["secret"] is None

    other_arm = GOOD if tables["allocations"][9]["arm"] == CONTROL else CONTROL
    assert "participant P9" in after_edit(path, "allocations", 9, arm=other_arm)
    assert "Allocation 10 does not replay" in after_edit(path, "allocations", 9, arm=other_arm, forged=True)
    assert "Analysis 1" in after_edit(path, "outcomes", 5, value=1 - tables["outcomes"][5]["value"], forged=True)
    first_state = tables["releases"][0]["state"]
    assert "Release 2 does not follow" in after_edit(path, "releases", 2, state=first_state, forged=True)


@one_database
def test_a_blinded_export_names_no_arm_and_its_chain_can_be_checked(new_trial, work, tmp_path):
    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95})
    work()
    expect(trial.post("dsmb", "/pauses", {"arm": GOOD, "reason": GOOD}), 201)
    expect(trial.randomize("=1+1"), 409)
    expect(trial.post("site", "/withdrawals", {"participant": "P1", "of": "treatment", "reason": "=1+1"}), 201)
    path = download(trial, tmp_path, "auditor")
    assert "blinded" in verified(path)
    copy = Copy(path)
    assert not re.search("zz|probabilities|draws", str([copy.tables, copy.files]))
    assert (len(copy.tables["allocations"]), copy.tables["pauses"]) == (60, [])
    assert "Audit entry 20 was changed" in after_edit(path, "audit", 19, actor="somebody")
    secret = next(entry["number"] for entry in copy.tables["audit"] if entry["action"] == "confidential")
    assert f"Audit entry {secret} was changed" in after_edit(path, "audit", secret - 1, at="2031")
    assert "Row 3 of csv/allocations.csv" in after_edit(path, "allocations", 2, site="south")
    whole = Copy(download(trial, tmp_path))
    assert next(csv.DictReader(whole.files["csv/events.csv"].splitlines()))["reason"] == "'=1+1"


def test_a_file_that_is_no_export_is_refused(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("hello")
    assert main(["verify", str(tmp_path / "notes.txt")]) == 2
    assert "is not an export" in capsys.readouterr().err
