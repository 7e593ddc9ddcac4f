"""Checking the audit chain, and every stored row against it. Findings name places, never values: auditors are blind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

import orjson

from app.conduct import envelopes, signatures
from app.conduct.chain import GENESIS, entry_hash
from app.conduct.history import Record, read_trial
from app.conduct.in_force import secret_of
from app.conduct.records import Records, stored_records
from app.conduct.service import Service
from app.conduct.tables import RECORDED

MAX_FINDINGS = 100

# By table and entry, what later entries set in a row.
Changes = dict[tuple[str, int], dict[str, Any]]


@dataclass(frozen=True)
class Finding:
    table: str
    entry: int
    detail: str


def first(findings: Iterator[Finding]) -> list[Finding]:
    return list(islice(findings, MAX_FINDINGS))


def verify(service: Service, trial: str) -> tuple[int, list[Finding]]:
    """The number of entries, and what is wrong."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        return row["counter"], check_stored(service, stored_records(connection, trial), row)


def check_stored(service: Service, records: Records, trial: Record) -> list[Finding]:
    """Until the trial is unblinded only the server can replay the draws, since they need the secret."""
    findings = check_history(records)
    if findings or not trial["activated_at"]:
        return findings
    return first(check_draws(records, secret_of(service, trial), service.sources.draw))


def check_history(records: Records) -> list[Finding]:
    """A broken chain vouches for nothing, so the rows are compared only with a whole one."""
    changes: Changes = {}
    return (
        first(check_chain(records, changes))
        or first(_check_rows(records, changes))
        or first(_check_signatures(records))
    )


def check_chain(records: Records, changes: Changes) -> Iterator[Finding]:
    trial = next(records("trials"), None)
    if trial is None:
        yield Finding("trials", 1, "The trial's own row is missing.")
        return
    previous, last = GENESIS, 0
    for entry in records("audit"):
        number = entry["number"]
        if number > last + 1:
            yield _missing(last + 1, number - 1)
        elif number <= last or entry["hash"] != entry_hash(previous, entry):
            yield Finding("audit", number, f"Audit entry {number} was changed or is out of order.")
        elif '"changed"' in (entry["content"] or ""):
            for change in orjson.loads(entry["content"]).get("changed", []):
                changes.setdefault((change["table"], change["entry"]), {}).update(change["new"])
        previous, last = entry["hash"], number
    if last < trial["counter"]:
        yield _missing(last + 1, trial["counter"])
    elif (last, previous) != (trial["counter"], trial["head"]):
        yield Finding("audit", last, f"Audit entry {last} is not the one that the trial's history ended with.")


def _missing(first: int, last: int) -> Finding:
    detail = f"Audit entry {first} is missing." if first == last else f"Audit entries {first} to {last} are missing."
    return Finding("audit", first, detail)


def _check_rows(records: Records, changes: Changes) -> Iterator[Finding]:
    """Walks through the log and all the tables side by side, holding one row of each."""
    readers = {table: records(table) for table in RECORDED}
    ahead = {table: next(rows, None) for table, rows in readers.items()}

    def unvouched(table: str, before: float) -> Iterator[Finding]:
        while (row := ahead[table]) is not None and row["entry"] < before:
            yield Finding(table, row["entry"], f"{_place(table, row)} has no audit entry.")
            ahead[table] = next(readers[table], None)

    for entry in records("audit"):
        number = entry["number"]
        for table, added in orjson.loads(entry["content"]).get("added", {}).items():
            yield from unvouched(table, number)
            row, expected = ahead[table], added | changes.get((table, number), {})
            if row is None or row["entry"] != number:
                yield Finding(table, number, f"{_place(table, expected | {'entry': number})} is missing.")
                continue
            if row != expected and (changed := [name for name, value in expected.items() if row[name] != value]):
                yield Finding(
                    table, number, f"{_place(table, row)} differs from the audit log in {', '.join(changed)}."
                )
            ahead[table] = next(readers[table], None)
    for table in readers:
        yield from unvouched(table, float("inf"))


def _check_signatures(records: Records) -> Iterator[Finding]:
    for entry in signatures.misplaced(records):
        yield Finding("signatures", entry, f"The signature in entry {entry} is not of the record that it names.")


def _place(table: str, row: dict[str, Any]) -> str:
    participant = f", participant {row['participant']}" if row.get("participant") else ""
    return f"The row of {table} (entry {row['entry']}{participant})"


def check_draws(records: Records, secret: bytes, draw: Callable[[bytes, int, str, str], float]) -> Iterator[Finding]:
    if sha256(secret).hexdigest() != next(records("trials"))["secret_hash"]:
        yield Finding("trials", 1, "The trial's secret is not the one logged at activation.")
        return
    for row in records("allocations"):
        place, drawn_here = ("allocations", row["entry"]), row["origin"] == "drawn" and row["arm"]
        if row["draws"] != {purpose: draw(secret, row["number"], row["domain"], purpose) for purpose in row["draws"]}:
            yield Finding(*place, f"The draws of allocation {row['number']} are not the secret's.")
        elif drawn_here and row["arm"] != envelopes.drawn_arm(row["probabilities"], row["draws"]["arm"]):
            yield Finding(*place, f"The arm of allocation {row['number']} is not the one that its draw gives.")
    for row in records("envelopes"):
        drawn = draw(secret, row["number"], row["domain"], envelopes.PURPOSE)
        if (row["draw"], row["arm"]) != (drawn, envelopes.drawn_arm(row["probabilities"], drawn)):
            yield Finding("envelopes", row["entry"], f"Envelope {row['number']} is not what the secret gives.")
