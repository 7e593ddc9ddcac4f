"""Posterior predictive checks: do new data from the fitted model look like the real ones?"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from app.stats.regression.arrays import Reals
from app.stats.regression.model import Likelihood


@dataclass(frozen=True)
class Check:
    """Totals with the shape (group, feature). `tail` is the two-sided mid-p of the real total among the new ones."""

    observed: Reals
    expected: Reals
    low: Reals
    high: Reals
    tail: Reals


def predictive_check(
    likelihood: Likelihood, x: Reals, groups: "csr_array[np.float64]", rng: np.random.Generator
) -> Check:
    """Compare totals over `groups`, a 0/1 matrix with the shape (group, data row), for equally weighted draws `x`."""
    observed = groups @ likelihood.observed()
    new = np.stack([groups @ likelihood.replicate(draw[:, None], rng) for draw in x.T])
    below = (new < observed).mean(axis=0) + (new == observed).mean(axis=0) / 2
    low, high = np.quantile(new, [0.025, 0.975], axis=0)
    return Check(observed, new.mean(axis=0), low, high, 2 * np.minimum(below, 1 - below))
