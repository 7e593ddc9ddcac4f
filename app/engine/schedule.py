"""When the next look falls due."""

import numpy as np

from app.design.document import Design
from app.engine import cohorts, platform
from app.engine.assignment import in_prospect, offered_arms
from app.engine.capacity import full_arms
from app.engine.state import Look, State
from app.stats.arrays import Bools, Floats, Ints, count_up_to
from app.stats.data import Data


def next_look(design: Design, state: State, data: Data, now: Floats | float = 0.0) -> Look:
    """Each trial's next look, as far as its data foretells it. All that are due by `now` merge into the latest."""
    looks = design.looks
    size, last_day, settled = follow_up = _follow_up(design, data)[state.rows].T
    full = full_arms(design, state, data)
    closed = (size >= state.size) | ~can_accrue(design, state, full)

    deadline = np.inf if design.follow_up_days is None else last_day + design.follow_up_days
    final = np.where(closed, np.minimum(settled, deadline), np.inf)
    if design.cohorts:
        due = np.minimum(cohorts.look_day(design, design.cohorts, state, data, follow_up), final)
        foreseen = (due < np.inf) & state.running & state.awaits_final
        day = np.where(foreseen, np.maximum(due, state.day), np.inf)
        return Look(day, state.position + 1, state.position + 1, foreseen & (final <= due), np.ones(len(day), bool))
    counter = _Counter(design, state.rows, data)
    scheduled = counter.day_of(target(design, state, state.position))
    if looks.final:
        final = np.minimum(final, counter.day_of(np.full(len(final), looks.final, float)))
    # While nobody can be randomized, no count is reached: one look follows the last window, and then nothing is new.
    waiting = ~closed & ~offered_arms(design, state, full).any((1, 2))
    last_window = np.minimum(settled, deadline) if design.platform else settled
    extra = np.where(waiting & (last_window > state.day), last_window, np.inf)
    scheduled[waiting & (last_window <= state.day)] = np.inf
    for days in looks.after_accrual or ():
        extra = np.where(closed & (last_day + days > state.day), np.minimum(extra, last_day + days), extra)

    unplanned = extra
    if design.platform:
        unplanned = np.minimum(extra, platform.entry_day(design, state, np.where(waiting, last_day, np.inf)))

    first = np.minimum(np.minimum(scheduled, final), unplanned)
    foreseen = (first < np.inf) & state.running & state.awaits_final
    horizon = np.where(foreseen, np.maximum(first, now), 0)
    is_final = foreseen & (final <= horizon)
    count = counter.count_at(np.minimum(horizon, final)) - state.restarted_at
    position = np.maximum(state.restarted_after + looks.reached(count, count_limit(design)), state.position)
    planned = position > state.position
    day = np.where(planned, counter.day_of(target(design, state, position - 1)), unplanned)
    day = np.where(foreseen, np.maximum(np.where(is_final, final, day), state.day), np.inf)
    position = position + is_final
    # The look that only lets an arm in gives no verdict.
    return Look(day, np.maximum(position, 1), position, is_final, planned | is_final | (extra == unplanned))


def target(design: Design, state: State, position: Ints) -> Floats:
    """[T]: the count for the look after so many planned ones."""
    done = np.maximum(position - state.restarted_after, 0)
    return state.restarted_at + design.looks.target(done, count_limit(design))


def count_limit(design: Design) -> float:
    """The count from which looks are left to the final analysis."""
    limit = design.looks.final or np.inf
    if design.looks.count == "outcomes" or (design.looks.count == "participants" and design.looks.every):
        return min(limit, design.max_participants)
    return limit


def can_accrue(design: Design, state: State, full: Bools | bool) -> Bools:
    """[T]: whether an experimental arm can still get participants: now, after a pause, or in a second stage."""
    if design.second_stages.any():
        full = full & (state.graduated | ~design.second_stages)[:, None]
    return np.asarray(in_prospect(design, state, full).any((1, 2)))


def _follow_up(design: Design, data: Data) -> Floats:
    """[all trials, 3]: the participants, the day of the last one, and the day on which the last outcome is settled."""

    def compute(rows: Ints | slice) -> Floats:
        day = data.day[rows]
        present = day < np.inf
        last = day.max(1, where=present, initial=0)
        settled = np.maximum(last, design.settled(data, rows).max(1, where=present, initial=0))
        return np.stack([present.sum(1), last, settled], 1)

    return data.derived("follow-up", compute)


class _Counter:
    """What the design's looks count, as a function of the day and the other way round."""

    def __init__(self, design: Design, rows: Ints, data: Data) -> None:
        self.kind, self.rows = design.looks.count, rows
        self.days, self.totals = data.day, None
        if self.kind in ("outcomes", "events"):
            name = design.primary_endpoint
            entry = design.cut(data, np.zeros(len(rows)), rows).entry(name)
            if self.kind == "outcomes":
                self.days = data.derived("outcomes in order", lambda some: _ascending(entry[some]))
            else:
                order = entry[rows].argsort(1)
                events = np.where(entry[rows] < np.inf, data.outcomes[name].value[rows], 0)
                self.days, self.rows = np.take_along_axis(entry[rows], order, 1), np.arange(len(rows))
                self.totals = np.take_along_axis(events, order, 1).cumsum(1)

    def day_of(self, count: Floats) -> Floats:
        if self.kind == "calendar":
            return count.copy()
        index = count - 1 if self.totals is None else count_up_to(self.totals, self.rows, count - 0.5)
        known = index < self.days.shape[1]
        return np.where(known, self.days[self.rows, np.where(known, index, 0).astype(np.intp)], np.inf)

    def count_at(self, day: Floats) -> Floats:
        if self.kind == "calendar":
            return day
        entered = count_up_to(self.days, self.rows, day)
        return entered.astype(float) if self.totals is None else self.totals[self.rows, entered - 1] * (entered > 0)


def _ascending(days: Floats) -> Floats:
    return days.copy() if (days[:, 1:] >= days[:, :-1]).all() else np.sort(days)
