"""Asking for an analysis, and reading one."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Connection, RowMapping, func, select

from app.conduct.cuts import day_of
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import InForce, in_force, state_of
from app.conduct.jobs import enqueue
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import with_signatures
from app.conduct.tables import analyses, audit, jobs, runs
from app.engine import single
from app.engine.state import Look
from app.errors import InputError, Problem


class Stage(StrEnum):
    """Where a look stands. An analysis that changes nothing has no stage."""

    WAITING = auto()  # For an earlier look to end.
    RUNNING = auto()
    PENDING = auto()  # For a person's approval.
    HELD = auto()  # Its numbers failed.
    QUERIED = auto()  # A check found it implausible.
    RELEASED = auto()
    REJECTED = auto()
    SUPERSEDED = auto()  # The trial ended before its turn.


UNDER_WAY = (Stage.RUNNING, Stage.PENDING, Stage.HELD, Stage.QUERIED)

WITH_STATUS = select(
    analyses, func.coalesce(jobs.c.status, "queued").label("status"), jobs.c.error, analyses.c.stage.label("review")
).outerjoin_from(analyses, jobs)


def request_preview(service: Service, *, actor: Actor, trial: str, reason: str | None) -> int:
    """An analysis of all data so far, which changes nothing. After the trial has ended, it is a follow-up analysis."""
    with changing(service, trial, actor) as history:
        current = in_force(service, history.connection, history.trial)
        look = single.requested_look(current.state, day_of(history.trial, history.now), "planned")
        history.begin("analysis.requested", reason=reason)
        row = new_analysis(history, current, "preview" if current.state.running[0] else "follow_up", reason=reason)
        return int(history.add(analyses, row | started(history, row["id"], look))["id"])


def request_look(service: Service, *, actor: Actor, trial: str, reason: str, final: bool, deviation: bool) -> int:
    """A look with its cut now. The scheduler starts it after the looks that came before it."""
    with changing(service, trial, actor) as history:
        current = in_force(service, history.connection, history.trial)
        if not current.state.running[0]:
            raise ConflictError("The trial has ended. A follow-up analysis is asked for without `apply`.")
        on_demand = current.design.looks.count == "on_demand"
        if final and not (on_demand or deviation or not current.state.awaits_final[0]):
            raise InputError(
                Problem("the design schedules its final analysis, so an earlier one is a deviation", "final")
            )
        kind = "final" if final else "planned" if on_demand else "deviation" if deviation else "unplanned"
        history.begin("analysis.requested", reason=reason, deviation=deviation)
        row = history.add(analyses, new_analysis(history, current, kind, reason=reason) | {"stage": Stage.WAITING})
    service.broker.wake()
    return int(row["id"])


def request_rerun(service: Service, *, actor: Actor, trial: str, analysis: int) -> None:
    with changing(service, trial, actor) as history:
        row = find(history.connection, trial, analysis)
        if row["status"] in ("queued", "running"):
            raise ConflictError(f"Analysis {analysis} is still {row['status']}.")
        history.begin("analysis.rerun")
        stage = Stage.RUNNING if row["stage"] == Stage.HELD else row["stage"]
        history.change(analyses, row, job=enqueue(history, "analysis", analysis=analysis), stage=stage)


def new_analysis(
    history: History, current: InForce, kind: str, *, reason: str | None = None, cut: tuple[int, datetime] | None = None
) -> dict[str, Any]:
    """The row of an analysis that has not started. Its cut is the present, unless one is given."""
    counter, moment = cut or (history.trial["counter"], history.now)
    row = {"id": history.next_number(analyses.c.id), "kind": kind, "reason": reason}
    row |= {"cut_counter": counter, "cut_at": moment}
    row |= {"design_version": history.trial["design_version"], "design_hash": current.design.hash}
    return row | dict.fromkeys(["look", "release", "job", "stage"])


def started(history: History, analysis: int, look: Look) -> dict[str, Any]:
    """Queue the job, and give the columns that say so."""
    job = enqueue(history, "analysis", analysis=analysis)
    return {"look": single.to_json(look), "release": history.trial["release"], "job": job}


def find(connection: Connection, trial: str, analysis: int) -> RowMapping:
    row = connection.execute(WITH_STATUS.where(analyses.c.trial == trial, analyses.c.id == analysis)).mappings().first()
    if row is None:
        raise NotFoundError(f"The trial has no analysis {analysis}.")
    return row


def open_looks(connection: Connection, trial: str) -> list[RowMapping]:
    """The look under way, if any, and those waiting for their turn, oldest first."""
    query = WITH_STATUS.where(analyses.c.trial == trial, analyses.c.stage.in_([Stage.WAITING, *UNDER_WAY]))
    return list(connection.execute(query.order_by(analyses.c.id)).mappings())


def runs_of(connection: Connection, trial: str, analysis: int) -> list[RowMapping]:
    query = select(runs).filter_by(trial=trial, analysis=analysis).order_by(runs.c.number)
    return list(connection.execute(query).mappings())


def standing_run(all_runs: list[RowMapping]) -> Record:
    """The first run that passed, which no rerun replaces, or else the last."""
    return next((run for run in all_runs if not run["proposal"]["failed"]), all_runs[-1])


def describe(service: Service, trial: str, analysis: int) -> dict[str, Any]:
    with service.database.snapshot() as connection:
        row = dict(find(connection, trial, analysis))
        row["cut_hash"] = connection.scalar(select(audit.c.hash).filter_by(trial=trial, number=row["cut_counter"]))
        all_runs = runs_of(connection, trial, analysis)
        if not all_runs:
            return row | {"look": None}
        state = state_of(connection, trial, row["release"])
    run = standing_run(all_runs)
    row["merged_looks"] = single.merged_looks(state, single.from_json(Look, row["look"]))
    row["signatures"] = with_signatures(service, trial, [run])[0]["signatures"]
    row["runs"] = [dict(each, failure=each["results"]["failure"]) for each in all_runs]
    return row | dict(run["results"]) | {name: run[name] for name in ("seed", "precision", "versions")}
