"""A data cut: the records up to a value of the trial's counter, as the engine's data."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from app.conduct.history import Record
from app.conduct.in_force import site_numbers
from app.conduct.tables import allocations, audit, outcomes
from app.design import Design
from app.engine.records import Participant, Report, data_of
from app.stats.data import Data

DAY = timedelta(days=1)
ALLOCATION_COLUMNS = ("entry", "participant", "arm", "factors", "randomized_at", "site", "probabilities")
OUTCOME_COLUMNS = ("entry", "participant", "endpoint", "value", "received_at")


def day_of(trial: Record, moment: datetime) -> float:
    activated: datetime = trial["activated_at"]
    return (moment - activated) / DAY


def moment_of(trial: Record, day: float) -> datetime:
    activated: datetime = trial["activated_at"]
    return activated + day * DAY


def counter_at(connection: Connection, trial: Record, moment: datetime) -> int:
    """The last entry made by then."""
    made = (audit.c.number <= trial["counter"], audit.c.at <= moment.isoformat("T", "microseconds"))
    query = select(audit.c.number).filter_by(trial=trial["id"]).where(*made).order_by(audit.c.number.desc())
    return int(connection.scalars(query.limit(1)).one())


def read_cut(connection: Connection, trial: Record, design: Design, counter: int) -> Data:
    """Needs no lock and no snapshot: what lies at or below a committed counter never changes."""
    allocated, reported = (
        connection.execute(
            select(*table.c[columns]).filter_by(trial=trial["id"]).where(table.c.entry <= counter).order_by("entry")
        ).mappings()
        for table, columns in ((allocations, ALLOCATION_COLUMNS), (outcomes, OUTCOME_COLUMNS))
    )
    return as_data(trial, design, site_numbers(connection, trial["id"]), allocated, reported)


def as_data(
    trial: Record, design: Design, sites: Mapping[str, int], allocated: Iterable[Record], reported: Iterable[Record]
) -> Data:
    """The arm comes from the allocation alone."""
    reports: dict[str, dict[str, list[Report]]] = {}
    for row in reported:
        versions = reports.setdefault(row["participant"], {}).setdefault(row["endpoint"], [])
        versions.append(Report(row["value"], day_of(trial, row["received_at"])))
    participants = [
        Participant(
            row["arm"],
            row["factors"],
            reports.get(row["participant"], {}),
            day_of(trial, row["randomized_at"]),
            sites[row["site"]],
            tuple(row["probabilities"]),
        )
        for row in allocated
    ]
    return data_of(design, participants)
