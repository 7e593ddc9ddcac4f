"""Who is acting, and whether they may. Each call looks its secret up, so revoking a role takes effect at once."""

import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from sqlalchemy import bindparam, select

from app.conduct import access_log
from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError, UnauthenticatedError
from app.conduct.history import Record
from app.conduct.roles import HOLDERS, ONCE_APPROVED, SHOWS_NO_RESULTS, Actor, Permission, Role
from app.conduct.service import Service
from app.conduct.tables import trials
from app.conduct.tables.access import accounts, grants, sessions
from app.infra.prepared import Prepared

TOKEN_PREFIX, SESSION_PREFIX = "eq_", "eqs_"
LONGEST_SESSION = timedelta(hours=12)
NOTE_USE_AFTER = timedelta(seconds=10)  # So that a burst of calls costs one write.

_TRIAL = trials.c["mode", "unblinded_at"]
_TOKEN = Prepared(
    select(*grants.c["trial", "id", "name", "role", "site", "ends_at", "approved_epoch"], *_TRIAL)
    .outerjoin_from(grants, trials, trials.c.id == bindparam("trial"))
    .where(grants.c.token_hash == bindparam("hash"), grants.c.revoked_at.is_(None))
)
_SESSION = (
    select(sessions, *accounts.c["name", "administrator", "epoch", "expires_at"], *_TRIAL)
    .join_from(sessions, accounts)
    .outerjoin(trials, trials.c.id == bindparam("trial"))
    .where(sessions.c.hash == bindparam("hash"))
)


def identify(
    service: Service, secret: str, trial: str | None, permission: Permission, grant: str | None = None
) -> tuple[Actor, bool]:
    """Who has this token or session in `trial` (None for the server), and whether that is a test trial.

    A person with several roles acts in one that has the permission, or in the one that `grant` names.
    """
    if secret.startswith(SESSION_PREFIX):
        return _person_in_role(service, secret, trial, permission, grant)
    with service.database.read() as connection:
        found = _TOKEN.rows(connection, {"hash": digest(secret), "trial": trial})
    if not found:
        raise UnauthenticatedError("The token is unknown or revoked.")
    own_trial, grant, name, role, site, ends_at, approval, mode, unblinded_at = found[0].values()
    if ends_at and ends_at <= service.sources.now():
        raise UnauthenticatedError("The token has expired.")
    if own_trial not in (None, trial):
        raise ForbiddenError(f"This token is for the trial {own_trial!r} only.")
    _require_trial(trial, mode)
    label = f"{name} ({role}, token {grant})" if own_trial else f"{name} (server administrator)"
    approved = mode == "test" or approval is not None
    return Actor(label, Role(role), site, name, grant, approved, _lifted(role, approved, unblinded_at)), mode == "test"


def is_issued(service: Service, secret: str) -> bool:
    """Whether it is a session, or a token that has not been revoked. It may still have run out."""
    token = select(grants.c.id).filter_by(token_hash=digest(secret), revoked_at=None)
    with service.database.read() as connection:
        return bool(connection.scalar(token.union_all(select(sessions.c.hash).filter_by(hash=digest(secret)))))


def note_view(service: Service, actor: Actor, trial: str, permission: Permission, view: str, what: str) -> None:
    """Log an unblinded actor's call before it is answered: no entry, no answer."""
    if permission not in SHOWS_NO_RESULTS:
        with service.database.write() as connection:
            access_log.record(connection, service.sources.now(), actor.label, view, what, trial)


def require(actor: Actor, permission: Permission) -> None:
    if not actor.holds(permission):
        raise ForbiddenError(f"This needs the role {' or '.join(sorted(HOLDERS[permission]))}, not {actor.role}.")
    if permission in ONCE_APPROVED:
        require_approved(actor)


def require_approved(actor: Actor) -> None:
    if not actor.approved:
        raise ForbiddenError("This needs a role that a second person has approved.")


def person(service: Service, secret: str) -> Actor:
    """The person who holds the session, in no role."""
    if not secret.startswith(SESSION_PREFIX):
        raise UnauthenticatedError("This is for a person who has logged in, not for a token.")
    return _as_actor(_use_session(service, secret, None))


def standing(grant: Record, epoch: int | None, now: datetime) -> str:
    """`epoch` is the account's, and None for a token."""
    if grant["revoked_at"]:
        return "revoked"
    if grant["ends_at"] and grant["ends_at"] <= now:
        return "ended"
    if grant["approved_epoch"] == (epoch or 0):
        return "approved"
    return "pending" if grant["needs_approval"] else "active"


def mint(prefix: str) -> tuple[str, str]:
    """A new secret, and the digest to store."""
    secret = prefix + secrets.token_urlsafe(32)
    return secret, digest(secret)


def digest(secret: str) -> str:
    # 256 random bits need no salt and no slow hash.
    return sha256(secret.encode()).hexdigest()


def _person_in_role(
    service: Service, secret: str, trial: str | None, permission: Permission, grant: str | None
) -> tuple[Actor, bool]:
    session = _use_session(service, secret, trial)
    who, test = _as_actor(session), session["mode"] == "test"
    if session["administrator"]:
        _require_trial(trial, session["mode"])
        return replace(who, label=f"{who.label} (server administrator)", role=Role.ADMIN), test
    with service.database.read() as connection:
        query = select(grants).filter_by(trial=trial, account=who.account).order_by(grants.c.entry)
        rows = [row for row in connection.execute(query).mappings() if grant in (None, row["id"])]
    now, roles, waiting = service.sources.now(), [], False
    for row in rows:
        status = standing(row, session["epoch"], now)
        waiting |= status == "pending"
        if status in ("active", "approved"):
            approved, role = test or status == "approved", Role(row["role"])
            lifted = _lifted(role, approved, session["unblinded_at"])
            held = replace(who, label=f"{who.label} ({role})", role=role, site=row["site"], grant=row["id"])
            roles.append(replace(held, approved=approved, blind_lifted=lifted))
    if not roles:
        raise ForbiddenError("Your role waits for a second person's approval." if waiting else "You have no role here.")
    roles = [each for each in roles if each.holds(permission)] or roles[:1]
    if len({each.site for each in roles}) > 1:
        choices = ", ".join(f"{each.grant} ({each.role} at {each.site})" for each in roles)
        raise ConflictError(f"You work at several sites. Name one of your roles: {choices}.")
    return roles[0], test


def _use_session(service: Service, secret: str, trial: str | None) -> Record:
    with service.database.read() as connection:
        row = connection.execute(_SESSION, {"hash": digest(secret), "trial": trial}).mappings().first()
    now, idle = service.sources.now(), timedelta(minutes=service.settings.idle_minutes)
    if row is None or now >= min(row["seen_at"] + idle, row["opened_at"] + LONGEST_SESSION, row["expires_at"]):
        raise UnauthenticatedError("The session has ended. Log in again.")
    if now - row["seen_at"] >= NOTE_USE_AFTER:
        with service.database.write() as connection:
            connection.execute(sessions.update().filter_by(hash=row["hash"]).values(seen_at=now))
    return row


def _as_actor(session: Record) -> Actor:
    name, account = session["name"], session["account"]
    return Actor(f"{name} <{account}>", name=name, account=account, session=session["hash"])


def _lifted(role: str, approved: bool, unblinded_at: datetime | None) -> bool:
    return unblinded_at is not None and role == Role.AUDITOR and approved


def _require_trial(trial: str | None, mode: str | None) -> None:
    if trial is not None and mode is None:
        raise NotFoundError(f"There is no trial {trial!r}.")
