"""One regression fitted to some participants of one trial."""

import numpy as np

from app.stats.arrays import Bools
from app.stats.layout import Layout
from app.stats.models.regression.columns import Columns
from app.stats.models.regression.families import Family
from app.stats.models.regression.rows import Rows, Variables, take
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.predictor import Predictor
from app.stats.regression.model import Model
from app.stats.regression.sampler import Sampler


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
