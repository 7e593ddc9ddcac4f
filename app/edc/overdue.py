"""The outcomes that are due and have not come, by site."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import itemgetter
from threading import Lock
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from app.conduct.cuts import COLUMNS
from app.conduct.history import Record, read_trial, trial_time
from app.conduct.in_force import in_force
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.standing import end_of_follow_up, exclusion, standing_events
from app.conduct.tables import allocations, events, outcomes
from app.design import Design
from app.stats.endpoints import Endpoint


class _Awaited:
    """The outcomes that have not come. It reads each record once, so its cost follows what is new."""

    def __init__(self, design: Design) -> None:
        self.design, self.counter, self.lock = design, 0, Lock()
        self.series = {
            series: (name, endpoint.visit_of(series), part)
            for name, endpoint in design.endpoints.items()
            for series, part in endpoint.series(name).items()
            if part.due_days is not None
        }
        self.entered: dict[str, tuple[str, datetime]] = {}
        self.absent: dict[tuple[str, str], None] = {}
        self.events: list[Record] = []

    def catch_up(self, connection: Connection, trial: Record) -> None:
        def new(table: Table, *columns: str) -> Sequence[Row[*tuple[Any, ...]]]:
            query = select(*table.c[columns]).where(table.c.trial == trial["id"]).order_by(table.c.entry)
            return connection.execute(query.where(table.c.entry.between(self.counter + 1, trial["counter"]))).all()

        allocated = new(allocations, "participant", "site", "randomized_at")
        reported, noted = new(outcomes, "participant", "endpoint", "visit", "value"), new(events, *COLUMNS[events])
        for participant, site, randomized_at in allocated:
            if participant not in self.entered:
                self.entered[participant] = site, randomized_at
                self.absent |= {(participant, series): None for series in self.series}
        for participant, name, visit, value in reported:
            series = name in self.design.endpoints and self.design.endpoints[name].series_at(name, visit or None)
            if series and series in self.series:
                self.absent[participant, series] = None
                if _is_final(self.series[series][2], value):
                    del self.absent[participant, series]
        self.events += (row._mapping for row in noted)
        self.counter = max(self.counter, trial["counter"])


def overdue(service: Service, *, actor: Actor, trial: str) -> list[dict[str, Any]]:
    """By site, the oldest first. Somebody at a site sees only their own. Nothing here depends on an arm."""
    with service.database.read() as connection:
        row = read_trial(connection, trial)
        design, now = in_force(service, connection, row).design, trial_time(service, row)
        if (key := f"{trial}/awaited/{row['design_version']}") not in service.cache:
            service.cache[key] = _Awaited(design)
        awaited: _Awaited = service.cache[key]
        with awaited.lock:
            awaited.catch_up(connection, row)
            absent, standing = list(awaited.absent), standing_events(awaited.events)
    released = {name for name, own in standing.items() if exclusion(design, own) or end_of_follow_up(own)}
    windows = {series: timedelta(days=part.due_days or 0) for series, (_, _, part) in awaited.series.items()}
    found = []
    for participant, series in absent:
        (site, randomized_at), (name, visit, _) = awaited.entered[participant], awaited.series[series]
        if (
            (due := randomized_at + windows[series]) < now
            and actor.site in (None, site)
            and participant not in released
        ):
            what = {"participant": participant, "endpoint": name, "visit": visit}
            found.append({"site": site, **what, "due_at": due, "days": (now - due).days})
    return sorted(found, key=itemgetter("site", "due_at", "participant"))


def by_site(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    counts, oldest = Counter(each["site"] for each in items), {each["site"]: each["days"] for each in reversed(items)}
    return [{"site": site, "outcomes": count, "most_days": oldest[site]} for site, count in counts.items()]


def _is_final(endpoint: Endpoint, value: Any) -> bool:
    """A value that is reported as missing is not waited for. A time to event is, until its follow-up is whole."""
    return value is None or bool(endpoint.complete(*endpoint.numbers(value)))
