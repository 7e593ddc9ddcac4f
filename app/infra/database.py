"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, DateTime, Dialect, Insert, Table, Text, TypeDecorator, create_engine, event, text
from sqlalchemy.dialects import postgresql, sqlite

from app.infra.prepared import Prepared


class Database:
    """The drivers run in autocommit, and transactions are begun by hand, so that a lone read is one round trip."""

    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            url.replace("postgresql://", "postgresql+psycopg://", 1),
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,  # An error's text must not hold an arm or an outcome.
            pool_size=20,
            max_overflow=0,
            pool_use_lifo=True,
        )
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite's own wait for the write lock sleeps and polls, so this process's writers queue here instead.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        self._begin = Prepared(text("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN ISOLATION LEVEL READ COMMITTED"))
        self._queues: dict[str, threading.Lock] = {}
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def read(self) -> Connection:
        """A connection on which each statement sees what is committed by then."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which all statements see one moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, durable when the block ends and rolled back if it raises."""
        with self._writer, self._turn(), self.engine.connect() as connection:
            connection.begin()
            self._begin.rows(connection, {})
            yield connection
            connection.commit()

    def queue(self, name: str) -> AbstractContextManager[object]:
        """Where this process's writers of one row wait, holding no connection: cheaper than PostgreSQL's queue."""
        return nullcontext() if self.is_sqlite else self._queues.setdefault(name, threading.Lock())

    @contextmanager
    def planned_afresh(self, connection: Connection) -> Iterator[None]:
        """For long IN lists in a transaction: PostgreSQL's cached plans can try each row against each value."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL plan_cache_mode = force_custom_plan")
        yield
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL plan_cache_mode = auto")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Processes queue on a file's lock, so that an allocation gets in between two chunks of a worker's import."""
        if not (self.is_sqlite and self.engine.url.database):
            yield
            return
        with Path(f"{self.engine.url.database}-writers").open("ab", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def upsert(self, table: Table) -> Insert:
        """An insert that replaces the row with the same primary key."""
        return _upsert(table, self.is_sqlite)

    def insert_if_absent(self, table: Table) -> Insert:
        return (sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)).on_conflict_do_nothing()


@cache
def _upsert(table: Table, is_sqlite: bool) -> Insert:
    insert = sqlite.insert(table) if is_sqlite else postgresql.insert(table)
    values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (
        "busy_timeout=30000",
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "recursive_triggers=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no offset."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Document(TypeDecorator[Any]):
    """JSON kept as text, since the databases' own JSON types respell numbers and reorder keys."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return orjson.dumps(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and orjson.loads(value)
