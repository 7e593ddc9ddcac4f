"""Backup and restore. A backup is a SQLite database, sealed under the server's key, whichever database it came from.

So it needs no other program, and it moves a store from one deployment to the other.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.fernet import InvalidToken
from sqlalchemy import Connection, Table, TableClause, Text, column, func, inspect, select, table, tuple_

from app.conduct.tables import heartbeats, metadata
from app.conduct.tables.access import grants, sessions
from app.errors import InputError
from app.infra.database import Database, Document
from app.infra.keys import ServerKey
from app.infra.schema import migrate
from app.infra.settings import Settings

HEADER = b"Equipoise backup 1\n"
CHUNK_BYTES, BATCH = 2**22, 2000
KNOWN = {*metadata.tables, "alembic_version"}


def back_up(database: Database, key: ServerKey, path: Path) -> int:
    """Write one moment of the database, while the service goes on, and return the number of rows."""
    if path.exists():
        raise InputError(f"{path} exists already")
    with TemporaryDirectory(dir=path.parent) as folder:
        settings, sealed = _scratch(folder), Path(folder, "sealed")
        with _opened(settings) as scratch, database.snapshot() as source, scratch.write() as target:
            rows = _copy(source, target)
        _seal(settings.database_file, sealed, key)
        sealed.rename(path)  # Only a whole backup gets the name.
    return rows


def restore(settings: Settings, key: ServerKey, path: Path) -> int:
    """Fill an empty database, all or nothing, and return the number of rows."""
    with TemporaryDirectory() as folder:
        _unseal(path, _scratch(folder).database_file, key)
        with _opened(_scratch(folder)) as scratch, _opened(settings) as database, database.write() as target:
            if target.scalar(select(grants.c.id).limit(1)):
                raise InputError("The store is not empty. Restore into a new folder or a new database.")
            with scratch.snapshot() as source:
                rows = _copy(source, target)
            for each in metadata.sorted_tables if not database.is_sqlite else ():
                if (serial := each.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(each.name, serial.name)
                    target.execute(select(func.setval(sequence, func.max(serial))))
    return rows


def _copy(source: Connection, target: Connection) -> int:
    if missing := metadata.tables.keys() - inspect(source).get_table_names():
        raise InputError(f"The database has no table {min(missing)}: run `equipoise init` or `equipoise migrate`.")
    if left_out := set(inspect(target).get_table_names()) & set(inspect(source).get_table_names()) - KNOWN:
        raise RuntimeError(f"app.conduct.tables does not declare {min(left_out)}, so a copy would lose it")
    count = 0
    for each in metadata.sorted_tables:
        if each not in (sessions, heartbeats):
            raw = _as_stored(each)
            keys = [raw.c[part.name] for part in each.primary_key]
            batch = query = select(raw).order_by(*keys).limit(BATCH)
            while rows := source.execute(batch).mappings().all():
                target.execute(raw.insert(), list(map(dict, rows)))
                count += len(rows)
                batch = query.where(tuple_(*keys) > tuple(rows[-1][part] for part in keys))
    return count


def _as_stored(declared: Table) -> TableClause:
    """Documents are copied as text, byte for byte."""
    columns = (column(each.name, Text if isinstance(each.type, Document) else each.type) for each in declared.c)
    return table(declared.name, *columns)


def _seal(plain: Path, sealed: Path, key: ServerKey) -> None:
    """A line a chunk, after a line with the hash of the whole."""
    with plain.open("rb") as source, sealed.open("wb") as target:
        target.write(HEADER + key.encrypt(hashlib.file_digest(source, "sha256").digest()) + b"\n")
        source.seek(0)
        while chunk := source.read(CHUNK_BYTES):
            target.write(key.encrypt(zlib.compress(chunk, 1)) + b"\n")
        target.flush()
        os.fsync(target.fileno())


def _unseal(sealed: Path, plain: Path, key: ServerKey) -> None:
    with sealed.open("rb") as source, plain.open("w+b") as target:
        if source.read(len(HEADER)) != HEADER:
            raise InputError(f"{sealed} is not a backup of Equipoise")
        try:
            whole = key.decrypt(source.readline().strip())
            target.writelines(zlib.decompress(key.decrypt(line.strip())) for line in source)
        except InvalidToken:
            raise InputError(f"{sealed} is damaged, or was made under another key") from None
        target.seek(0)
        if hashlib.file_digest(target, "sha256").digest() != whole:
            raise InputError(f"{sealed} is incomplete")


def _scratch(folder: str) -> Settings:
    return Settings(data_dir=Path(folder), database_url=None)


@contextmanager
def _opened(settings: Settings) -> Iterator[Database]:
    """With its tables up to date, so that an older version's backup restores too."""
    migrate(settings)
    database = Database(settings.database)
    try:
        yield database
    finally:
        database.engine.dispose()
