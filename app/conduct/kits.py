"""The kits of a double-blind trial: lists, arrival at a site, removal, and stock."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, func, select

from app.conduct import kit_codes
from app.conduct.errors import ConflictError
from app.conduct.history import History, Record, changing, read_trial, trial_time
from app.conduct.in_force import design_of, sites_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.sites import find_site
from app.conduct.stock import IN_STOCK, LISTED, REMOVED, needed_until
from app.conduct.tables import kits
from app.conduct.tables.supplies import IN_LISTS
from app.design import Design
from app.design.checks import known
from app.errors import InputError, Problem

MAX_LIST, MAX_CODES = 10_000, 1000
BLINDED_COLUMNS = ("code", "lot", "expires_on", "status", "site", "participant")

_random = secrets.SystemRandom()


def add_list(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    lot: str,
    expires_on: date,
    counts: Mapping[str, int] | None = None,
    own_codes: Sequence[tuple[str, str]] | None = None,
    site: str | None = None,
) -> list[dict[str, Any]]:
    """One lot, with new codes for `counts` kits of each arm, or the packer's own pairs of code and arm."""
    if (counts is None) == (own_codes is None):
        raise InputError(Problem("give either `counts` or `kits`", "counts"))
    if sum((counts or {}).values()) > MAX_LIST:
        raise InputError(Problem(f"a list has at most {MAX_LIST:,} kits", "counts"))
    field, arms = ("counts", _coded(counts)) if counts is not None else ("kits", _checked(own_codes or ()))
    with changing(service, trial, actor) as history:
        design = design_of(history.connection, trial, history.trial["design_version"])
        if design.blinding != "double":
            raise ConflictError("Only a double-blind trial has kits.")
        if problems := list(known("arm", sorted(set(arms.values())), design.layout.arms, field)):
            raise InputError(*problems)
        in_domain = design.layout.in_domain
        if (
            (in_domain @ np.isin(design.layout.arms, list(arms.values())).astype(int) == 1) & (in_domain.sum(1) > 1)
        ).any():
            cause = "a lot needs kits of two arms or more of a domain, or its label would tell the arm"
            raise InputError(Problem(cause, field))
        if expires_on < history.now.date():
            raise InputError(Problem("the lot has expired", "expires_on"))
        if taken := _by_code(history, list(arms)):
            raise ConflictError(f"The kit {min(taken)} is listed already.")
        shared = {"lot": lot, "expires_on": expires_on, "participant": None}
        shared |= {"site": site and find_site(history, site)["id"], "status": IN_STOCK if site else LISTED}
        rows = []
        for code in sorted(arms):
            history.begin("kit.listed")
            rows.append(history.add(kits, shared | {"code": code, "arm": arms[code], "rank": _random.random()}))
        return rows


def receive(service: Service, *, actor: Actor, trial: str, site: str, codes: Sequence[str]) -> int:
    """Kits have arrived at a site. Gives the number that were not there already."""
    with changing(service, trial, actor) as history:
        find_site(history, site)
        found = find_kits(history, codes)
        new = [kit for kit in found if (kit["site"], kit["status"]) != (site, IN_STOCK)]
        movable = (LISTED,) if actor.site else (LISTED, IN_STOCK)
        if refused := [kit["code"] for kit in new if kit["status"] not in movable]:
            raise ConflictError(f"The kit {refused[0]} is in use, removed or at another site.")
        _change(history, "kit.received", new, None, site=site, status=IN_STOCK)
        return len(new)


def remove(service: Service, *, actor: Actor, trial: str, codes: Sequence[str], reason: str) -> int:
    """Kits that are damaged, lost or recalled before use. Gives the number that were not removed already."""
    with changing(service, trial, actor) as history:
        new = [kit for kit in find_kits(history, codes) if kit["status"] != REMOVED]
        for kit in new:
            if kit["status"] not in (LISTED, IN_STOCK) or actor.site not in (None, kit["site"]):
                raise ConflictError(f"The kit {kit['code']} is in use, or not at this site.")
        _change(history, "kit.removed", new, reason, status=REMOVED)
        return len(new)


def find_kits(history: History, codes: Sequence[str], field: str = "codes") -> list[Record]:
    found = _by_code(history, codes)
    if missing := [code for code in codes if code not in found]:
        raise InputError(*(Problem(f"the trial has no kit {code!r}", field) for code in missing))
    return list(found.values())


def require_list(connection: Connection, trial: str, design: Design) -> None:
    listed = set(connection.scalars(select(kits.c.arm).filter_by(trial=trial).distinct()))
    if design.blinding == "double" and (missing := [arm for arm in design.layout.arms if arm not in listed]):
        raise ConflictError(f"A double-blind trial cannot be activated without a kit list. {missing[0]} has no kit.")


def stock(service: Service, *, actor: Actor, trial: str) -> list[dict[str, Any]]:
    """By site, the kits that can be given out and those too near their expiry. For an unblinded reader, by arm too."""
    query = select(kits.c.site, kits.c.arm, kits.c.expires_on, func.count()).filter_by(trial=trial, status=IN_STOCK)
    with service.database.snapshot() as connection:
        row, sites = read_trial(connection, trial), sites_of(connection, trial)
        design = design_of(connection, trial, row["design_version"])
        query = query.where(kits.c.site.in_([actor.site] if actor.site else sites))  # So that it skips used kits.
        lots = connection.execute(query.group_by(kits.c.site, kits.c.arm, kits.c.expires_on)).all()
    arms = design.layout.arms if actor.unblinded else (None,)
    rows: dict[tuple[str, str | None], dict[str, Any]] = {
        (site, arm): {"site": site, "usable": 0, "expired": 0} | ({"arm": arm} if arm else {})
        for site in sorted(sites)
        for arm in arms
    }
    for site, arm, expires_on, count in lots:
        usable = expires_on >= needed_until(design, sites[site], trial_time(service, row))
        rows[site, arm if actor.unblinded else None]["usable" if usable else "expired"] += count
    return [each for each in rows.values() if actor.site in (None, each["site"])]


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    query = select(*kits.c[(*BLINDED_COLUMNS, "arm") if actor.unblinded else BLINDED_COLUMNS]).filter_by(trial=trial)
    return (query.filter_by(site=actor.site) if actor.site else query).where(IN_LISTS)


def _coded(counts: Mapping[str, int]) -> dict[str, str]:
    wanted, codes = [arm for arm, count in counts.items() for _ in range(count)], dict[str, None]()
    while len(codes) < len(wanted):
        codes[kit_codes.new_code()] = None
    return dict(zip(codes, wanted, strict=True))


def _checked(own_codes: Sequence[tuple[str, str]]) -> dict[str, str]:
    arms = dict(own_codes)
    if len(arms) < len(own_codes):
        raise InputError(Problem("a code is repeated", "kits"))
    if problems := list(kit_codes.problems(arms)):
        raise InputError(*problems)
    return arms


def _by_code(history: History, codes: Sequence[str]) -> dict[str, Record]:
    query = select(kits).filter_by(trial=history.trial["id"]).where(kits.c.code.in_(codes))
    return {row["code"]: row for row in history.connection.execute(query).mappings()}


def _change(history: History, action: str, rows: Sequence[Record], reason: str | None, **values: Any) -> None:
    if rows:
        history.begin(action, reason=reason)
    for row in rows:
        history.change(kits, row, **values)
