"""Independent arms with conjugate priors, or mixtures of them: beta-binomial, normal, and gamma-Poisson."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, Tag

from app.errors import Problem
from app.stats.arrays import Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.distributions import Distribution
from app.stats.exact.mixture import Mixture
from app.stats.exact.posterior import ExactPosterior, Update
from app.stats.layout import Layout
from app.stats.models.base import Unadjusted
from app.stats.part import Label, unknown
from app.stats.posterior import Effort
from app.stats.priors.families import BetaPrior, GammaPrior, NormalPrior, NormalSettings, Updatable
from app.stats.priors.forms import KEYS, Flat, Forms, Prior, by_form, flattened

_FLAT_NORMAL = NormalPrior.model_construct(normal=NormalSettings.model_construct(mean=0, sd=0, weight=0, sd_weight=-1))
# The reference priors are Jeffreys' for each parameter, so a change of units changes no probability.
REFERENCE: dict[str, BetaPrior | GammaPrior | NormalPrior] = {
    "binary": BetaPrior(beta=(0.5, 0.5)),
    "continuous": _FLAT_NORMAL,
    "count": GammaPrior(gamma=(0.5, 0)),
    "time_to_event": GammaPrior(gamma=(0.5, 0)),
}
UNIFORM = BetaPrior(beta=(1, 1))

ArmPrior = Annotated[Forms | Annotated[Literal["reference"], Tag("reference")], by_form(f"reference, or {KEYS}")]


class Conjugate(Unadjusted):
    kind: Literal["conjugate"]
    prior: ArmPrior | None = Field(
        None, description="Each arm's prior. Required, but for Beta(1, 1) on a binary endpoint."
    )
    arm_priors: dict[Label, ArmPrior] | None = Field(None, description="For the arms that have a prior of their own.")

    handles_domains = True
    fits_totals = True

    def prior_for(self, endpoint: Endpoint, arm: str = "") -> Prior:
        prior = (self.arm_priors or {}).get(arm, self.prior)
        return REFERENCE[endpoint.type] if isinstance(prior, str) else prior or UNIFORM

    def update(self, endpoint: Endpoint, arms: Sequence[str]) -> Update:
        if not self.arm_priors and isinstance(prior := self.prior_for(endpoint), Updatable):
            return lambda totals, origin, _: prior.update(totals, origin)
        return _by_arm(REFERENCE[endpoint.type], [flattened(self.prior_for(endpoint, arm)) for arm in arms])

    def fit(self, name: str, cut: Cut, effort: Effort) -> ExactPosterior:
        endpoint = cut.endpoints[self.endpoint]
        update = self.update(endpoint, cut.layout.arms)
        totals, origin = cut.totals(self.endpoint), cut.origin(self.endpoint)
        return ExactPosterior(cut, effort, endpoint.sign, totals, origin, update, standardised=endpoint)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if endpoint.type not in REFERENCE:
            yield Problem(f"there is no conjugate model of an endpoint of type {endpoint.type}", "kind")
            return
        family = type(REFERENCE[endpoint.type])
        fields = {arm: f"arm_priors.{arm}" if arm in (self.arm_priors or ()) else "prior" for arm in layout.arms}
        for arm in (arm for arm in self.arm_priors or () if arm not in fields):
            yield Problem(unknown("arm", arm, layout.arms), f"arm_priors.{arm}")
        for arm, field in fields.items():
            if flattened(self.prior_for(endpoint, arm)).family is not family:
                yield Problem(f"a {endpoint.type} endpoint needs the prior {family.form}, or reference", field)

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        endpoint = endpoints[self.endpoint]

        def words(arm: str) -> str:
            prior = self.prior_for(endpoint, arm)
            return "the reference prior, flat on the mean and the log sd" if prior is _FLAT_NORMAL else prior.describe()

        constant = " constant" if endpoint.accumulates else ""
        shared = "" if self.arm_priors and not self.prior and endpoint.type != "binary" else f", with {words('')}"
        own = "".join(f" The arm {arm} has {words(arm)}." for arm in self.arm_priors or ())
        return f"Each arm has its own{constant} {endpoint.parameter} for {self.endpoint}{shared}.{own}{self.caveat}"


def _by_arm(family: Updatable, priors: Sequence[Flat]) -> Update:
    """A prior with fewer components than the others repeats its last, with no weight."""
    sizes = np.array([len(prior.weights) for prior in priors])
    places = [np.minimum(np.arange(sizes.max()), size - 1) for size in sizes]
    parameters = np.stack([prior.parameters[:, at] for prior, at in zip(priors, places, strict=True)], 1)
    log_weights = np.full(parameters.shape[1:], -np.inf)
    for row, prior in zip(log_weights, priors, strict=True):
        row[: len(prior.weights)] = np.log(prior.weights)

    @np.errstate(divide="ignore", invalid="ignore")
    def update(totals: Floats, origin: Floats, arm: Ints) -> Distribution:
        if (sizes[arm] == 1).all():
            return family.posterior(parameters[:, arm, 0], totals, origin)
        given = parameters[:, arm], totals[..., None], origin[..., None]
        # A prior on its own may be improper, and then has no marginal likelihood.
        evidence = np.where(sizes[arm, None] > 1, family.log_evidence(*given), 0)
        return Mixture.weighed(log_weights[arm] + evidence, family.posterior(*given))

    return update
