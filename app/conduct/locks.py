"""Database lock, unlock and the final unblinding.

A locked trial refuses changes to its data (`History.begin`). A locked arm cannot, since the refusal would tell a
blinded sender the participant's arm: later outcomes are stored, and data cuts leave them out.
"""

from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Select, func, select

from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import in_force, require_active
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import Meaning, sign
from app.conduct.tables import allocations, outcomes, trials
from app.conduct.tables.access import locks
from app.engine.state import DROPPED


class Step(StrEnum):
    LOCKED = auto()
    UNLOCK_REQUESTED = auto()
    UNLOCKED = auto()
    UNBLINDED = auto()


# By step, its audit action and its signature's meaning. Blinded readers do not see an arm's.
_OF_TRIAL = {
    Step.LOCKED: ("lock.set", Meaning.LOCK),
    Step.UNLOCK_REQUESTED: ("lock.unlock_requested", Meaning.UNLOCK_REQUEST),
    Step.UNLOCKED: ("lock.lifted", Meaning.UNLOCK),
    Step.UNBLINDED: ("trial.unblinded", Meaning.UNBLINDING),
}
_OF_ARM = {
    Step.LOCKED: ("arm.locked", Meaning.ARM_LOCK),
    Step.UNLOCK_REQUESTED: ("arm.unlock_requested", Meaning.ARM_UNLOCK_REQUEST),
    Step.UNLOCKED: ("arm.unlocked", Meaning.ARM_UNLOCK),
}


def lock(service: Service, *, actor: Actor, trial: str, reason: str, arm: str | None = None) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        if _lock_in_force(history, arm):
            raise ConflictError("It is locked already.")
        current = in_force(service, history.connection, history.trial)
        if arm and current.state.running[0]:
            number = current.design.layout.arms.index(arm)
            if (current.state.status[0, :, number] != DROPPED).any() or current.state.control[0] == number:
                raise ConflictError(f"The arm {arm} is still in the trial. Close it first.")
        row = _add(history, Step.LOCKED, arm, reason)
        if arm is None:
            history.change(trials, history.trial, locked_at=history.now)
        return row


def request_unlock(
    service: Service, *, actor: Actor, trial: str, reason: str, arm: str | None = None
) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        if not _lock_in_force(history, arm):
            raise ConflictError("It is not locked.")
        return _add(history, Step.UNLOCK_REQUESTED, arm, reason)


def unlock(service: Service, *, actor: Actor, trial: str, reason: str, arm: str | None = None) -> dict[str, Any]:
    with changing(service, trial, actor) as history:
        request = _lock_in_force(history, arm)
        if request is None or request["step"] != Step.UNLOCK_REQUESTED:
            raise ConflictError("Nobody has asked for an unlock.")
        if request["identity"] == actor.identity:
            raise ForbiddenError("You asked for this unlock, so a second person must agree to it.")
        row = _add(history, Step.UNLOCKED, arm, reason)
        if arm is None:
            history.change(trials, history.trial, locked_at=None)
        return row


def unblind(service: Service, *, actor: Actor, trial: str, reason: str) -> dict[str, Any]:
    """For good: the export now reveals the trial's secret, so nobody may ever be randomized again."""
    with changing(service, trial, actor) as history:
        if not _lock_in_force(history, None):
            raise ConflictError("Lock the database first.")
        row = _add(history, Step.UNBLINDED, None, reason)
        history.change(trials, history.trial, unblinded_at=history.now)
        return row


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    """A blinded role sees no arm's lock, and no reason, which may be a result."""
    if actor.unblinded:
        return select(locks).filter_by(trial=trial)
    return select(*locks.c["entry", "step", "at", "actor", "checks"]).filter_by(trial=trial, arm=None)


def _lock_in_force(history: History, arm: str | None) -> Record | None:
    """The latest step, unless it left the data unlocked."""
    require_active(history.trial)
    if history.trial["unblinded_at"]:
        raise ConflictError("The trial has been unblinded, and stays locked.")
    if arm is not None and arm not in in_force(history.service, history.connection, history.trial).design.layout.arms:
        raise NotFoundError(f"The design has no arm {arm!r}.")
    query = select(locks).filter_by(trial=history.trial["id"], arm=arm).order_by(locks.c.entry.desc())
    latest = history.connection.execute(query.limit(1)).mappings().first()
    return latest if latest and latest["step"] != Step.UNLOCKED else None


def _add(history: History, step: Step, arm: str | None, reason: str) -> dict[str, Any]:
    action, meaning = (_OF_ARM if arm else _OF_TRIAL)[step]
    row: dict[str, Any] = {"step": step.value, "arm": arm, "at": history.now, "actor": history.actor.label}
    row |= {"identity": history.actor.identity, "reason": reason, "head": history.trial["head"]}
    row["checks"] = _completeness(history, arm)
    history.begin(action)
    row = history.add(locks, row)
    sign(history, meaning, locks, row)
    return row


def _completeness(history: History, arm: str | None) -> dict[str, Any]:
    """How many participants there are, and how many have a report of each endpoint."""
    connection, trial = history.connection, history.trial["id"]
    people = select(allocations.c.participant).filter_by(trial=trial, **({"arm": arm} if arm else {})).distinct()
    reports = select(outcomes.c.endpoint, func.count(outcomes.c.participant.distinct())).filter_by(trial=trial)
    reported = dict(connection.execute(reports.where(outcomes.c.participant.in_(people)).group_by("endpoint")).all())
    endpoints = in_force(history.service, connection, history.trial).design.endpoints
    return {
        "participants": connection.scalar(select(func.count()).select_from(people.subquery())),
        "reported": {name: reported.get(name, 0) for name in endpoints},
    }
