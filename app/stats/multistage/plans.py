"""The boundaries of a single-arm design, and its exact error rates."""

from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from app.stats.arrays import Floats


class Bound(NamedTuple):
    """The treatment fails with at most this many responses among so many participants in all."""

    responses: int
    participants: int

    def __str__(self) -> str:
        return f"{self.responses}/{self.participants}"


class Performance(NamedTuple):
    success: float
    expected_size: float
    early_stop: float


def binomial(size: int, rate: float) -> Floats:
    counts = np.arange(size + 1)
    ways = gammaln(size + 1) - gammaln(counts + 1) - gammaln(size - counts + 1)
    return np.asarray(np.exp(ways + xlogy(counts, rate) + xlog1py(size - counts, -rate)))


@dataclass(frozen=True)
class Sequential:
    """Two or more stages of fixed size."""

    stages: tuple[Bound, ...]

    @property
    def size(self) -> int:
        return self.stages[-1].participants

    def performance(self, rate: float) -> Performance:
        going, before, expected, reached = np.ones(1), 0, 0.0, 1.0
        for responses, participants in self.stages:
            reached = float(going.sum())
            expected += reached * (participants - before)
            going, before = np.convolve(going, binomial(participants - before, rate)), participants
            going[: responses + 1] = 0
        return Performance(float(going.sum()), expected, 1 - reached)

    def __str__(self) -> str:
        return ", ".join(map(str, self.stages))


@dataclass(frozen=True)
class Flexible:
    """Chen and Ng (1998): each stage may end at any of several sizes, and rates are averaged over all pairs."""

    first: tuple[Bound, ...]
    second: tuple[Bound, ...]

    @property
    def size(self) -> int:
        return self.second[-1].participants

    @property
    def pairs(self) -> list[Sequential]:
        return [Sequential(pair) for pair in product(self.first, self.second)]

    def performance(self, rate: float) -> Performance:
        return Performance(*np.mean([pair.performance(rate) for pair in self.pairs], axis=0).tolist())

    def __str__(self) -> str:
        return "; then ".join(
            ", ".join(f"{run[0]}" + f"-{run[-1].participants}" * (len(run) > 1) for run in runs(stage))
            for stage in (self.first, self.second)
        )


def runs(bounds: tuple[Bound, ...]) -> list[list[Bound]]:
    """The stretches of sizes that share a number of responses."""
    return [list(run) for _, run in groupby(bounds, lambda bound: bound.responses)]


@dataclass(frozen=True)
class Branching:
    """Lin and Shih (2004): the second stage is `modest` up to `split` responses in the first, and `strong` above."""

    first: Bound
    split: int
    modest: Bound
    strong: Bound

    @property
    def size(self) -> int:
        return max(self.modest.participants, self.strong.participants)

    def performance(self, rate: float) -> Performance:
        above = Bound(self.split, self.first.participants)
        whole, other, strong = (
            np.array(Sequential(stages).performance(rate))
            for stages in ((self.first, self.modest), (above, self.modest), (above, self.strong))
        )
        return Performance(*(whole - other + strong).tolist())

    def __str__(self) -> str:
        return f"{self.first}; up to {self.split}: {self.modest}; more: {self.strong}"


Plan = Sequential | Flexible | Branching
