"""A dose escalation as its investigators see it, and the safety committee's lower dose."""

from typing import Any

from sqlalchemy import select

from app.conduct import cuts, releases, tables
from app.conduct.analyses import open_looks
from app.conduct.cohorts import reason_to_wait
from app.conduct.errors import ConflictError
from app.conduct.history import changing, read_trial, trial_time
from app.conduct.in_force import add_release, in_force, state_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import Meaning, sign
from app.design import Design
from app.engine import doses
from app.engine.state import NUMBER, PLACES

CLOSED = "The trial is closed to new participants."


def lower(service: Service, *, actor: Actor, trial: str, arm: str, reason: str, analysis: int | None) -> None:
    """With `analysis`, that look is approved in the same transaction, so that no site gets the design's dose."""
    with changing(service, trial, actor) as history:
        current = in_force(service, history.connection, history.trial)
        if not _escalates(current.design):
            raise ConflictError("The trial is not a dose escalation.")
        state = current.state
        if analysis is not None:
            state = releases.approve_in(history, analysis, reason)
        elif looks := open_looks(history.connection, trial):
            raise ConflictError(f"Analysis {looks[0]['id']} is open. Name it as `analysis` once it awaits approval.")
        if not state.running[0]:
            raise ConflictError("The trial ends here, so there is no next dose to lower.")
        lowered = doses.lowered(current.design, state, arm)
        history.begin("dose.lowered", reason=reason)
        row = add_release(history, lowered, cause="lower_dose", analysis=analysis, arm=arm)
        sign(history, Meaning.LOWER_DOSE, tables.releases, row)


def overview(service: Service, *, actor: Actor, trial: str) -> dict[str, Any]:
    """All that has been reported, whether or not a look has seen it. A proposal under review is not shown."""
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        current, now = in_force(service, connection, row), trial_time(service, row)
        design, state = current.design, current.state
        if not (_escalates(design) and (design.blinding == "open" or actor.unblinded)):
            return {"doses": []}
        has_room = current.has_room(row["participants"], row["by_arm"])
        waiting = reason_to_wait(connection, row, current, now) if has_room else CLOSED
        data = cuts.read_cut(connection, row, current.versions[-1], row["counter"])
        in_order = tables.allocations.c["randomized_at", "number"]
        under = connection.scalars(select(tables.allocations.c.release).filter_by(trial=trial).order_by(*in_order))
        cohorts = [int(state_of(connection, trial, release).cohort[0, NUMBER]) for release in under.all()]
    paused = current.paused("safety", None, row["counter"] + 1, now)
    rows, history = doses.tabulate(design, state, data, cuts.day_of(row, now), cohorts)
    for each in rows:
        if each["arm"] in paused and each["status"] != "dropped":
            each["status"] = "paused"
    return {
        "cohort": int(state.cohort[0, NUMBER]),
        "arm": design.layout.arms[int(state.weights[0, 0].argmax())] if state.running[0] else None,
        "places": 0 if waiting else int(min(state.cohort[0, PLACES], design.max_participants)) - row["participants"],
        "waiting": waiting,
        "doses": rows,
        "history": history,
    }


def _escalates(design: Design) -> bool:
    return bool(design.cohorts and design.cohorts.exclusive)
