"""What new data on each subtype and arm would measure, on a scale on which one unit of them has a variance of 1.

A unit is a participant or, for counts and times to event, a unit of exposure.
"""

import numpy as np
import scipy

from app.stats.arrays import Bools, Floats
from app.stats.models.regression.effects import ARM
from app.stats.models.regression.families import BinaryFamily, ContinuousFamily, Family, OverdispersedFamily, RateFamily
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.rows import Rows, take
from app.stats.models.regression.standard import CHUNK, kinds_of
from app.stats.models.regression.trial import Trial
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.predictor import Predictor

KINDS = 12
"""At most so many kinds of participant stand for a subtype."""


def signals(trial: Trial, fit: Fit, x: Reals) -> Reals:
    """[K, A, layer, draw], in the latest bucket of time. A layer is an interval of a hazard, or an outcome's level."""
    arms, subtypes = len(trial.layout.arms), np.eye(len(trial.layout.eligible), dtype=bool)
    kinds, weights = zip(*(_kinds(trial, fit, each) for each in subtypes), strict=True)
    average = scipy.linalg.block_diag(*weights).astype(x.dtype)
    rows = {name: np.tile(np.concatenate([each[name] for each in kinds]), arms) for name in kinds[0]}
    predictor = Predictor(*fit.columns.matrix(rows | {ARM: np.arange(arms).repeat(average.shape[1])}, timeless=True))
    centre = fit.sampler.centre[: predictor.columns].astype(x.dtype)
    typical = predictor(centre).reshape(fit.family.layers, -1, 1)
    own = float(np.exp(centre[0, 0])) if fit.family.own else 1.0
    step, parts = max(16, CHUNK // predictor.rows), []
    for start in range(0, x.shape[1], step):
        some = x[: predictor.columns, start : start + step]
        values = _steadied(fit.family, predictor(some).reshape(*typical.shape[:2], -1), typical, some, own)
        parts.append(average @ values.reshape(len(values), arms, -1, some.shape[1]))
    return np.ascontiguousarray(np.concatenate(parts, axis=-1).transpose(2, 1, 0, 3))


def _kinds(trial: Trial, fit: Fit, subtype: Bools) -> tuple[Rows, Floats]:
    kinds, weights = kinds_of(trial.layout, fit.variables, trial.people.subtype, subtype, None)
    if len(weights) <= KINDS:
        return kinds, weights
    return take(kinds, weights.cumsum().searchsorted((np.arange(KINDS) + 0.5) / KINDS)), np.full(KINDS, 1 / KINDS)


def _steadied(family: Family, eta: Reals, typical: Reals, x: Reals, own: float) -> Reals:
    """`typical` is near the mean of the predictors `eta`. `own` is the residual sd, or a negative binomial's shape."""
    if isinstance(family, ContinuousFamily):
        return eta / own
    if isinstance(family, RateFamily):
        # The tangent of twice the rate's root. In the curve itself, a doubtful baseline would blur every ratio.
        rate = np.exp(typical.clip(-40, 40))
        if isinstance(family, OverdispersedFamily) and len(family.exposure):
            rate = rate / (1 + rate * float(family.exposure.mean()) / own)
        return np.asarray(np.sqrt(rate) * (2 + eta - typical))
    root = np.sqrt(family.law(eta.clip(-40, 40), x).clip(0, 1))
    return np.asarray(2 * (np.arcsin(root) if isinstance(family, BinaryFamily) else root))
