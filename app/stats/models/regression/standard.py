"""The participants that an arm's parameter is averaged over, and that average for each draw."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from app.stats.arrays import Bools, Floats, Ints
from app.stats.layout import NO_ARM, Layout
from app.stats.models.regression.effects import ARM, INTERVAL, TIME
from app.stats.models.regression.families import CategoricalFamily
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.rows import Rows, Variables, take
from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.draws import Derived
from app.stats.regression.likelihoods.predictor import Predictor

CHUNK = 100_000
BINS = 24
"""Where there are ten times as many kinds of participant, those with much the same predictor are averaged together."""


def kinds_of(
    layout: Layout, variables: Variables, subtype: Ints, subtypes: Bools, prevalence: dict[str, float] | None
) -> tuple[Rows, Floats]:
    """The kinds of participant in the subtypes, and their shares: among those randomized, or by stated prevalence."""
    left_out = (TIME, ARM) if len(variables.arms) == 1 else (TIME,)
    rows = {name: values for name, values in variables.rows.items() if name not in left_out}
    if not rows:
        return {ARM: np.zeros(1, np.intp)}, np.ones(1)
    strata = [(layout.members[layout.populations.index(name)], share) for name, share in (prevalence or {}).items()]
    parts, weights = [], []
    for stratum, share in strata or [(subtypes, 1.0)]:
        if (wanted := stratum & subtypes).any():
            chosen, whole = wanted[subtype], stratum[subtype].sum()
            parts.append(take(rows, chosen) if chosen.any() else _imagined(layout, rows, wanted))
            count = len(next(iter(parts[-1].values())))
            part = count / whole if chosen.any() else wanted[layout.subtypes].sum() / stratum[layout.subtypes].sum()
            weights.append(np.full(count, share * part / count))
    rows, weight = {name: np.concatenate([part[name] for part in parts]) for name in rows}, np.concatenate(weights)
    kinds, kind = variables.distinct({ARM: np.zeros(len(weight), np.intp)} | rows)
    return kinds, np.bincount(kind, weight) / weight.sum()


def _imagined(layout: Layout, rows: Rows, subtypes: Bools) -> Rows:
    """For subtypes that have nobody yet: the other participants, given each of their levels in turn."""
    levels = np.argwhere(subtypes[layout.subtypes])
    count = len(levels) * max(1, len(next(iter(rows.values()))) // len(levels))
    rows = rows | {name: levels[:, axis] for axis, name in enumerate(layout.splitting) if name in rows}
    return {name: np.resize(values, count) for name, values in rows.items()}


class Standardised:
    """The parameter under each of the `options`, had all of some participants received it in the latest bucket of time.

    `options` is [option, D]: an arm in some domains, and NO_ARM where participants keep their own. Answers have the
    options in the given `order`. `partners` are the domains that interact with those which the options set.
    """

    def __init__(self, fit: Fit, kinds: Rows, weights: Floats, options: Ints, order: Ints, partners: Bools) -> None:
        self.fit, self.options, self.order = fit, options, order
        self._kinds, self._weights = kinds, weights
        self._set = options[0] != NO_ARM
        kept = [name for name, keeps in zip(fit.variables.arms, partners & ~self._set, strict=True) if keeps]
        self._modifiers = sorted(fit.family.settings.modifiers.union(kept))
        self._derived = Derived()
        self._latest: tuple[Reals, Reals] | None = None

    @cached_property
    def parallel(self) -> bool:
        """Whether options differ by the same amount for everybody, so that their predictors put them in order."""
        if isinstance(self.fit.family, CategoricalFamily) or INTERVAL in self._modifiers:
            return False
        return not any(np.ptp(self._kinds[name]) for name in self._modifiers)

    def _matrix(self, kinds: Rows) -> tuple[Matrix, Floats | None]:
        """With the rows (layer, option, kind)."""
        option, kind = np.indices((len(self.options), len(kinds[ARM]))).reshape(2, -1)
        return self.fit.columns.matrix(self.fit.variables.given(take(kinds, kind), self.options[option]), timeless=True)

    def _merged(self, same: Collection[str]) -> tuple[Rows, Floats]:
        """The kinds and their weights, when all are like the first in some variables."""
        kinds = self._kinds | {name: self._kinds[name][:1].repeat(len(self._weights)) for name in same}
        numbers = {name: kinds.pop(name) for name in same if name not in self.fit.variables.levels}
        kinds, kind = self.fit.variables.distinct(kinds)
        return kinds | take(numbers, np.arange(len(kinds[ARM]))), np.bincount(kind, self._weights).astype(float)

    @cached_property
    def _mean_rows(self) -> tuple[Floats, Ints]:
        """Each option's mean row, in the columns in which options differ, and those columns."""
        kinds, weights = self._merged(self._kinds.keys() - set(self._modifiers))
        each = (np.eye(len(self.options))[:, :, None] * weights).reshape(len(self.options), -1)
        rows = each @ self._matrix(kinds)[0][: each.shape[1]]
        used = np.flatnonzero(np.abs(rows - rows[0]).max(0) > 1e-12)
        return rows[:, used], used

    def linear(self, x: Reals) -> Reals:
        """[option, draw]: the mean of the first layer's predictor, but for an amount that all options share."""
        rows, used = self._mean_rows
        return (rows.astype(x.dtype) @ x[used])[self.order]

    def parameters(self, x: Reals) -> Reals:
        """[option, draw]"""
        if x is (draws := self.fit.sampler.draws).x:
            return self._derived.of(draws, self._parameters)
        if self._latest is None or self._latest[0] is not x:
            self._latest = x, self._parameters(x)
        return self._latest[1]

    def _parameters(self, x: Reals) -> Reals:
        family, (predictor, weights) = self.fit.family, self._averaged
        step, parts = max(16, CHUNK // predictor.rows), []
        for start in range(0, x.shape[1], step):
            some = x[: predictor.columns, start : start + step]
            values = family.parameter(predictor(some).reshape(family.layers, -1, some.shape[1]), some)
            parts.append(weights.astype(x.dtype) @ values.reshape(len(self.options), len(weights), -1))
        return np.concatenate(parts, axis=1)[self.order]

    @cached_property
    def _averaged(self) -> "tuple[Predictor | Bins, Floats]":
        """The predictors to average over, and their weights."""
        variables = self.fit.variables
        kinds, weights = self._kinds, self._weights
        if len(variables.arms) > 1:
            kinds, weights = self._merged([name for name, sets in zip(variables.arms, self._set, strict=True) if sets])
        predictor = Predictor(*self._matrix(kinds))
        levelled = self.fit.family.layers == 1 and all(name in variables.levels for name in self._modifiers)
        if len(weights) < 10 * BINS or not levelled:
            return predictor, weights
        x = self.fit.sampler.draws.x
        sample = x[:, :: max(1, x.shape[1] // 128)]
        typical = predictor(sample.mean(1, keepdims=True))[: len(weights), 0]
        code = np.searchsorted(np.linspace(typical.min(), typical.max(), BINS + 1)[1:-1], typical)
        keys = np.stack([code, *(kinds[name] for name in self._modifiers)])
        bins = Bins(predictor, weights, np.unique(keys, axis=1, return_inverse=True)[1], len(self.options), sample)
        return bins, bins.weights


class Bins:
    """Two predictors for each bin of kinds, a standard deviation either side of the bin's mean.

    That is Gauss's two-point rule, so the error is of the third order in a bin's width. Each draw has its own means and
    its own variance within bins, which the bins share as they do on average over the `sample` of draws. Within a bin,
    arms must differ by the same amount for everybody.
    """

    def __init__(self, predictor: Predictor, weights: Floats, bin_of: Ints, arms: int, sample: Reals) -> None:
        kinds, totals = len(weights), np.bincount(bin_of, weights)
        self.weights, self.rows, self.columns = np.tile(totals / 2, 2), 2 * arms * len(totals), predictor.columns
        average = csr_array((weights / totals[bin_of], (bin_of, np.arange(kinds))))
        offset = np.zeros((predictor.rows, 1)) if predictor.offset is None else predictor.offset
        matrix = hstack([csr_array(predictor.matrix), csr_array(offset)], format="csr")
        means = vstack([average @ matrix[arm * kinds : (arm + 1) * kinds] for arm in range(arms)], format="csr")
        self._means = Predictor(means[:, :-1], means[:, [-1]].toarray())

        first, centres = matrix[:kinds], means[: len(totals)].toarray()
        covariance = (first.T @ (first * weights[:, None])).toarray() - centres.T @ (centres * totals[:, None])
        values, vectors = np.linalg.eigh(covariance)
        root = (vectors * np.sqrt(values.clip(0))).T
        self._spread = Predictor(root[:, :-1], root[:, -1])
        sample = np.vstack([sample[: self.columns], np.ones(sample.shape[1])])
        variances = average @ np.square(first @ sample - (centres @ sample)[bin_of]).mean(1)
        self._shares = np.sqrt(variances / max(totals @ variances, 1e-300))[:, None]

    def __call__(self, x: Reals) -> Reals:
        """[arm, 2 * bin, draw]"""
        means = self._means(x).reshape(-1, len(self._shares), x.shape[1])
        sd = self._shares.astype(x.dtype) * np.linalg.norm(self._spread(x), axis=0)
        return np.concatenate([means - sd, means + sd], axis=1)
