"""Searching a trial's audit log and the server's access log."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, Table, func, or_, select, union_all

from app.conduct.allocations import are_of, spelling
from app.conduct.chain import OPEN_SUBJECTS, blinded
from app.conduct.history import read_trial
from app.conduct.listings import page
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import allocations, audit, events, outcomes
from app.conduct.tables.access import access_log, disclosures
from app.conduct.tables.digests import stretches


@dataclass(frozen=True)
class Search:
    action: str | None = None  # Whole, or the part before its dot.
    actor: str | None = None  # Any part.
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self, log: Table) -> list[ColumnElement[bool]]:
        """On a log's entries, or on its stretches, which then may hold such an entry."""
        names = ("actors", "first_at", "last_at") if log is stretches else ("actor", "at", "at")
        actor, first, last = (log.c[name] for name in names)
        found: list[ColumnElement[bool]] = []
        if self.action:
            found.append((log.c.action == self.action) | log.c.action.startswith(f"{self.action}.", autoescape=True))
        if self.actor:
            found.append(actor.icontains(self.actor, autoescape=True))
        if self.since:
            found.append(last >= _as_stored(self.since))
        if self.until:
            found.append(first < _as_stored(self.until))
        return found


def audit_entries(
    service: Service,
    actor: Actor,
    trial: str,
    search: Search,
    participant: str | None,
    after: int | None,
    limit: int,
    *,
    newest_first: bool = False,
) -> dict[str, Any]:
    """A blinded reader's search never matches on what is hidden from them, or it would tell them."""

    def matching(log: Table) -> list[ColumnElement[bool]]:
        is_open = or_(*(log.c.action.startswith(f"{subject}.") for subject in sorted(OPEN_SUBJECTS)))
        telling = not actor.unblinded and (search.action or search.actor or participant)
        return [log.c.trial == trial, *search.conditions(log), *([is_open] if telling else [])]

    query = select(audit).where(*matching(audit))
    if participant:
        allocated = select(allocations.c.entry).filter_by(trial=trial).where(are_of(participant))
        keys = {"trial": trial, "participant": spelling(trial, participant)}
        others = (select(table.c.entry).filter_by(**keys) for table in (outcomes, events, disclosures))
        query = query.where(audit.c.number.in_(union_all(allocated, *others)))
    if participant or search == Search():
        found = page(service, query, audit.c.number, after, limit, newest_first=newest_first)
    else:
        found = _page_within(service, query, _spans(service, trial, matching(stretches)), after, limit, newest_first)
    shown = (lambda entry: entry | {"content": orjson.loads(entry["content"])}) if actor.unblinded else blinded
    return found | {"items": list(map(shown, found["items"]))}


def access_entries(service: Service, trial: str, search: Search, after: int | None, limit: int) -> dict[str, Any]:
    """A trial's views, or with an empty `trial` the accounts' events."""
    query = select(access_log).filter_by(trial=trial).where(*search.conditions(access_log))
    return page(service, query, access_log.c.number, after, limit)


def _spans(service: Service, trial: str, conditions: list[ColumnElement[bool]]) -> list[tuple[int, int]]:
    """In order, the first and last entry of each span that may hold a match. The last is what no stretch covers yet."""
    own = stretches.c
    likely = select(func.min(own.first), func.max(own.last)).where(*conditions).group_by(own.block).order_by(own.block)
    newest = select(own.last).filter_by(trial=trial).order_by(own.block.desc(), own.last.desc()).limit(1)
    with service.database.snapshot() as connection:
        rest = (connection.scalar(newest) or 0) + 1, read_trial(connection, trial)["counter"]
        return [*((first, last) for first, last in connection.execute(likely)), rest]


def _page_within(
    service: Service,
    query: Select[*tuple[Any, ...]],
    spans: list[tuple[int, int]],
    after: int | None,
    limit: int,
    newest_first: bool,
) -> dict[str, Any]:
    """As `page`, reading only these spans, one at a time."""
    items: list[dict[str, Any]] = []
    for first, last in sorted(spans, reverse=newest_first):
        if len(items) <= limit and (after is None or (first < after if newest_first else last > after)):
            own = query.where(audit.c.number.between(first, last))
            items += page(service, own, audit.c.number, after, limit + 1, newest_first=newest_first)["items"]
    return {"items": items[:limit], "next": items[limit - 1]["number"] if len(items) > limit else None}


def _as_stored(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat("T", "microseconds")
