"""The linear predictor that all likelihoods share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from app.stats.regression.arrays import Matrix, Reals

# A sparse product costs about as much for one entry as a dense one does for this many.
SPARSE_COST = 12


def column(values: ArrayLike) -> Reals:
    """One value for each row, shaped to broadcast over draws."""
    return np.asarray(values, float).reshape(-1, 1)


def total(weights: Reals, values: Reals) -> Reals:
    """The sum over rows of a column of weights times each draw's values."""
    return weights[:, 0].astype(values.dtype) @ values


def softplus(eta: Reals) -> Reals:
    """log(1 + exp(eta)), several times faster than `logaddexp`."""
    return np.asarray(np.maximum(eta, 0) + np.log(1 + np.exp(-np.abs(eta))))


def logistic(eta: Reals) -> Reals:
    """The inverse logit, several times faster than `expit`."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-eta, 80))))


class Predictor:
    """`matrix @ x + offset` in the precision of `x`, by dense or sparse products, whichever are faster."""

    def __init__(self, matrix: Matrix, offset: ArrayLike | None = None) -> None:
        self.rows, self.columns = matrix.shape
        if isinstance(matrix, csr_array) and matrix.nnz * SPARSE_COST >= self.rows * self.columns:
            matrix = matrix.toarray()
        self.matrix = matrix
        self._by_size = {4: matrix.astype(np.float32), 8: matrix}
        self.offset = None if offset is None else column(offset)

    def __call__(self, x: Reals) -> Reals:
        eta: Reals = self._by_size[x.itemsize] @ x
        if self.offset is not None:
            eta += self.offset.astype(x.dtype)
        return eta

    def pull(self, slopes: Reals) -> Reals:
        """Turn derivatives by the predictor into derivatives by the coefficients."""
        return np.asarray(self._by_size[slopes.itemsize].T @ slopes)

    def gram(self, weights: Reals, other: "Predictor | None" = None) -> Reals:
        """`matrix.T @ diag(w) @ other.matrix`, where w is each row's mean weight over the draws."""
        mean = weights.sum(axis=1, keepdims=True, dtype=float) / weights.shape[1]
        product = self.matrix.T @ ((other or self).matrix * mean)
        return product if isinstance(product, np.ndarray) else product.toarray()
