"""A continuous outcome by sequential regression: each measurement on all before it (Rubin 1987, section 5.4).

Each regression is conjugate, and uses everybody who has its measurement, so dropout that depends on any earlier visit
does not bias it. Measurements are standardized, so no result depends on their units.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.imputation.history import History, Law
from app.stats.imputation.settings import Earlier, Imputation

SLOPE_WEIGHT = 0.1
"""How many participants the prior of no relation is worth."""
LEAST_FREEDOM = 3
"""A regression needs this many more participants than coefficients, or its predictions have no variance."""


class Step(NamedTuple):
    """A posterior: the coefficients are normal, given a residual variance that is squares / chi-squared(freedom)."""

    measurement: int
    mean: Floats
    root: Floats
    squares: float
    freedom: float


class Linear:
    """`usable` says whether enough outcomes are in. An early visit that too few have is passed over."""

    def __init__(self, settings: Imputation, history: History, covariates: Floats, who: Ints) -> None:
        seen, values, size = history.seen, history.values, len(history.cell)
        weights, cell = np.ones(size), history.cell
        if settings.earlier:
            points, weight = _points(settings.earlier)
            values, seen = np.hstack([values, points]), np.hstack([seen, np.ones(points.shape, bool)])
            weights, cell = np.append(weights, weight), np.append(cell, np.full(len(weight), -1))
        base = np.hstack([np.ones((len(cell), 1)), np.pad(covariates, ((0, len(cell) - size), (0, 0)))])
        prior = [1e-9, *[SLOPE_WEIGHT] * covariates.shape[1]]
        if settings.borrow != "fully":
            base = np.hstack([base, cell[:, None] == (cells := np.unique(cell))])
            prior += [settings.borrow] * len(cells)

        columns, self._steps, self.usable = base, list[Step](), False
        for index, (has, value) in enumerate(zip(seen, values, strict=True)):
            weight, value = weights[has], value[has]
            freedom = weight.sum() - 1
            self.usable = bool(freedom - covariates.shape[1] - len(self._steps) >= LEAST_FREEDOM and np.ptp(value) > 0)
            if not self.usable:
                continue
            self._centre = weight @ value / weight.sum()
            self._unit = np.sqrt(weight @ (value - self._centre) ** 2 / freedom)
            rows, standard = columns[has], (value - self._centre) / self._unit
            root = np.linalg.inv(np.linalg.cholesky((rows.T * weight) @ rows + np.diag(prior)))
            mean = root.T @ (root @ (rows.T @ (weight * standard)))
            squares = weight @ (standard - rows @ mean) ** 2 + mean**2 @ prior
            # Slopes have all but flat priors, so each takes a degree of freedom, as in least squares.
            self._steps.append(Step(index, mean, root, squares, freedom - covariates.shape[1] - len(self._steps)))
            # A visit that was skipped stands at its prediction in later regressions.
            column = columns @ mean
            column[has] = standard
            columns, prior = np.column_stack([columns, column]), [*prior, SLOPE_WEIGHT]
        self._columns = columns[who]
        used = np.array([step.measurement for step in self._steps], np.intp)
        self._start = (seen[used][:, who] * np.arange(1, len(used) + 1)[:, None]).max(0, initial=0)

    def law(self, rng: np.random.Generator, count: int) -> Law:
        def draw(step: Step) -> tuple[Floats, Floats]:
            variance = step.squares / rng.chisquare(step.freedom, (count, 1))
            return step.mean + np.sqrt(variance) * (rng.standard_normal((count, len(step.mean))) @ step.root), variance

        return self._law(count, draw)

    def expected(self) -> Floats:
        return np.asarray(self._law(1, lambda step: (step.mean, np.zeros(1))).mean[0])

    def _law(self, count: int, draw: Callable[[Step], tuple[Floats, Floats]]) -> Law:
        """From the outcome back, each regression is put in place of its measurement."""
        mean, sd = np.empty((2, len(self._start), count))
        coefficients, variance = np.zeros((count, self._columns.shape[1])), np.zeros((count, 1))
        coefficients[:, -1] = self._unit
        for index in reversed(range(self._start.min(), len(self._steps))):
            own, residual = draw(self._steps[index])
            slope = coefficients[:, -1:]
            coefficients, variance = coefficients[:, :-1] + slope * own, variance + slope**2 * residual
            here = np.flatnonzero(self._start == index)
            mean[here] = self._columns[here, : coefficients.shape[1]] @ coefficients.T + self._centre
            sd[here] = np.sqrt(variance.T)
        return Law(mean.T, sd.T)


def _points(earlier: Earlier) -> tuple[Floats, Floats]:
    """Participants [V, 2V] and their weights, with exactly the earlier data's means and covariances."""
    assert earlier.means
    size = len(earlier.means)
    root = np.eye(size)
    for index, correlation in enumerate(earlier.correlations or (), 1):
        root[index] = correlation * root[index - 1] + np.sqrt(1 - correlation**2) * root[index]
    steps = np.sqrt(size) * np.array(earlier.sds)[:, None] * np.hstack([root, -root])
    return np.array(earlier.means)[:, None] + steps, np.full(2 * size, (earlier.participants or 0) / (2 * size))
