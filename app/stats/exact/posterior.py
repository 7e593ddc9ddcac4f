"""Independent closed-form posteriors, one an arm, that compare like with like."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats, Ints, pack
from app.stats.averaging import quantile_between
from app.stats.contrast import Scale, contrast
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.case_mix import by_stratum, same_mix
from app.stats.exact.compare import probability_above, probability_best
from app.stats.exact.distributions import Distribution
from app.stats.posterior import Effort

TOLERATED = 1e-6
"""An analysis fails if a probability's error exceeds both this and ten times the precision asked for."""

Update = Callable[[Floats, Floats, Ints], Distribution]
"""From totals [statistics, ...], origins and arms, which broadcast together, to the posterior."""


@dataclass(frozen=True, eq=False)
class ExactPosterior:
    cut: Cut
    effort: Effort
    sign: int
    totals: Floats
    """[statistics, T, G, A]"""
    origin: Floats
    """[T]: the distributions are of the parameter minus this."""
    update: Update
    _contrasts: dict[tuple[bytes, Scale, bytes], Estimate] = field(default_factory=dict)
    standardised: Endpoint | None = field(default=None, kw_only=True)
    """The totals' endpoint, if comparisons are to give the arms the same mix of the cut's strata."""

    def __getitem__(self, index: Ints) -> "ExactPosterior":
        some = {"cut": self.cut[index], "effort": self.effort[index], "origin": self.origin[index]}
        return replace(self, totals=self.totals[:, index], _contrasts={}, **some)  # type: ignore[arg-type]

    @cached_property
    def marginal(self) -> Distribution:
        """[T, P, A], from every participant of the arm."""
        return self.update(self.cut.pool(self.totals), self._origin, np.arange(self._shape[2]))

    def best(self, contenders: Bools) -> Estimate:
        if len(domains := self.cut.layout.in_domain) == 1:
            return self._best(contenders)
        return Estimate(*np.sum([self._best(contenders & arms) for arms in domains], axis=0))

    def _best(self, contenders: Bools) -> Estimate:
        present = contenders.reshape(-1, contenders.shape[-1])
        posterior = self._among(contenders)
        return self._checked(probability_best(posterior, present, self.sign, self.effort.precision.exact))

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        key = (reference.tobytes(), scale, np.asarray(amount, float).tobytes())
        if key not in self._contrasts:
            self._contrasts[key] = self._above(*self._pairs(reference), scale, np.broadcast_to(amount, self._shape))
        return self._contrasts[key]

    def contrast_mean(self, reference: Ints) -> Estimate:
        arm, other = self._pairs(reference)
        return Estimate.exact((arm.mean() - other.mean()).reshape(self._shape))

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        """Searched between bounds that the two arms' own quantiles give."""
        arm, other = self._pairs(reference)
        rest = min(probability, 1 - probability) / 2
        low = contrast(scale, arm.quantile(rest), other.quantile(1 - rest))
        high = contrast(scale, arm.quantile(1 - rest), other.quantile(rest))
        if scale != "difference":
            low, high = np.log(np.clip(low, 1e-100, 1e100)), np.log(np.clip(high, 1e-100, 1e100))
        natural: Callable[[Floats], Floats] = np.asarray if scale == "difference" else np.exp

        def above(amount: Floats) -> Estimate:
            return Estimate.exact(self._above(arm, other, scale, natural(amount)).value.ravel())

        found, error = quantile_between(above, low, high, probability, int(-np.log2(self.effort.precision.exact)))
        value = natural(found)
        return Estimate(value.reshape(self._shape), (natural(found + error) - value).reshape(self._shape))

    def above(self, value: Floats | float) -> Estimate:
        return Estimate.exact(1 - self.marginal.cdf(value - self._origin))

    def mean(self) -> Estimate:
        return Estimate.exact(self.marginal.mean() + self._origin)

    def variance(self) -> Estimate:
        return Estimate.exact(self.marginal.variance())

    def quantile(self, probability: float) -> Estimate:
        return Estimate.exact(self.marginal.quantile(probability) + self._origin)

    def diagnostics(self, trial: int) -> dict[str, Any]:
        return {"method": "exact", "tolerance": self.effort.precision.exact}

    @property
    def _origin(self) -> Floats:
        return self.origin[:, None, None]

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.origin), len(self.cut.layout.populations), len(self.cut.layout.arms)

    def alike(self, contenders: Bools) -> Bools:
        """[T, P, G]: the groups that could have received every contender."""
        wanted = pack(contenders)[:, :, None]
        alike: Bools = self.cut.data.main.offered(self.cut.rows)[:, None, :] & wanted == wanted
        return self.cut.members & alike

    def _among(self, contenders: Bools) -> Distribution:
        """[T * P, A]: each arm's posterior, from those who could have received every contender."""
        _, populations, arms = contenders.shape
        if self.standardised and self.cut.strata is not None:
            totals = same_mix(by_stratum(self.cut, self.totals, self.alike(contenders)), contenders, self.standardised)
        else:
            totals = self.cut.pool(self.totals, self.alike(contenders))
        totals = totals.reshape(len(totals), -1, arms)
        return self.update(totals, np.repeat(self.origin, populations)[:, None], np.arange(arms))

    def _pairs(self, reference: Ints) -> tuple[Distribution, Distribution]:
        """[T * P * A]: each arm's and the reference's posterior, from those who could have received both."""
        trials, populations, arms = self._shape
        wanted = (1 << np.arange(arms) | 1 << reference[:, None].astype(np.int64))[:, None, :]
        both = self.cut.data.main.offered(self.cut.rows)[:, :, None] & wanted == wanted
        sides = self.totals * both, self.totals[:, np.arange(trials), :, reference].transpose(1, 0, 2)[..., None] * both
        if self.standardised and self.cut.strata is not None:
            pairs = np.stack([by_stratum(self.cut, side, self.cut.members) for side in sides], -1)
            own, other = np.moveaxis(same_mix(pairs, True, self.standardised), -1, 0)
        else:
            own, other = map(self.cut.pool, sides)
        own[:, np.arange(trials), :, reference] = np.nan
        if self.effort.idle is not None:
            own = np.where(self.effort.idle[:, None], np.nan, own)
        origin = np.repeat(self.origin, populations * arms)
        return (
            self.update(own.reshape(len(own), -1), origin, np.arange(len(origin)) % arms),
            self.update(other.reshape(len(own), -1), origin, np.repeat(reference, populations * arms)),
        )

    def _above(self, arm: Distribution, other: Distribution, scale: Scale, amount: Floats) -> Estimate:
        return self._checked(probability_above(arm, other, scale, amount.ravel(), self.effort.precision.exact))

    def _checked(self, found: Estimate) -> Estimate:
        value, error = found.value.reshape(self._shape), found.error.reshape(self._shape)
        imprecise = ~(error <= max(TOLERATED, 10 * self.effort.precision.exact))
        if imprecise.any():
            for row in self.cut.rows[imprecise.any((1, 2))]:
                self.effort.failures[int(row)] = "a probability could not be integrated to the precision needed"
        return Estimate(value, error)
