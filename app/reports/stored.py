"""A live trial's course and figures, from the database. The caller checks the reader's permission."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from app.conduct import analyses, tables
from app.conduct.cuts import day_of
from app.conduct.digests import caught_up
from app.conduct.history import Record, read_trial, trial_time
from app.conduct.in_force import design_of, versions_of
from app.conduct.service import Service
from app.engine import single
from app.engine.state import State
from app.reports import figures
from app.reports.course import Analysed, Course, Pause, Period
from app.reports.plots.accrual import accrual
from app.reports.plots.svg import Figure

ACCRUAL_POINTS = 150
Point = TypeVar("Point")


def accrual_figure(service: Service, trial: str) -> Figure | None:
    """Any role may see it. None before activation."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        if row["began_at"] is None:
            return None
        design = design_of(connection, trial, row["design_version"])
    course = Course(design, row["began_at"], day_of(row, trial_time(service, row)))
    return accrual(course, [(day_of(row, moment), count) for moment, count in _totals(service, row)])


def _totals(service: Service, trial: Record) -> list[tuple[datetime, int]]:
    """Some moments, each with the number randomized by then. Numbers count participants if each has one allocation."""
    total, own = trial["participants"], tables.allocations.c
    if total == trial["allocations"] and trial["backdated_at"] is None:
        counts = _spread(range(1, total + 1))
        query = select(own.randomized_at).where(own.trial == trial["id"], own.number.in_(counts))
        with service.database.read() as connection:
            return list(zip(sorted(connection.scalars(query)), counts, strict=True))
    with caught_up(service, trial["id"]) as (_, digest):
        dates = sorted(digest["accrual"].values())
    totals = list(zip((latest for latest, _ in dates), accumulate(count for _, count in dates), strict=True))
    return [(datetime.fromtimestamp(latest, UTC), count) for latest, count in _spread(totals)]


def _spread(points: Sequence[Point]) -> Sequence[Point]:
    """Enough of them to draw, ending with the last."""
    return points[:: -math.ceil(max(len(points), 1) / ACCRUAL_POINTS)][::-1]


def trial_figures(service: Service, trial: str) -> list[Figure]:
    """Unblinded: each rule's quantity by look, the probabilities over time, and the timeline of arms."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        if row["began_at"] is None:
            return []
        return figures.of_course(read_course(connection, row, day_of(row, trial_time(service, row))))


def analysis_figures(service: Service, trial: str, analysis: int) -> list[Figure]:
    """Unblinded: forest, dose curves, densities, Kaplan-Meier and levels. Empty until the analysis has run."""
    with service.database.snapshot() as connection:
        row, runs = analyses.find(connection, trial, analysis), analyses.runs_of(connection, trial, analysis)
        design = design_of(connection, trial, row["design_version"])
    return figures.of_analysis(design, analyses.standing_run(runs)["results"]) if runs else []


def read_analyses(connection: Connection, trial: Record, counter: int | None = None) -> list[Analysed]:
    """Those that have run, each with its standing run, in order. With `counter`, those whose cut is no later."""
    versions, runs, own = versions_of(connection, trial["id"]), tables.runs, tables.analyses
    query = select(*own.c["id", "kind", "stage", "reason", "cut_at", "design_version"], runs.c.results)
    query = query.join_from(own, runs, (own.c.trial == runs.c.trial) & (own.c.id == runs.c.analysis))
    query = query.where(own.c.trial == trial["id"], own.c.cut_counter <= (counter or trial["counter"]))
    found: dict[int, Analysed] = {}
    for row in connection.execute(query.order_by(own.c.id, runs.c.number)):
        if row.id not in found or found[row.id].results["failure"]:
            design, day = versions[row.design_version - 1].design, day_of(trial, row.cut_at)
            found[row.id] = Analysed(row.id, day, design, row.results, row.kind, row.stage, row.reason)
    return list(found.values())


def read_course(connection: Connection, trial: Record, day: float, counter: int | None = None) -> Course:
    """The looks, and what was in force, up to a value of the trial's counter."""
    counter = counter or trial["counter"]
    versions, periods = versions_of(connection, trial["id"]), []
    for row in up_to(connection, tables.releases, trial, counter):
        design = versions[row["design_version"] - 1].design
        state = single.from_json(State, row["state"])
        rows, accruing = single.in_force(design, state), bool(state.accruing.any())
        shown = (rows[name] for name in ("allocation", "arms", "verdicts", "ending"))
        periods.append(Period(day_of(trial, row["at"]), *shown, row["cause"], row["analysis"], accruing))  # type: ignore[call-arg]
    pauses = [
        Pause(row["arm"], day_of(trial, row["starts_at"]), min(day_of(trial, end), day) if end else day)
        for row in up_to(connection, tables.pauses, trial, counter)
        for end in [min(filter(None, (row["ends_at"], row["lifted_at"])), default=None)]
        if row["kind"] == "safety" and row["site"] is None
    ]
    looks = [each for each in read_analyses(connection, trial, counter) if each.stage]
    return Course(design, trial["began_at"], day, looks, periods, pauses)


def up_to(connection: Connection, table: Any, trial: Record, counter: int) -> list[Record]:
    query = select(table).where(table.c.trial == trial["id"], table.c.entry <= counter).order_by(table.c.entry)
    return list(connection.execute(query).mappings())
