"""One regression fitted to some participants of one trial."""

import numpy as np
from scipy.special import log_ndtr

from app.stats.arrays import Bools
from app.stats.cut import Doubt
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
        self.sampler = Sampler(model, rng, precision, np.arange(columns.starts[columns.timeless]), not included.any())

    def widen(self, doubt: Doubt) -> None:
        """For binary or continuous outcomes of which some are the means of their imputations."""
        if not (mine := self.included[doubt.who]).any():
            return
        who, centre = doubt.who[mine], self.sampler.centre
        predictor = Predictor(*self.columns.matrix(take(self.variables.rows, who)))
        # How the derivative of the log likelihood by the predictor changes with the outcome.
        slope = np.full((len(who), 1), np.exp(-2 * centre[0, 0]) if self.family.own else 1.0)
        if self.family.settings.link == "probit":
            eta = predictor(centre)
            slope = np.exp(-(eta**2) / 2 - log_ndtr(eta) - log_ndtr(-eta)) / np.sqrt(2 * np.pi)
        shared = predictor.pull(slope * doubt.shared[mine])
        self.sampler.widen(shared @ shared.T + predictor.gram(slope**2 * doubt.variance[who, None]))

    def predictors(self, rows: Rows, x: Reals) -> Reals:
        """[layer, row, draw], for draws of all coefficients."""
        return Predictor(*self.columns.matrix(rows))(x).reshape(self.family.layers, -1, x.shape[1])
