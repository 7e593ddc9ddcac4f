"""Logging in and out. A session's secret serves as a bearer token or as a cookie."""

from dataclasses import replace

from pydantic import SecretStr
from sqlalchemy import Connection

from app.conduct import access_log
from app.conduct.access import LONGEST_SESSION, SESSION_PREFIX, mint
from app.conduct.credentials import Credentials, hash_password, proven
from app.conduct.errors import ForbiddenError, UnauthenticatedError
from app.conduct.history import Record
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.access import accounts, sessions

_WRONG = "password or code is wrong, or the account is locked or has expired. A code works only once."


def log_in(service: Service, *, email: str, password: SecretStr, code: str) -> str:
    refusal = UnauthenticatedError(f"The address, {_WRONG}")
    given = Credentials(password=password, code=code)
    with proven(service, email, given, refusal, in_session=False) as (connection, account):
        return open_session(service, connection, account)


def open_session(service: Service, connection: Connection, account: Record) -> str:
    """For somebody whom the caller has identified."""
    email, now, (secret, hashed) = account["email"], service.sources.now(), mint(SESSION_PREFIX)
    connection.execute(sessions.delete().filter_by(account=email).where(sessions.c.opened_at < now - LONGEST_SESSION))
    row = {"hash": hashed, "account": email, "opened_at": now, "seen_at": now, "has_signed": False}
    connection.execute(sessions.insert(), row)
    access_log.record(connection, now, f"{account['name']} <{email}>", "session.opened", email)
    return secret


def log_out(service: Service, *, actor: Actor) -> None:
    with service.database.write() as connection:
        connection.execute(sessions.delete().filter_by(hash=actor.session))
        access_log.record(connection, service.sources.now(), actor.label, "session.closed", actor.identity)


def change_password(service: Service, *, actor: Actor, password: SecretStr, new_password: SecretStr) -> None:
    """Ends the person's other sessions."""
    email, hashed = actor.identity, hash_password(new_password)
    with proven(service, email, Credentials(password=password), ForbiddenError(f"The {_WRONG}")) as (connection, _):
        connection.execute(accounts.update().filter_by(email=email).values(password_hash=hashed))
        connection.execute(sessions.delete().filter_by(account=email).where(sessions.c.hash != actor.session))
        access_log.record(connection, service.sources.now(), actor.label, "password.changed", email)


def confirm(service: Service, actor: Actor, given: Credentials | None) -> Actor:
    """The actor, ready to sign if they gave credentials. Never call it in a transaction: a failure is committed."""
    if given is None:
        return actor
    if actor.account is None:
        raise ForbiddenError("A token cannot sign. Log in as a person.")
    with proven(service, actor.account, given, ForbiddenError(f"The {_WRONG}")) as (connection, _):
        note = sessions.update().filter_by(hash=actor.session).returning(sessions.c.has_signed)
        may_sign = connection.scalar(note.values(has_signed=given.code is not None or sessions.c.has_signed))
    return replace(actor, confirmed=True, may_sign=bool(may_sign))
