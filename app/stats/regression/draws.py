"""Weighted draws, and estimates from them with their Monte Carlo errors."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.regression.arrays import Reals


@dataclass(frozen=True)
class Draws:
    """`x` has the shape (coefficient, draw), and `weights` the shape (member, group), with a sum of 1.

    Groups are independent and their members are not: a group is an antithetic pair, or a Markov chain. A weight may be
    negative, where draws serve as a control variate.
    """

    x: Reals
    weights: Reals
    stream: object = field(default_factory=object)
    """Later draws of one stream begin with the earlier ones, and have either more groups or more members."""

    def average(self, values: NDArray[Any]) -> tuple[Reals, Reals]:
        """The posterior mean of `values`, with the shape (..., draw), and its standard error."""
        weights = self.weights.astype(self.x.dtype)
        by_group = (values.reshape(*values.shape[:-1], *weights.shape) * weights).sum(axis=-2)
        mean = by_group.sum(axis=-1, dtype=float)
        by_group -= mean[..., None].astype(weights.dtype) * weights.sum(axis=0)
        return mean, np.sqrt(np.einsum("...i,...i->...", by_group, by_group), dtype=float)

    def probability(self, events: NDArray[Any]) -> tuple[Reals, Reals]:
        """The same for events. One that no draw shows has the error of a single draw, not an error of zero."""
        mean, error = self.average(events)
        return mean.clip(0, 1), np.hypot(error, np.vdot(self.weights, self.weights))

    def quantile(self, values: Reals, share: float) -> tuple[Reals, Reals]:
        """A quantile of `values`, and its error, which is that of its share carried through the distribution."""
        order = values.argsort(axis=-1)
        cumulative = np.maximum.accumulate(self.weights.ravel()[order].cumsum(axis=-1), axis=-1)

        def at(shares: Reals) -> Reals:
            rank = (cumulative[..., :-1] < shares[..., None]).sum(axis=-1, keepdims=True)
            return np.take_along_axis(values, np.take_along_axis(order, rank, -1), -1)[..., 0].astype(float)

        quantile = at(np.asarray(share))
        _, error = self.probability(values <= quantile[..., None])
        return quantile, (at(np.asarray(share + 2 * error)) - at(np.asarray(share - 2 * error))) / 4

    def thinned(self, effective: float) -> "Draws":
        """Evenly spaced pairs that are worth so many independent draws, or all if that would save little."""
        members, groups = self.weights.shape
        share = effective * np.vdot(self.weights, self.weights)
        if members != 2 or not share < 0.7:
            return self
        kept = np.linspace(0, groups - 1, int(share * groups) + 1).astype(int)
        weights = self.weights[:, kept]
        return Draws(self.x[:, np.concatenate([kept, kept + groups])], weights / weights.sum())


class Derived:
    """The values [value, draw] of one costly function of draws, computed only for the draws that are new."""

    def __init__(self) -> None:
        self._stream: object = None
        self._values: Reals = np.empty((0, 0, 0))

    def of(self, draws: Draws, function: Callable[[Reals], Reals]) -> Reals:
        def computed(some: Reals) -> Reals:
            return function(some.reshape(len(some), -1)).reshape(-1, *some.shape[1:])

        x, (_, members, groups) = draws.x.reshape(len(draws.x), *draws.weights.shape), self._values.shape
        if draws.stream is not self._stream:
            self._values = computed(x)
        elif x.shape[1] > members:
            self._values = np.concatenate([self._values, computed(x[:, members:])], axis=1)
        elif x.shape[2] > groups:
            self._values = np.concatenate([self._values, computed(x[:, :, groups:])], axis=2)
        self._stream = draws.stream
        return self._values.reshape(len(self._values), -1)
