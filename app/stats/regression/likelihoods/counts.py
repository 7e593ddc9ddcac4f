"""Counts over an exposure: Poisson, which also gives piecewise-exponential times to event, and negative binomial."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, gammaln

from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.likelihoods.predictor import Predictor, column, logistic, softplus, total


def time_at_risk(days: Reals, cuts: ArrayLike) -> Reals:
    """The days that each follow-up spends in each interval, with the shape (..., len(cuts) + 1)."""
    starts = np.concatenate([[0.0], np.asarray(cuts, float)])
    return np.asarray(np.clip(days[..., None] - starts, 0, np.diff(starts, append=np.inf)))


class Poisson:
    """The predictor is the log rate of events for a unit of exposure.

    With a row for each cell and interval of follow-up, it is the log hazard of a piecewise-exponential model.
    """

    def __init__(self, matrix: Matrix, events: ArrayLike, exposure: ArrayLike, offset: ArrayLike | None = None) -> None:
        self.predictor = Predictor(matrix, offset)
        self.events, self.exposure = column(events), column(exposure)
        self.rows = self.predictor.rows
        self.magnitude = 10 * float(self.events.sum())

    def _expected(self, x: Reals) -> Reals:
        return self.exposure.astype(x.dtype) * np.exp(self.predictor(x))

    def log_density(self, x: Reals) -> Reals:
        eta = self.predictor(x)
        return total(self.events, eta) - total(self.exposure, np.exp(eta))

    def gradient(self, x: Reals) -> Reals:
        return self.predictor.pull(self.events.astype(x.dtype) - self._expected(x))

    def curvature(self, x: Reals) -> Reals:
        return self.predictor.gram(self._expected(x))

    def observed(self) -> Reals:
        return self.events

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        return rng.poisson(self._expected(x)).astype(float)


class NegativeBinomial:
    """Counts whose rate differs between participants: a row is one participant, and the predictor the log mean rate.

    The variance is mean + mean² / shape, and coefficient number `log_shape` holds the shape's logarithm.
    """

    magnitude = np.inf

    def __init__(
        self, matrix: Matrix, events: ArrayLike, exposure: ArrayLike, log_shape: int, offset: ArrayLike = 0.0
    ) -> None:
        self.predictor = Predictor(matrix, np.log(column(exposure)) + column(offset))
        self.events, self.log_shape = column(events), log_shape
        self.rows = self.predictor.rows
        self.distinct, self.repeats = map(column, np.unique(self.events, return_counts=True))

    def _parts(self, x: Reals) -> tuple[Reals, Reals]:
        """The logarithm of mean / shape, and the shape."""
        return self.predictor(x) - x[self.log_shape], np.exp(x[self.log_shape])

    def log_density(self, x: Reals) -> Reals:
        eta, shape = self._parts(x)
        soft = softplus(eta)
        ways = total(self.repeats, gammaln(self.distinct + shape) - gammaln(shape))
        return np.asarray(ways + total(self.events, eta - soft) - shape * soft.sum(axis=0))

    def gradient(self, x: Reals) -> Reals:
        eta, shape = self._parts(x)
        slopes = self.events - (self.events + shape) * logistic(eta)
        ways = total(self.repeats, digamma(self.distinct + shape) - digamma(shape))
        gradient = self.predictor.pull(slopes)
        gradient[self.log_shape] += shape * (ways - softplus(eta).sum(axis=0)) - slopes.sum(axis=0)
        return gradient

    def curvature(self, x: Reals) -> Reals:
        eta, shape = self._parts(x)
        share = logistic(eta)
        curvature = self.predictor.gram((self.events + shape) * share * (1 - share))
        # The shape is orthogonal to the mean in expectation, and its own curvature is simplest as a difference.
        step = 0.01 * (np.arange(len(x)) == self.log_shape)[:, None]
        change = (self.gradient(x - step) - self.gradient(x + step))[self.log_shape].mean() / 0.02
        curvature[self.log_shape, self.log_shape] += max(change, 0)
        return curvature

    def observed(self) -> Reals:
        return np.hstack([self.events, self.events == 0])

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        eta, shape = self._parts(x)
        events = rng.poisson(rng.gamma(shape, np.exp(eta))).astype(float)
        return np.hstack([events, events == 0])
