"""The scheduler. It starts one look at a time, in the order of their cuts, so no older look replaces a newer one."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
from sqlalchemy import select

from app.conduct import cuts
from app.conduct.analyses import UNDER_WAY, Stage, find, new_analysis, open_looks, started
from app.conduct.history import History, Record, changing, read_trial, trial_time
from app.conduct.in_force import InForce, in_force
from app.conduct.releases import hold
from app.conduct.roles import SCHEDULER
from app.conduct.service import Service
from app.conduct.tables import analyses, trials
from app.engine import single
from app.engine.state import Look

REST = 10  # A trial's data is read again after this many times as long as reading it took.

log = logging.getLogger(__name__)


def start_due_looks(service: Service, resting: dict[str, float] | None = None) -> None:
    """A caller that keeps `resting` between calls spends a bounded share of its time on each large, busy trial."""
    resting = {} if resting is None else resting
    for trial in active_trials(service):
        if time.monotonic() >= resting.get(trial, 0):
            began = time.thread_time()
            try:
                _advance(service, trial)
            except Exception:  # One trial's fault must not stop the others' looks.
                log.exception("schedule failed", extra={"fields": {"trial": trial}})
            spent = time.thread_time() - began
            resting[trial] = time.monotonic() + REST * spent * (spent > 0.05)


def active_trials(service: Service) -> Sequence[str]:
    """The final analysis often follows the lock. After the unblinding, only a look that was asked for moves a trial."""
    asked = select(analyses.c.trial).where(analyses.c.stage.in_([Stage.WAITING, Stage.RUNNING]))
    going_on = select(trials.c.id).where(trials.c.unblinded_at.is_(None) | trials.c.id.in_(asked))
    with service.database.read() as connection:
        return connection.scalars(going_on.where(trials.c.activated_at.is_not(None))).all()


def first_due(service: Service, trial: Record, current: InForce) -> datetime | None:
    """When the earliest planned look that has not started falls due, if the data foretells it."""
    if trial["checked_counter"] == trial["counter"]:
        noted: datetime | None = trial["next_due"]
        return noted
    look = _next_look(service, trial, current, trial["began_at"]) if _could_be_due(trial, current) else None
    known: datetime = trial["backdated_at"] or trial["activated_at"]
    return max(_due(trial, look), known) if look else None


def _could_be_due(trial: Record, current: InForce) -> bool:
    return single.could_be_due(current.design, current.state, trial["participants"], trial["outcomes"])


def _next_look(service: Service, trial: Record, current: InForce, until: datetime) -> Look | None:
    counted = None if current.design.cohorts else current.design.analysed_endpoints
    with service.database.read() as connection:
        data = cuts.read_cut(connection, trial, current.versions[-1], trial["counter"], counted)
    return single.next_look(current.design, current.state, data, cuts.day_of(trial, until))


def _advance(service: Service, trial_id: str) -> None:
    with service.database.snapshot() as connection:
        trial, looks = read_trial(connection, trial_id), open_looks(connection, trial_id)
        now, current = trial_time(service, trial), in_force(service, connection, trial)
    if under_way := next((look for look in looks if look["stage"] in UNDER_WAY), None):
        if under_way["stage"] == Stage.RUNNING and under_way["status"] == "failed":
            _hold_crashed(service, trial_id, under_way["id"])
        return

    requested = looks[0] if looks else None
    until = requested["cut_at"] if requested else now
    nothing_new = trial["checked_counter"] == trial["counter"] and not (
        trial["next_due"] and trial["next_due"] <= until
    )
    look = None
    if not nothing_new and _could_be_due(trial, current):
        look = _next_look(service, trial, current, until)
    elif not requested:
        return

    with changing(service, trial_id, SCHEDULER) as history:
        if history.trial["release"] != trial["release"] or open_looks(history.connection, trial_id) != looks:
            return  # Somebody else got there first.
        if look and look.day[0] <= cuts.day_of(trial, until):
            _start_planned(history, current, look, trial)
        elif requested:
            _start_requested(history, current, requested)
        else:
            history.keep(checked_counter=trial["counter"], next_due=look and _due(trial, look))


def _due(trial: Record, look: Look) -> datetime:
    return cuts.moment_of(trial, min(float(look.day[0]), 1e6))  # Later than that is beyond the calendar.


def _start_planned(history: History, current: InForce, look: Look, seen: Record) -> None:
    # A look that falls due by allocations entered after the fact cannot be cut before they were known.
    known = seen["backdated_at"] or seen["activated_at"]
    if known > _due(seen, look):
        look = replace(look, day=np.array([cuts.day_of(seen, known)]))
    cut = cuts.counter_at(history.connection, seen, _due(seen, look)), _due(seen, look)
    history.begin("analysis.due", merged_looks=single.merged_looks(current.state, look))
    row = new_analysis(history, current, "final" if look.final[0] else "planned", cut=cut)
    history.add(analyses, row | started(history, row["id"], look) | {"stage": Stage.RUNNING})


def _start_requested(history: History, current: InForce, row: Record) -> None:
    look = single.requested_look(current.state, cuts.day_of(history.trial, row["cut_at"]), row["kind"])
    stage = Stage.RUNNING if current.state.running[0] else Stage.SUPERSEDED
    history.begin("analysis.started")
    history.change(analyses, row, stage=stage, **started(history, row["id"], look))


def _hold_crashed(service: Service, trial: str, analysis: int) -> None:
    with changing(service, trial, SCHEDULER) as history:
        row = find(history.connection, trial, analysis)
        if (row["stage"], row["status"]) == (Stage.RUNNING, "failed"):
            history.begin("analysis.failed")
            hold(history, row, f"its job failed with {row['error']}")
