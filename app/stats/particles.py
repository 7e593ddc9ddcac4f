"""The posterior of a small model with a density of its own, as weighted points: a grid, or draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale, contrast

RESAMPLED = 0.4
"""What a draw is taken to be worth, against an independent one, when it was resampled from weighted draws."""


def draws_for(precision: float) -> int:
    """So many resampled draws give any probability that standard error."""
    return round(0.25 / RESAMPLED / precision**2)


@dataclass(frozen=True, eq=False)
class Particles:
    """Every population shares it. An error is the distance from what the coarser weights give, or Monte Carlo's."""

    values: NDArray[np.floating[Any]]
    """[T or 1, A, S]: each arm's parameter."""
    weights: NDArray[np.floating[Any]]
    """[T, S], with a sum of 1."""
    coarse: Floats | None
    """[T, S]: the weights of a coarser grid on the same points; None for draws."""
    sign: int
    populations: int
    efficiency: float = field(default=1.0, kw_only=True)

    def __getitem__(self, index: Ints) -> Self:
        return replace(
            self,
            values=self.values if len(self.values) == 1 else self.values[index],
            weights=self.weights[index],
            coarse=None if self.coarse is None else self.coarse[index],
        )

    def average(self, values: NDArray[Any]) -> Estimate:
        """[T, P, A] from [T or 1, A, S]."""
        values = values.astype(self.weights.dtype, copy=False)
        mean = summed(values, self.weights)
        if self.coarse is not None:
            error = np.abs(summed(values, self.coarse) - mean)
        else:
            squares = self.weights**2 / self.efficiency
            error = np.sqrt(summed((values - mean[..., None]) ** 2, squares) + squares.sum(1)[:, None] ** 2)
        return Estimate(self.spread(mean), self.spread(error))

    def spread(self, by_arm: NDArray[Any]) -> Floats:
        return by_arm.astype(float)[:, None].repeat(self.populations, 1)

    def best(self, contenders: Bools) -> Estimate:
        scores = np.where(contenders[:, 0, :, None], self.sign * self.values, -np.inf)
        return self.average((scores.argmax(1)[:, None] == np.arange(scores.shape[1])[:, None]) & (scores > -np.inf))

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        return self._others(reference, self.average(self._contrasts(reference, scale) > self._limit(amount)))

    def contrast_mean(self, reference: Ints) -> Estimate:
        return self._others(reference, self.average(self._contrasts(reference, "difference")))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        return self._others(reference, self._quantile(self._contrasts(reference, scale), probability))

    def above(self, value: Floats | float) -> Estimate:
        return self.average(self.values > self._limit(value))

    def mean(self) -> Estimate:
        return self.average(self.values)

    def variance(self) -> Estimate:
        return self.average((self.values - self.mean().value[:, 0, :, None]) ** 2)

    def quantile(self, probability: float) -> Estimate:
        return self._quantile(self.values, probability)

    def diagnostics(self, trial: int) -> dict[str, Any]:
        method = "importance sampling" if self.coarse is None else "quadrature"
        effective = round(float(1 / (self.weights[trial] ** 2).sum()))
        return {"method": method, "points": self.weights.shape[1], "effective_points": effective}

    def _limit(self, value: Floats | float) -> Floats:
        """[T or 1, A or 1, 1]"""
        limit = np.asarray(value, float).reshape((1,) * (3 - np.ndim(value)) + np.shape(value))[:, 0, :, None]
        return limit[:1] if (limit == limit[:1]).all() else limit

    def _contrasts(self, reference: Ints, scale: Scale) -> Floats:
        values: Any = np.broadcast_to(self.values, (len(reference), *self.values.shape[1:]))
        return contrast(scale, values, values[np.arange(len(reference)), reference, None])

    def _others(self, reference: Ints, estimate: Estimate) -> Estimate:
        estimate.value[np.arange(len(reference)), :, reference] = np.nan
        return estimate

    def _quantile(self, values: NDArray[Any], probability: float) -> Estimate:
        values = np.broadcast_to(values, (len(self.weights), *values.shape[1:]))
        order = values.argsort(-1)
        cumulative = np.take_along_axis(self.weights[:, None], order, -1).cumsum(-1, dtype=float)

        def at(share: Any) -> Floats:
            rank = (cumulative[..., :-1] < share).sum(-1, keepdims=True)
            return np.take_along_axis(values, np.take_along_axis(order, rank, -1), -1)

        quantile = at(probability)
        error = 2 * self.average(values <= quantile).error[:, 0, :, None]
        width = at(probability + error) - at(probability - error)
        return Estimate(self.spread(quantile[..., 0]), self.spread(width[..., 0] / 4))


@dataclass(frozen=True, eq=False)
class ByPopulation:
    """The particles of each population, side by side."""

    parts: Sequence[Particles]

    def __getitem__(self, index: Ints) -> "ByPopulation":
        return ByPopulation([part[index] for part in self.parts])

    def best(self, contenders: Bools) -> Estimate:
        return self._joined(Particles.best, contenders)

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        return self._joined(lambda part, own: part.contrast_above(reference, scale, own), amount)

    def contrast_mean(self, reference: Ints) -> Estimate:
        return self._joined(lambda part, _: part.contrast_mean(reference))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        return self._joined(lambda part, _: part.contrast_quantile(reference, scale, probability))

    def above(self, value: Floats | float) -> Estimate:
        return self._joined(Particles.above, value)

    def mean(self) -> Estimate:
        return self._joined(lambda part, _: part.mean())

    def variance(self) -> Estimate:
        return self._joined(lambda part, _: part.variance())

    def quantile(self, probability: float) -> Estimate:
        return self._joined(lambda part, _: part.quantile(probability))

    def diagnostics(self, trial: int) -> dict[str, Any]:
        return self.parts[0].diagnostics(trial)

    def _joined(self, answer: Callable[[Particles, Any], Estimate], given: Any = 0.0) -> Estimate:
        trials, arms, _ = self.parts[0].values.shape
        given = np.broadcast_to(given, (trials, len(self.parts), arms))
        return Estimate(*np.concatenate([answer(part, given[:, [at]]) for at, part in enumerate(self.parts)], 2))


def normalised(log_weights: NDArray[Any]) -> NDArray[Any]:
    """In place, along the last axis."""
    log_weights -= log_weights.max(-1, keepdims=True)
    # Weights below this add nothing, and underflow is slow.
    weights: NDArray[Any] = np.exp(
        np.maximum(log_weights, -40 if log_weights.itemsize == 4 else -300, out=log_weights), out=log_weights
    )
    weights /= weights.sum(-1, keepdims=True)
    return weights


def summed(values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    total: NDArray[Any] = weights @ values[0].T if len(values) == 1 else (values @ weights[..., None])[..., 0]
    return total
