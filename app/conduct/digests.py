"""Summaries of a trial's history, in the database: the outcomes awaited, accrual by date, and an index of the log.

A worker keeps them up to date, so no allocation or import pays for them. A reader adds what is newer.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, func, select, union

from app.conduct.history import Record, read_trial
from app.conduct.in_force import design_of
from app.conduct.inputs import participant_key
from app.conduct.service import Service
from app.conduct.standing import end_of_follow_up, exclusion, standing_events
from app.conduct.tables import allocations, audit, events, outcomes, trials
from app.conduct.tables.digests import awaited, digests, stretches
from app.design import Design
from app.stats.endpoints import Endpoint

SECONDS = 5  # Between a worker's rounds.
BLOCK = 512  # Audit entries to a transaction, and to a stretch.
Rows = Sequence[Row[*tuple[Any, ...]]]


def catch_up_all(service: Service) -> None:
    behind = select(trials.c.id).outerjoin(digests).where(trials.c.counter > func.coalesce(digests.c.counter, 0))
    with service.database.read() as connection:
        names = connection.scalars(behind).all()
    for trial in names:
        with caught_up(service, trial):
            pass


@contextmanager
def caught_up(service: Service, trial: str) -> Iterator[tuple[Connection, Record]]:
    """A snapshot, and in it the trial's row of `digests`, which takes in all that was committed before the call."""
    wanted = 0
    while True:
        with service.database.snapshot() as connection:
            row, stored = read_trial(connection, trial), _stored(connection, trial)
            wanted = wanted or row["counter"]
            # An amendment can change what is awaited of anybody.
            old = stored if stored and stored["design_version"] == row["design_version"] else None
            if old and old["counter"] >= wanted:
                yield connection, old
                return
            first = old["counter"] + 1 if old else 1
            last = min(row["counter"], first + -first % BLOCK)
            with service.database.planned_afresh(connection):
                entrants = _entrants(connection, trial, first, last)
                owed = list(_owed(connection, row, entrants))
            found = list(_stretches(connection, trial, last)) if last % BLOCK == 0 else []
        accrual = _accrual(old["accrual"] if old else {}, [each for each in entrants if each.entry >= first])
        new = {"trial": trial, "counter": last, "design_version": row["design_version"], "accrual": accrual}
        with service.database.write() as connection:
            if not _replace(service, connection, stored, new):
                continue
            if old:
                touched = awaited.c.participant.in_([each.participant for each in entrants])
                with service.database.planned_afresh(connection):
                    connection.execute(awaited.delete().filter_by(trial=trial).where(touched))
            for table, rows in ((awaited, owed), (stretches, found)):
                if not old:
                    connection.execute(table.delete().filter_by(trial=trial))
                if rows:
                    connection.execute(table.insert(), [each | {"trial": trial} for each in rows])


def due_series(design: Design) -> dict[str, tuple[str, str | None, Endpoint]]:
    """By each series that falls due: its endpoint's name, its visit, and itself as an endpoint."""
    return {
        series: (name, endpoint.visit_of(series), part)
        for name, endpoint in design.endpoints.items()
        for series, part in endpoint.series(name).items()
        if part.due_days is not None
    }


def _stored(connection: Connection, trial: str) -> Record | None:
    return connection.execute(select(digests).filter_by(trial=trial)).mappings().first()


def _replace(service: Service, connection: Connection, stored: Record | None, new: dict[str, Any]) -> bool:
    """False if another process has got there first."""
    if stored is None:
        change: Any = service.database.insert_if_absent(digests)
    else:
        change = digests.update().filter_by(**{name: stored[name] for name in ("trial", "counter", "design_version")})
    return connection.execute(change.values(new).returning(digests.c.trial)).first() is not None


def _entrants(connection: Connection, trial: str, first: int, last: int) -> Rows:
    """The first allocation of each participant whom these entries are about."""
    named = (
        select(table.c.participant).where(table.c.trial == trial, table.c.entry.between(first, last))
        for table in (allocations, outcomes, events)
    )
    own, touched = allocations.c, connection.scalars(union(*named)).all()
    query = select(*own["participant", "entry", "site", "randomized_at"]).filter_by(trial=trial)
    rows = connection.execute(query.where(own.participant_key.in_(list(map(participant_key, touched))))).all()
    return list({row.participant: row for row in sorted(rows, key=lambda row: -row.entry)}.values())


def _owed(connection: Connection, trial: Record, entrants: Rows) -> Iterator[dict[str, Any]]:
    design, names = design_of(connection, trial["id"], trial["design_version"]), [each.participant for each in entrants]
    if not (due := due_series(design)):
        return
    noted = select(events).filter_by(trial=trial["id"]).where(events.c.participant.in_(names))
    standing, final = standing_events(connection.execute(noted).mappings()), {}
    query = select(*outcomes.c["entry", "participant", "endpoint", "visit", "value"]).filter_by(trial=trial["id"])
    for _, participant, name, visit, value in sorted(
        connection.execute(query.where(outcomes.c.participant.in_(names)))
    ):
        if name in design.endpoints and (series := design.endpoints[name].series_at(name, visit or None)) in due:
            final[participant, series] = _is_final(due[series][2], value)
    for participant, _, site, randomized_at in entrants:
        if (own := standing.get(participant)) and (exclusion(design, own) or end_of_follow_up(own)):
            continue
        for series, (_, _, part) in due.items():
            if not final.get((participant, series)):
                due_at = randomized_at + timedelta(days=part.due_days or 0)
                yield {"participant": participant, "series": series, "site": site, "due_at": due_at}


def _is_final(endpoint: Endpoint, value: Any) -> bool:
    """A value that is reported as missing is not waited for. A time to event is, until its follow-up is whole."""
    return value is None or bool(endpoint.complete(*endpoint.numbers(value)))


def _accrual(old: Record, entrants: Rows) -> dict[str, tuple[float, int]]:
    dates = dict(old)
    for each in entrants:
        latest, count = dates.get(date := each.randomized_at.date().isoformat(), (0, 0))
        dates[date] = max(latest, each.randomized_at.timestamp()), count + 1
    return dates


def _stretches(connection: Connection, trial: str, last: int) -> Iterator[dict[str, Any]]:
    """Of the block that ends with this entry."""
    log = audit.c
    query = select(
        log.action, log.actor, *(end(log[name]) for name in ("number", "at") for end in (func.min, func.max))
    )
    query = query.where(log.trial == trial, log.number.between(last - BLOCK + 1, last)).group_by(log.action, log.actor)
    by_action: dict[str, list[Any]] = {}
    for action, *rest in connection.execute(query):
        by_action.setdefault(action, []).append(rest)
    for action, rows in by_action.items():
        actors, firsts, lasts, starts, ends = zip(*rows, strict=True)
        place = {"first": min(firsts), "last": max(lasts), "first_at": min(starts), "last_at": max(ends)}
        yield {"block": last // BLOCK, "action": action, "actors": "\n".join(actors), **place}
