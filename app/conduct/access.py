"""Tokens. Only their hashes are stored, and each call looks its token up, so revoking one takes effect at once."""

import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import bindparam, select

from app.conduct.errors import ForbiddenError, NotFoundError, UnauthenticatedError
from app.conduct.history import changing
from app.conduct.roles import AT_A_SITE, HOLDERS, Actor, Permission, Role
from app.conduct.service import Service
from app.conduct.tables import sites, tokens, trials
from app.errors import InputError, Problem
from app.infra.database import Database

_HOLDER = (
    select(tokens.c.trial, tokens.c.id, tokens.c.name, tokens.c.role, tokens.c.site, trials.c.mode)
    .outerjoin_from(tokens, trials, trials.c.id == bindparam("trial"))
    .where(tokens.c.hash == bindparam("hash"), tokens.c.revoked_at.is_(None))
)


def identify(service: Service, token: str, trial: str | None) -> tuple[Actor, bool]:
    """The token's holder, if the token is good for `trial` (None for the server), and whether that is a test trial."""
    with service.database.read() as connection:
        found = connection.execute(_HOLDER, {"hash": _digest(token), "trial": trial}).first()
    if found is None:
        raise UnauthenticatedError("The token is unknown or revoked.")
    own_trial, token_id, name, role, site, mode = found
    if own_trial not in (None, trial):
        raise ForbiddenError(f"This token is for the trial {own_trial!r} only.")
    if trial is not None and mode is None:
        raise NotFoundError(f"There is no trial {trial!r}.")
    label = f"{name} ({role}, token {token_id})" if own_trial else f"{name} (server administrator)"
    return Actor(label, Role(role), site), mode == "test"


def require(actor: Actor, permission: Permission) -> None:
    if actor.role not in HOLDERS[permission]:
        raise ForbiddenError(f"This needs the role {' or '.join(sorted(HOLDERS[permission]))}, not {actor.role}.")


def create_administrator(database: Database, *, name: str) -> str:
    """The first token of a new store."""
    token, row = _mint(name, Role.ADMIN)
    with database.write() as connection:
        if connection.scalar(select(tokens.c.hash).where(tokens.c.trial.is_(None))):
            raise InputError("This store already has its administrator.")
        connection.execute(tokens.insert(), row | {"created_at": datetime.now(UTC)})
    return token


def grant(
    service: Service, *, actor: Actor, trial: str, name: str, role: Role, site: str | None
) -> tuple[str, dict[str, Any]]:
    """A new token, which is shown this once, and its row."""
    if (role in AT_A_SITE) != (site is not None):
        raise InputError(Problem(f"the role {role} {'needs a' if site is None else 'takes no'} site", "site"))
    token, row = _mint(name, role)
    with changing(service, trial, actor) as history:
        if site and not history.connection.scalar(select(sites.c.id).filter_by(trial=trial, id=site)):
            raise InputError(Problem(f"the trial has no site {site!r}", "site"))
        row |= {"site": site, "created_at": history.now, "revoked_at": None}
        history.begin("token.granted")
        return token, history.add(tokens, row)


def revoke(service: Service, *, actor: Actor, trial: str, token: str, reason: str) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        row = history.connection.execute(select(tokens).filter_by(trial=trial, id=token)).mappings().first()
        if row is None:
            raise NotFoundError(f"The trial has no token {token!r}.")
        if row["revoked_at"] is None:
            history.begin("token.revoked", reason=reason)
            history.change(tokens, row, revoked_at=history.now)
        return dict(row, revoked_at=row["revoked_at"] or history.now)


def _mint(name: str, role: Role) -> tuple[str, dict[str, Any]]:
    token = f"eq_{secrets.token_urlsafe(32)}"
    return token, {"id": secrets.token_hex(6), "hash": _digest(token), "name": name, "role": role.value}


def _digest(token: str) -> str:
    # 256 random bits need no salt and no slow hash.
    return sha256(token.encode()).hexdigest()
