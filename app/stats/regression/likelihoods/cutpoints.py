"""The cutpoints of an ordinal model, as a function of free coefficients whose posterior is close to normal."""

import numpy as np
from scipy.special import log_ndtr, logit

from app.stats.arrays import Bools
from app.stats.regression.arrays import Reals
from app.stats.regression.terms import Term, independent

# Every coefficient has a normal prior. This one is divided out again, and the Dirichlet prior takes its place.
NOMINAL_SD = 30.0
LOG_TINY = np.log(1e-9)


class Cutpoints:
    """The first coefficient is the middle cutpoint, and each other one gives the gap that an inner level fills.

    A gap's posterior is much like a gamma with shape `prior + seen`, which for an unseen level is far from normal on
    any simple scale. So a gap is the quantile, at its coefficient's normal score, of the generalized exponential
    distribution (1 - exp(-g)) ** shape, which has the gamma's tails and a closed form.
    """

    def __init__(self, seen: Reals, prior: Reals) -> None:
        weights = seen + prior
        self.size = len(weights) - 1
        smoothed = np.cumsum(seen + np.maximum(prior, 1))
        rough = logit(smoothed[:-1] / smoothed[-1])
        middle = int(np.abs(rough).argmin())
        self.start = np.concatenate([[rough[middle]], np.zeros(self.size - 1)])
        self.weight = weights[1:-1, None]
        self.shape = np.minimum(self.weight, 3.0)
        self.unit = np.diff(rough)[:, None] / -np.log1p(-(0.5 ** (1 / np.maximum(self.shape, 1))))
        # Cutpoints add up the gaps outwards from the middle one.
        cut, gap = np.ogrid[: self.size, : self.size - 1]
        self.sums = np.hstack([np.ones((self.size, 1)), (gap < cut).astype(float) - (gap < middle)])

    @property
    def term(self) -> Term:
        """The term to give the model for these coefficients."""
        return independent(self.size, NOMINAL_SD, self.start)

    def _quantiles(self, v: Reals) -> tuple[Reals, Reals, Bools]:
        """Each gap in its unit, the logarithm of its share of the distribution, and where that share is tiny."""
        log_score = log_ndtr(v)
        log_power = log_score / self.shape
        small = log_power < LOG_TINY
        standard = -np.log(-np.expm1(log_power))
        standard[small] = np.exp(log_power[small])
        return standard, log_score, small

    def gaps(self, v: Reals) -> tuple[Reals, Reals, Reals]:
        """Each gap, its derivative by its coefficient, and the part of the log density that depends on it alone."""
        v = v[1:].astype(float)
        standard, log_score, small = self._quantiles(v)
        log_power = log_score / self.shape
        log_slope = np.log(self.unit / self.shape) + standard + log_power - log_score - (v**2 + np.log(2 * np.pi)) / 2
        gap = self.unit * standard
        log_mass = np.where(small, np.log(self.unit) + log_power, np.log(-np.expm1(-np.maximum(gap, 1e-300))))
        return gap, np.exp(log_slope), (self.weight - 1) * log_mass + log_slope

    def rise(self, v: Reals, gaps: Reals, slopes: Reals) -> Reals:
        """The derivative of the last of those, given the first two."""
        v = v[1:].astype(float)
        hazard = np.exp(-(v**2 + np.log(2 * np.pi)) / 2 - log_ndtr(v))
        mass = np.where(gaps < 1e-9, hazard / self.shape, slopes / np.expm1(gaps.clip(1e-9, 700)))
        return np.asarray((self.weight - 1) * mass + slopes / self.unit + (1 / self.shape - 1) * hazard - v)

    def cuts(self, v: Reals, gaps: Reals | None = None) -> Reals:
        """The cutpoints, rising, with the shape (level - 1, draw)."""
        if gaps is None:
            gaps = self.unit * self._quantiles(v[1:].astype(float))[0]
        return np.asarray(self.sums @ np.vstack([v[:1], gaps]))
