"""A live trial's course and figures, from the database. The caller checks the reader's permission."""

import math
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sqlalchemy import Connection, func, select

from app.conduct import analyses, tables
from app.conduct.cuts import day_of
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
Kept = TypeVar("Kept")


def accrual_figure(service: Service, trial: str) -> Figure | None:
    """Any role may see it. None before activation."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        if row["began_at"] is None:
            return None
        design = design_of(connection, trial, row["design_version"])
        totals = _kept(service, f"{trial}/accrual", row["allocations"], lambda: _totals(connection, row))
    return accrual(Course(design, row["began_at"], day_of(row, trial_time(service, row))), totals)


def _totals(connection: Connection, trial: Record) -> list[tuple[float, int]]:
    """Some days, each with the number randomized by then. Numbers count participants if each has one allocation."""
    total, own = trial["participants"], tables.allocations.c
    counts = range(total, 0, -math.ceil(max(total, 1) / ACCRUAL_POINTS))[::-1]
    if total == trial["allocations"] and trial["backdated_at"] is None:
        query = select(own.randomized_at).where(own.trial == trial["id"], own.number.in_(counts))
        moments = sorted(connection.scalars(query))
    else:
        query = select(func.min(own.randomized_at)).where(own.trial == trial["id"]).group_by(own.participant)
        everybody = sorted(connection.scalars(query))
        moments = [everybody[count - 1] for count in counts]
    return [(day_of(trial, moment), count) for moment, count in zip(moments, counts, strict=True)]


def trial_figures(service: Service, trial: str) -> list[Figure]:
    """Unblinded: each rule's quantity by look, the probabilities over time, and the timeline of arms."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        if row["began_at"] is None:
            return []
        day, runs = day_of(row, trial_time(service, row)), tables.runs
        last_run = connection.scalar(select(runs.c.entry).filter_by(trial=trial).order_by(runs.c.entry.desc()).limit(1))
        key = (row["release"], row["conditions"], last_run, math.floor(day))
        return _kept(service, f"{trial}/figures", key, lambda: figures.of_course(read_course(connection, row, day)))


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
        rows = single.in_force(design, single.from_json(State, row["state"]))
        shown = (rows[name] for name in ("allocation", "arms", "verdicts", "ending"))
        periods.append(Period(day_of(trial, row["at"]), *shown, row["cause"], row["analysis"]))  # type: ignore[call-arg]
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


def _kept(service: Service, name: str, key: Hashable, make: Callable[[], Kept]) -> Kept:
    kept: tuple[Hashable, Kept] | None = service.cache.get(name)
    if kept is None or kept[0] != key:
        kept = service.cache[name] = key, make()
    return kept[1]
