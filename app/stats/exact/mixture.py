"""A finite mixture of distributions of one family."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Floats, pick
from app.stats.contrast import Scale
from app.stats.exact.distributions import Distribution

_HALVINGS = 56


@dataclass(frozen=True)
class Mixture(Distribution):
    """The weights and every parameter of the components have the same shape, whose last axis is the component."""

    weights: Floats
    components: Distribution

    @classmethod
    def of(cls, distribution: Distribution) -> "Mixture":
        if isinstance(distribution, Mixture):
            return distribution
        return cls(np.ones_like(distribution.spread())[..., None], distribution[..., None])

    @classmethod
    def weighed(cls, log_weights: Floats, components: Distribution) -> "Mixture":
        """From the logarithms of weights that need not add up to 1."""
        weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
        return cls(weights / weights.sum(-1, keepdims=True), components)

    def mean(self) -> Floats:
        return np.asarray((self.weights * self.components.mean()).sum(-1, where=self.weights != 0))

    def variance(self) -> Floats:
        about_mean = self.components.variance() + (self.components.mean() - self.mean()[..., None]) ** 2
        return np.asarray((self.weights * about_mean).sum(-1, where=self.weights != 0))

    def quantile(self, probability: Floats | float) -> Floats:
        """By bisection, between the components' own quantiles."""
        ends = self.components.quantile(np.asarray(probability)[..., None])
        low, high = self._least(ends), -self._least(-ends)
        for _ in range(_HALVINGS if (low < high).any() else 0):
            middle = (low + high) / 2
            below = (self.weights * self.components.cdf(middle[..., None])).sum(-1) < probability
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        chosen = pick(self.weights, rng.random(shape))
        return self.components[(*np.indices(self.weights.shape[:-1], sparse=True), chosen)].draw(rng, shape)

    def cdf(self, x: Floats) -> Floats:
        return self._average(lambda each: each.cdf(x))

    def log_density(self, x: Floats) -> Floats:
        return np.log(self._average(lambda each: np.exp(each.log_density(x))))

    def window(self, reach: float) -> tuple[Floats, Floats]:
        low, high = self.components.window(reach)
        return self._least(low), -self._least(-high)

    def spread(self) -> Floats:
        return self._least(self.components.spread())

    def rounding(self) -> Floats:
        return np.asarray((self.weights * self.components.rounding()).sum(-1))

    def knots_z(self, offsets: Floats) -> Floats:
        return self.components.knots_z(offsets).reshape(*self.weights.shape[:-1], -1)

    def log_density_z(self, z: Floats) -> Floats:
        return np.log(self._average(lambda each: np.exp(each.log_density_z(z))))

    def cdf_z(self, z: Floats) -> Floats:
        return self._average(lambda each: each.cdf_z(z))

    def moved_z(self, scale: Scale, z: Floats, amount: Floats) -> Floats:
        return self.components.moved_z(scale, z, amount)

    def _average(self, function: Callable[[Distribution], Floats]) -> Floats:
        """One component at a time: NumPy is slow along a short last axis."""
        count = self.weights.shape[-1]
        return np.asarray(sum(self.weights[..., each] * function(self.components[..., each]) for each in range(count)))

    def _least(self, values: Floats) -> Floats:
        return np.asarray(np.where(self.weights == 0, np.inf, values).min(-1))
