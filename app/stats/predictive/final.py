"""The final test of a pair, and what it will have to work on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betainc

from app.stats.arrays import Bools, Floats, Ints
from app.stats.contrast import Scale
from app.stats.exact.compare import probability_above
from app.stats.exact.distributions import Gamma
from app.stats.exact.posterior import Update
from app.stats.predictive import frequentist

Frequentist = Literal["proportions", "t", "log_rank"]


class Region(NamedTuple):
    """A statistic succeeds above `upper` or below `lower`. A side that does not count is infinite."""

    lower: float
    upper: float

    def holds(self, statistic: Floats) -> Bools:
        return (statistic > self.upper) | (statistic < self.lower)


@dataclass(frozen=True)
class Final:
    test: Frequentist | Literal["posterior"]
    scale: Scale
    amount: float
    region: Region
    update: Update | None = None
    tolerance: float = 0.0

    def statistic(self, totals: Floats, arms: Ints, origin: Floats) -> Floats:
        """[X] from totals [statistics, X, 2]: a z score, or the probability, for a contrast above the amount."""
        if self.test == "proportions":
            return frequentist.proportions(totals[..., 0], totals[..., 1], self.scale, self.amount)
        if self.test == "t":
            return frequentist.welch(totals[..., 0], totals[..., 1], self.amount)
        assert self.update
        arm, reference = (self.update(totals[..., side], origin, arms[..., side]) for side in (0, 1))
        if isinstance(arm, Gamma) and isinstance(reference, Gamma) and (self.scale == "ratio" or not self.amount):
            share = reference.rate / (reference.rate + arm.rate * (self.amount or 1))
            return np.asarray(betainc(reference.shape, arm.shape, share))
        return probability_above(
            arm, reference, self.scale, np.full(totals.shape[1], self.amount), self.tolerance
        ).value


class Prospects(NamedTuple):
    """What the final test of each pair starts from."""

    totals: Floats
    """[statistics, C, 2]: the outcomes that are in, and that it will count."""
    pending: Floats
    """[C, 2]"""
    future: Floats
    """[C, 2]: those still to be randomized."""
    arrivals: Floats
    """[C]: how many the whole trial randomizes until they are."""
    exposure: Floats
    """[C]: what a participant's count is taken to be over: the mean so far."""
    fresh: bool
    """Whether it is another trial's, which counts nobody from this one."""
