"""A trial's records as plain JSON rows, from the database or from an export, so that one verifier reads both."""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Text, select, type_coerce

from app.conduct.history import changing
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import RECORDED, audit, trials
from app.errors import InputError
from app.infra.database import Document

# Given a table's name, yields the trial's rows in the order of its history.
Records = Callable[[str], Iterator[dict[str, Any]]]

TABLES = RECORDED | {audit.name: audit}
BATCH = 2000


def stored_records(connection: Connection, trial: str) -> Records:
    def read(name: str) -> Iterator[dict[str, Any]]:
        table = TABLES[name]
        key = table.c.number if table is audit else table.c.entry
        documents = [column.name for column in table.c if isinstance(column.type, Document)]
        columns = [type_coerce(each, Text) if each.name in documents else each for each in table.c]
        query = select(*columns).where((table.c.id if table is trials else table.c.trial) == trial)
        batch = query = query.order_by(key).limit(BATCH)
        while rows := connection.execute(batch).all():
            for values in rows:
                row = {str(column.name): value for column, value in zip(table.c, values, strict=True)}
                row.pop("secret", None)
                yield orjson.loads(orjson.dumps(row)) | {each: _parsed(row[each]) for each in documents}
            batch = query.where(key > row[key.name])

    return read


def _parsed(text: str) -> Any:
    """Damaged JSON stays text, so that verification names its row."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def export(service: Service, *, actor: Actor, trial: str) -> bytes:
    """A zip of one JSON Lines file a table. It is unblinded, and never holds the trial's secret."""
    with changing(service, trial, actor) as history:
        history.begin("trial.exported")
    buffer = io.BytesIO()
    with service.database.snapshot() as connection, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        records = stored_records(connection, trial)
        for name in TABLES:
            with archive.open(f"{name}.jsonl", "w", force_zip64=True) as file:
                file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in records(name))
    return buffer.getvalue()


@contextmanager
def exported_records(path: Path) -> Iterator[Records]:
    def read(name: str) -> Iterator[dict[str, Any]]:
        if f"{name}.jsonl" not in archive.namelist():
            raise InputError(f"{path} is not a whole export: it has no {name}.jsonl")
        with archive.open(f"{name}.jsonl") as file:
            for number, line in enumerate(file, 1):
                row = _parsed(line.decode(errors="replace"))
                if not isinstance(row, dict) or set(row) != set(TABLES[name].c.keys()) - {"secret"}:
                    raise InputError(f"{path}: {name}.jsonl, line {number}: this is not a row of {name}")
                yield row

    try:
        with zipfile.ZipFile(path) as archive:
            yield read
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not an export: {error}") from None
