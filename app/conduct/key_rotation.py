"""Putting a store under a new server key."""

from datetime import UTC, datetime
from typing import Any

from cryptography.fernet import InvalidToken, MultiFernet
from sqlalchemy import Column, Connection, select

from app.conduct import access_log, health
from app.conduct.errors import ConflictError
from app.conduct.service import Service
from app.conduct.tables import retired_keys, trials
from app.conduct.tables.access import accounts, notices, webhooks
from app.conduct.tables.digests import verifications
from app.conduct.tables.edc import redcap, uploads
from app.infra.keys import ServerKey

# Every column that holds what `ServerKey.encrypt` gave.
SEALED: tuple[Column[Any], ...] = (
    trials.c.secret,
    accounts.c.authenticator,
    notices.c.message,
    redcap.c.token,
    uploads.c.content,
    verifications.c.result,
    retired_keys.c.sealed,
)


def rotate(service: Service, *, old: str, new: str, operator: str) -> int:
    """Seal everything again, all or nothing, and return how many values that is. Repeating it is harmless."""
    if running := sorted(health.heard_from(service)):
        seconds = health.SILENCE.total_seconds()
        raise ConflictError(f"A {running[0]} is running with the old key. Stop the service, and wait {seconds:.0f} s.")
    key = ServerKey(new)
    either = MultiFernet([key, ServerKey(old)])
    with service.database.write() as connection:
        count = sum(_seal_again(connection, column, either) for column in SEALED)
        retired = [key.decrypt(each).decode() for each in connection.scalars(select(retired_keys.c.sealed))]
        if new in (old, *retired):
            raise ConflictError("The new key has been this store's key before. Make another.")
        if old not in retired:
            row = {"number": len(retired) + 1, "sealed": key.encrypt(old.encode()).decode()}
            connection.execute(retired_keys.insert(), row)
            access_log.record(connection, datetime.now(UTC), f"{operator} (operator)", "key.rotated", key.public)
    return count


def webhooks_in_use(service: Service) -> list[tuple[str, int, str]]:
    """The trial, entry and URL of each. Their secrets follow from the key."""
    query = select(*webhooks.c["trial", "entry", "url"]).filter_by(removed_at=None).order_by("trial", "entry")
    with service.database.read() as connection:
        return [(trial, entry, url) for trial, entry, url in connection.execute(query)]


def _seal_again(connection: Connection, column: Column[Any], keys: MultiFernet) -> int:
    """A row at a time, since an upload's parts are large."""
    table = column.table
    places = connection.execute(select(*table.primary_key).where(column.is_not(None))).mappings().all()
    for place in places:
        sealed = connection.scalars(select(column).filter_by(**place)).one()
        try:
            again = keys.rotate(sealed)
        except InvalidToken:
            raise ConflictError(f"Neither key opens {column}, so nothing was changed. Is the old key right?") from None
        value = again.decode() if isinstance(sealed, str) else again
        connection.execute(table.update().filter_by(**place).values({column: value}))
    return len(places)
