"""Who knew what and when, and accidental unblinding."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from app.conduct.errors import NotFoundError
from app.conduct.events import find_participant
from app.conduct.history import Record, changing, read_trial
from app.conduct.in_force import design_of
from app.conduct.roles import AT_A_SITE, UNBLINDED, Actor
from app.conduct.service import Service
from app.conduct.standing import Kind
from app.conduct.tables import events
from app.conduct.tables.access import access_log, disclosures, grants, locks
from app.errors import InputError, Problem

# All that a blinded reader gets. Users' text may name an arm, and which pages were read when may tell of a decision.
BLINDED_FIELDS = ("how", "who", "at", "until", "participant", "site", "entry", "assessed")


def report_disclosure(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    who: str,
    at: datetime | None,
    participant: str | None,
    circumstances: str,
) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        if at and at > history.now:
            raise InputError(Problem("it is in the future", "at"))
        if participant:
            participant = find_participant(history, participant)[0]["participant"]
        history.begin("blind.broken")
        row = {"who": who, "at": at or history.now, "participant": participant, "circumstances": circumstances}
        return history.add(disclosures, row | {"impact": None})


def assess_disclosure(service: Service, *, actor: Actor, trial: str, disclosure: int, impact: str) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        query = select(disclosures).filter_by(trial=trial, entry=disclosure)
        row = history.connection.execute(query).mappings().first()
        if row is None:
            raise NotFoundError(f"The trial has no disclosure {disclosure}.")
        history.begin("blind.assessed")
        history.change(disclosures, row, impact=impact)
        return dict(row, impact=impact)


def who_knew(connection: Connection, trial: str, *, unblinded: bool) -> list[dict[str, Any]]:
    """In order of time: who could see arms or results, who did, and every break of the blind."""
    row = read_trial(connection, trial)
    found = [*_access(connection, row), *_views(connection, trial, unblinded), *_breaks(connection, trial)]
    if not unblinded:
        found = [{name: value for name, value in each.items() if name in BLINDED_FIELDS} for each in found]
    return sorted(found, key=lambda each: each["at"])


def _access(connection: Connection, trial: Record) -> Iterator[dict[str, Any]]:
    is_open = design_of(connection, trial["id"], trial["design_version"]).blinding == "open"
    query = (
        select(grants).filter_by(trial=trial["id"]).where(~grants.c.needs_approval | grants.c.approved_at.is_not(None))
    )
    for row in connection.execute(query.where(grants.c.role.in_(UNBLINDED | AT_A_SITE if is_open else UNBLINDED))):
        holder = f"<{row.account}> ({row.role})" if row.account else f"({row.role}, token {row.id})"
        # From the grant, since a later approval, after a reset, replaces the first one's time.
        since = row.created_at if row.account else row.approved_at or row.created_at
        until = min(filter(None, (row.revoked_at, row.ends_at)), default=None)
        how = "open_label" if row.site else "role"
        yield {"how": how, "who": f"{row.name} {holder}", "site": row.site, "at": since, "until": until}


def _views(connection: Connection, trial: str, unblinded: bool) -> Iterator[dict[str, Any]]:
    log = access_log.c
    groups = (log.actor, log.action, log.content) if unblinded else (log.actor,)
    query = select(func.min(log.at), func.max(log.at), func.count(), *groups).where(log.trial == trial)
    for first, last, times, who, *what in connection.execute(query.group_by(*groups)):
        first, last = datetime.fromisoformat(first), datetime.fromisoformat(last)
        yield {"how": "view", "who": who, "at": first, "last": last, "times": times, "what": " ".join(what).strip()}


def _breaks(connection: Connection, trial: str) -> Iterator[dict[str, Any]]:
    for row in connection.execute(select(events).filter_by(trial=trial, kind=Kind.UNBLINDED)):
        found = {"how": "emergency", "who": row.actor, "at": row.at, "entry": row.entry, "reason": row.reason}
        yield found | {"participant": row.participant, "site": row.site}
    for row in connection.execute(select(disclosures).filter_by(trial=trial)):
        found = {"how": "accident", "who": row.who, "at": row.at, "entry": row.entry, "reason": row.circumstances}
        yield found | {"participant": row.participant, "impact": row.impact, "assessed": row.impact is not None}
    for row in connection.execute(select(locks).filter_by(trial=trial, step="unblinded")):
        yield {"how": "final", "who": row.actor, "at": row.at, "entry": row.entry, "reason": row.reason}
