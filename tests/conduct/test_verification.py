"""Changes made behind the service's back are found and named."""

import json
import zipfile
from dataclasses import replace

import pytest

from app.cli.main import main
from app.conduct import verification
from app.conduct.chain import GENESIS, entry_hash
from app.conduct.service import Sources
from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database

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
    (["UPDATE tokens SET role = 'dsmb' WHERE role = 'edc'"], "differs from the audit log in role"),
    (["INSERT INTO sites VALUES ('t1', 99, 'east', 2, 'UTC')"], "sites (entry 99) has no audit entry"),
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


def read_export(path):
    with zipfile.ZipFile(path) as archive:
        return {name[:-6]: list(map(json.loads, archive.read(name).splitlines())) for name in archive.namelist()}


def write_export(path, tables):
    with zipfile.ZipFile(path, "w") as archive:
        for name, rows in tables.items():
            archive.writestr(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def forge(tables):
    """Make the audit log agree with the edited rows again, as somebody with the whole file could."""
    rows = {(name, row["entry"]): row for name in ("allocations", "outcomes", "releases") for row in tables[name]}
    previous = GENESIS
    for entry in tables["audit"]:
        content = json.loads(entry["content"])
        for name, row in content.get("added", {}).items():
            row |= rows.get((name, entry["number"]), {})
        entry["content"] = json.dumps(content)
        previous = entry["hash"] = entry_hash(previous, entry)
    tables["trials"][0]["head"] = previous


@pytest.mark.parametrize("allocation", [design()["allocation"], {"kind": "blocks", "strata": ["site"]}])
def test_an_export_replays_and_edits_to_it_do_not(new_trial, work, tmp_path, capsys, allocation):
    trial = new_trial(design(allocation=allocation, rules=[INFERIOR]))
    for _ in range(2):
        trial.play(60, {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95})
        trial.request()
        work()
    path = tmp_path / "export.zip"
    path.write_bytes(trial.get("dsmb", "/export").content)
    assert main(["verify", str(path)]) == 0
    assert "120 allocations and 4 analysis runs" in capsys.readouterr().out
    assert "secret" not in read_export(path)["trials"][0]

    def verdict(table, index, edit, forged):
        tables = read_export(path)
        tables[table][index] |= edit(tables[table][index])
        if forged:
            forge(tables)
        write_export(tmp_path / "edited.zip", tables)
        assert main(["verify", str(tmp_path / "edited.zip")]) == 1
        return capsys.readouterr().out

    def other_arm(row):
        return {"arm": GOOD if row["arm"] == CONTROL else CONTROL}

    assert "participant P9" in verdict("allocations", 9, other_arm, forged=False)
    assert "Allocation 10 does not replay" in verdict("allocations", 9, other_arm, forged=True)
    assert "Analysis 1" in verdict("outcomes", 5, lambda row: {"value": 1 - row["value"]}, forged=True)
    first_state = read_export(path)["releases"][0]["state"]
    assert "Release 2 does not follow" in verdict("releases", 2, lambda _: {"state": first_state}, forged=True)


def test_a_file_that_is_no_export_is_refused(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("hello")
    assert main(["verify", str(tmp_path / "notes.txt")]) == 2
    assert "is not an export" in capsys.readouterr().err
