"""Continuous outcomes, summarised by cell."""

import numpy as np
from numpy.typing import ArrayLike

from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.likelihoods.predictor import Predictor, column, total


class Normal:
    """Each row holds `counts` values, with their mean and the sum of their `squares` about that mean.

    The predictor is the mean, and coefficient number `log_sd` holds the logarithm of the residual standard deviation.
    For estimates with known standard errors, pin that coefficient to zero and give `counts` as 1 / error².
    """

    magnitude = np.inf  # The outcome's units are unknown.

    def __init__(
        self,
        matrix: Matrix,
        means: ArrayLike,
        counts: ArrayLike,
        squares: ArrayLike,
        log_sd: int,
        offset: ArrayLike | None = None,
    ) -> None:
        self.predictor = Predictor(matrix, offset)
        self.means, self.counts, self.squares = column(means), column(counts), column(squares)
        self.log_sd = log_sd
        self.rows = self.predictor.rows

    def _misfit(self, x: Reals, residuals: Reals) -> Reals:
        """The sum of squared errors, in units of the variance."""
        return np.asarray((total(self.counts, residuals**2) + self.squares.sum()) * np.exp(-2 * x[self.log_sd]))

    def log_density(self, x: Reals) -> Reals:
        return np.asarray(-self.counts.sum() * x[self.log_sd] - self._misfit(x, self.means - self.predictor(x)) / 2)

    def gradient(self, x: Reals) -> Reals:
        residuals = self.means - self.predictor(x)
        gradient = self.predictor.pull(self.counts * residuals) * np.exp(-2 * x[self.log_sd])
        gradient[self.log_sd] += self._misfit(x, residuals) - self.counts.sum()
        return np.asarray(gradient)

    def curvature(self, x: Reals) -> Reals:
        curvature = self.predictor.gram(self.counts * np.exp(-2 * x[self.log_sd]).mean())
        # Observed and expected information, averaged: they agree at the mode, and either alone overshoots on one side.
        misfit = self._misfit(x, self.means - self.predictor(x)).mean()
        curvature[self.log_sd, self.log_sd] += misfit + self.counts.sum()
        return curvature

    def _features(self, means: Reals, squares: Reals) -> Reals:
        centre = (self.counts * self.means).sum() / max(self.counts.sum(), 1)
        return np.hstack([self.counts * means, squares + self.counts * (means - centre) ** 2])

    def observed(self) -> Reals:
        return self._features(self.means, self.squares)

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        sd = np.exp(x[self.log_sd])
        means = rng.normal(self.predictor(x), sd / np.sqrt(self.counts))
        return self._features(means, sd**2 * rng.gamma(np.maximum(self.counts - 1, 0) / 2, 2))
