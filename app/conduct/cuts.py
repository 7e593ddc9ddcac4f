"""A data cut: the records up to a value of the trial's counter, as the engine's data."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from app.conduct.history import Record
from app.conduct.in_force import Version, sites_of
from app.conduct.regimens import arms_of, by_line
from app.conduct.standing import Kind, end_of_follow_up, exclusion, standing_events
from app.conduct.tables import allocations, audit, events, outcomes
from app.conduct.tables.access import locks
from app.design import Design
from app.engine.records import Participant, Report, data_of
from app.infra.memory import uncollected
from app.stats.data import Data
from app.stats.endpoints.base import all_series

DAY = timedelta(days=1)
COLUMNS = {
    allocations: ("entry", "participant", "line", "arm", "factors", "randomized_at", "site", "probabilities", "origin"),
    outcomes: ("entry", "participant", "endpoint", "visit", "value", "received_at"),
    events: ("entry", "participant", "kind", "details", "happened_at", "at"),
    locks: ("entry", "arm", "step"),
}


class Rows(NamedTuple):
    """A cut's records, each in the order of the trial's history."""

    allocated: Sequence[Record]
    reported: Sequence[Record]
    events: Sequence[Record]
    locks: Sequence[Record]

    def up_to(self, counter: int) -> "Rows":
        return Rows(*([row for row in rows if row["entry"] <= counter] for rows in self))

    @property
    def assigned(self) -> list[Record]:
        """The allocations that are not blank."""
        return [row for row in self.allocated if row["arm"]]

    @property
    def admitted(self) -> Sequence[Record]:
        """The outcomes, without those that came while all of their participant's arms were locked and still are.

        An outcome belongs to the participant, so an arm of another domain or line that goes on still needs it.
        """
        since = {row["arm"]: row for row in self.locks if row["arm"] and row["step"] in ("locked", "unlocked")}
        locked = {arm: row["entry"] for arm, row in since.items() if row["step"] == "locked"}
        last: dict[str, float] = {}
        for row in self.assigned if locked else ():
            last[row["participant"]] = max(last.get(row["participant"], 0), locked.get(row["arm"], math.inf))
        return [row for row in self.reported if row["entry"] <= last.get(row["participant"], row["entry"])]

    @property
    def firsts(self) -> list[Record]:
        """The first allocation of each of the engine's rows, in the order of `participants`."""
        return [own[0] for own in by_line(self.assigned)]

    @property
    def drawn(self) -> Iterable[tuple[str, Mapping[str, float]]]:
        return [(row["arm"], row["probabilities"]) for row in self.assigned if row["origin"] == "drawn"]


def day_of(trial: Record, moment: datetime) -> float:
    began: datetime = trial["began_at"]
    return (moment - began) / DAY


def moment_of(trial: Record, day: float) -> datetime:
    began: datetime = trial["began_at"]
    return began + day * DAY


def counter_at(connection: Connection, trial: Record, moment: datetime) -> int:
    """The last entry made by then."""
    made = (audit.c.number <= trial["counter"], audit.c.at <= moment.isoformat("T", "microseconds"))
    query = select(audit.c.number).filter_by(trial=trial["id"]).where(*made).order_by(audit.c.number.desc())
    return int(connection.scalars(query.limit(1)).one())


@uncollected()
def read_rows(connection: Connection, trial: str, counter: int, endpoints: Sequence[str] | None = None) -> Rows:
    """Needs no lock and no snapshot: what lies at or below a committed counter never changes."""
    queries = {
        table: select(*table.c[columns]).filter_by(trial=trial).where(table.c.entry <= counter).order_by("entry")
        for table, columns in COLUMNS.items()
    }
    if endpoints:
        queries[outcomes] = queries[outcomes].where(outcomes.c.endpoint.in_(endpoints))
    return Rows(*(connection.execute(query).mappings().all() for query in queries.values()))


@uncollected()
def read_cut(
    connection: Connection, trial: Record, version: Version, counter: int, endpoints: Sequence[str] | None = None
) -> Data:
    """If `endpoints` are named, the others' outcomes are left out."""
    rows = read_rows(connection, trial["id"], counter, endpoints)
    return data_of(version.design, participants(trial, version, sites_of(connection, trial["id"]), rows))


@uncollected()
def participants(trial: Record, version: Version, sites: Mapping[str, Record], rows: Rows) -> list[Participant]:
    """One for each participant and line, in order of allocation. The arm comes from the allocation alone."""
    reports: dict[str, dict[str, list[Report]]] = {}
    for row in rows.admitted:
        if endpoint := version.design.endpoints.get(row["endpoint"]):  # A later version may have added it.
            series = endpoint.series_at(row["endpoint"], row["visit"])
            versions = reports.setdefault(row["participant"], {}).setdefault(series, [])
            versions.append(Report(row["value"], day_of(trial, row["received_at"])))
    standing, people = standing_events(rows.events), []
    earlier_lines: dict[str, list[Record]] = {}
    for first, *further in by_line(rows.assigned):
        name, factors = first["participant"], first["factors"]
        before = earlier_lines.get(name, [])
        for row in further:  # A later domain may have come with a new factor.
            factors = row["factors"] | factors
        person = Participant(
            first["arm"],
            version.factors(factors, arms_of(before)) if version.earlier_factors or before else factors,
            reports.get(name, {}),
            day_of(trial, first["randomized_at"]),
            sites[first["site"]]["number"],
            tuple(arm for row in (first, *further) for arm in row["probabilities"]),
            arms_of(further),
            arms_of(row for row in further if row["randomized_at"] > first["randomized_at"]),
            day_of(trial, before[0]["randomized_at"]) if before else None,
        )
        if version.design.lines:
            earlier_lines[name] = [*before, first]
        own = standing.get(name)
        people.append(_after_events(trial, version.design, person, own) if own else person)
    return people


def _after_events(trial: Record, design: Design, person: Participant, own: Sequence[Record]) -> Participant:
    """They stay among the randomized. An outcome that is excluded, or will never come, is missing."""
    factors, reports = dict(person.factors), dict(person.outcomes)
    for event in own if design.conduct.wrong_factors == "corrected" else ():
        # A cut's design may be older than a correction that it is compared with.
        corrected = event["details"].get("factors", {})
        factors |= {name: value for name, value in corrected.items() if _can_hold(design, name, value)}
    if design.lines and person.origin is not None:  # A correction of these is of the first line.
        factors |= {name: person.factors[name] for name in (design.lines.factor, design.lines.previous)}
    excluded = exclusion(design, own)
    if ended := excluded or end_of_follow_up(own):
        missing: dict[str, Sequence[Report]] = {
            name: [Report(None, day_of(trial, ended["at"]))] for name in all_series(design.endpoints)
        }
        reports = missing if excluded else missing | reports
    return person._replace(factors=factors, outcomes=reports)


def _can_hold(design: Design, factor: str, value: Any) -> bool:
    return factor in design.factors and value in (design.layout.levels(factor) or [value])


def flow(design: Design, rows: Rows) -> list[dict[str, Any]]:
    """By arm, how many participants have each kind of event, and how many are excluded for any."""
    standing, counts = standing_events(rows.events), Counter[tuple[str, str]]()
    for row in rows.assigned:
        if own := standing.get(row["participant"]):
            kinds = {event["kind"] for event in own} - {Kind.KIT_ISSUED}
            counts.update((row["arm"], kind) for kind in kinds | ({"excluded"} if exclusion(design, own) else set()))
    return [{"arm": arm, "event": kind, "participants": count} for (arm, kind), count in sorted(counts.items())]
