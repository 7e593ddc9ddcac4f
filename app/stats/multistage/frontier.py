"""What the searches share: the requirements, tables of binomial probabilities, and the best designs found so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.multistage.plans import Plan


class Tables:
    """Binomial probabilities at one rate, for every size up to the largest."""

    def __init__(self, rate: float, largest: int) -> None:
        self.mass = np.zeros((largest + 1, largest + 2))
        """[size, count]"""
        self.mass[0, 0] = 1
        for size in range(largest):
            self.mass[size + 1] = (1 - rate) * self.mass[size]
            self.mass[size + 1, 1:] += rate * self.mass[size, :-1]
        self._at_least = self.mass[:, ::-1].cumsum(1)[:, ::-1].copy()

    def above(self, size: Any, count: Any) -> Floats:
        """Pr(more than `count` responses among `size`), for any count."""
        return np.asarray(self._at_least[size, np.minimum(np.maximum(count + 1, 0), self._at_least.shape[1] - 1)])


@dataclass(frozen=True)
class Goal:
    poor: float
    """The rate of response under the null hypothesis."""
    good: float
    alpha: float
    power: float
    largest: int

    @cached_property
    def null(self) -> Tables:
        return Tables(self.poor, self.largest)

    @cached_property
    def alternative(self) -> Tables:
        return Tables(self.good, self.largest)

    @cached_property
    def strictest(self) -> Ints:
        """By size: the highest bound that would keep the power if it were the only one; -1 if there is none."""
        sizes = np.arange(self.largest + 1)
        return np.asarray((self.alternative.above(sizes[:, None], sizes) >= self.power).sum(1) - 1)

    @cached_property
    def smallest(self) -> int:
        """No design is smaller than the most powerful test of one stage, which may toss a coin (Neyman-Pearson)."""
        sizes = np.arange(self.largest + 1)
        critical = (self.null.above(sizes[:, None], sizes) > self.alpha).sum(1)
        toss = (self.alpha - self.null.above(sizes, critical)) / self.null.mass[sizes, critical]
        power = self.alternative.above(sizes, critical) + toss * self.alternative.mass[sizes, critical]
        return max(int(np.append(power >= self.power - 1e-12, True).argmax()), 2)


class Admissible(NamedTuple):
    """A design that minimizes weight * size + (1 - weight) * expected size for some weights (Jung et al., 2004)."""

    plan: Plan
    expected_size: float
    lowest_weight: float
    highest_weight: float


class Frontier:
    def __init__(self, largest: int) -> None:
        self.bound = np.full(largest + 1, np.inf)
        """By size: the least expected size of a design that is no larger."""
        self._plans: dict[int, tuple[float, Plan]] = {}

    def offer(self, plan: Plan, expected_size: float) -> None:
        if expected_size < self.bound[plan.size]:
            self._plans[plan.size] = float(expected_size), plan
            np.minimum(self.bound[plan.size :], expected_size, out=self.bound[plan.size :])

    def admissible(self) -> list[Admissible]:
        """From the minimax design to the optimal one."""
        left, found, highest = [self._plans[size] for size in sorted(self._plans)], [], 1.0
        while left:
            expected, plan = left[0]
            gains = [(expected - each) / (other.size - plan.size) for each, other in left[1:]]
            gain = max([0.0, *gains])
            found.append(Admissible(plan, expected, gain / (1 + gain), highest))
            left, highest = left[1 + gains.index(gain) :] if gain else [], gain / (1 + gain)
        return found
