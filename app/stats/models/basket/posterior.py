"""The answers of a basket model. A population has a rate only if it is one of the types."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats, Ints, pack
from app.stats.contrast import Scale, moved, neutral
from app.stats.cut import Cut
from app.stats.models.basket.fit import Fit
from app.stats.models.basket.lattice import TAPS, below
from app.stats.models.basket.settings import Settings
from app.stats.posterior import Effort

BISECTIONS = 24


@dataclass(frozen=True, eq=False)
class BasketPosterior:
    """Every answer is worked out on two lattices, and their difference is its error."""

    settings: Settings
    cut: Cut
    effort: Effort
    sign: int
    totals: Floats
    """[2, T, G, A]"""
    _fits: dict[tuple[int, bytes], Fit] = field(default_factory=dict)

    def __getitem__(self, index: Ints) -> "BasketPosterior":
        return replace(self, cut=self.cut[index], effort=self.effort[index], totals=self.totals[:, index], _fits={})

    def above(self, value: Floats | float) -> Estimate:
        limit = self._by_type(value)
        return self._answer(lambda rows, fit: 1 - fit.below(limit[rows]), self._counts)

    def mean(self) -> Estimate:
        return self._answer(lambda _, fit: _moment(fit, 1), self._counts)

    def variance(self) -> Estimate:
        return self._answer(lambda _, fit: _moment(fit, 2) - _moment(fit, 1) ** 2, self._counts)

    def quantile(self, probability: float) -> Estimate:
        def answer(_: Ints, fit: Fit) -> Floats:
            def beyond(place: Floats) -> Bools:
                return np.asarray(below(fit.mass, place[..., None])[..., 0] < probability)

            return fit.rate_at(_bisect(beyond, -TAPS, fit.mass.shape[-1] - 1 + TAPS, fit.mass.shape[:-1]))

        return self._answer(answer, self._counts, checked=False)

    def best(self, contenders: Bools) -> Estimate:
        wanted, open_arms = pack(contenders)[:, :, None], contenders[:, self._types, :, None]
        alike = self.cut.members & (self.cut.data.main.offered(self.cut.rows)[:, None, :] & wanted == wanted)

        def answer(rows: Ints, fit: Fit) -> Floats:
            lower = below(fit.mass, fit.hierarchy.lattice.places)
            worse = np.maximum(np.where(open_arms[rows], lower if self.sign > 0 else 1 - lower, 1), 1e-30)
            wins = (open_arms[rows] * fit.mass * worse.prod(2, keepdims=True) / worse).sum(-1)
            return np.asarray(wins / np.maximum(wins.sum(-1, keepdims=True), 1e-300))

        return self._answer(answer, self.cut.pool(self.totals, alike)[:, :, self._types])

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        limit = self._by_type(amount)
        return self._compare(lambda rows, arm, other: _contrast_above(arm, other, scale, limit[rows]), reference)

    def contrast_mean(self, reference: Ints) -> Estimate:
        return self._compare(lambda _, arm, other: _moment(arm, 1) - _moment(other, 1), reference)

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        def answer(_: Ints, arm: Fit, other: Fit) -> Floats:
            def beyond(amount: Floats) -> Bools:
                return _contrast_above(arm, other, scale, natural(amount)) > 1 - probability

            return natural(_bisect(beyond, -bound, bound, arm.mass.shape[:-1]))

        natural: Callable[[Floats], Floats] = np.asarray if scale == "difference" else np.exp
        bound = 1 if scale == "difference" else 50
        return self._compare(answer, reference, checked=False)

    def all_above(self, rates: Floats) -> Estimate:
        """Pr(each type in the population that may have the arm is above its rate [J]). NaN if it splits a type."""
        layout = self.cut.layout
        inside = np.asarray((layout.members[:, None] | ~layout.members[self._types]).all(-1))
        whole = np.flatnonzero((inside @ layout.members[self._types] == layout.members).all(-1))
        sets = inside[whole, :, None] & layout.available[self._types]
        return self._answer(lambda _, fit: fit.all_above(rates, sets), self._counts, populations=whole)

    def unseen_above(self, rate: float) -> Estimate:
        """Pr(a type that the trial has not seen is above the rate), as an answer for the whole trial."""
        counts = np.pad(self._counts, ((0, 0), (0, 0), (0, 1), (0, 0)))
        whole = np.zeros(1, int)
        return self._answer(lambda _, fit: 1 - fit.below(np.full((1, 1, 1), rate))[:, -1:], counts, populations=whole)

    def diagnostics(self, trial: int) -> dict[str, Any]:
        counts, names, arms = self._counts[:, [trial]], self.settings.types, self.cut.layout.arms
        fit = self._fit(int(self.settings.fineness(counts, self.effort.precision)[0]), counts)
        found = {"method": "quadrature", "nodes": len(fit.hierarchy.lattice.nodes)}
        cells = [(name, arm) for name in names for arm in arms]
        if self.settings.borrowing == "exnex":
            pairs = zip(cells, fit.exchangeable().ravel().tolist(), strict=True)
            found["exchangeable"] = [{"population": name, "arm": arm, "probability": p} for (name, arm), p in pairs]
        if self.settings.borrowing == "clusters":
            found["same_cluster"] = [
                {"population": name, "arm": arm, "as": dict(zip(names, row, strict=True))}
                for (name, arm), row in zip(cells, fit.same_cluster().reshape(len(cells), -1).tolist(), strict=True)
            ]
        return found

    @cached_property
    def _types(self) -> Ints:
        return np.array([self.cut.layout.populations.index(name) for name in self.settings.types])

    @cached_property
    def _counts(self) -> Floats:
        return self.cut.pool(self.totals)[:, :, self._types]

    @property
    def _shape(self) -> tuple[int, ...]:
        return len(self.cut.rows), *self.cut.layout.available.shape

    def _by_type(self, values: Floats | float) -> Floats:
        return np.broadcast_to(np.asarray(values, float), self._shape)[:, self._types]

    def _fit(self, fineness: int, counts: Floats) -> Fit:
        if (key := (fineness, counts.tobytes() + bytes(counts.shape[2]))) not in self._fits:
            self._fits[key] = self.settings.fit_at(fineness, counts)
        return self._fits[key]

    def _compare(self, answer: Callable[..., Floats], reference: Ints, checked: bool = True) -> Estimate:
        """Each arm and the reference, from those who could have received both."""
        trials, arms = np.arange(len(reference)), np.arange(self._shape[2])
        wanted = (1 << arms | 1 << reference[:, None].astype(np.int64))[:, None, :]
        both = self.cut.data.main.offered(self.cut.rows)[:, :, None] & wanted == wanted
        other = self.totals[:, trials, :, reference].transpose(1, 0, 2)[..., None]
        counts = (self.cut.pool(each * both)[:, :, self._types] for each in (self.totals, other))
        found = self._answer(answer, *counts, checked=checked)
        found.value[trials, :, reference] = np.nan
        return found

    def _answer(
        self, answer: Callable[..., Floats], *counts: Floats, populations: Ints | None = None, checked: bool = True
    ) -> Estimate:
        """`answer` takes the numbers of some trials, and a fit to each of the counts [2, T, J, A]."""
        value, error = np.full(self._shape, np.nan), np.zeros(self._shape)
        fineness = self.settings.fineness(np.maximum.reduce(counts), self.effort.precision)
        for level in np.unique(fineness).tolist():
            rows = np.flatnonzero(fineness == level)
            at = np.ix_(rows, self._types if populations is None else populations)
            with np.errstate(all="ignore"):
                value[at], rough = (
                    answer(rows, *(self._fit(each, some[:, rows]) for some in counts)) for each in (level, level - 1)
                )
            error[at] = np.abs(value[at] - rough)
        imprecise = ~(error <= self.effort.precision.sampled) & self.cut.layout.available & checked
        for row in self.cut.rows[imprecise.any((1, 2))]:
            self.effort.failures[int(row)] = "a basket's rates could not be integrated to the precision needed"
        return Estimate(value, error)


def _moment(fit: Fit, order: int) -> Floats:
    return np.asarray((fit.mass * fit.rates**order).sum(-1))


def _contrast_above(arm: Fit, other: Fit, scale: Scale, amount: Floats) -> Floats:
    # Far out in the tails rates round to 0 or 1, but their places still put them in order.
    places = arm.place(moved(scale, other.rates, amount[..., None]))
    places = np.where(amount[..., None] == neutral(scale), arm.hierarchy.lattice.places, places)
    return np.asarray((other.mass * (1 - below(arm.mass, places))).sum(-1)).clip(0, 1)


def _bisect(beyond: Callable[[Floats], Bools], low: float, high: float, shape: tuple[int, ...]) -> Floats:
    middle = np.full(shape, (low + high) / 2)
    for halving in range(2, BISECTIONS + 2):
        middle += np.where(beyond(middle), 1, -1) * (high - low) / 2**halving
    return middle
