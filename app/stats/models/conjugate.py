"""Independent arms with conjugate priors: beta-binomial, normal with unknown variance, and gamma-Poisson.

The updates are those of Gelman et al., Bayesian Data Analysis, chapters 2 and 3.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from app.errors import Problem
from app.stats.arrays import Floats
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.distributions import Beta, Distribution, Gamma, StudentT
from app.stats.exact.posterior import ExactPosterior
from app.stats.layout import Layout
from app.stats.models.base import BaseModel
from app.stats.part import Number, Part, Positive
from app.stats.posterior import Effort

Shape = Annotated[Number, Field(ge=1e-6, le=1e6)]


class BetaPrior(Part):
    beta: tuple[Shape, Shape]

    def update(self, totals: Floats, origin: Floats) -> Distribution:
        outcomes, ones = totals
        return Beta(self.beta[0] + ones, self.beta[1] + outcomes - ones)

    def describe(self) -> str:
        return f"a Beta({self.beta[0]:g}, {self.beta[1]:g}) prior"


class GammaPrior(Part):
    gamma: tuple[Shape, Annotated[Number, Field(ge=0)]] = Field(description="Events, and exposure or days.")

    def update(self, totals: Floats, origin: Floats) -> Distribution:
        _, events, exposure = totals
        rate = self.gamma[1] + exposure
        return Gamma(self.gamma[0] + events, np.where(rate > 0, rate, np.nan))

    def describe(self) -> str:
        return f"a gamma prior worth {self.gamma[0]:g} events in an exposure of {self.gamma[1]:g}"


class NormalSettings(Part):
    mean: Number
    sd: Positive = Field(description="A guess at the standard deviation between participants.")
    weight: Annotated[Number, Field(ge=1e-6)] = Field(description="How many participants the mean is worth.")
    sd_weight: Annotated[Number, Field(ge=1)] = Field(1, description="How many participants the sd is worth.")


class NormalPrior(Part):
    normal: NormalSettings

    def update(self, totals: Floats, origin: Floats) -> Distribution:
        prior, (count, mean, squares) = self.normal, _moments(totals)
        weight, freedom, distance = prior.weight + count, prior.sd_weight + count, prior.mean - origin - mean
        squares = squares + prior.sd_weight * prior.sd**2 + prior.weight * count / weight * distance**2
        return StudentT(mean + prior.weight / weight * distance, np.sqrt(squares / freedom / weight), freedom)

    def describe(self) -> str:
        prior = self.normal
        return (
            f"a prior mean of {prior.mean:g}, worth {prior.weight:g} participants, "
            f"and a prior sd of {prior.sd:g}, worth {prior.sd_weight:g}"
        )


class _NormalReference:
    """Flat on the mean and the log sd. An arm has no posterior until it has two different values."""

    def update(self, totals: Floats, origin: Floats) -> Distribution:
        count, mean, squares = _moments(totals)
        freedom = np.where((count > 1) & (squares > 1e-13 * totals[2]), count - 1, np.nan)
        return StudentT(mean, np.sqrt(squares / freedom / (freedom + 1)), freedom)

    def describe(self) -> str:
        return "the reference prior, flat on the mean and the log sd"


def _moments(totals: Floats) -> tuple[Floats, Floats, Floats]:
    count, total, squares = totals
    mean = total / np.maximum(count, 1)
    return count, mean, np.maximum(squares - total * mean, 0)


# The reference priors are Jeffreys' for each parameter, so a change of units changes no probability.
_FAMILIES: dict[str, tuple[type[Part], str, BetaPrior | GammaPrior | _NormalReference]] = {
    "binary": (BetaPrior, "{beta: [a, b]}", BetaPrior(beta=(0.5, 0.5))),
    "continuous": (NormalPrior, "{normal: {mean, sd, weight}}", _NormalReference()),
    "count": (GammaPrior, "{gamma: [events, exposure]}", GammaPrior(gamma=(0.5, 0))),
    "time_to_event": (GammaPrior, "{gamma: [events, days]}", GammaPrior(gamma=(0.5, 0))),
}


def _family(raw: Any) -> str | None:
    return raw if isinstance(raw, str) else next(iter(dict(raw)), None) if isinstance(raw, dict | Part) else None


Prior = Annotated[
    Annotated[BetaPrior, Tag("beta")]
    | Annotated[GammaPrior, Tag("gamma")]
    | Annotated[NormalPrior, Tag("normal")]
    | Annotated[Literal["reference"], Tag("reference")],
    Discriminator(
        _family,
        custom_error_type="prior",
        custom_error_message="expected reference, or a mapping with the key beta, gamma or normal",
    ),
]


class Conjugate(BaseModel):
    kind: Literal["conjugate"]
    prior: Prior | None = Field(
        None, description="Each arm's prior. Required, but for Beta(1, 1) on a binary endpoint."
    )
    time: Literal["ignored"] | None = Field(None, description="Required when allocation ratios change.")

    @property
    def treats_time(self) -> bool:
        return self.time is not None

    def prior_for(self, endpoint: Endpoint) -> BetaPrior | GammaPrior | NormalPrior | _NormalReference:
        if self.prior == "reference":
            return _FAMILIES[endpoint.type][2]
        return self.prior or BetaPrior(beta=(1, 1))

    def fit(self, name: str, cut: Cut, effort: Effort) -> ExactPosterior:
        endpoint = cut.endpoints[self.endpoint]
        update = self.prior_for(endpoint).update
        return ExactPosterior(cut, effort, endpoint.sign, cut.totals(self.endpoint), cut.origin(self.endpoint), update)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if endpoint.type not in _FAMILIES:
            yield Problem(f"there is no conjugate model of an endpoint of type {endpoint.type}", "kind")
            return
        family, form, _ = _FAMILIES[endpoint.type]
        if self.prior != "reference" and not isinstance(self.prior_for(endpoint), family):
            yield Problem(f"a {endpoint.type} endpoint needs the prior {form}, or reference", "prior")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        endpoint = endpoints[self.endpoint]
        constant = " constant" if endpoint.accumulates else ""
        time = " A trend over time is ignored, and would bias it." if self.time else ""
        prior = self.prior_for(endpoint).describe()
        return f"Each arm has its own{constant} {endpoint.parameter} for {self.endpoint}, with {prior}.{time}"
