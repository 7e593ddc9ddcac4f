"""Checking the audit chain, and every stored row against it. Findings name places, never values: auditors are blind."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

import orjson

from app.conduct.chain import GENESIS, entry_hash
from app.conduct.history import read_trial
from app.conduct.in_force import secret_of
from app.conduct.records import Records, stored_records
from app.conduct.service import Service
from app.conduct.tables import RECORDED

MAX_FINDINGS = 100

# What the audit log says each row holds, by table and entry. Kept as JSON text, to save memory.
Expected = dict[str, dict[int, str]]


@dataclass(frozen=True)
class Finding:
    table: str
    entry: int
    detail: str


def verify(service: Service, trial: str) -> tuple[int, list[Finding]]:
    """The number of entries, and what is wrong. Only the server can replay the draws, since they need the secret."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        records = stored_records(connection, trial)
        findings = check_history(records)
        if not findings and row["activated_at"]:
            findings = list(islice(_check_draws(service, records, secret_of(service, row)), MAX_FINDINGS))
    return row["counter"], findings


def check_history(records: Records) -> list[Finding]:
    trial = next(records("trials"), None)
    if trial is None:
        return [Finding("trials", 1, "The trial's own row is missing.")]
    expected: Expected = {name: {} for name in RECORDED}
    # A broken chain vouches for nothing, so the rows are compared only with a whole one.
    findings = list(islice(_check_chain(records, trial, expected), MAX_FINDINGS))
    return findings or list(islice(_check_rows(records, expected), MAX_FINDINGS))


def _check_chain(records: Records, trial: dict[str, Any], expected: Expected) -> Iterator[Finding]:
    previous, last = GENESIS, 0
    for entry in records("audit"):
        number = entry["number"]
        if number > last + 1:
            yield _missing(last + 1, number - 1)
        elif number <= last or entry["hash"] != entry_hash(previous, entry):
            yield Finding("audit", number, f"Audit entry {number} was changed or is out of order.")
        else:
            _expect(expected, number, orjson.loads(entry["content"]))
        previous, last = entry["hash"], number
    if last < trial["counter"]:
        yield _missing(last + 1, trial["counter"])
    elif (last, previous) != (trial["counter"], trial["head"]):
        yield Finding("audit", last, f"Audit entry {last} is not the one that the trial's history ended with.")


def _missing(first: int, last: int) -> Finding:
    detail = f"Audit entry {first} is missing." if first == last else f"Audit entries {first} to {last} are missing."
    return Finding("audit", first, detail)


def _expect(expected: Expected, number: int, content: dict[str, Any]) -> None:
    for table, row in content.get("added", {}).items():
        expected[table][number] = orjson.dumps(row).decode()
    for change in content.get("changed", []):
        rows = expected[change["table"]]
        rows[change["entry"]] = orjson.dumps(orjson.loads(rows.get(change["entry"], "{}")) | change["new"]).decode()


def _check_rows(records: Records, expected: Expected) -> Iterator[Finding]:
    for table, rows in expected.items():
        for row in records(table):
            entry = row["entry"]
            if entry not in rows:
                yield Finding(table, entry, f"{_place(table, row)} has no audit entry.")
            elif changed := [name for name, value in orjson.loads(rows.pop(entry)).items() if row[name] != value]:
                yield Finding(table, entry, f"{_place(table, row)} differs from the audit log in {', '.join(changed)}.")
        for entry, text in rows.items():
            yield Finding(table, entry, f"{_place(table, orjson.loads(text) | {'entry': entry})} is missing.")


def _place(table: str, row: dict[str, Any]) -> str:
    participant = f", participant {row['participant']}" if "participant" in row else ""
    return f"The row of {table} (entry {row['entry']}{participant})"


def _check_draws(service: Service, records: Records, secret: bytes) -> Iterator[Finding]:
    if sha256(secret).hexdigest() != next(records("trials"))["secret_hash"]:
        yield Finding("trials", 1, "The trial's secret is not the one logged at activation.")
        return
    for row in records("allocations"):
        draws = {
            purpose: service.sources.draw(secret, row["number"], row["domain"], purpose) for purpose in row["draws"]
        }
        if draws != row["draws"]:
            yield Finding("allocations", row["entry"], f"The draws of allocation {row['number']} are not the secret's.")
