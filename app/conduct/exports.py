"""The inspection export: a zip of every table as JSON Lines and as CSV, as blinded as its reader."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal

import orjson
from pydantic import BaseModel, Field, ValidationError

from app.conduct import allocations, chain, envelopes, kits, knowledge, pauses, signatures
from app.conduct.history import Record, changing, read_trial
from app.conduct.in_force import secret_of
from app.conduct.records import TABLES, Records, columns_of, parsed, stored_records
from app.conduct.roles import Actor
from app.conduct.screening import Screen
from app.conduct.service import Service
from app.conduct.verification import Finding, check_stored
from app.errors import InputError

# A blinded export holds these and nothing else, so a new table or column stays out until it is listed.
BLINDED = {
    "trials": [
        *("id", "mode", "design_version", "activated_at", "began_at", "locked_at", "unblinded_at", "secret_hash"),
        *("counter", "head", "allocations", "participants"),
    ],
    "designs": ["entry", "version", "hash", "at"],
    "sites": ["entry", "id", "time_zone", "status", "design_version", "max_participants", "domains"],
    "allocations": ["entry", *allocations.BLINDED_COLUMNS],
    "outcomes": columns_of("outcomes"),
    "events": columns_of("events"),
    "kits": [*kits.BLINDED_COLUMNS],
    "envelopes": [*envelopes.BLINDED_COLUMNS],
    "pauses": [*pauses.BLINDED_COLUMNS],
    "signatures": columns_of("signatures"),
    "audit": ["trial", "number", "at", "actor", "action", "content", "hidden", "hash"],
}
FORMULA_MARKS = frozenset("=+-@\t\r'")
README = """\
Every table of the trial is here twice: TABLE.jsonl has one JSON object a line, and csv/TABLE.csv has the same rows in
UTF-8, with an apostrophe before any text that a spreadsheet would take for a formula. Times are in UTC.

audit is the trial's history. A row of another table was added by the audit entry whose number is its `entry`.
manifest.json says whether this export is blinded, and holds the trial's secret once the trial has been unblinded.
who_knew.json says who could see arms or results, who did, and when.
`equipoise verify FILE` checks the tables. Equipoise's manual (docs/audit.md) has the formulas for checking it yourself.
"""


class Manifest(BaseModel):
    format: Literal[1] = 1
    equipoise: str
    blinded: bool
    secret: str | None = Field(pattern=r"^[0-9a-f]{64}$")
    server_findings: list[Finding]
    """What the server found when it checked the chain, the rows and the draws for this export."""

    @property
    def tables(self) -> dict[str, list[str]]:
        return BLINDED if self.blinded else {name: columns_of(name) for name in TABLES}


def export(service: Service, *, actor: Actor, trial: str) -> IO[bytes]:
    """An open temporary file, for the caller to read and close."""
    with changing(service, trial, actor) as history:
        history.begin("trial.exported", blinded=not actor.unblinded)
    file = TemporaryFile()  # noqa: SIM115
    with (
        service.database.snapshot() as connection,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as archive,
    ):
        row, records = read_trial(connection, trial), stored_records(connection, trial)
        reveal = row["unblinded_at"] and row["activated_at"] and actor.unblinded
        manifest = Manifest(
            equipoise=version("equipoise"),
            blinded=not actor.unblinded,
            secret=secret_of(service, row).hex() if reveal else None,
            server_findings=check_stored(service, records, row),
        )
        archive.writestr("README.txt", README)
        archive.writestr("manifest.json", manifest.model_dump_json(indent=2))
        knew = knowledge.who_knew(connection, trial, unblinded=actor.unblinded)
        archive.writestr("who_knew.json", orjson.dumps(knew, option=orjson.OPT_INDENT_2))
        screen = Screen.of(connection, actor, trial)
        for name, columns in manifest.tables.items():
            rows = _blinded_rows(records, name, screen) if manifest.blinded else records(name)
            _write_table(archive, name, columns, rows)
    file.seek(0)
    return file


def _blinded_rows(records: Records, name: str, screen: Screen) -> Iterator[dict[str, Any]]:
    rows: Iterator[Record] = map(chain.blinded, records(name)) if name == "audit" else records(name)
    if name == "events":
        rows = map(screen.event, rows)
    if name == "outcomes":
        rows = filter(screen.shows, rows)
    if name == "signatures":
        rows = (row for row in rows if row["meaning"] in signatures.OPEN_MEANINGS)
    return ({column: row[column] for column in BLINDED[name]} for row in rows if name != "pauses" or not row["arm"])


def _write_table(archive: zipfile.ZipFile, name: str, columns: list[str], rows: Iterator[dict[str, Any]]) -> None:
    with TemporaryFile("w+", encoding="utf-8", newline="") as table:  # A zip takes one file at a time.
        writer = csv.writer(table)
        writer.writerow(columns)
        with io.BufferedWriter(archive.open(f"{name}.jsonl", "w", force_zip64=True)) as lines:
            for row in rows:
                lines.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
                writer.writerow([cell(row[column]) for column in columns])
        table.seek(0)
        with archive.open(f"csv/{name}.csv", "w", force_zip64=True) as target:
            while block := table.read(2**20):
                target.write(block.encode())


def cell(value: Any) -> str:
    """A value for a CSV file. Text stays text in a spreadsheet."""
    if isinstance(value, str):
        return f"'{value}" if value[:1] in FORMULA_MARKS else value
    return "" if value is None else orjson.dumps(value).decode()


@dataclass(frozen=True)
class Export:
    path: Path
    archive: zipfile.ZipFile
    manifest: Manifest

    def records(self, name: str) -> Iterator[dict[str, Any]]:
        columns = set(self.manifest.tables[name])
        with io.BufferedReader(_member(self.archive, self.path, f"{name}.jsonl")) as file:  # type: ignore[type-var]
            for number, line in enumerate(file, 1):
                row = parsed(line)
                if not isinstance(row, dict) or row.keys() != columns:
                    raise InputError(f"{self.path}: {name}.jsonl, line {number}: this is not a row of {name}")
                yield row

    def check_csv(self) -> Iterator[Finding]:
        """The first row of each CSV file that is not its JSON twin."""
        csv.field_size_limit(2**31 - 1)
        for name, columns in self.manifest.tables.items():
            member = _member(self.archive, self.path, f"csv/{name}.csv")
            with io.TextIOWrapper(member, "utf-8", "replace", newline="") as file:
                reader, twins = csv.reader(file), self.records(name)
                if next(reader, None) != columns:
                    yield Finding(name, 0, f"The header of csv/{name}.csv was changed.")
                for number, (cells, twin) in enumerate(zip_longest(reader, twins), 1):
                    if twin is None or cells != [cell(twin[column]) for column in columns]:
                        yield Finding(name, 0, f"Row {number} of csv/{name}.csv differs from {name}.jsonl.")
                        break


@contextmanager
def open_export(path: Path) -> Iterator[Export]:
    try:
        with zipfile.ZipFile(path) as archive:
            with _member(archive, path, "manifest.json") as file:
                try:
                    manifest = Manifest.model_validate_json(file.read(2**20))
                except ValidationError as error:
                    raise InputError(f"{path}: manifest.json is not an export's: {error.errors()[0]['msg']}") from None
            yield Export(path, archive, manifest)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not an export: {error}") from None


def _member(archive: zipfile.ZipFile, path: Path, name: str) -> IO[bytes]:
    if name not in archive.namelist():
        raise InputError(f"{path} is not a whole export: it has no {name}")
    return archive.open(name)
