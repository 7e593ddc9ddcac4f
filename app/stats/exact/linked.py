"""The posterior of two rates, where the control's has a beta prior and the log risk ratio a normal one.

The joint prior is cut off where the other rate would exceed 1. The integral runs over the control's log odds, and
within that over the other arm's log rate, each as a Legendre series on the window that holds the mass.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from app.stats.arrays import Batch, Bools, Estimate, Floats, Ints
from app.stats.averaging import quantile_between
from app.stats.contrast import Scale, moved
from app.stats.posterior import Effort

OUTER, INNER = 160, 56
_DROP = 20
"""A window ends where the log density has fallen this far."""
_STEPS = np.linspace(0, 1, 24)
_HALVINGS = 36


@cache
def _rule(count: int) -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on [0, 1], and the matrix from values at the nodes to the series of their integral."""
    nodes, weights = legendre.leggauss(count)
    series = legendre.legvander(nodes, count - 1) * weights[:, None] * (np.arange(count) + 0.5)
    return (nodes + 1) / 2, weights / 2, legendre.legint(series, lbnd=-1, axis=1) / 2


@dataclass(frozen=True)
class _Density(Batch):
    """On the window from `low` to `high` [...], by its values at the nodes [..., nodes]."""

    low: Floats
    high: Floats
    nodes: Floats
    values: Floats
    series: Floats
    log_total: Floats

    @classmethod
    def of(cls, log_density: Callable[[Floats], Floats], low: Floats, high: Floats, count: int) -> Self:
        unit, weights, integral = _rule(count)
        nodes = low[..., None] + (high - low)[..., None] * unit
        heights = log_density(nodes)
        values = np.exp(heights - heights.max(-1, keepdims=True))
        total = values @ weights
        values /= total[..., None]
        return cls(low, high, nodes, values, values @ integral, heights.max(-1) + np.log(total * (high - low)))

    def average(self, of: Floats) -> Floats:
        return np.asarray((self.values * of) @ _rule(of.shape[-1])[1])

    def doubt(self, of: Floats | float = 1.0) -> Floats:
        """The last terms of the series estimate the error of an average."""
        return np.asarray(np.abs((self.values * of) @ _rule(self.values.shape[-1])[2][:, -2:]).sum(-1) * 4)

    def above(self, x: Floats) -> Floats:
        place = np.clip(2 * (x - self.low) / (self.high - self.low) - 1, -1, 1)
        return np.asarray(1 - legendre.legval(place, np.moveaxis(self.series, -1, 0), tensor=False))


def _window(log_density: Callable[[Floats], Floats], low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """Of a density with one peak: the ends of its window, and about its greatest height."""
    for _ in range(12):
        heights = log_density(low[..., None] + (high - low)[..., None] * _STEPS)
        inside, step = heights > heights.max(-1, keepdims=True) - _DROP, (high - low) * _STEPS[1]
        outside = np.maximum([inside.argmax(-1) - 1, inside[..., ::-1].argmax(-1) - 1], 0)
        # A window that is found stays as it is, so that it does not depend on the rest of the batch.
        outside = outside * (outside.sum(0) > 3)
        if not outside.any():
            break
        low, high = low + step * outside[0], high - step * outside[1]
    return low, high, heights.max(-1)


@dataclass(frozen=True, eq=False)
class LinkedPosterior:
    control: int
    sign: int
    rows: Ints
    effort: Effort
    outer: _Density
    """[T, P]"""
    inner: _Density
    """[T, P, outer nodes]"""

    @classmethod
    @np.errstate(divide="ignore")
    def fit(
        cls, totals: Floats, beta: tuple[float, float], effect: tuple[float, float], control: int, **rest: Any
    ) -> Self:
        """`totals` are outcomes and events [2, T, P, 2], and `effect` the mean and sd of the log risk ratio."""
        (size, ones), (other_size, other_ones) = totals[..., control, None], totals[..., 1 - control, None, None]
        (a, b), (mean, sd) = beta, effect

        def given(z: Floats) -> tuple[Callable[[Floats], Floats], Floats, Floats, Floats]:
            centre = special.log_expit(z) + mean

            def log_density(t: Floats) -> Floats:
                zeros = special.xlogy(other_size - other_ones, np.abs(np.expm1(t)))
                return np.asarray(other_ones * t + zeros - ((t - centre[..., None]) / sd) ** 2 / 2 - np.log(sd))

            return log_density, *_window(log_density, np.minimum(centre, -20) - 7 * sd, np.zeros_like(z))

        def own(z: Floats) -> Floats:
            return np.asarray((a + ones) * special.log_expit(z) + (b + size - ones) * special.log_expit(-z))

        reach = np.full(size.shape[:-1], 20 + 2 * _DROP / min(a, b, 1))
        low, high, _ = _window(lambda z: own(z) + given(z)[3], -reach, reach)
        inner = _Density.of(*given(low[..., None] + (high - low)[..., None] * _rule(OUTER)[0])[:3], INNER)
        return cls(
            control, outer=_Density.of(lambda z: own(z) + inner.log_total, low, high, OUTER), inner=inner, **rest
        )

    def __getitem__(self, index: Ints) -> "LinkedPosterior":
        return replace(self, rows=self.rows[index], outer=self.outer[index], inner=self.inner[index])

    def best(self, contenders: Bools) -> Estimate:
        higher, error = self._checked(self._exceeds(self._rates))
        better = higher if self.sign > 0 else 1 - higher
        both = contenders.all(-1, keepdims=True)
        return Estimate(
            np.where(both, self._arms(1 - better, better), contenders), error[..., None] * both * np.ones(2)
        )

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        found = self._contrast_above(reference, scale, amount)
        self._checked(Estimate(found.value, found.error.max(-1)))
        return found

    def contrast_mean(self, reference: Ints) -> Estimate:
        mean = self.mean().value
        return Estimate.exact(self._but(reference, mean - mean[..., ::-1]))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        natural, reach = (np.asarray, 1.0) if scale == "difference" else (np.exp, 200.0)
        end = np.full((*self.outer.low.shape, 2), reach)
        value, error = quantile_between(
            lambda x: self._contrast_above(reference, scale, natural(x)), -end, end, probability, _HALVINGS
        )
        return Estimate(self._but(reference, natural(value)), natural(value + error) - natural(value))

    def above(self, value: Floats | float) -> Estimate:
        found = self._above(value)
        self._checked(Estimate(found.value, found.error.max(-1)))
        return found

    def mean(self) -> Estimate:
        return Estimate.exact(self._moment(1))

    def variance(self) -> Estimate:
        return Estimate.exact(self._moment(2) - self._moment(1) ** 2)

    def quantile(self, probability: float) -> Estimate:
        end = np.ones((*self.outer.low.shape, 2))
        return quantile_between(self._above, 0 * end, end, probability, _HALVINGS)

    def diagnostics(self, trial: int) -> dict[str, Any]:
        return {"method": "quadrature", "nodes": [OUTER, INNER]}

    @property
    def _rates(self) -> Floats:
        """[T, P, outer nodes]: the control's."""
        return np.asarray(special.expit(self.outer.nodes))

    def _arms(self, control: Floats, other: Floats) -> Floats:
        return np.stack([control, other][:: 1 - 2 * self.control], -1)

    @staticmethod
    def _but(reference: Ints, values: Floats) -> Floats:
        return np.where(np.arange(2) == reference[:, None, None], np.nan, values)

    def _moment(self, order: int) -> Floats:
        other = self.inner.average(np.exp(order * self.inner.nodes))
        return self._arms(self.outer.average(self._rates**order), self.outer.average(other))

    def _exceeds(self, limits: Floats) -> Estimate:
        """[T, P]: Pr(the other arm's rate exceeds the limit, which may depend on the control's)."""
        chance = self.inner.above(np.log(np.maximum(limits, 1e-300)))
        error = self.outer.doubt(chance) + self.outer.average(self.inner.doubt()) + np.exp(-_DROP)
        return Estimate(self.outer.average(chance).clip(0, 1), error)

    def _above(self, value: Floats | float) -> Estimate:
        values = np.broadcast_to(value, (*self.outer.low.shape, 2))
        own = self.outer.above(special.logit(values[..., self.control].clip(0, 1))).clip(0, 1)
        other = self._exceeds(values[..., 1 - self.control, None])
        return Estimate(self._arms(own, other.value), self._arms(self.outer.doubt(), other.error))

    def _contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        amounts = np.broadcast_to(amount, (*self.outer.low.shape, 2))
        forward, own = (reference == self.control)[:, None], amounts[..., self.control]
        amounts = np.where(forward, amounts[..., 1 - self.control], -own if scale == "difference" else 1 / own)
        value, error = self._exceeds(moved(scale, self._rates, amounts[..., None]))
        return Estimate(self._but(reference, self._arms(1 - value, value)), self._arms(error, error))

    def _checked(self, found: Estimate) -> Estimate:
        for row in self.rows[~(found.error <= self.effort.precision.sampled).all(1)]:
            self.effort.failures[int(row)] = "a probability could not be integrated to the precision needed"
        return found
