"""Sites: whether they recruit, how many, and under which version of the design."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Literal

from sqlalchemy import func, select

from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import conditions_changed, design_of, sites_of
from app.conduct.inputs import known_zone
from app.conduct.regimens import domains_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import allocations, sites
from app.conduct.tallies import store_tallies
from app.errors import InputError, Problem


def size_key(site: str) -> str:
    """The tally of a site's participants, kept while it has a limit."""
    return f"site/{site}"


def add_site(
    service: Service, *, actor: Actor, trial: str, site: str, time_zone: str, domains: Sequence[str] | None = None
) -> dict[str, Any]:
    """It starts under the latest version of the design."""
    try:
        known_zone(time_zone)
    except ValueError as error:
        raise InputError(Problem(str(error), "time_zone")) from None
    with changing(service, trial, actor) as history:
        known = sites_of(history.connection, trial)
        if site in known:
            raise ConflictError(f"The trial has a site {site!r} already.")
        history.begin("site.added")
        conditions_changed(history)
        row = {"id": site, "number": len(known), "time_zone": time_zone, "status": "open", "max_participants": None}
        row |= {"design_version": history.trial["design_version"], "domains": _checked(history, domains)}
        return history.add(sites, row)


def set_recruitment(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    site: str,
    status: Literal["open", "closed"],
    reason: str,
    max_participants: int | EllipsisType | None = ...,
    domains: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Its limit and its domains stay as they are, unless they are given. A limit of None is no limit."""
    with changing(service, trial, actor) as history:
        row = find_site(history, site)
        size = select(func.count(allocations.c.participant.distinct())).filter_by(trial=trial, site=site)
        store_tallies(history, {size_key(site): [history.connection.scalars(size).one()]})
        limit = row["max_participants"] if max_participants is ... else max_participants
        terms = {"status": status, "max_participants": limit}
        return _change(
            history, "site.changed", row, reason, **terms, domains=_checked(history, domains) or row["domains"]
        )


def release_version(
    service: Service, *, actor: Actor, trial: str, site: str, version: int, reason: str
) -> dict[str, Any]:
    """The site has the approvals for this version, which `reason` cites."""
    with changing(service, trial, actor) as history:
        row = find_site(history, site)
        if version > history.trial["design_version"]:
            raise InputError(Problem(f"the latest version is {history.trial['design_version']}", "version"))
        if version <= row["design_version"]:
            raise ConflictError(f"The site is on version {row['design_version']} already.")
        return _change(history, "site.amended", row, reason, design_version=version)


def find_site(history: History, site: str) -> Record:
    """The site's row, if the actor may act for it."""
    if history.actor.site not in (None, site):
        raise ForbiddenError(f"You act for the site {history.actor.site!r} only.")
    row = history.connection.execute(select(sites).filter_by(trial=history.trial["id"], id=site)).mappings().first()
    if row is None:
        raise NotFoundError(f"The trial has no site {site!r}.")
    return row


def _checked(history: History, domains: Sequence[str] | None) -> list[str] | None:
    if not domains:
        return None
    return domains_of(design_of(history.connection, history.trial["id"], history.trial["design_version"]), domains)


def _change(history: History, action: str, row: Record, reason: str, **values: Any) -> dict[str, Any]:
    history.begin(action, reason=reason)
    history.change(sites, row, **values)
    conditions_changed(history)
    return dict(row, **values)
