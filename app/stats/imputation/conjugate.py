"""A conjugate model on imputed outcomes: a mixture over imputations, with one draw from the posterior of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale, contrast
from app.stats.exact.case_mix import same_mix
from app.stats.exact.posterior import ExactPosterior
from app.stats.imputation.gaps import Gaps
from app.stats.regression.arrays import Reals
from app.stats.regression.draws import Draws

CHUNK = 200_000

Answer = tuple[Reals, Reals]


@dataclass(frozen=True, eq=False)
class Completions:
    """One trial's totals under each imputation. `observed` is the posterior of that trial alone, before any."""

    observed: ExactPosterior
    gaps: Gaps
    seed: tuple[int, int]
    _parameters: dict[bytes, Floats] = field(default_factory=dict)

    @property
    def count(self) -> int:
        """Enough for a probability of a half to have the precision."""
        return round(0.25 / self.observed.effort.precision.sampled**2)

    @cached_property
    def _added(self) -> tuple[Ints, Floats]:
        """The distinct (awaited, group, arm) of those imputed [3, C], and their totals [statistics, draw, C]."""
        cut, gaps, rng = self.observed.cut, self.gaps, np.random.default_rng(self.seed)
        main, at = cut.data.main, (cut.rows[0], gaps.who)
        shape = (2, main.groups, main.arms)
        cells, cell = np.unique(
            np.ravel_multi_index((gaps.awaited, main.group[at], main.arm[at]), shape), return_inverse=True
        )
        gaps, place, alike = gaps.merged(cell)
        members, step = np.eye(len(cells))[place], max(100, CHUNK // len(place))
        added = np.empty((len(self.observed.totals), self.count, len(cells)))
        added[0] = alike @ members
        for start in range(0, self.count, step):
            values = gaps.law(rng, min(step, self.count - start)).draw(rng, alike) - self.observed.origin[0]
            for power in range(1, len(added)):
                added[power, start : start + step] = (values if power == 1 else values * values) @ members
        return np.array(np.unravel_index(cells, shape)), added

    def added(self, groups: Bools, awaited_only: bool = False) -> Floats:
        """[statistics, draw, A]: the totals of the outcomes that are imputed in some groups [G]."""
        (awaited, group, arm), added = self._added
        counted = groups[group] & (awaited >= awaited_only)
        return np.asarray(added @ (np.eye(self.observed.totals.shape[-1])[arm] * counted[:, None]))

    def _totals(self, groups: Bools) -> Floats:
        return np.asarray(self.observed.totals[:, :, groups].sum(2) + self.added(groups))

    def parameters(self, groups: Bools, compared: Bools | None = None) -> Floats:
        """[A, draw], from the participants in some groups [G]. Arms that are `compared` [A] get one case mix."""
        observed, cut = self.observed, self.observed.cut
        key = np.flatnonzero(groups).tobytes()
        if cut.strata is None or not cut.strata.any():
            compared = None
        if (key := key if compared is None else key + compared.tobytes()) not in self._parameters:
            rng = np.random.default_rng([*self.seed, crc32(key), 1])
            if compared is None or cut.strata is None or observed.standardised is None:
                totals = self._totals(groups)
            else:
                strata = cut.strata[0, cut.data.main.subtypes(cut.rows)[0]]
                apart = np.stack([self._totals(groups & (strata == each)) for each in np.unique(strata)], 1)
                totals = same_mix(apart, compared, observed.standardised)
            posterior = observed.update(totals, observed.origin, np.arange(totals.shape[-1]))
            self._parameters[key] = (posterior.draw(rng, totals.shape[1:]) + observed.origin).T.copy()
        return self._parameters[key]


@dataclass(frozen=True, eq=False)
class ImputedPosterior:
    """A trial with nobody to impute keeps its exact answers."""

    observed: ExactPosterior
    completions: Sequence[Completions | None]

    @classmethod
    def of(cls, name: str, observed: ExactPosterior, gaps: Sequence[Gaps | None]) -> "ImputedPosterior":
        completions = [
            Completions(observed[np.array([trial])], each, (int(seed), crc32(name.encode()))) if each else None
            for trial, (each, seed) in enumerate(zip(gaps, observed.effort.seeds, strict=True))
        ]
        return cls(observed, completions)

    def __getitem__(self, index: Ints) -> "ImputedPosterior":
        return replace(self, observed=self.observed[index], completions=[self.completions[each] for each in index])

    def best(self, contenders: Bools) -> Estimate:
        def answer(draws: Draws, at: tuple[int, int]) -> Answer:
            scores = np.where(contenders[at][:, None], self.observed.sign * draws.x, -np.inf)
            value, error = draws.probability((scores == scores.max(0)) & contenders[at][:, None])
            undefined = np.isnan(scores).any() and contenders[at].sum() > 1
            return np.where(contenders[at], np.nan if undefined else value, 0), error * contenders[at]

        return self._gather(self.observed.best(contenders), self.observed.alike(contenders), answer, contenders)

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        exact = self.observed.contrast_above(reference, scale, amount)
        limit = np.broadcast_to(amount, exact.value.shape)
        return self._compare(exact, reference, scale, lambda draws, at: draws.probability(draws.x > limit[at]))

    def contrast_mean(self, reference: Ints) -> Estimate:
        exact = self.observed.contrast_mean(reference)
        return self._compare(exact, reference, "difference", lambda draws, _: draws.average(draws.x))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        exact = self.observed.contrast_quantile(reference, scale, probability)
        return self._compare(exact, reference, scale, lambda draws, _: draws.quantile(draws.x, probability))

    def above(self, value: Floats | float) -> Estimate:
        exact = self.observed.above(value)
        limit = np.broadcast_to(value, exact.value.shape)
        return self._each(exact, lambda draws, at: draws.probability(draws.x > limit[at][:, None]))

    def mean(self) -> Estimate:
        return self._each(self.observed.mean(), lambda draws, _: draws.average(draws.x))

    def variance(self) -> Estimate:
        return self._each(
            self.observed.variance(), lambda draws, _: draws.average((draws.x - draws.x.mean(1)[:, None]) ** 2)
        )

    def quantile(self, probability: float) -> Estimate:
        return self._each(self.observed.quantile(probability), lambda draws, _: draws.quantile(draws.x, probability))

    def diagnostics(self, trial: int) -> dict[str, Any]:
        found = self.observed.diagnostics(trial)
        if not (completions := self.completions[trial]):
            return found
        return found | {"method": "multiple imputation", "draws": completions.count, **completions.gaps.counts}

    def _gather(
        self,
        exact: Estimate,
        groups: Bools,
        answer: Callable[[Draws, tuple[int, int]], Answer],
        compared: Bools | None = None,
    ) -> Estimate:
        value, error = exact.value.copy(), exact.error.copy()
        for trial, population in np.ndindex(groups.shape[:2]):
            if completions := self.completions[trial]:
                at = (trial, population)
                parameters = completions.parameters(groups[at], None if compared is None else compared[at])
                value[at], error[at] = answer(_equally_weighted(parameters), at)
        return Estimate(value, error)

    def _each(self, exact: Estimate, answer: Callable[[Draws, tuple[int, int]], Answer]) -> Estimate:
        def where_defined(draws: Draws, at: tuple[int, int]) -> Answer:
            value, error = answer(draws, at)
            return np.where(np.isnan(draws.x).any(1), np.nan, value), error

        return self._gather(exact, self.observed.cut.members, where_defined)

    def _compare(
        self, exact: Estimate, reference: Ints, scale: Scale, answer: Callable[[Draws, tuple[int, ...]], Answer]
    ) -> Estimate:
        value, error, cut = exact.value.copy(), exact.error.copy(), self.observed.cut
        offered = cut.data.main.offered(cut.rows)
        for at in np.ndindex(value.shape):
            trial, population, arm = at
            if (completions := self.completions[trial]) and arm != (other := int(reference[trial])):
                both = 1 << arm | 1 << other
                groups = cut.members[trial, population] & (offered[trial] & both == both)
                parameters = completions.parameters(groups, np.isin(np.arange(value.shape[2]), (arm, other)))
                contrasts = contrast(scale, parameters[arm], parameters[other])
                value[at], error[at] = answer(_equally_weighted(contrasts), at)
                if np.isnan(parameters[[arm, other]]).any():
                    value[at] = np.nan
        return Estimate(value, error)


def _equally_weighted(values: Floats) -> Draws:
    return Draws(values, np.full((1, values.shape[-1]), 1 / values.shape[-1]))
