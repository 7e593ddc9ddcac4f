"""Who comes to be randomized, and when.

Only those whom the trial accepts are generated. When it closes to a subtype, the rest arrive as a thinned process:
more slowly, and with the closed subtype's places taken by others in proportion.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from app.design import Design
from app.simulation.scenarios import Normal, Scenario
from app.simulation.streams import Streams
from app.simulation.truth import Truth, level_shares
from app.stats.arrays import Batch, Bools, Floats, Ints
from app.stats.factors import SITE, Categorical


@dataclass(frozen=True)
class Pace(Batch):
    """Since when the trial has accepted which subtypes."""

    accepted: Bools
    """[T, K]"""
    since: Floats
    used: Floats
    """[T]: how far the unit-rate process had run by then."""


class Arrivals:
    def __init__(self, design: Design, scenario: Scenario, truth: Truth, streams: Streams, factors: set[str]) -> None:
        """Of the factors, only those named and those of the profile are drawn; the others are left at a constant."""
        assert scenario.accrual
        self._design, self._scenario, self._truth, self._streams = design, scenario, truth, streams
        self._accrual, size, trials = scenario.accrual, design.max_participants, len(streams.trials)
        if self._accrual.spacing == "even":
            self._unit = np.broadcast_to(np.arange(1.0, size + 1), (trials, size))
        else:
            gaps = streams.exponential("arrival", size)
            self._unit = gaps.cumsum(1, out=gaps)
        self.day = self._accrual.day_of(self._unit)
        constant = np.broadcast_to(np.int16(0), self.day.shape)
        self.factors: dict[str, NDArray[Any]] = {
            name: self._factor(name) if name in factors or name in truth.levels else constant
            for name in (SITE, *design.factors)
        }
        self._first_profile: Ints = constant
        self.profile: Ints = constant
        self.subtype: Ints = constant
        if truth.levels:
            self._first_profile = np.ravel_multi_index([self.factors[name] for name in truth.levels], truth.shape)
            self.profile, self.subtype = self._first_profile.copy(), truth.subtype[self._first_profile]
        self.pace = Pace(np.ones((trials, len(design.layout.eligible)), bool), np.zeros(trials), np.zeros(trials))

    def accept(self, rows: Ints, accepted: Bools, day: Floats) -> Ints:
        """From the day on, accept these subtypes [T, K]. Gives the rows for which that is a change, to `write`."""
        changed = (accepted != self.pace.accepted[rows]).any(1)
        rows, day, pace = rows[changed], day[changed], self.pace
        if rows.size:
            elapsed = self._accrual.expected(day) - self._accrual.expected(pace.since[rows])
            pace.used[rows] += elapsed * self._shares(rows).sum(1)
            pace.accepted[rows], pace.since[rows] = accepted[changed], day
        return np.asarray(rows)

    def write(self, rows: Ints, future: Bools) -> None:
        """Give the participants who are still to come [T, N] the days and profiles that the pace implies."""
        shares, pace = self._shares(rows), self.pace[rows]
        ahead = np.maximum(self._unit[rows] - pace.used[:, None], 1e-9)
        with np.errstate(divide="ignore", invalid="ignore"):
            day = self._accrual.day_of(self._accrual.expected(pace.since)[:, None] + ahead / shares.sum(1)[:, None])
        self.day[rows] = np.where(future, day, self.day[rows])
        if not self._truth.levels:
            return
        for row, own, later in zip(rows, shares, future, strict=True):
            if own.any():
                cumulative = own.cumsum()
                profile = self._first_profile[row, later]
                other = np.searchsorted(cumulative / cumulative[-1], self._replacement[row, later], side="right")
                profile = self.profile[row, later] = np.where(own[profile] > 0, profile, other)
                self.subtype[row, later] = self._truth.subtype[profile]
                for name, levels in self._truth.levels.items():
                    self.factors[name][row, later] = levels[profile]

    @cached_property
    def _replacement(self) -> Floats:
        return self._streams.uniform("replacement", self._design.max_participants)

    def _shares(self, rows: Ints) -> Floats:
        """[T, F]: the prevalence of each accepted profile."""
        return self.pace.accepted[rows][:, self._truth.subtype] * self._truth.prevalence

    def _factor(self, name: str) -> NDArray[Any]:
        uniform = self._streams.uniform(f"factor/{name}", self._design.max_participants)
        if name == SITE:
            return (uniform * self._scenario.sites).astype(np.int16)
        factor, stated = self._design.factors[name], self._scenario.factors.get(name)
        if isinstance(factor, Categorical):
            cumulative = level_shares(self._design, self._scenario, name).cumsum()
            return np.searchsorted(cumulative / cumulative[-1], uniform, side="right").astype(np.int16)
        if not isinstance(stated, Normal):
            return factor.min + uniform * (factor.max - factor.min)
        low, high = ndtr((np.array([factor.min, factor.max]) - stated.mean) / stated.sd)
        return np.asarray(
            np.clip(stated.mean + stated.sd * ndtri(low + uniform * (high - low)), factor.min, factor.max)
        )
