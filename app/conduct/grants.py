"""Roles in a trial, for people and for tokens. In a live trial, one that can show an arm waits for a second person.

Each approver was approved in turn, back to the server's operator, so an administrator cannot invent one.
"""

import hmac
import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, select

from app.conduct import access_log, accounts
from app.conduct.access import TOKEN_PREFIX, mint, standing
from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import design_of
from app.conduct.listings import page
from app.conduct.roles import AT_A_SITE, UNBLINDED, Actor, Role
from app.conduct.service import Service
from app.conduct.signatures import require_confirmed
from app.conduct.tables import access as tables
from app.conduct.tables import sites
from app.conduct.tables.access import grants
from app.design import Design
from app.errors import InputError, Problem
from app.infra.database import Database

WITH_EPOCH = select(grants, tables.accounts.c.epoch).outerjoin_from(grants, tables.accounts)


def create_administrator(database: Database, *, name: str, replace: bool = False) -> str:
    """The token of the server's administrator. There is one at a time."""
    now, (token, hashed) = datetime.now(UTC), mint(TOKEN_PREFIX)
    row = _new_row(name, Role.ADMIN, now, "operator") | {"token_hash": hashed}
    with database.write() as connection:
        revoke_old = grants.update().filter_by(trial=None, revoked_at=None).values(revoked_at=now)
        if connection.execute(revoke_old).rowcount and not replace:
            raise InputError("This store already has its administrator.")
        connection.execute(grants.insert(), row)
        access_log.record(connection, now, "operator", "administrator.created", name)
    return token


def grant_token(
    service: Service, *, actor: Actor, trial: str, name: str, role: Role, site: str | None, ends_at: datetime | None
) -> dict[str, Any]:
    """The role, with its `token`, shown this once. One that needs approval is shown to its approver instead."""
    with changing(service, trial, actor) as history:
        row = _checked_row(history, name, role, site, ends_at)
        token, row["token_hash"] = (None, None) if row["needs_approval"] else mint(TOKEN_PREFIX)
        history.begin("role.requested" if row["needs_approval"] else "token.granted")
        return described(service, history.add(grants, row) | {"epoch": None}) | {"token": token}


def grant_role(
    service: Service, *, actor: Actor, trial: str, account: str, role: Role, site: str | None, ends_at: datetime | None
) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        person = accounts.find(history.connection, account)
        if person["administrator"]:
            raise ConflictError("An administrator of the server holds no other role.")
        if role == Role.EDC:
            raise InputError(Problem("an EDC system is given a token", "role"))
        row = _checked_row(history, person["name"], role, site, ends_at) | {"account": account}
        _require_compatible(history, person, row)
        history.begin("role.requested" if row["needs_approval"] else "role.granted")
        return described(service, history.add(grants, row) | {"epoch": person["epoch"]})


def approve(service: Service, *, actor: Actor, trial: str, grant: str, check: str | None) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        require_confirmed(history)
        row = _find(history.connection, trial, grant)
        if not actor.unblinded and not (row["account"] and row["role"] in AT_A_SITE):
            raise ForbiddenError("A coordinator approves only people at sites.")
        if actor.identity in (row["granted_by"], row["account"]):
            raise ForbiddenError("A role is approved by somebody other than its holder and whoever granted it.")
        return _approve(history, row, check)


def approve_as_operator(service: Service, *, name: str, trial: str, grant: str, check: str | None) -> dict[str, Any]:
    """For a trial's first unblinded person. No request leads here: it takes the database and the server's key."""
    with changing(service, trial, Actor(f"{name} (operator)")) as history:
        return _approve(history, _find(history.connection, trial, grant), check)


def revoke(service: Service, *, actor: Actor, trial: str, grant: str, reason: str) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        row = _find(history.connection, trial, grant)
        if row["revoked_at"] is None:
            history.begin("role.revoked" if row["account"] else "token.revoked", reason=reason)
            history.change(grants, row, revoked_at=history.now)
        return described(service, {**row, "revoked_at": row["revoked_at"] or history.now})


def suspend_unapproved(history: History, design: Design) -> None:
    """The roles to which a new design shows arms wait for a second person, as if they had been granted under it."""
    query = select(grants).filter_by(trial=history.trial["id"], needs_approval=False).order_by(grants.c.entry)
    rows = history.connection.execute(query).mappings().all()
    if rows := [row for row in rows if _needs_approval(history.trial, design, row["role"])]:
        history.begin("role.requested")
    for row in rows:
        history.change(grants, row, needs_approval=True, token_hash=row["token_hash"] if row["approved_at"] else None)


def attest_training(service: Service, *, actor: Actor, trial: str, training: str) -> dict[str, Any]:
    """The actor states what they were trained on for their role."""
    with changing(service, trial, actor) as history:
        row = history.connection.execute(_one(trial, actor.grant)).mappings().first()
        if row is None:
            raise ConflictError("The server's administrator has no role of their own in a trial.")
        values: dict[str, Any] = {"training": training, "trained_at": history.now}
        history.begin("role.trained")
        history.change(grants, row, **values)
        return described(service, {**row, **values})


def listed(service: Service, trial: str, after: int | None, limit: int, *, tokens_only: bool = False) -> dict[str, Any]:
    query = WITH_EPOCH.where(grants.c.trial == trial)
    found = page(
        service, query.where(grants.c.account.is_(None)) if tokens_only else query, grants.c.entry, after, limit
    )
    return found | {"items": [described(service, row) for row in found["items"]]}


def profile(service: Service, actor: Actor) -> dict[str, Any]:
    """A person's own account, check code and roles."""
    with service.database.read() as connection:
        account = accounts.find(connection, actor.identity)
        query = WITH_EPOCH.where(grants.c.account == actor.account).order_by(grants.c.trial, grants.c.entry)
        roles = [described(service, row) for row in connection.execute(query).mappings()]
    own = {"check": accounts.check_code(service, account), "roles": roles}
    return accounts.described(account, service.sources.now()) | own


def described(service: Service, row: Record) -> dict[str, Any]:
    """A row of `WITH_EPOCH`, with its status."""
    return {**row, "status": standing(row, row["epoch"], service.sources.now())}


def _approve(history: History, row: Record, check: str | None) -> dict[str, Any]:
    service, token = history.service, None
    if (status := described(service, row)["status"]) not in ("pending", "active"):
        raise ConflictError(f"The role is {status} already.")
    values: dict[str, Any] = {"approved_by": history.actor.label, "approved_at": history.now, "approved_epoch": 0}
    if row["account"]:
        person = accounts.find(history.connection, row["account"])
        if not hmac.compare_digest(
            (check or "").strip().lower().encode(), accounts.check_code(service, person).encode()
        ):
            raise InputError(Problem(f"ask {person['name']} for the check code that they see when logged in", "check"))
        values["approved_epoch"] = person["epoch"]
    else:  # Whatever token the administrator was given ends here.
        token, values["token_hash"] = mint(TOKEN_PREFIX)
    history.begin("role.approved")
    history.change(grants, row, **values)
    return described(service, {**row, **values}) | {"token": token}


def _checked_row(history: History, name: str, role: Role, site: str | None, ends_at: datetime | None) -> dict[str, Any]:
    trial = history.trial
    if (role in AT_A_SITE) != (site is not None):
        raise InputError(Problem(f"the role {role} {'needs a' if site is None else 'takes no'} site", "site"))
    if site and not history.connection.scalar(select(sites.c.id).filter_by(trial=trial["id"], id=site)):
        raise InputError(Problem(f"the trial has no site {site!r}", "site"))
    if ends_at and ends_at <= history.service.sources.now():
        raise InputError(Problem("it is in the past", "ends_at"))
    row = _new_row(name, role, history.now, history.actor.identity) | {"site": site, "ends_at": ends_at}
    design = design_of(history.connection, trial["id"], trial["design_version"])
    return row | {"needs_approval": _needs_approval(trial, design, role)}


def _needs_approval(trial: Record, design: Design, role: str) -> bool:
    shows_an_arm = role in UNBLINDED or role == Role.INVESTIGATOR or (role in AT_A_SITE and design.blinding == "open")
    return shows_an_arm and trial["mode"] == "live"


def _require_compatible(history: History, person: Record, new: Record) -> None:
    """One role in a trial, or several at sites. Nobody who has been unblinded becomes blinded again."""
    query = WITH_EPOCH.where(grants.c.trial == history.trial["id"], grants.c.account == person["email"])
    for old in history.connection.execute(query).mappings().all():
        if described(history.service, old)["status"] not in ("revoked", "ended"):
            if not (old["site"] and new["site"]) or (old["role"], old["site"]) == (new["role"], new["site"]):
                raise ConflictError(f"{person['name']} holds the role {old['role']} in this trial already.")
        elif old["role"] in UNBLINDED and old["approved_at"] and new["role"] not in UNBLINDED:
            raise ConflictError(f"{person['name']} has been unblinded in this trial, so cannot take a blinded role.")


def _new_row(name: str, role: Role, now: datetime, granted_by: str) -> dict[str, Any]:
    empty = dict.fromkeys(str(column.name) for column in grants.c if column.name not in ("trial", "entry"))
    row = {"id": secrets.token_hex(6), "name": name, "role": role.value, "created_at": now, "granted_by": granted_by}
    return empty | row | {"needs_approval": False}


def _find(connection: Connection, trial: str, grant: str) -> RowMapping:
    row = connection.execute(_one(trial, grant)).mappings().first()
    if row is None:
        raise NotFoundError(f"The trial has no role or token {grant!r}.")
    return row


def _one(trial: str, grant: str | None) -> Select[*tuple[Any, ...]]:
    return WITH_EPOCH.where(grants.c.trial == trial, grants.c.id == grant)
