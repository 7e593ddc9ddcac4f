"""The participants that an arm's parameter is averaged over, and that average for each draw."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Participants
from app.stats.layout import Layout
from app.stats.models.regression.effects import ARM, TIME
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.rows import Rows, Variables, take
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.predictor import Predictor

CHUNK = 200_000
BINS = 24
"""Where there are ten times as many kinds of participant, those with much the same predictor are averaged together."""


def kinds_of(
    layout: Layout, variables: Variables, people: Participants, subtypes: Bools, prevalence: dict[str, float] | None
) -> tuple[Rows, Floats]:
    """The kinds of participant in the subtypes, and their shares: among those randomized, or by stated prevalence."""
    rows = {name: values for name, values in variables.rows.items() if name not in (ARM, TIME)}
    if not rows:
        return rows, np.ones(1)
    strata = [(layout.members[layout.populations.index(name)], share) for name, share in (prevalence or {}).items()]
    parts, weights = [], []
    for stratum, share in strata or [(subtypes, 1.0)]:
        if (wanted := stratum & subtypes).any():
            chosen, whole = wanted[people.subtype], stratum[people.subtype].sum()
            parts.append(take(rows, chosen) if chosen.any() else _imagined(layout, rows, wanted))
            count = len(next(iter(parts[-1].values())))
            part = count / whole if chosen.any() else wanted[layout.subtypes].sum() / stratum[layout.subtypes].sum()
            weights.append(np.full(count, share * part / count))
    rows, weight = {name: np.concatenate([part[name] for part in parts]) for name in rows}, np.concatenate(weights)
    kinds, kind = variables.distinct(rows | {ARM: np.zeros(len(weight), np.intp)})
    return kinds, np.bincount(kind, weight) / weight.sum()


def _imagined(layout: Layout, rows: Rows, subtypes: Bools) -> Rows:
    """For subtypes that have nobody yet: the other participants, given each of their levels in turn."""
    levels = np.argwhere(subtypes[layout.subtypes])
    count = len(levels) * max(1, len(next(iter(rows.values()))) // len(levels))
    rows = rows | {name: levels[:, axis] for axis, name in enumerate(layout.splitting) if name in rows}
    return {name: np.resize(values, count) for name, values in rows.items()}


class Standardised:
    """Each arm's parameter, had every one of some participants received it in the latest bucket of time."""

    def __init__(self, fit: Fit, kinds: Rows, weights: Floats) -> None:
        self.fit, self.kinds, self.weights = fit, kinds, weights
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
            family, bins = self.fit.family, self._bins
            predictor, weights = (bins, bins.weights) if bins else (self.predictor, self.weights)
            step, parts = max(16, CHUNK // predictor.rows), []
            for start in range(0, x.shape[1], step):
                some = x[: self.predictor.columns, start : start + step]
                values = family.parameter(predictor(some).reshape(family.layers, -1, some.shape[1]), some)
                parts.append(weights.astype(x.dtype) @ values.reshape(self.arms, len(weights), -1))
            self._latest = x, np.concatenate(parts, axis=1)
        return self._latest[1]

    @cached_property
    def _bins(self) -> "Bins | None":
        modifiers = self.fit.family.settings.modifiers
        if self.fit.family.layers > 1 or len(self.weights) < 10 * BINS or modifiers - self.fit.variables.levels.keys():
            return None
        draws = self.fit.sampler.draws
        typical = self.predictor(draws.average(draws.x)[0][:, None])[: len(self.weights), 0]
        code = np.searchsorted(np.linspace(typical.min(), typical.max(), BINS + 1)[1:-1], typical)
        keys = np.stack([code, *(self.kinds[name] for name in sorted(modifiers))])
        return Bins(self.predictor, self.weights, np.unique(keys, axis=1, return_inverse=True)[1], self.arms)


class Bins:
    """Two predictors for each bin of kinds, with the bin's own mean and variance in every draw.

    That is Gauss's two-point rule, so the error is of the third order in a bin's width. Within a bin, arms must differ
    by the same amount for everybody.
    """

    def __init__(self, predictor: Predictor, weights: Floats, bin_of: Ints, arms: int) -> None:
        kinds, totals = len(weights), np.bincount(bin_of, weights)
        self.weights, self.bin_of, self.rows = np.tile(totals / 2, 2), bin_of, kinds
        self._average = csr_array((weights / totals[bin_of], (bin_of, np.arange(kinds))))
        offset = None if predictor.offset is None else predictor.offset[:kinds]
        self._first = Predictor(predictor.matrix[:kinds], offset)
        means = [csr_array(self._average @ predictor.matrix[arm * kinds : (arm + 1) * kinds]) for arm in range(arms)]
        self._means = np.stack([each.toarray() for each in means])
        self._offset = 0.0 if offset is None else self._average @ offset

    def __call__(self, x: Reals) -> Reals:
        """[arm, 2 * bin, draw]"""
        means = (self._means.astype(x.dtype) @ x + self._offset).astype(x.dtype)
        distance = self._first(x)
        distance -= means[0, self.bin_of]
        sd = np.sqrt(self._average.astype(x.dtype) @ np.square(distance, out=distance))
        return np.concatenate([means - sd, means + sd], axis=1)
