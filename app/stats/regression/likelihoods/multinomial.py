"""Unordered categories, by the multinomial logit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.likelihoods.predictor import Predictor


class Multinomial:
    """`counts` has the shape (row, category). Each category has a matrix, whose predictor is its log weight."""

    def __init__(self, matrices: Sequence[Matrix], counts: ArrayLike) -> None:
        self.predictors = [Predictor(matrix) for matrix in matrices]
        self.counts = np.asarray(counts, float).T[:, :, None]
        self.trials = self.counts.sum(axis=0)
        self.rows = self.counts.size
        self.magnitude = float(self.trials.sum())

    def _logits(self, x: Reals) -> Reals:
        return np.stack([predictor(x) for predictor in self.predictors])

    def log_density(self, x: Reals) -> Reals:
        logits = self._logits(x)
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return np.asarray(self.counts.ravel().astype(x.dtype) @ logits.reshape(self.rows, x.shape[1]))

    def gradient(self, x: Reals) -> Reals:
        slopes = self.counts - self.trials * softmax(self._logits(x), axis=0)
        return np.asarray(sum(each.pull(slope) for each, slope in zip(self.predictors, slopes, strict=True)))

    def curvature(self, x: Reals) -> Reals:
        shares = softmax(self._logits(x).astype(float), axis=0)
        return np.asarray(
            sum(
                first.gram(self.trials * shares[j] * ((j == k) - shares[k]), second)
                for j, first in enumerate(self.predictors)
                for k, second in enumerate(self.predictors)
            )
        )

    def observed(self) -> Reals:
        return self.counts[:, :, 0].T

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        shares = softmax(self._logits(x)[:, :, 0].T, axis=1)
        return rng.multinomial(self.trials[:, 0].astype(int), shares).astype(float)
