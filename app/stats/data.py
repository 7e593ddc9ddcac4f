"""The dated data of a batch of trials. Days count from activation, and infinity means never."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Bools, Floats, Ints, pack

MAX_ARMS = 48
_CHUNK = 100_000
"""Participants counted at a time, so that they stay in the processor's cache."""

Window = tuple[Ints, slice]
"""An index into [T, N]: some trials, and a stretch of their participants."""


@dataclass
class Outcomes:
    """One endpoint's values, [T, N]. A value that was reported as missing is NaN."""

    value: Floats
    reported: Floats
    exposure: Floats | None = None
    """What a count was counted over, or the days until an event or the last contact."""
    contact_every: float | None = None
    """Days between contacts that show a participant free of the event before their report; 0 is continuously."""
    days: Floats | None = None
    """[T, N, M]: for a value that is a list of days, padded with infinity."""


class Assignments:
    """The arms given, one in each domain.

    A group is the participants of one subtype who were offered the same arms. Comparisons choose whole groups.
    """

    def __init__(self, day: Floats, arms: int, domains: int = 1) -> None:
        self.day = day
        self.arms = arms
        self.regimen = np.zeros((domains, *day.shape), np.int8)
        """[D, T, N]: negative where the participant is not randomized in the domain."""
        self.arm = self.regimen[0]
        self.later = np.zeros(self.regimen.shape, bool) if domains > 1 else None
        """[D, T, N]: whether the arm was given after the participant's first randomization."""
        self.group = np.zeros(day.shape, np.int16)
        self.assigned = np.zeros(len(day), np.int64)
        """[T]: `arm` and `group` are filled in for this many participants."""
        self._keys = np.full((len(day), 0), -1, np.int64)
        self._counts, self._counted = np.zeros((len(day), 0, arms)), np.zeros(len(day), np.int64)

    @property
    def groups(self) -> int:
        return int(self._keys.shape[1])

    def group_of(self, rows: Ints, subtype: Ints, offered: Bools) -> Ints:
        """The groups [T, X] of distinct pairs of a subtype [X] and offered arms [T, X, A], added where new."""
        wanted = pack(offered) | subtype << MAX_ARMS
        keys = self._keys[rows]
        same = keys[:, None, :] == wanted[:, :, None]
        new = ~same.any(-1)
        group: Ints = same @ np.arange(self.groups)
        if new.any():
            group = np.where(new, (keys >= 0).sum(1, keepdims=True) + new.cumsum(1) - 1, group)
            self._keys = np.pad(self._keys, ((0, 0), (0, max(0, group.max() + 1 - self.groups))), constant_values=-1)
            self._keys[rows[:, None], group] = wanted
        return group

    def subtypes(self, rows: Ints) -> Ints:
        """[T, G]. A trial's unused groups have no participants, so their subtype and arms do not matter."""
        return np.maximum(self._keys[rows], 0) >> MAX_ARMS

    def offered(self, rows: Ints) -> Ints:
        """[T, G]: each group's arms, one bit an arm."""
        return self._keys[rows] & ((1 << MAX_ARMS) - 1)

    def counts(self, rows: Ints) -> Floats:
        """[T, G, A]: everybody who has been assigned, whatever the day."""
        if missing := self.groups - self._counts.shape[1]:
            self._counts = np.pad(self._counts, ((0, 0), (0, missing), (0, 0)))
        if (behind := rows[self._counted[rows] < self.assigned[rows]]).size:
            start, end = self._counted[behind, None], self.assigned[behind, None]
            step = max(_CHUNK // len(behind), 1)
            for first in range(start.min(), end.max(), step):
                places = np.arange(first, min(first + step, end.max()))
                counted = (places >= start) & (places < end)
                self._counts[behind] += self.add_up((behind, slice(first, places[-1] + 1)), counted, ())[0]
            self._counted[behind] = end[:, 0]
        return self._counts[rows]

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """Whoever is assigned within it is unassigned again afterwards."""
        saved = self.assigned.copy(), self._counts.copy(), self._counted.copy()
        yield
        self.assigned, self._counts, self._counted = saved

    def add_up(self, window: Window, counted: Bools, weights: Sequence[Floats]) -> Floats:
        """[1 + weights, T, G, A]: the number of counted participants, and each weight's sum, by group and arm."""
        if len(self.regimen) == 1:
            return self._add_up(self.arm[window], window, counted, weights)
        arms = (each[window] for each in self.regimen)
        return np.asarray(sum(self._add_up(arm, window, counted & (arm >= 0), weights) for arm in arms))

    def _add_up(self, arm: Ints, window: Window, counted: Bools, weights: Sequence[Floats]) -> Floats:
        trials, cells = len(counted), self.groups * self.arms
        cell = arm + (1 + np.arange(trials) * cells)[:, None]
        if self.groups > 1:
            cell += self.group[window] * np.int32(self.arms)
        # Those not counted go to cell 0, which is cheaper than leaving them out.
        cell *= counted
        flat = cell.ravel()
        sums = [np.bincount(flat, each, 1 + trials * cells)[1:] for each in (None, *map(np.ravel, weights))]
        return np.array(sums, float).reshape(len(sums), trials, self.groups, self.arms)


class RunningTotals:
    """Sums by group and arm, to which each look adds only the participants who have entered since the last."""

    def __init__(self, assignments: Assignments, statistics: int) -> None:
        trials = len(assignments.day)
        self._assignments = assignments
        self._sums = np.zeros((1 + statistics, trials, 0, assignments.arms))
        self._until = np.full(trials, -np.inf)
        self._settled = np.zeros(trials, np.int64)

    def as_of(self, rows: Ints, day: Floats, entry: Floats, weights: Callable[[Window], Sequence[Floats]]) -> Floats:
        """[1 + statistics, T, G, A] over the participants whose day of entry [all trials, N] is at most `day`."""
        assignments = self._assignments
        if missing := assignments.groups - self._sums.shape[2]:
            self._sums = np.pad(self._sums, ((0, 0), (0, 0), (0, missing), (0, 0)))
        earlier = rows[day < self._until[rows]]
        self._sums[:, earlier], self._until[earlier], self._settled[earlier] = 0, -np.inf, 0
        start, end = self._settled[rows].min(), assignments.assigned[rows].max()
        if start < end and (day > self._until[rows]).any():
            window = (rows, slice(start, end))
            entered = entry[window]
            later = entered > day[:, None]
            counted = ~later & (entered > self._until[rows, None])
            self._sums[:, rows] += assignments.add_up(window, counted, weights(window))
            never = entered == np.inf
            if never.any():
                later &= ~never | (assignments.day[window] > day[:, None])
            self._settled[rows] = np.where(later.any(1), start + later.argmax(1), end)
        self._until[rows] = day
        return self._sums[:, rows]


@dataclass
class Data:
    """Participants in order of randomization, [T, N], padded with participants who never arrive.

    It may hold what is still to come: whoever reads it does so as of a day, through a `Cut`.
    """

    day: Floats
    factors: Mapping[str, NDArray[Any]]
    """Level indices or numbers, with the index of the site under `site`."""
    subtype: Ints
    main: Assignments
    outcomes: Mapping[str, Outcomes]
    _derived: dict[Hashable, tuple[Floats, Bools]] = field(default_factory=dict)
    _totals: dict[Hashable, RunningTotals] = field(default_factory=dict)

    def derived(self, key: Hashable, compute: Callable[[Ints | slice], Floats]) -> Floats:
        """An array [all trials, ...] that follows from the dates, computed again only for trials whose dates moved."""
        if key not in self._derived:
            self._derived[key] = compute(slice(None)), np.zeros(len(self.day), bool)
        array, stale = self._derived[key]
        if stale.any():
            array[stale] = compute(np.flatnonzero(stale))
            stale[:] = False
        return array

    def dates_moved(self, rows: Ints) -> None:
        """Say that what is still to come has been written again for these trials."""
        for _, stale in self._derived.values():
            stale[rows] = True

    def totals(self, key: Hashable, statistics: int) -> RunningTotals:
        if key not in self._totals:
            self._totals[key] = RunningTotals(self.main, statistics)
        return self._totals[key]
