"""Searching a trial's audit log and the server's access log."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, Table, or_, select, union_all

from app.conduct.allocations import are_of, spelling
from app.conduct.chain import OPEN_SUBJECTS, blinded
from app.conduct.finding import BLOCK, Stretch, stretches
from app.conduct.listings import page
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import allocations, audit, events, outcomes
from app.conduct.tables.access import access_log, disclosures

_IS_OPEN = or_(*(audit.c.action.startswith(f"{subject}.") for subject in sorted(OPEN_SUBJECTS)))


@dataclass(frozen=True)
class Search:
    action: str | None = None  # Whole, or the part before its dot.
    actor: str | None = None  # Any part.
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self, log: Table) -> list[ColumnElement[bool]]:
        found: list[ColumnElement[bool]] = []
        if self.action:
            found.append((log.c.action == self.action) | log.c.action.startswith(f"{self.action}.", autoescape=True))
        if self.actor:
            found.append(log.c.actor.icontains(self.actor, autoescape=True))
        if self.since:
            found.append(log.c.at >= _as_stored(self.since))
        if self.until:
            found.append(log.c.at < _as_stored(self.until))
        return found

    def may_match(self, stretch: Stretch, unblinded: bool) -> bool:
        subject = stretch.action.partition(".")[0]
        return (
            (unblinded or subject in OPEN_SUBJECTS or not (self.action or self.actor))
            and (self.action or subject).lower() in (subject, stretch.action)
            and (self.actor or "").casefold() in stretch.actor.casefold()
            and (not self.since or stretch.last_at >= _as_stored(self.since))
            and (not self.until or stretch.first_at < _as_stored(self.until))
        )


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
    query = select(audit).filter_by(trial=trial).where(*search.conditions(audit))
    if participant:
        allocated = select(allocations.c.entry).filter_by(trial=trial).where(are_of(participant))
        keys = {"trial": trial, "participant": spelling(trial, participant)}
        others = (select(table.c.entry).filter_by(**keys) for table in (outcomes, events, disclosures))
        query = query.where(audit.c.number.in_(union_all(allocated, *others)))
    if not actor.unblinded and (search.action or search.actor or participant):
        query = query.where(_IS_OPEN)
    if participant or search == Search():
        found = page(service, query, audit.c.number, after, limit, newest_first=newest_first)
    else:
        likely = [each for each in stretches(service, trial) if search.may_match(each, actor.unblinded)]
        found = _page_within(service, query, likely, after, limit, newest_first)
    shown = (lambda entry: entry | {"content": orjson.loads(entry["content"])}) if actor.unblinded else blinded
    return found | {"items": list(map(shown, found["items"]))}


def access_entries(service: Service, trial: str, search: Search, after: int | None, limit: int) -> dict[str, Any]:
    """A trial's views, or with an empty `trial` the accounts' events."""
    query = select(access_log).filter_by(trial=trial).where(*search.conditions(access_log))
    return page(service, query, access_log.c.number, after, limit)


def _page_within(
    service: Service,
    query: Select[*tuple[Any, ...]],
    likely: list[Stretch],
    after: int | None,
    limit: int,
    newest_first: bool,
) -> dict[str, Any]:
    """As `page`, reading only these stretches, a block at a time."""
    spans: dict[int, tuple[int, int]] = {}
    for each in likely:
        first, last = spans.get(each.first // BLOCK, (each.first, each.last))
        spans[each.first // BLOCK] = min(first, each.first), max(last, each.last)
    items: list[dict[str, Any]] = []
    for first, last in sorted(spans.values(), reverse=newest_first):
        if len(items) <= limit and (after is None or (first < after if newest_first else last > after)):
            own = query.where(audit.c.number.between(first, last))
            items += page(service, own, audit.c.number, after, limit + 1, newest_first=newest_first)["items"]
    return {"items": items[:limit], "next": items[limit - 1]["number"] if len(items) > limit else None}


def _as_stored(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat("T", "microseconds")
