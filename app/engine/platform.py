"""Arms on their own clocks: they enter when their appendix says, and leave after a final analysis of their own."""

from dataclasses import replace

import numpy as np

from app.design.document import Design
from app.engine.assignment import in_prospect
from app.engine.capacity import full_at
from app.engine.state import DROPPED, NEVER, OPEN, PLANNED, Look, State
from app.stats.arrays import Bools, Floats
from app.stats.cut import Cut
from app.stats.quantities.base import Standing


def entry_day(design: Design, state: State, idle_since: Floats) -> Floats:
    """[T]: the next day that an appendix names, or that on which recruitment ran out while an arm waits for a place."""
    days = np.array([np.inf if not arm.enters or arm.enters.day is None else arm.enters.day for arm in design.arms])
    queued = [bool(arm.enters and (arm.enters.participants or arm.enters.beside is not None)) for arm in design.arms]
    days = np.stack(np.broadcast_arrays(days, np.where(queued, idle_since[:, None], np.inf)))
    return np.asarray(np.where(state.planned & (days > state.day[:, None]), days, np.inf).min((0, 2)))


def recruiting(design: Design, state: State, cut: Cut) -> Bools:
    """[T, A]: the experimental arms that have entered and can still get participants, now or after a pause."""
    full = full_at(design, state, cut.randomized, cut.size)
    able = in_prospect(design, state, full | state.planned[:, None])
    return np.asarray(able.any(1) & (cut.size < state.size)[:, None])


def standing(design: Design, state: State, cut: Cut) -> Standing:
    """A full arm is no contender, since those who come now could never have received it."""
    found = state.standing(design.layout)
    full = full_at(design, state, cut.randomized, cut.size)
    following = (
        found.contenders & ~state.is_control & ~design.layout.in_populations((state.status == OPEN) & ~np.asarray(full))
    )
    return found._replace(contenders=found.contenders & ~following, following=following)


def followed_up(design: Design, state: State, cut: Cut) -> Bools:
    """[T, A]: the arms that no longer recruit, and whose follow-up ends at this look.

    That is the follow-up of everybody who could have received the arm, so of its concurrent controls too.
    """
    closed = ~(recruiting(design, state, cut) | state.planned | state.announced | state.is_control[:, 0])
    trials, arms = np.nonzero(closed)
    if not trials.size:
        return closed
    rows, data = cut.rows[trials], cut.data
    window = rows, slice(0, cut.size[trials].max())
    day, groups = data.day[window], (data.main.offered(rows) >> arms[:, None] & 1).astype(bool)
    concerned = np.take_along_axis(groups, data.main.group[window], 1) & (day <= cut.day[trials, None])
    settled = data.derived("settled", lambda some: design.settled(data, some))[window]
    settled = settled.max(1, where=concerned, initial=0)
    deadline = day.max(1, where=concerned, initial=0) + design.layout.follow_up_days
    closed[trials, arms] = np.minimum(settled, deadline) <= cut.day[trials]
    return closed


def conclude(state: State, ended: Bools) -> State:
    """The arms [T, A] that have had their final analysis leave, and their closure is no longer confidential."""
    leaving = ended[:, None] & ~state.is_control
    return replace(state, status=np.where(leaving, DROPPED, state.status), announced=state.announced | ended)


def admit(design: Design, state: State, cut: Cut, look: Look) -> State:
    """Open, in the design's order, the planned arms whose conditions hold."""
    planned = state.planned & (state.running & ~look.final)[:, None]
    if not planned.any():
        return state
    others = recruiting(design, state, cut).sum(1)
    gone = (state.status == DROPPED).all(1) | state.is_control[:, 0]
    entering, until = np.zeros_like(planned), state.until.copy()
    for index, arm in enumerate(design.arms):
        if not (entry := arm.enters):
            continue
        ready = planned[:, index] & (cut.day >= (entry.day or 0))
        ready &= (cut.size >= (entry.participants or 0)) | (others == 0)
        ready &= gone[:, design.layout.arms.index(entry.after)] if entry.after else True
        ready &= others <= (NEVER if entry.beside is None else entry.beside)
        entering[:, index], others = ready, others + ready
        until[ready, index] = cut.size[ready] + (arm.offered_to or NEVER)
    state = replace(
        state, status=np.where(entering[:, None] & (state.status == PLANNED), OPEN, state.status), until=until
    )
    if not design.looks.restart:
        return state
    count, restarts = cut.day if design.looks.count == "calendar" else cut.size, entering.any(1)
    return replace(
        state,
        restarted_at=np.where(restarts, count, state.restarted_at),
        restarted_after=np.where(restarts, np.maximum(look.position, state.position), state.restarted_after),
    )
