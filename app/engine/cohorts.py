"""Cohorts: when the look at one falls due, and the places that the look grants.

A cohort is filled up until it has enough participants who can be evaluated, so whoever cannot be is replaced.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from app.design.document import Design
from app.design.rules import VERDICTS
from app.engine.state import DROPPED, FIRST, NEVER, NUMBER, OPEN, PLACES, PREVIOUS, SIZE, WAIT, State
from app.stats.allocation.cohorts import Cohorts, Progress, Step
from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Cut
from app.stats.data import Data
from app.stats.endpoints.treatment import DoseReceived
from app.stats.expressions import Expression

_LACK_OF_EFFECT = [VERDICTS.index("futility"), VERDICTS.index("inferiority")]


def look_day(design: Design, policy: Cohorts, state: State, data: Data, follow_up: Floats) -> Floats:
    """[T], from each trial's number of participants, the day of the last, and the day on which all are settled."""
    (size, last_day, settled), places = follow_up, state.cohort[:, PLACES]
    due = np.minimum(settled, last_day + state.cohort[:, WAIT])
    taken = size >= np.minimum(places, design.max_participants)
    day = np.where(taken & (size < design.max_participants) & ((places > 0) | (due > state.day)), due, np.inf)
    if policy.watches_events:
        event = _news(design, state, data, int(size.max())).min(1, initial=np.inf)
        day = np.where(~taken | (event < last_day), event, day)
    return day


def _news(design: Design, state: State, data: Data, width: int) -> Floats:
    """[T, n]: the day since the last look on which an event was reported, or the dose of an earlier cohort."""
    window, since = (state.rows, slice(0, width)), state.day[:, None]
    outcomes = data.outcomes[design.primary_endpoint]
    reported = outcomes.reported[window]
    days = np.where((outcomes.value[window] == 1) & (reported > since), reported, np.inf)
    for name, endpoint in design.endpoints.items():
        if isinstance(endpoint, DoseReceived) and name in data.outcomes:
            reported = data.outcomes[name].reported[window]
            late = (reported > since) & (np.arange(width) < state.cohort[:, FIRST, None])
            days = np.minimum(days, np.where(late, reported, np.inf))
    return days


def follow_up_of(design: Design, cut: Cut) -> tuple[Bools, Bools, Bools]:
    """[T, n]: who has the primary outcome, who may still get one, and whose is an event."""
    name, day, window = design.primary_endpoint, cut.day[:, None], (cut.rows, slice(0, max(int(cut.size.max()), 1)))
    endpoint, outcomes, randomized = design.endpoints[name], cut.data.outcomes[name], cut.data.day[window]
    present, known = randomized <= day, cut.entry(name)[window] <= day
    # A bad event counts as soon as it is reported; its absence only once the window has closed.
    counted = present & (outcomes.reported[window] <= day) if endpoint.sign < 0 else known
    event = (outcomes.value[window] == 1) & counted
    known |= event
    pending = present & ~known
    if pending.any():
        pending &= endpoint.awaited(randomized, outcomes, window, day, design.grace_days)
    return known, pending, event


class Review:
    """The cohorts of a batch at one look."""

    def __init__(self, design: Design, state: State, cut: Cut) -> None:
        assert design.cohorts
        self._design, self._policy, self._before, self._cut = design, design.cohorts, state, cut
        self._steps: tuple[State, Step] | None = None

    def variable(self, name: str, state: State, evaluate: Callable[[Expression], Floats]) -> Any:
        """[T, 1, A]"""
        return self._step(state, evaluate).variables[name][:, None]

    def granted(self, state: State, evaluate: Callable[[Expression], Floats]) -> State:
        """The state that the rules left, with the next places."""
        counts, old, step = self._counts, state.cohort, self._step(state, evaluate)
        used, begin = counts["randomized"], step.begin & ~self._resting
        weights = np.where((begin & (step.size > 0))[:, None], step.weights, state.weights[:, 0])
        size = np.where(begin, step.size, old[:, SIZE])
        needed = np.maximum(size - np.where(begin, 0, counts["cohort_treated"]), 0)
        on_arm = counts["treated"][np.arange(len(used)), weights.argmax(1)]
        places, wait = self._policy.release(needed, on_arm, begin)
        cohort = old.copy()
        cohort[:, FIRST], cohort[:, SIZE] = np.where(begin, used, old[:, FIRST]), size
        cohort[:, NUMBER] += begin & (step.size > 0)
        cohort[:, PREVIOUS] = np.where(begin & (step.size > 0), counts["current"], old[:, PREVIOUS])
        cohort[:, WAIT] = np.where(self._resting, old[:, WAIT], np.minimum(wait, NEVER))
        cohort[:, PLACES] = np.where((places > 0) & ~self._resting, used + places, 0)
        # Where there is nothing to grant, as when every arm is paused, a later look finds the cohort as it was.
        idle = begin & (size == 0)
        cohort[idle, :PLACES] = old[idle, :PLACES]
        return replace(state, weights=weights[:, None], cohort=cohort)

    def _step(self, state: State, evaluate: Callable[[Expression], Floats]) -> Step:
        if self._steps is None or self._steps[0].status is not state.status:
            status = state.status[:, 0]
            progress = Progress(
                **self._counts,
                available=status == OPEN,
                suspect=(status != OPEN) & ~np.isin(state.verdicts[:, 0], _LACK_OF_EFFECT),
                dropped=status == DROPPED,
                evaluate=evaluate,
            )
            self._steps = state, self._policy.step(progress)
        return self._steps[1]

    @property
    def complete(self) -> Bools:
        """[T]: whether the cohort is done. Then this is its planned look, even if somebody asked for it."""
        return np.asarray(self._counts["complete"])

    @property
    def _resting(self) -> Bools:
        """[T]: whether the places are taken and the look that they wait for is still to come."""
        resting: Bools = self._tallies[1] & (self._cut.size >= self._before.cohort[:, PLACES])
        return resting

    @property
    def _counts(self) -> dict[str, Any]:
        return self._tallies[0]

    @cached_property
    def _tallies(self) -> tuple[dict[str, Any], Bools]:
        """What `Progress` has of the data, and [T] whether follow-up is still being waited for."""
        design, cut, state, data = self._design, self._cut, self._before, self._cut.data
        known, pending, event = follow_up_of(design, cut)
        width = known.shape[1]
        arm = data.main.arm[cut.rows, :width]
        treated, current = known | pending, state.weights[:, 0].argmax(1)
        earlier = np.arange(width) < state.cohort[:, FIRST, None]
        own = ~earlier & (arm == current[:, None]) if self._policy.exclusive else ~earlier
        cohort_treated = (treated & own).sum(1)
        last_day = data.day[cut.rows, np.maximum(cut.size - 1, 0)]
        waiting = pending.any(1) & (cut.day < last_day + state.cohort[:, WAIT])
        filled = cohort_treated >= state.cohort[:, SIZE]
        previous, before = state.cohort[:, PREVIOUS].astype(int), earlier[:, :0]
        late = ~(complete := filled & ~waiting) & self._policy.exclusive
        if late.any():
            late &= (earlier & (_news(design, state, data, width) <= cut.day[:, None])).any(1)
            before = earlier & treated & (arm == previous[:, None])
            before &= before[:, ::-1].cumsum(1)[:, ::-1] <= state.cohort[:, SIZE, None]
        counts = {
            "layout": design.layout,
            "endpoint": design.endpoints[design.primary_endpoint],
            "randomized": cut.size,
            **dict(zip(("treated", "outcomes", "events"), _by_arm(design, arm, treated, known, event), strict=True)),
            "current": current,
            "last_arm": data.main.arm[cut.rows, np.maximum(cut.size - 1, 0)],
            "number": state.cohort[:, NUMBER].astype(int),
            "cohort_treated": cohort_treated,
            "cohort_events": (event & own).sum(1),
            "complete": complete,
            "late_news": late,
            "previous": previous,
            "previous_treated": before.sum(1),
            "previous_events": (event[:, : before.shape[1]] & before).sum(1),
        }
        return counts, waiting


def _by_arm(design: Design, arm: Ints, *chosen: Bools) -> list[Any]:
    """[T, A] for each choice of participants [T, n]."""
    trials, arms = len(arm), len(design.arms)
    cell = (arm + np.arange(trials)[:, None] * arms).ravel()
    return [np.bincount(cell, each.ravel(), trials * arms).reshape(trials, arms) for each in chosen]


def taken_up(design: Design, state: State, data: Data) -> State:
    """The state of one trial that is known only by its participants: its last cohort is the last run on one arm."""
    size, cohort = int(data.main.assigned[0]), state.cohort.copy()
    if not (design.cohorts and design.cohorts.exclusive and size):
        return state
    arms = data.main.arm[0, :size]
    run = size - 1 - np.flatnonzero(arms != arms[-1]).max(initial=-1)
    cohort[0, FIRST], cohort[0, PLACES] = size - 1 - (run - 1) % cohort[0, SIZE], size
    cohort[0, PREVIOUS] = arms[-1]
    return replace(state, cohort=cohort, weights=np.eye(len(design.arms))[None, None, arms[-1]])


def carried_over(state: State, amended: State, arms: Ints) -> State:
    """One trial's cohort goes on under an amended design, in which its former arms have the indices `arms`."""
    weights, cohort = np.zeros_like(amended.weights), state.cohort.copy()
    weights[..., arms], cohort[0, PREVIOUS] = state.weights, arms[int(cohort[0, PREVIOUS])]
    return replace(amended, weights=weights, cohort=cohort)
