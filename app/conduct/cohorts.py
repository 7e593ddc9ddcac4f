"""Whether a trial that treats cohorts has a place for somebody now. A dose that new data may change is not given."""

from datetime import datetime

from sqlalchemy import Connection

from app.conduct import cuts
from app.conduct.analyses import open_looks
from app.conduct.history import Record
from app.conduct.in_force import InForce
from app.engine import single
from app.engine.state import PLACES

FULL = "The cohort's places are taken, and its participants are being followed up. Try again after its review."
IN_REVIEW = "The results so far await review. Try again once that is done."
PAUSED = "Treatment at this dose is paused. Ask the trial's coordinator."


def reason_to_wait(connection: Connection, trial: Record, current: InForce, now: datetime) -> str | None:
    """What a site is told. It does not rely on the scheduler's having noticed that a look is due."""
    design, state = current.design, current.state
    if design.cohorts is None:
        return None
    reviewing = bool(open_looks(connection, trial["id"]))
    if state.used_up(trial["participants"])[0]:
        return IN_REVIEW if reviewing or not state.cohort[0, PLACES] else FULL
    if not design.cohorts.exclusive:
        return IN_REVIEW if reviewing else None
    up_to_the_dose = design.layout.arms[: int(state.weights[0, 0].argmax()) + 1]
    if not current.paused("safety", None, trial["counter"] + 1, now).isdisjoint(up_to_the_dose):
        return PAUSED
    if trial["outcomes"] and not reviewing:
        data, day = cuts.read_cut(connection, trial, current.versions[-1], trial["counter"]), cuts.day_of(trial, now)
        look = single.next_look(design, state, data, day)
        reviewing = look is not None and bool(look.day[0] <= day)
    return IN_REVIEW if reviewing else None
