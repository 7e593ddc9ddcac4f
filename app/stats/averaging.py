"""A finite mixture of posteriors of any kind: Bayesian model averaging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from scipy.special import ndtri

from app.stats.arrays import Bools, Estimate, Floats, Ints, pack
from app.stats.contrast import Scale
from app.stats.posterior import Posterior

Averaged = TypeVar("Averaged", bound=Posterior)
_STRAIGHT = 4.0


@np.errstate(divide="ignore", invalid="ignore")
def quantile_between(
    above: Callable[[Floats], Estimate], low: Floats, high: Floats, probability: float, halvings: int
) -> Estimate:
    """From the probability of exceeding a value, to the precision that so many halvings would give.

    On the scale of normal scores a distribution function is nearly straight, so once both ends have a score, false
    position (the Illinois kind) needs few steps. A value that is found stays, so it does not depend on the others.
    """
    wanted, unknown = (high - low) / 2**halvings, np.full(low.shape, np.nan)
    value, error, under, over, side = (low + high) / 2, high - low, unknown, unknown, unknown
    for _ in range(2 * halvings):
        if not (pending := error > wanted).any():
            break
        slope = (over - under) / (high - low)
        value = np.where(pending, np.where(np.isfinite(slope), low - under / slope, (low + high) / 2), value)
        chance = above(value).value
        beyond, score = chance > 1 - probability, -ndtri(chance) - ndtri(probability)
        score = np.where(np.abs(score) < _STRAIGHT, score, np.nan)
        kept = np.where(beyond == side, 0.5, 1)
        low, under = np.where(beyond, value, low), np.where(beyond, score, under * kept)
        high, over = np.where(beyond, high, value), np.where(beyond, over * kept, score)
        left = np.fmin(high - low, 4 * np.abs(score) / slope) * ~np.isnan(chance)
        error, side = np.where(pending, left, error), beyond
    return Estimate(value, error)


@dataclass(frozen=True, eq=False)
class MixturePosterior(Generic[Averaged]):
    components: Sequence[Averaged]
    weigh: Callable[[Sequence[Averaged], Ints | None], Estimate]
    """The posterior probabilities [C, T, P, A] of the components, where any axis but C may have a length of 1.

    Like is compared with like, so it is told which arms each answer compares [T, P, A], one bit an arm, or None.
    """
    shape: tuple[int, int]
    """P and A."""
    halvings: int = 32
    """For a quantile."""

    def __getitem__(self, index: Ints) -> Self:
        return replace(self, components=[cast(Averaged, each[index]) for each in self.components])

    def best(self, contenders: Bools) -> Estimate:
        return self._average(lambda each: each.best(contenders), pack(contenders)[..., None])

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        return self._average(lambda each: each.contrast_above(reference, scale, amount), self._pairs(reference))

    def contrast_mean(self, reference: Ints) -> Estimate:
        return self._average(lambda each: each.contrast_mean(reference), self._pairs(reference))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        own = [each.contrast_quantile(reference, scale, probability) for each in self.components]
        return self._quantile(own, lambda amount: self.contrast_above(reference, scale, amount), probability)

    def above(self, value: Floats | float) -> Estimate:
        return self._average(lambda each: each.above(value), None)

    def mean(self) -> Estimate:
        return self._average(lambda each: each.mean(), None)

    def variance(self) -> Estimate:
        centre = self.mean().value

        def about_centre(each: Averaged) -> Estimate:
            variance, mean = each.variance(), each.mean()
            gap = mean.value - centre
            return Estimate(variance.value + gap**2, np.hypot(variance.error, 2 * gap * mean.error))

        return self._average(about_centre, None)

    def quantile(self, probability: float) -> Estimate:
        return self._quantile([each.quantile(probability) for each in self.components], self.above, probability)

    def diagnostics(self, trial: int) -> dict[str, Any]:
        weights = self.weigh(self[np.array([trial])].components, None).value.reshape(len(self.components), -1)[:, 0]
        return {
            "method": "mixture",
            "weights": [None if np.isnan(weight) else weight for weight in weights.tolist()],
            "components": [each.diagnostics(trial) for each in self.components],
        }

    def _pairs(self, reference: Ints) -> Ints:
        return 1 << np.arange(self.shape[1]) | 1 << reference[:, None, None].astype(np.int64)

    def _average(self, ask: Callable[[Averaged], Estimate], compared: Ints | None) -> Estimate:
        weights, doubt = self.weigh(self.components, compared)
        values, errors = np.array([ask(each) for each in self.components]).swapaxes(0, 1)
        value = (weights * values).sum(0)
        # The weights' errors are not independent, as they add up to 0, so this is a bound on their part.
        error = np.hypot(np.sqrt(((weights * errors) ** 2).sum(0)), (doubt * np.abs(values - value)).sum(0))
        return Estimate(value, np.where(np.isnan(value), 0, error))

    def _quantile(self, own: list[Estimate], above: Callable[[Floats], Estimate], probability: float) -> Estimate:
        """It lies between the components' own."""
        values, errors = np.array(own).swapaxes(0, 1)
        defined = ~np.isnan(values).any(0)
        low, high = (np.where(defined, end, 1) for end in (values.min(0), values.max(0)))
        found = quantile_between(above, low, high, probability, self.halvings)
        return Estimate(np.where(defined, found.value, np.nan), found.error + errors.max(0))
