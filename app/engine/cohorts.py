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
from app.engine.state import DROPPED, FIRST, NEVER, NUMBER, OPEN, PLACES, SIZE, WAIT, State
from app.stats.allocation.cohorts import Cohorts, Progress, Step
from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Cut
from app.stats.data import Data
from app.stats.expressions import Expression

_LACK_OF_EFFECT = [VERDICTS.index("futility"), VERDICTS.index("inferiority")]


def look_day(design: Design, policy: Cohorts, state: State, data: Data, follow_up: Floats) -> Floats:
    """[T], from each trial's number of participants, the day of the last, and the day on which all are settled."""
    (size, last_day, settled), places = follow_up, state.cohort[:, PLACES]
    due = np.minimum(settled, last_day + state.cohort[:, WAIT])
    taken = size >= np.minimum(places, design.max_participants)
    day = np.where(taken & (size < design.max_participants) & ((places > 0) | (due > state.day)), due, np.inf)
    if policy.watches_events:
        name, window = design.primary_endpoint, (state.rows, slice(0, int(size.max())))
        reported = data.outcomes[name].reported[window]
        new = (data.outcomes[name].value[window] == 1) & (reported > state.day[:, None])
        event = reported.min(1, where=new, initial=np.inf)
        day = np.where(~taken | (event < last_day), event, day)
    return day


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
        name, day, width = design.primary_endpoint, cut.day[:, None], max(int(cut.size.max()), 1)
        endpoint, outcomes, window = design.endpoints[name], data.outcomes[name], (cut.rows, slice(0, width))
        randomized, reported, arm = data.day[window], outcomes.reported[window], data.main.arm[window]
        present, known = randomized <= day, cut.entry(name)[window] <= day
        # A bad event counts as soon as it is reported; its absence only once the window has closed.
        event = (outcomes.value[window] == 1) & (present & (reported <= day) if endpoint.sign < 0 else known)
        known |= event
        pending = present & ~known
        if pending.any():
            pending &= endpoint.awaited(randomized, outcomes, window, day, design.grace_days)
        treated, current = known | pending, state.weights[:, 0].argmax(1)
        earlier = np.arange(width) < state.cohort[:, FIRST, None]
        own = ~earlier & (arm == current[:, None]) if self._policy.exclusive else ~earlier
        cohort_treated = (treated & own).sum(1)
        last_day = data.day[cut.rows, np.maximum(cut.size - 1, 0)]
        waiting = pending.any(1) & (cut.day < last_day + state.cohort[:, WAIT])
        filled = cohort_treated >= state.cohort[:, SIZE]
        counts = {
            "layout": design.layout,
            "endpoint": endpoint,
            "randomized": cut.size,
            **dict(zip(("treated", "outcomes", "events"), _by_arm(design, arm, treated, known, event), strict=True)),
            "current": current,
            "last_arm": data.main.arm[cut.rows, np.maximum(cut.size - 1, 0)],
            "number": state.cohort[:, NUMBER].astype(int),
            "cohort_treated": cohort_treated,
            "cohort_events": (event & own).sum(1),
            "complete": filled & ~waiting,
            "late_event": (event & earlier & (reported > state.day[:, None])).any(1),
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
    return replace(state, cohort=cohort, weights=np.eye(len(design.arms))[None, None, arms[-1]])
