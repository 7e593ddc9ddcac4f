"""Pauses that a person orders, of an arm, a site or the trial, and arms that a site has run out of."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Select, select

from app.conduct.envelopes import warn_if_outdated
from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError
from app.conduct.history import History, changing
from app.conduct.in_force import conditions_changed, in_force
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import require_confirmed
from app.conduct.sites import find_site
from app.conduct.tables import pauses
from app.design import Design
from app.errors import InputError, Problem

BLINDED_COLUMNS = ("entry", "kind", "site", "starts_at", "ends_at", "lifted_at")


def pause(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    reason: str,
    site: str | None = None,
    arm: str | None = None,
) -> dict[str, Any]:
    """For safety, at once. With neither a site nor an arm it is the whole trial, or a site investigator's own site."""
    if arm is not None and not actor.unblinded:
        raise ForbiddenError("Only an unblinded role can pause an arm. Pause the site or the trial instead.")
    with changing(service, trial, actor) as history:
        return _add(history, "safety", site or actor.site, arm, history.now, None, reason)


def mark_unavailable(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    site: str,
    arm: str,
    reason: str,
    starts_at: datetime | None = None,
    ends_at: datetime | None = None,
) -> dict[str, Any]:
    """The design's `stock_out` says what the site does meanwhile."""
    with changing(service, trial, actor) as history:
        if not _knows_arms(history):
            raise ForbiddenError("Only an unblinded role, or the site itself in an open trial, can name an arm.")
        starts_at = max(starts_at or history.now, history.now)
        if ends_at and ends_at <= starts_at:
            raise InputError(Problem("it must lie in the future, and after the start", "ends_at"))
        return _add(history, "stock", site, arm, starts_at, ends_at, reason)


def lift(
    service: Service, *, actor: Actor, trial: str, kind: Literal["safety", "stock"], entry: int, reason: str
) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        query = select(pauses).filter_by(trial=trial, entry=entry, kind=kind)
        row = history.connection.execute(query).mappings().first()
        if row is None or not (actor.unblinded or (_knows_arms(history) and row["site"] == actor.site)):
            raise NotFoundError(f"There is no such record with the number {entry}.")
        if row["lifted"]:
            raise ConflictError("It has been lifted already.")
        if kind == "safety":
            require_confirmed(history)
        history.begin(
            f"{_subject(row['site'], row['arm'])}.{'resumed' if kind == 'safety' else 'available'}", reason=reason
        )
        lifted = {"lifted": history.trial["counter"], "lifted_at": history.now}
        history.change(pauses, row, **lifted)
        conditions_changed(history)
        return dict(row, **lifted)


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    """A blinded role sees no pause of an arm, and no reason, which may be a result."""
    if actor.unblinded:
        return select(pauses).filter_by(trial=trial)
    query = select(*pauses.c[BLINDED_COLUMNS]).filter_by(trial=trial, arm=None)
    return query.where(pauses.c.site.is_(None) | (pauses.c.site == actor.site)) if actor.site else query


def _add(
    history: History,
    kind: str,
    site: str | None,
    arm: str | None,
    starts_at: datetime,
    ends_at: datetime | None,
    reason: str,
) -> dict[str, Any]:
    actor, current = history.actor, in_force(history.service, history.connection, history.trial)
    version = find_site(history, site)["design_version"] if site else history.trial["design_version"]
    arms = (current.design if actor.unblinded else current.design_at(version)).layout.arms
    if arm is not None and arm not in arms:
        raise InputError(Problem(f"unknown arm {arm!r}", "arm"))
    history.begin(f"{_subject(site, arm)}.{'paused' if kind == 'safety' else 'unavailable'}", planned=False)
    conditions_changed(history)
    row: dict[str, Any] = {"kind": kind, "site": site, "arm": arm, "starts_at": starts_at, "ends_at": ends_at}
    row = history.add(pauses, row | {"actor": actor.label, "reason": reason, "lifted": None, "lifted_at": None})
    warn_if_outdated(history, replace(current, pauses=[*current.pauses, row]))
    return row


def knows_arms(actor: Actor, design: Design) -> bool:
    return actor.unblinded or (design.blinding == "open" and actor.site is not None)


def _knows_arms(history: History) -> bool:
    return knows_arms(history.actor, in_force(history.service, history.connection, history.trial).design)


def _subject(site: str | None, arm: str | None) -> str:
    return "arm" if arm else "site" if site else "trial"
