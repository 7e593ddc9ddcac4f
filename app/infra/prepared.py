"""Statements of the busiest paths, compiled once and run on the driver's own cursor.

SQLAlchemy's work around a statement costs several times what SQLite needs to run it, all under the trial's lock.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

MOST_TOGETHER = 12

Values = Mapping[str, Any]
Converter = Callable[[Any], Any]


class Prepared:
    """An insert or an update sets the columns that its values name. No parameter may be an expanding list."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def rows(self, connection: Connection, values: Values) -> list[dict[str, Any]]:
        return self.run(connection, [values])

    def run(self, connection: Connection, batch: Sequence[Values]) -> list[dict[str, Any]]:
        """Once for each of `batch`, which all have the same keys."""
        compiled = self.compiled(connection.dialect, batch[0])
        with _Errors(connection, compiled.text):
            cursor = connection.connection.cursor()
            if len(batch) > 1:
                cursor.executemany(compiled.text, list(map(compiled.parameters, batch)))
                return []
            cursor.execute(compiled.text, compiled.parameters(batch[0]))
            return compiled.read(cursor) if compiled.columns else []

    def compiled(self, dialect: Dialect, values: Values) -> "_Compiled":
        key = (dialect.name, *values)
        if (compiled := self._compiled.get(key)) is None:
            compiled = self._compiled[key] = _Compiled(self._statement, dialect, list(values))
        return compiled


Write = tuple[Prepared, Sequence[Values]]


def run_together(connection: Connection, writes: Sequence[Write]) -> None:
    """A few writes take PostgreSQL one round trip. None may read or touch a row that another writes."""
    dialect = connection.dialect
    if dialect.name != "postgresql" or not 1 < sum(len(batch) for _, batch in writes) <= MOST_TOGETHER:
        for statement, batch in writes:
            statement.run(connection, batch)
        return
    each = [(statement.compiled(dialect, values), values) for statement, batch in writes for values in batch]
    text, places = _joined(tuple(compiled for compiled, _ in each))
    named = [compiled.parameters(values) for compiled, values in each]
    with _Errors(connection, text):
        cursor = dialect.loaded_dbapi.RawCursor(connection.connection.driver_connection)
        cursor.execute(text, [named[index][name] for index, name in places])


@lru_cache(256)
def _joined(statements: tuple["_Compiled", ...]) -> tuple[str, list[tuple[int, str]]]:
    """One statement with numbered parameters, and for each of those its statement and name."""
    places: list[tuple[int, str]] = []

    def numbered(index: int, found: re.Match[str]) -> str:
        places.append((index, found[1]))
        return f"${len(places)}"

    *first, last = (
        re.sub(r"%\((\w+)\)s", partial(numbered, index), each.text) for index, each in enumerate(statements)
    )
    return f"WITH {', '.join(f'write{index} AS ({text})' for index, text in enumerate(first))} {last}", places


class _Errors:
    """Treats the driver's errors as SQLAlchemy would."""

    def __init__(self, connection: Connection, text: str) -> None:
        self.connection, self.text = connection, text

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        connection, dialect = self.connection, self.connection.dialect
        if error and isinstance(error, errors := dialect.loaded_dbapi.Error):
            if dialect.is_disconnect(error, connection.connection, None):
                connection.invalidate(error)
                connection.engine.dispose()  # The idle connections are as dead as this one.
            raise DBAPIError.instance(self.text, None, error, errors, dialect=dialect) from error


class _Compiled:
    def __init__(self, statement: ClauseElement, dialect: Dialect, keys: list[str]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=keys)
        assert isinstance(compiled, SQLCompiler)
        self.text, self.order, self.dialect = compiled.string, compiled.positiontup, dialect
        self.constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
        kinds = {name: bind.type.dialect_impl(dialect) for bind, name in compiled.bind_names.items()}
        self.writers = [(name, writer) for name, kind in kinds.items() if (writer := kind.bind_processor(dialect))]
        self.columns = {str(column.name): column.type for column in getattr(statement, "selected_columns", ())}
        self.readers: list[tuple[str, Converter]] | None = None

    def parameters(self, values: Values) -> Any:
        named = {**self.constants, **values}
        for name, writer in self.writers:
            named[name] = writer(named[name])
        return named if self.order is None else [named[name] for name in self.order]

    def read(self, cursor: Any) -> list[dict[str, Any]]:
        if self.readers is None:  # They depend on the types that the database reports.
            self.readers = [
                (name, reader)
                for (name, kind), reported in zip(self.columns.items(), cursor.description, strict=True)
                if (reader := kind.dialect_impl(self.dialect).result_processor(self.dialect, reported[1]))
            ]
        rows = [dict(zip(self.columns, values, strict=True)) for values in cursor.fetchall()]
        for name, reader in self.readers:
            for row in rows:
                row[name] = reader(row[name])
        return rows
