"""Named accounts. An administrator invites, and only the invited person chooses the password and the authenticator."""

from datetime import datetime, timedelta
from typing import Annotated, Any

import pyotp
from pydantic import Field, SecretStr, StringConstraints
from sqlalchemy import Connection, RowMapping, select
from sqlalchemy.exc import IntegrityError

from app.conduct import access_log, notices
from app.conduct.access import digest, mint
from app.conduct.credentials import code_step, hash_password, is_locked
from app.conduct.errors import ConflictError, NotFoundError, UnauthenticatedError
from app.conduct.history import Record
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.access import accounts, sessions
from app.errors import InputError, Problem
from app.infra.settings import ADDRESS_PATTERN

INVITATION_DAYS, MAX_VALID_DAYS = 7, 366

Email = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=254, pattern=ADDRESS_PATTERN)]
NewPassword = Annotated[SecretStr, Field(min_length=12, max_length=1024)]


def invite(
    service: Service, *, actor: Actor, email: str, name: str, administrator: bool, valid_days: int
) -> dict[str, Any]:
    now = service.sources.now()
    row = {"email": email, "name": name, "administrator": administrator, "epoch": 0, "invited_at": now}
    row |= {"code_step": 0, "failures": 0, "expires_at": now + timedelta(days=valid_days)}
    with service.database.write() as connection:
        try:
            connection.execute(accounts.insert(), row)
        except IntegrityError:
            raise ConflictError(f"There is an account {email} already.") from None
        invited = _send_invitation(service, connection, find(connection, email))
        access_log.record(connection, now, actor.label, "account.invited", email + " (administrator)" * administrator)
    return invited


def reset(service: Service, *, actor: Actor, email: str, reason: str) -> dict[str, Any]:
    """Invite the person again. Whoever accepts has none of their approvals, so can neither see results nor sign."""
    with service.database.write() as connection:
        invited = _send_invitation(service, connection, find(connection, email, lock=True))
        connection.execute(sessions.delete().filter_by(account=email))
        text = f"The password and the authenticator of {email} were reset by an administrator.\n"
        notices.mail(
            service, connection, [service.settings.alerts_to or ""], "account.reset", "An account's reset", text
        )
        access_log.record(connection, service.sources.now(), actor.label, "account.reset", f"{email}: {reason}")
    return invited


def set_expiry(service: Service, *, actor: Actor, email: str, valid_days: int, reason: str) -> dict[str, Any]:
    """Renew an account after a review, or with 0 days disable it."""
    with service.database.write() as connection:
        account, now = find(connection, email, lock=True), service.sources.now()
        old, new = account["expires_at"], now + timedelta(days=valid_days)
        connection.execute(accounts.update().filter_by(email=email).values(expires_at=new))
        if min(old, new) <= now:
            connection.execute(sessions.delete().filter_by(account=email))
        change = f"{email}: expiry from {old:%Y-%m-%d} to {new:%Y-%m-%d}: {reason}"
        access_log.record(connection, now, actor.label, "account.renewed" if valid_days else "account.disabled", change)
    return described({**account, "expires_at": new}, now)


def invitation_link(url: str, invitation: str) -> str:
    """A browser sends no fragment, so the invitation stays out of a proxy's log."""
    return f"{url.rstrip('/')}/invitation#{invitation}"


def open_invitation(service: Service, *, invitation: str) -> dict[str, Any]:
    """A new authenticator secret each time, so that nobody who saw the invitation earlier knows the one in use."""
    secret = pyotp.random_base32()
    with service.database.write() as connection:
        account = _invited(service, connection, invitation)
        sealed = service.key.encrypt(secret.encode()).decode()
        connection.execute(accounts.update().filter_by(email=account["email"]).values(authenticator=sealed))
    uri = pyotp.TOTP(secret).provisioning_uri(account["email"], issuer_name="Equipoise")
    return {"email": account["email"], "name": account["name"], "secret": secret, "uri": uri}


def accept_invitation(service: Service, *, invitation: str, password: SecretStr, code: str) -> dict[str, Any]:
    hashed = hash_password(password)
    with service.database.write() as connection:
        account, now = _invited(service, connection, invitation), service.sources.now()
        if account["authenticator"] is None:
            raise ConflictError("Open the invitation first, and add its secret to an authenticator.")
        step = code_step(service, account, code, now)
        if step is None:
            raise InputError(Problem("it is not the authenticator's present code", "code"))
        email, values = account["email"], {"password_hash": hashed, "invitation_hash": None, "code_step": step}
        connection.execute(accounts.update().filter_by(email=email).values(values))
        access_log.record(connection, now, f"{account['name']} <{email}>", "account.accepted", email)
    return described({**account, **values}, now)


def check_code(service: Service, account: Record) -> str:
    """Shown only to whoever is logged in. Quoting it proves that an approver has spoken to that very person."""
    return service.key.derive(f"check:{account['email']}:{account['epoch']}")[:5].hex()


def described(account: Record, now: datetime) -> dict[str, Any]:
    if account["expires_at"] <= now:
        status = "expired"
    elif account["password_hash"] is None:
        status = "invited"
    else:
        status = "locked" if is_locked(account, now) else "active"
    return {name: account[name] for name in ("email", "name", "administrator", "expires_at")} | {"status": status}


def find(connection: Connection, email: str, *, lock: bool = False) -> RowMapping:
    query = select(accounts).filter_by(email=email)
    account = connection.execute(query.with_for_update(key_share=True) if lock else query).mappings().first()
    if account is None:
        raise NotFoundError(f"There is no account {email}.")
    return account


def _send_invitation(service: Service, connection: Connection, account: Record) -> dict[str, Any]:
    """The invitation is in the result only if it cannot go by e-mail."""
    email, now, (secret, hashed) = account["email"], service.sources.now(), mint("eqi_")
    values = {"epoch": account["epoch"] + 1, "invitation_hash": hashed, "invited_at": now, "failures": 0}
    values |= {"password_hash": None, "authenticator": None, "locked_until": None, "code_step": 0}
    connection.execute(accounts.update().filter_by(email=email).values(values))
    url = service.settings.public_url
    how = (
        invitation_link(url, secret) if url else f"On the log-in page, accept the invitation with this code:\n{secret}"
    )
    text = f"Set a password and an authenticator for {email} within {INVITATION_DAYS} days.\n\n{how}\n"
    notices.mail(service, connection, [email], "account.invited", "Your invitation to Equipoise", text)
    return described({**account, **values}, now) | {"invitation": None if service.settings.may_mail(email) else secret}


def _invited(service: Service, connection: Connection, invitation: str) -> RowMapping:
    now = service.sources.now()
    query = select(accounts).filter_by(invitation_hash=digest(invitation)).with_for_update(key_share=True)
    query = query.where(accounts.c.invited_at > now - timedelta(days=INVITATION_DAYS), accounts.c.expires_at > now)
    account = connection.execute(query).mappings().first()
    if account is None:
        raise UnauthenticatedError("The invitation is unknown, used or out of date. Ask the administrator for another.")
    return account
