"""Checking a password and a one-time code. Only somebody who has the password or a session can cause a lock-out."""

import hmac
import logging
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field, SecretStr
from pyotp import HOTP
from sqlalchemy import Connection, RowMapping, select

from app.conduct import access_log, notices
from app.conduct.errors import RefusalError
from app.conduct.history import Record
from app.conduct.inputs import Input
from app.conduct.service import Service
from app.conduct.tables.access import accounts

MAX_FAILURES, LOCK_OUT = 5, timedelta(minutes=15)
STEP_SECONDS = 30

# Argon2id with 19 MiB, so that every request thread can hash at once.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)

log = logging.getLogger(__name__)


class Credentials(Input):
    password: SecretStr = Field(max_length=1024)
    code: str | None = Field(None, max_length=16, description="From the authenticator, the first time in a session")


@contextmanager
def proven(
    service: Service, email: str, given: Credentials, refusal: RefusalError, *, in_session: bool = True
) -> Iterator[tuple[Connection, RowMapping]]:
    """A transaction and the account, if the password is right and so is the code, where one is given.

    The refusal, and the time it takes, are the same for a wrong password, a wrong code and a locked or unknown account.
    So a stranger, whose wrong passwords lock nothing, learns nothing without guessing both factors at once.
    """
    query = select(accounts).filter_by(email=email)
    with service.database.read() as connection:
        hashed = connection.scalar(query.with_only_columns(accounts.c.password_hash))
    matches = _matches(hashed or _decoy(), given.password)
    # The verdict is reached under the row's lock, so that guesses sent together get no more tries than in turn.
    with service.database.write() as connection:
        account, now = (
            connection.execute(query.with_for_update(key_share=True)).mappings().first(),
            service.sources.now(),
        )
        if account and hashed and account["password_hash"] == hashed and not is_locked(account, now):
            step = account["code_step"] if given.code is None else code_step(service, account, given.code, now)
            if matches and step is not None and now < account["expires_at"]:
                connection.execute(accounts.update().filter_by(email=email).values(failures=0, code_step=step))
                yield connection, account
                return
            if matches or in_session:
                _count_failure(service, connection, account, now)
            else:
                # A right code is used up, so that a stolen authenticator gives one guess in each time step.
                connection.execute(
                    accounts.update().filter_by(email=email).values(code_step=step or account["code_step"])
                )
                access_log.record(connection, now, "unknown", "credentials.refused", email)
    raise refusal


def hash_password(password: SecretStr) -> str:
    return _HASHER.hash(_as_typed(password))


def code_step(service: Service, account: Record, code: str, now: datetime) -> int | None:
    """The time step of this TOTP code (RFC 6238), if it is at most one step off and later than the last one used."""
    codes, present = HOTP(service.key.decrypt(account["authenticator"]).decode()), int(now.timestamp()) // STEP_SECONDS
    steps = range(max(present - 1, account["code_step"] + 1), present + 2)
    typed = code.replace(" ", "").encode()
    return next((step for step in steps if hmac.compare_digest(codes.at(step).encode(), typed)), None)


def is_locked(account: Record, now: datetime) -> bool:
    return account["locked_until"] is not None and now < account["locked_until"]


def _count_failure(service: Service, connection: Connection, account: Record, now: datetime) -> None:
    email, update = account["email"], accounts.update().filter_by(email=account["email"])
    access_log.record(connection, now, "unknown", "credentials.refused", email)
    if account["failures"] + 1 < MAX_FAILURES:
        connection.execute(update.values(failures=account["failures"] + 1))
        return
    connection.execute(update.values(failures=0, locked_until=now + LOCK_OUT))
    access_log.record(connection, now, "service", "account.locked", email)
    log.warning("account locked", extra={"fields": {"account": email}})
    administrators = select(accounts.c.email).where(accounts.c.administrator, accounts.c.expires_at > now)
    addresses = [email, service.settings.alerts_to or email, *connection.scalars(administrators)]
    text = f"After {MAX_FAILURES} failed attempts, the account {email} is locked until {now + LOCK_OUT:%H:%M} UTC.\n"
    notices.mail(service, connection, addresses, "account.locked", "An Equipoise account is locked", text)


def _matches(hashed: str, password: SecretStr) -> bool:
    try:
        return _HASHER.verify(hashed, _as_typed(password))
    except VerificationError:
        return False


def _as_typed(password: SecretStr) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password.get_secret_value())


@cache
def _decoy() -> str:
    return _HASHER.hash("")
