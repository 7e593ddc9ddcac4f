"""A trial's records as plain JSON rows, from the database or from an export, so that one verifier reads both."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import Connection, Date, Table, Text, select, type_coerce

from app.conduct.tables import RECORDED, audit, trials
from app.infra.database import Document, Moment

# Given a table's name, yields the trial's rows in the order of its history.
Records = Callable[[str], Iterator[dict[str, Any]]]

TABLES = RECORDED | {audit.name: audit}
# Keys, and notes that no audit entry vouches for.
UNRECORDED = {trials.name: {"secret", "checked_counter", "next_due", "conditions", "backdated_at"}}
BATCH = 2000


def columns_of(name: str) -> list[str]:
    return [str(column.name) for column in TABLES[name].c if column.name not in UNRECORDED.get(name, ())]


def stored_records(connection: Connection, trial: str) -> Records:
    def read(name: str) -> Iterator[dict[str, Any]]:
        table, names = TABLES[name], columns_of(name)
        key = table.c.number if table is audit else table.c.entry
        documents = [each for each in names if isinstance(table.c[each].type, Document)]
        times = [each for each in names if isinstance(table.c[each].type, Moment | Date)]
        columns = [type_coerce(table.c[each], Text) if each in documents else table.c[each] for each in names]
        query = select(*columns).where((table.c.id if table is trials else table.c.trial) == trial)
        batch = query = query.order_by(key).limit(BATCH)
        while rows := connection.execute(batch).all():
            for values in rows:
                row = dict(zip(names, values, strict=True))
                for each in times:
                    row[each] = row[each] and row[each].isoformat()
                for each in documents:
                    row[each] = parsed(row[each])
                yield row
            batch = query.where(key > rows[-1][names.index(key.name)])

    return read


def as_json(results: Any) -> Any:
    """As they will be read back once stored: without arrays or tuples, and with null for NaN."""
    return orjson.loads(orjson.dumps(results, option=orjson.OPT_SERIALIZE_NUMPY))


def parsed(text: str | bytes) -> Any:
    """Damaged JSON stays text, so that verification names its row."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def dated(records: Records, table: Table, columns: Iterable[str] | None = None) -> Iterator[dict[str, Any]]:
    """A table's rows, or some columns of them, with times as the database gives them."""
    names = list(columns or columns_of(table.name))
    times = [name for name in names if isinstance(table.c[name].type, Moment)]
    for row in records(table.name):
        for name in times:
            row[name] = row[name] and datetime.fromisoformat(row[name])
        yield {name: row[name] for name in names} if columns else row
