"""A regression model: terms that make up the coefficients, and likelihoods that read them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.normal import Normal
from app.stats.regression.terms import Term

# Single precision doubles the speed. Up to this many observations it rounds a log likelihood by less than 0.01.
SINGLE_PRECISION_LIMIT = 50_000


class Likelihood(Protocol):
    """Data, as a function of coefficients `x` with the shape (coefficient, draw)."""

    @property
    def rows(self) -> int:
        """How many linear predictors a draw costs."""

    @property
    def magnitude(self) -> float:
        """The order of the largest sum in the log density."""

    def log_density(self, x: Reals) -> Reals:
        """The log likelihood of each draw, up to a constant."""

    def gradient(self, x: Reals) -> Reals:
        """Its gradient at each draw."""

    def curvature(self, x: Reals) -> Reals:
        """Minus its second derivatives, or a positive semi-definite stand-in, averaged over the draws."""

    def observed(self) -> Reals:
        """What a predictive check adds up, with the shape (data row, feature)."""

    def replicate(self, x: Reals, rng: np.random.Generator) -> Reals:
        """The same for new data from one draw, which has the shape (coefficient, 1)."""


class Model:
    """The coefficients are those of the terms, end to end, and the likelihoods multiply.

    Inference works on `u`, where `x = mean + basis @ u`. It comes in `blocks`: first the standard normal values of
    all terms with a fixed scale, then those of each term with a learnt one, the largest first.
    """

    def __init__(self, terms: Sequence[Term], *likelihoods: Likelihood) -> None:
        self.terms = terms
        self.likelihoods = likelihoods
        self.rows = sum(each.rows for each in likelihoods)
        self.residual = likelihoods[0].log_sd if len(likelihoods) == 1 and isinstance(likelihoods[0], Normal) else None
        """The coefficient that holds the logarithm of a residual sd which all the data share."""
        single = sum(each.magnitude for each in likelihoods) <= SINGLE_PRECISION_LIMIT
        self.dtype: type[np.float32 | np.float64] = np.float32 if single else np.float64

        ranks = [term.basis.shape[1] for term in terms]
        starts = np.cumsum([0, *(term.size for term in terms)]).tolist()
        fixed = [index for index, term in enumerate(terms) if term.scale is None]
        learnt = [index for index, term in enumerate(terms) if term.scale is not None and ranks[index]]
        self.learnt = sorted(learnt, key=lambda index: -ranks[index])
        self.scales = [scale for index in self.learnt if (scale := terms[index].scale)]
        self.mean = np.zeros((starts[-1], 1))
        self.basis = np.zeros((starts[-1], sum(ranks)))
        self.blocks = [slice(0, sum(ranks[index] for index in fixed))]
        column = 0
        for index in fixed + self.learnt:
            rows, columns = slice(starts[index], starts[index + 1]), slice(column, column + ranks[index])
            self.mean[rows, 0] = terms[index].mean
            self.basis[rows, columns] = terms[index].basis
            column = columns.stop
            if terms[index].scale:
                self.blocks.append(columns)
        self.dimension = column

    def log_likelihood(self, x: Reals) -> Reals:
        return np.asarray(sum(each.log_density(x) for each in self.likelihoods))

    def gradient(self, x: Reals) -> Reals:
        return np.asarray(sum(each.gradient(x) for each in self.likelihoods))

    def curvature(self, x: Reals) -> Reals:
        return np.asarray(sum(each.curvature(x) for each in self.likelihoods))

    def prior_precision(self, log_sds: Reals) -> Reals:
        """The precision of each element of `u`, given one value for each learnt scale."""
        precision = np.ones(self.dimension)
        for block, log_sd in zip(self.blocks[1:], log_sds, strict=True):
            precision[block] = np.exp(-2 * log_sd)
        return precision
