"""What one trial's participants have shown so far, as a longitudinal model reads it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from app.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class History:
    """Measurements [V, n] in order of their days. The last is the outcome."""

    seen: Bools
    values: Floats
    cell: Ints
    """[n]: who shares an arm and a subtype."""

    @cached_property
    def latest(self) -> Ints:
        """[n]: the index of each participant's latest measurement, or -1."""
        return np.asarray((self.seen * np.arange(1, len(self.seen) + 1)[:, None]).max(0) - 1)


class Law(NamedTuple):
    """[draw, n]: the outcomes' distribution under each draw of the longitudinal model's parameters."""

    mean: Floats
    sd: Floats | None = None
    """None for a binary outcome, whose mean is its chance."""

    @property
    def variance(self) -> Floats:
        return self.mean * (1 - self.mean) if self.sd is None else self.sd**2

    def draw(self, rng: np.random.Generator, alike: Ints) -> Floats:
        """A binary outcome's column may stand for several participants who are `alike`, and gets their sum."""
        if alike.max() > 1:
            return rng.binomial(alike, self.mean.clip(0, 1)).astype(float)
        if self.sd is None:
            return (rng.random(self.mean.shape, np.float32) < self.mean).astype(float)
        return self.mean + self.sd * rng.standard_normal(self.mean.shape, np.float32)


class Imputer(Protocol):
    """A longitudinal model, fitted, for the participants whose outcomes are wanted."""

    def law(self, rng: np.random.Generator, count: int) -> Law: ...

    def expected(self) -> Floats:
        """[n]: the posterior mean of each outcome, exactly."""
