"""Each arm's own posterior, to the precision that a figure needs."""

from functools import cache

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats
from app.stats.models.regression.posterior import RegressionPosterior
from app.stats.models.regression.standard import Standardised
from app.stats.posterior import Posterior


def marginals(posterior: Posterior, shown: Bools) -> "Posterior | Drawn":
    """Of the first trial. Only the populations and arms that are `shown` need be defined."""
    return Drawn(posterior, shown) if isinstance(posterior, RegressionPosterior) else posterior


class Drawn:
    """From the draws that a regression has already. Asked itself, it would draw more, and sum them for each answer."""

    def __init__(self, posterior: RegressionPosterior, shown: Bools) -> None:
        @cache
        def parameters(view: Standardised) -> Floats:
            return np.asarray(view.parameters(view.fit.sampler.fewer.x))

        self._shape, self._sorted = (1, *shown.shape), {}
        for population, arm in np.argwhere(shown).tolist():
            if view := posterior.trials[0].view(population, 1 << arm, compared=False):
                values, weights = parameters(view)[arm], view.fit.sampler.fewer.weights.ravel()
                order = values.argsort()
                # A weight may be negative.
                self._sorted[0, population, arm] = (
                    values[order].astype(float),
                    np.maximum.accumulate(weights[order].cumsum(dtype=float)),
                )

    def quantile(self, probability: float) -> Estimate:
        found = np.full(self._shape, np.nan)
        for at, (values, below) in self._sorted.items():
            found[at] = values[np.searchsorted(below[:-1], probability)]
        return Estimate.exact(found)

    def above(self, value: Floats) -> Estimate:
        found, limits = np.full(self._shape, np.nan), np.broadcast_to(value, self._shape)
        for at, (values, below) in self._sorted.items():
            count = np.searchsorted(values, limits[at], side="right")
            found[at] = 1 - below[count - 1] if count else 1
        return Estimate.exact(found)
