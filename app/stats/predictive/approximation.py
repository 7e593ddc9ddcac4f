"""The predictive probability of a posterior test under a model that would have to be fitted again for every draw.

On a scale that steadies their variance, the data to come are each draw's expected `signals` plus standard normal noise.
They are reduced to the one combination that best predicts the contrast. Given its value, the final posterior is the
present draws reweighted, so the prior and all borrowing carry over, whatever the posterior's shape. That is exact for a
normal posterior and likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Participants
from app.stats.predictive.final import Region
from app.stats.regression.arrays import Reals
from app.stats.regression.draws import Draws

FITTED = 4000
"""About so many draws choose the combination."""
STEP, REACH, WIDEST = 0.1, 60, 20.0
"""In sds of the noise: the grid's step, the steps that the noise reaches, and the most spread that draws resolve."""
_NOISE = np.exp(-((STEP * np.arange(-REACH, REACH + 1)) ** 2) / 2)


@dataclass(frozen=True, eq=False)
class Outlook:
    """The present posterior, as the draws of its components side by side."""

    components: Sequence[Draws]
    shares: Floats
    signals: Reals
    """[K, A, layer, draw]: by subtype and arm, what one unit of data estimates with a variance of 1."""

    @cached_property
    def weights(self) -> Floats:
        pairs = zip(self.shares, self.components, strict=True)
        return np.concatenate([share * each.weights.ravel() for share, each in pairs])

    @cached_property
    def typical(self) -> Floats:
        """[K, A, layer]: the mean signal."""
        return np.asarray(self.signals[..., self._some] @ self._fitted_weights)

    @property
    def _some(self) -> slice:
        return slice(None, None, max(1, len(self.weights) // FITTED))

    @cached_property
    def _fitted_weights(self) -> Floats:
        weights = self.weights[self._some].clip(0)
        return np.asarray(weights / weights.sum())

    @cached_property
    def _centred(self) -> Floats:
        return np.asarray(self.signals[..., self._some] - self.typical[..., None]).reshape(self.typical.size, -1)

    @cached_property
    def _covariance(self) -> Floats:
        return (self._centred * self._fitted_weights) @ self._centred.T

    def chance(self, contrast: Floats, amount: float, units: Floats, region: Region) -> tuple[float, float]:
        """That Pr(contrast [draw] > amount) ends in the region, after `units` [K, A, layer]; and its standard error."""
        shift, above = self._shift(contrast, units.ravel()), contrast > amount
        value, influence = 0.0, np.zeros(len(above))
        for sign, claim, threshold in ((1, above, region.upper), (-1, ~above, 1 - region.lower)):
            if threshold < np.inf:
                side = _one_side(sign * shift, claim.astype(float) - threshold, self.weights)
                value, influence = value + side[0], influence + side[1]
        parts = np.split(influence, np.cumsum([each.weights.size for each in self.components])[:-1])
        errors = [each.probability(part)[1] for each, part in zip(self.components, parts, strict=True)]
        return min(max(value, 0.0), 1.0), float(np.linalg.norm(self.shares * errors))

    def _shift(self, contrast: Floats, units: Floats) -> Floats:
        """[draw]: the mean of the combination, in sds of its noise. Normal scores tame a ratio's tails."""
        ranks = contrast[self._some].argsort().argsort()
        scores, cells = ndtri((ranks + 0.5) / len(ranks)), np.flatnonzero(units > 0)
        root, combination = np.sqrt(units[cells]), np.zeros(len(units))
        covariance = root[:, None] * self._covariance[np.ix_(cells, cells)] * root + np.eye(len(cells))
        slopes = np.linalg.solve(covariance, root * (self._centred @ (scores * self._fitted_weights))[cells])
        combination[cells] = root * slopes / max(float(np.linalg.norm(slopes)), 1e-300)
        combination /= max(float(np.sqrt(abs(combination @ self._covariance @ combination))) / WIDEST, 1)
        shift = combination.astype(self.signals.dtype) @ self.signals.reshape(len(units), -1)
        return np.asarray(shift - combination @ self.typical.ravel()).clip(-10 * WIDEST, 10 * WIDEST)


def _one_side(shift: Floats, excess: Floats, weights: Floats) -> tuple[float, Floats]:
    """The chance of data after which the mean of `excess` is positive, and each draw's influence on that chance."""
    place = (shift - shift.min()) / STEP
    cell = place.astype(np.intp)
    upper, size = place - cell, int(cell.max()) + 2
    masses = weights * excess
    balance = np.convolve(
        np.bincount(cell, masses * (1 - upper), size) + np.bincount(cell + 1, masses * upper, size), _NOISE
    )
    # Of the places where the balance turns positive, this one leaves the most above it. Sparse draws can make several.
    first = int(np.append(balance[::-1].cumsum()[::-1], 0).argmax())
    if first in (0, len(balance)):
        return float(first == 0), np.zeros(len(shift))
    rise = balance[first] - balance[first - 1]
    beyond = (place - (first - REACH - balance[first] / rise)) * STEP
    passes, density = ndtr(beyond), np.exp(-(beyond**2) / 2)
    moved = (weights @ density) / np.sqrt(2 * np.pi) * STEP / rise
    return float(weights @ passes), passes + moved * density * excess


def worth_of_imputed(people: Participants, members: Ints, on_arm: Bools, awaited: Bools, future: Floats) -> float:
    """What the outcome of one of a pair's imputed participants has still to tell, as a share of a new participant's.

    A contrast's variance is that of complete data plus that between imputations. Those who are not `awaited` [n] will
    still be imputed in the end.
    """
    doubt, counted = people.doubt, people.observed
    assert doubt
    sides = np.zeros((2, len(counted)))
    sides[0, members], sides[1, members] = on_arm, ~on_arm
    if not (sizes := sides @ counted).all() or not (imputed := (sides @ (counted & awaited)).sum()):
        return 1.0
    means = np.bincount(people.arm, people.value * counted) / np.maximum(np.bincount(people.arm, counted), 1)
    spread = np.mean(((people.value - means[people.arm]) ** 2 + doubt.variance)[counted])

    def lost(sizes: Floats, imputed: Bools) -> float:
        """How many participants the imputation's doubt costs."""
        weights = (np.array([1, -1]) / sizes @ sides * imputed)[doubt.who]
        between = weights**2 @ doubt.variance[doubt.who] + ((weights @ doubt.shared) ** 2).sum()
        return float(sizes.sum() * between / max(spread * (1 / sizes).sum() + between, 1e-300))

    regained = lost(sizes, counted) - lost(sides @ (counted | awaited) + future, ~awaited)
    return float(np.clip(regained / imputed, 0, 1))
