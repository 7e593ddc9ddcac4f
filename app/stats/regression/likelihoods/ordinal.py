"""Ordered levels, by the cumulative logit: logit Pr(level <= k) = cut[k] - predictor."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from app.stats.regression.arrays import Matrix, Reals, Whole
from app.stats.regression.likelihoods.binomial import Logit
from app.stats.regression.likelihoods.cutpoints import NOMINAL_SD, Cutpoints
from app.stats.regression.likelihoods.predictor import Predictor, column, logistic

STEP = 1e-3


def level_chances(cuts: Reals, eta: Reals) -> Reals:
    """The chance of each level, along the first axis, which `cuts` has and `eta` broadcasts against."""
    return np.diff(logistic(cuts - eta), axis=0, prepend=0, append=1)


class Ordinal:
    """Each row holds `counts` participants at one of the `levels` 0, 1, ...

    Where the predictor is zero, the levels' chances have a Dirichlet prior with the weights `prior`. The model must
    have `cutpoints.term` among its terms, beginning at coefficient number `first`.

    Pr(level k) = logistic(cut[k] - eta) logistic(eta - cut[k-1]) (1 - exp(cut[k-1] - cut[k])). So the likelihood is
    that of two binary rows and a factor for each gap, and the prior adds one row for each cutpoint.
    """

    def __init__(
        self, matrix: Matrix, levels: Whole, counts: ArrayLike, prior: Reals, first: int, offset: ArrayLike = 0.0
    ) -> None:
        self.levels, self.counts = levels, column(counts)[:, 0]
        self.cutpoints = Cutpoints(np.bincount(levels, self.counts, len(prior)).astype(float), prior)
        size = self.cutpoints.size
        self.own = slice(first, first + size)
        offsets = np.broadcast_to(np.asarray(offset, float), len(levels))
        self.predictor = Predictor(matrix, offsets)

        below, above = np.flatnonzero(levels < size), np.flatnonzero(levels > 0)
        rows = np.concatenate([below, above])
        cut = np.concatenate([levels[below], levels[above] - 1, np.arange(size)])
        shape = (len(cut), matrix.shape[1])
        picks_cut = sparse.csr_array((np.ones(len(cut)), first + cut, np.arange(len(cut) + 1)), shape)
        predictors = sparse.vstack([sparse.csr_array(matrix)[rows], sparse.csr_array((size, shape[1]))])
        self.binary = Logit(
            sparse.csr_array(picks_cut - predictors),
            np.concatenate([self.counts[below], np.zeros(len(above)), prior[:-1]]),
            np.concatenate([self.counts[rows], prior[:-1] + prior[1:]]),
            np.concatenate([-offsets[rows], np.zeros(size)]) if offsets.any() else None,
        )
        self.rows = self.binary.rows
        self.magnitude = self.binary.magnitude

    def _with_cuts(self, x: Reals, gaps: Reals) -> Reals:
        x = x.copy()
        x[self.own] = self.cutpoints.cuts(x[self.own], gaps)
        return x

    def _from_start(self, x: Reals) -> Reals:
        return np.asarray((x[self.own] - self.cutpoints.start[:, None]) / NOMINAL_SD)

    def log_density(self, x: Reals) -> Reals:
        gaps, _, alone = self.cutpoints.gaps(x[self.own])
        nominal = (self._from_start(x) ** 2).sum(axis=0) / 2
        return np.asarray(self.binary.log_density(self._with_cuts(x, gaps)) + alone.sum(axis=0) + nominal)

    def gradient(self, x: Reals) -> Reals:
        v = x[self.own].astype(float)
        gaps, slopes, _ = self.cutpoints.gaps(v)
        gradient = self.binary.gradient(self._with_cuts(x, gaps))
        own = self.cutpoints.sums.T @ gradient[self.own]
        own[1:] = own[1:] * slopes + self.cutpoints.rise(v, gaps, slopes)
        gradient[self.own] = own + self._from_start(x) / NOMINAL_SD
        return gradient

    def curvature(self, x: Reals) -> Reals:
        v = x[self.own].astype(float)
        down, here, up = (self.cutpoints.gaps(v + shift) for shift in (-STEP, 0, STEP))
        at_cuts = self._with_cuts(x, here[0])
        chain = np.eye(len(x))
        chain[self.own, self.own] = self.cutpoints.sums * np.append(1, here[1].mean(axis=1))
        curvature = chain.T @ self.binary.curvature(at_cuts) @ chain
        pull = (self.cutpoints.sums.T @ self.binary.gradient(at_cuts)[self.own])[1:]
        bend = (2 * here[2] - up[2] - down[2] + pull * (2 * here[0] - up[0] - down[0])) / STEP**2
        inner = np.arange(self.own.start + 1, self.own.stop)
        curvature[inner, inner] += np.maximum(bend.mean(axis=1), 0.5)
        return curvature

    def observed(self) -> Reals:
        return np.asarray(np.eye(self.cutpoints.size + 1)[self.levels] * self.counts[:, None])

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        chances = level_chances(self.cutpoints.cuts(x[self.own]), self.predictor(x).T)
        return rng.multinomial(self.counts.astype(int), chances.T.clip(0)).astype(float)
