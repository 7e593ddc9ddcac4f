"""The prior: blocks of normal coefficients, each with a fixed scale or one that is learnt from the data."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, gammaincc

from app.stats.regression.arrays import Reals


class Scale(Protocol):
    """The prior of a standard deviation."""

    @property
    def typical(self) -> float:
        """Where the search for it starts."""

    def log_density(self, log_sd: Reals) -> Reals:
        """The density of its logarithm, up to a constant."""


@dataclass(frozen=True)
class HalfNormal:
    """A standard deviation that is the size of a normal value."""

    scale: float

    @property
    def typical(self) -> float:
        return 0.5 * self.scale

    def log_density(self, log_sd: Reals) -> Reals:
        return log_sd - np.exp(2 * log_sd) / (2 * self.scale**2)

    def below(self, sd: float) -> float:
        return float(erf(sd / self.scale / 2**0.5))


@dataclass(frozen=True)
class InverseGamma:
    """An inverse-gamma variance, which is a Gamma(shape, rate = scale) precision."""

    shape: float
    scale: float

    @property
    def typical(self) -> float:
        return float(np.sqrt(self.scale / self.shape))

    def log_density(self, log_sd: Reals) -> Reals:
        return -2 * self.shape * log_sd - self.scale * np.exp(-2 * log_sd)

    def below(self, sd: float) -> float:
        return float(gammaincc(self.shape, self.scale / sd**2))


@dataclass(frozen=True)
class Term:
    """Coefficients `mean + sd * basis @ z`, with z standard normal. `sd` follows `scale`, or is 1 without one."""

    basis: Reals
    scale: Scale | None = None
    mean: Reals | float = 0.0

    @property
    def size(self) -> int:
        return len(self.basis)


def independent(size: int, sd: ArrayLike, mean: ArrayLike = 0.0) -> Term:
    """Coefficients with known normal priors."""
    return Term(np.eye(size) * np.asarray(sd, float), mean=np.asarray(mean, float))


def exchangeable(size: int, scale: Scale) -> Term:
    """Groups that scatter about zero. Nest groups by giving a row both its group's term and its parent's."""
    return Term(np.eye(size), scale)


def walk(positions: ArrayLike, order: int, scale: Scale | None) -> Term:
    """A random walk over rising positions, pinned to zero at the first.

    In the first order a step has variance sd² * gap. In the second, the slope changes by Normal(0, sd²) at each
    position, starting from zero.
    """
    gaps = np.diff(np.asarray(positions, float))
    steps = np.diag(np.sqrt(gaps)) if order == 1 else gaps[:, None] * np.tri(len(gaps))
    basis = np.zeros((len(gaps) + 1, len(gaps)))
    np.cumsum(steps, axis=0, out=basis[1:])
    return Term(basis, scale)


def grid_walk(points: ArrayLike, scale: Scale | None) -> Term:
    """A first-order walk at some points (row, column) of a grid, pinned to zero at the grid's lowest corner.

    A cell steps from its lower neighbours in the row and the column, each with variance sd² * gap, and takes their
    precision-weighted mean. Gaps are in units of their axis's mean gap. Cells that no point names are still walked.
    """
    axes = [np.unique(axis, return_inverse=True) for axis in np.asarray(points, float).T]
    precisions = [np.concatenate([[0], np.ptp(at) / max(len(at) - 1, 1) / np.diff(at)]) for at, _ in axes]
    rows, columns = map(len, precisions)
    basis = np.zeros((rows, columns, rows * columns))
    for step in range(1, rows * columns):
        row, column = divmod(step, columns)
        down, across = precisions[0][row], precisions[1][column]
        basis[row, column] = (down * basis[row - 1, column] + across * basis[row, column - 1]) / (down + across)
        basis[row, column, step] = (down + across) ** -0.5
    return Term(basis[axes[0][1], axes[1][1], 1:], scale)
