"""Binary outcomes, counted by cell, with a logit or a probit link."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr

from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.likelihoods.predictor import Predictor, column, logistic, total


class Binomial(ABC):
    """`events` among `trials` in each row."""

    def __init__(self, matrix: Matrix, events: ArrayLike, trials: ArrayLike, offset: ArrayLike | None = None) -> None:
        self.predictor = Predictor(matrix, offset)
        self.events, self.trials = column(events), column(trials)
        self.rows = self.predictor.rows
        self.magnitude = float(self.trials.sum())

    @staticmethod
    @abstractmethod
    def rate(eta: Reals) -> Reals:
        """The inverse link."""

    def observed(self) -> Reals:
        return self.events

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        return rng.binomial(self.trials.astype(int), self.rate(self.predictor(x))).astype(float)


class Logit(Binomial):
    """The predictor is the log odds of an event."""

    @staticmethod
    def rate(eta: Reals) -> Reals:
        return logistic(eta)

    def log_density(self, x: Reals) -> Reals:
        # y eta - n log(1 + exp(eta)), in a form that cannot overflow. This is the hot loop, so it works in place.
        work = self.predictor(x)
        result = total(self.events - self.trials / 2, work)
        result -= total(self.trials / 2, np.abs(work, out=work))
        np.exp(np.negative(work, out=work), out=work)
        work += 1
        result -= total(self.trials, np.log(work, out=work))
        return result

    def gradient(self, x: Reals) -> Reals:
        expected = self.trials.astype(x.dtype) * logistic(self.predictor(x))
        return self.predictor.pull(self.events.astype(x.dtype) - expected)

    def curvature(self, x: Reals) -> Reals:
        rate = logistic(self.predictor(x))
        return self.predictor.gram(self.trials.astype(x.dtype) * rate * (1 - rate))


class Probit(Binomial):
    """The predictor is the normal score of the chance of an event."""

    @staticmethod
    def rate(eta: Reals) -> Reals:
        return np.asarray(ndtr(eta))

    def log_density(self, x: Reals) -> Reals:
        eta = self.predictor(x)
        return total(self.events, log_ndtr(eta)) + total(self.trials - self.events, log_ndtr(-eta))

    def gradient(self, x: Reals) -> Reals:
        eta = self.predictor(x)
        return self.predictor.pull(self.events * _mills(eta) - (self.trials - self.events) * _mills(-eta))

    def curvature(self, x: Reals) -> Reals:
        eta = self.predictor(x)
        up, down = _mills(eta), _mills(-eta)
        return self.predictor.gram(self.events * up * (up + eta) + (self.trials - self.events) * down * (down - eta))


def _mills(eta: Reals) -> Reals:
    """The normal density over its distribution function."""
    eta = eta.astype(float)
    return np.asarray(np.exp(-0.5 * eta**2 - log_ndtr(eta)) / np.sqrt(2 * np.pi))
