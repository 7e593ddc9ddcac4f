"""The Bayesian optimal interval design of Liu and Yuan (2015)."""

from itertools import accumulate
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.stats.allocation.cohorts import Progress
from app.stats.allocation.escalation import Choice, Escalation, leading, likely_above
from app.stats.arrays import Bools, Floats
from app.stats.part import Number, Probability


class Boin(Escalation):
    kind: Literal["boin"]
    too_low: Probability | None = Field(None, description="A rate that calls for escalation; 0.6 of the target.")
    too_high: Probability | None = Field(None, description="One that calls for de-escalation; 1.4 of the target.")
    elimination: Annotated[Number, Field(ge=0.5, lt=1)] = Field(
        0.95, description="A dose that is this likely to be above the target is dropped, with all above it."
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, high = self._rates
        if not low < self.target < high < 1:
            raise ValueError(f"too_low ({low:g}), target and too_high ({high:g}) must increase, and stay below 1")
        return self

    @property
    def _rates(self) -> tuple[float, float]:
        return self.too_low or 0.6 * self.target, self.too_high or 1.4 * self.target

    @property
    def boundaries(self) -> tuple[float, float]:
        """Escalate at an observed rate up to the first, and de-escalate from the second."""
        low, high = self._rates
        return _equally_likely(low, self.target), _equally_likely(self.target, high)

    def eliminated(self, progress: Progress) -> Bools:
        return likely_above(self.target, progress.events, progress.outcomes, self.elimination)

    def choose(self, progress: Progress, safe: Bools, reachable: Bools) -> Choice:
        (up, down), at = self.boundaries, (np.arange(len(safe)), progress.current)
        events, outcomes = progress.events[at], progress.outcomes[at]
        move = ((events <= up * outcomes).astype(int) - (events >= down * outcomes)) * (outcomes > 0)
        tried = safe & (progress.outcomes > 0)
        # Pooled doses tie: this takes the highest of them below the target, and the lowest above it.
        estimate = isotonic(progress.events, progress.outcomes, tried) + 1e-10 * np.arange(safe.shape[1])
        return Choice(np.maximum(progress.current + move, 0), leading(-np.abs(estimate - self.target), tried))

    def describe_method(self) -> str:
        up, down = self.boundaries
        return (
            f"By BOIN, the dose rises if its observed rate of toxicity is at most {up:.3f}, and falls if it is at "
            f"least {down:.3f}. A dose that is more than {self.elimination:g} likely to exceed {self.target:g} is "
            "dropped with all above it. The dose whose isotonic estimate is closest to that target is selected."
        )


def _equally_likely(lower: float, upper: float) -> float:
    """The observed rate that favours neither of two true rates."""
    return float(np.log((1 - lower) / (1 - upper)) / np.log(upper * (1 - lower) / (lower * (1 - upper))))


def isotonic(events: Floats, outcomes: Floats, among: Bools) -> Floats:
    """[T, A]: rates that never fall with the dose, weighted by their precision under Beta(0.05, 0.05) priors.

    The estimate at i is the largest, over j <= i, of the least, over k >= i, of the mean of doses j to k.
    """
    rate = ((events + 0.05) / (outcomes + 0.1)).T
    weight = np.ascontiguousarray(among.T * (outcomes.T + 1.1) / (rate * (1 - rate)))
    weighted, estimate = weight * rate, np.zeros(weight.shape)
    for first in range(len(rate)):
        sums = zip(accumulate(weighted[first:]), accumulate(weight[first:]), strict=True)
        means = [total / np.maximum(size, 1e-300) for total, size in sums]
        for dose, least in enumerate(accumulate(reversed(means), np.minimum), 1):
            np.maximum(estimate[-dose], least, out=estimate[-dose])
    return estimate.T
