"""The server's access log. It is apart from the trials' histories, so that reading a trial does not change it."""

from datetime import datetime

from sqlalchemy import Connection, select

from app.conduct.chain import GENESIS, entry_hash
from app.conduct.tables.access import access_log

LOCK = 0x45514C47  # Any number that every instance agrees on.

_LAST = select(access_log.c.number, access_log.c.hash).order_by(access_log.c.number.desc()).limit(1)


def record(connection: Connection, now: datetime, actor: str, action: str, content: str, trial: str = "") -> None:
    """Append an entry. Call it after taking any other lock of the transaction."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK})")
    number, previous = last(connection)
    entry = {"number": number + 1, "trial": trial, "at": now.isoformat("T", "microseconds")}
    entry |= {"actor": actor, "action": action, "content": content}
    connection.execute(access_log.insert(), entry | {"hash": entry_hash(previous, entry)})


def last(connection: Connection) -> tuple[int, str]:
    number, head = connection.execute(_LAST).first() or (0, GENESIS)
    return number, head
