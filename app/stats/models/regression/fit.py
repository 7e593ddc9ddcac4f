"""One regression fitted to some participants of one trial."""

from functools import cached_property

import numpy as np

from app.stats.arrays import Bools, Floats, Ints
from app.stats.layout import Layout
from app.stats.models.regression.columns import Columns
from app.stats.models.regression.effects import ARM
from app.stats.models.regression.families import Family
from app.stats.models.regression.rows import Rows, Variables, take
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.predictor import Predictor
from app.stats.regression.model import Model
from app.stats.regression.sampler import Sampler

CHUNK = 200_000


class Fit:
    """`included` says whose outcomes the family was made for."""

    def __init__(
        self,
        layout: Layout,
        variables: Variables,
        family: Family,
        included: Bools,
        rng: np.random.Generator,
        precision: float,
    ) -> None:
        self.family, self.variables, self.included = family, variables, included
        self.columns = columns = Columns(family.settings, layout, variables, family)
        apart = [] if family.apart is None else [family.apart]
        self.cells, cell = variables.distinct(take(variables.rows, included), apart)
        matrix, offset = columns.matrix(self.cells)
        own, self.likelihood = family.likelihood(matrix, cell, offset)
        model = Model([*own, *(block.term for block in columns.blocks)], self.likelihood)
        self.sampler = Sampler(model, rng, precision, np.arange(columns.starts[columns.timeless]))

    def predictors(self, rows: Rows, x: Reals) -> Reals:
        """[layer, row, draw], for draws of all coefficients."""
        return Predictor(*self.columns.matrix(rows))(x).reshape(self.family.layers, -1, x.shape[1])


class Standardised:
    """Each arm's parameter, had every one of some participants received it in the latest bucket of time."""

    def __init__(self, fit: Fit, kinds: Rows, weights: Floats) -> None:
        self.fit, self.weights = fit, weights
        self.arms = fit.variables.levels[ARM]
        index: Ints = np.arange(self.arms * len(weights))
        rows = take(kinds, index % len(weights)) | {ARM: index // len(weights)}
        self.predictor = Predictor(*fit.columns.matrix(rows, timeless=True))
        self._latest: tuple[Reals, Reals] | None = None

    @cached_property
    def _mean_rows(self) -> Floats:
        each_arm = (np.eye(self.arms)[:, :, None] * self.weights).reshape(self.arms, -1)
        return np.asarray(each_arm @ self.predictor.matrix[: each_arm.shape[1]])

    def linear(self, x: Reals) -> Reals:
        """[A, draw]: the mean of the first layer's predictor, but for the offset, which all arms share."""
        return self._mean_rows.astype(x.dtype) @ x

    def parameters(self, x: Reals) -> Reals:
        """[A, draw]"""
        if self._latest is None or self._latest[0] is not x:
            family, step = self.fit.family, max(16, CHUNK // self.predictor.rows)
            parts = []
            for start in range(0, x.shape[1], step):
                some = x[: self.predictor.columns, start : start + step]
                values = family.parameter(self.predictor(some).reshape(family.layers, -1, some.shape[1]), some)
                parts.append(self.weights.astype(x.dtype) @ values.reshape(self.arms, len(self.weights), -1))
            self._latest = x, np.concatenate(parts, axis=1)
        return self._latest[1]
