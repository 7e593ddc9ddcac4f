"""Statements of the busiest paths, compiled once and run on the driver's own cursor.

SQLAlchemy's work around a statement costs several times what SQLite needs to run it, all under the trial's lock.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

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
        dialect = connection.dialect
        key = (dialect.name, *batch[0])
        if (compiled := self._compiled.get(key)) is None:
            compiled = self._compiled[key] = _Compiled(self._statement, dialect, list(batch[0]))
        driver, errors = connection.connection, dialect.loaded_dbapi.Error
        try:
            cursor = driver.cursor()
            if len(batch) > 1:
                cursor.executemany(compiled.text, list(map(compiled.parameters, batch)))
                return []
            cursor.execute(compiled.text, compiled.parameters(batch[0]))
            return compiled.read(cursor) if compiled.columns else []
        except errors as error:
            if dialect.is_disconnect(error, driver, None):
                connection.invalidate(error)
                connection.engine.dispose()  # The idle connections are as dead as this one.
            raise DBAPIError.instance(compiled.text, None, error, errors, dialect=dialect) from error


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
