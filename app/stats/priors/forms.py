"""Priors made of others: finite mixtures, and borrowing by a weight (a robust mixture) or by a power."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator
from scipy.special import ndtr

from app.stats.arrays import Floats
from app.stats.exact.mixture import Mixture
from app.stats.part import Number, Part
from app.stats.priors.families import BetaPrior, EffectPrior, GammaPrior, NormalPrior, Single, Updatable

MAX_COMPONENTS = 20
ROUNDING = 0.0011
"""Weights that are written to three decimals may miss 1 by this much."""

Weight = Annotated[Number, Field(ge=0, le=1)]
Power = Annotated[Number, Field(ge=1e-4, le=1)]


def form(raw: Any) -> str | None:
    """Which form of prior was written."""
    if not isinstance(raw, dict | Part):
        return raw if isinstance(raw, str) else None
    keys = raw if isinstance(raw, dict) else type(raw).model_fields
    return next((key for key in ("borrow", "mixture", "beta", "gamma", "normal", "mean") if key in keys), None)


def by_form(expected: str) -> Discriminator:
    return Discriminator(form, custom_error_type="prior", custom_error_message=f"expected {expected}")


KEYS = "a mapping with the key beta, gamma, normal, mixture or borrow, or with mean and sd"
Singles = (
    Annotated[BetaPrior, Tag("beta")]
    | Annotated[GammaPrior, Tag("gamma")]
    | Annotated[NormalPrior, Tag("normal")]
    | Annotated[EffectPrior, Tag("mean")]
)


class Component(Part):
    """`{weight: 0.8, beta: [a, b]}` is short for `{weight: 0.8, prior: {beta: [a, b]}}`."""

    model_config = ConfigDict(json_schema_extra={"required": ["weight"], "additionalProperties": True})

    weight: Weight
    prior: Annotated[Singles, by_form("the key beta, gamma or normal, or mean and sd")]

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "prior" in raw:
            return raw
        rest = {key: value for key, value in raw.items() if key != "weight"}
        return {key: raw[key] for key in raw.keys() - rest.keys()} | {"prior": rest}


class MixturePrior(Part):
    mixture: tuple[Component, ...] = Field(min_length=1, max_length=MAX_COMPONENTS)

    @field_validator("mixture")
    @classmethod
    def _consistent(cls, rows: tuple[Component, ...]) -> tuple[Component, ...]:
        for number, row in enumerate(rows, 1):
            if fault := _unmixable(row.prior, type(rows[0].prior)):
                raise ValueError(f"row {number} {fault}")
        totals = np.cumsum([row.weight for row in rows])
        if abs(totals[-1] - 1) > ROUNDING:
            last = min(int((totals <= 1 + ROUNDING).sum()), len(rows) - 1)
            raise ValueError(f"the weights must add up to 1, and with row {last + 1} they add up to {totals[last]:g}")
        return rows

    def describe(self) -> str:
        return f"a mixture ({'; '.join(f'weight {row.weight:g} on {row.prior.describe()}' for row in self.mixture)})"


class Borrowed(Part):
    """weight * evidence ** power + (1 - weight) * vague. A mixture is raised to the power component by component."""

    borrow: "Prior" = Field(description="What earlier evidence says.")
    weight: Weight = Field(1.0, description="The prior probability that it applies.")
    power: Power = Field(1.0, description="The share of its information that is kept.")
    vague: "Prior | None" = Field(None, description="The alternative; by default, worth about one observation.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        family = flattened(self.borrow).family
        for field, prior in (("borrow", self.borrow), ("vague", self.vague or self.borrow)):
            if fault := _unmixable(flattened(prior).priors[0], family):
                raise ValueError(f"`{field}` {fault}")
        if len(flattened(self).priors) > MAX_COMPONENTS:
            raise ValueError(f"a prior has at most {MAX_COMPONENTS} components")
        return self

    @property
    def alternative(self) -> "Prior":
        evidence = flattened(self.borrow)
        return self.vague or evidence.priors[0].vague(float(evidence.distribution.mean()))  # type: ignore[return-value]

    def describe(self) -> str:
        evidence = self.borrow.describe() + (f", raised to the power {self.power:g}" if self.power < 1 else "")
        if self.weight == 1:
            return evidence
        return f"weight {self.weight:g} on {evidence}, and the rest on {self.alternative.describe()}"


Forms = Singles | Annotated[MixturePrior, Tag("mixture")] | Annotated[Borrowed, Tag("borrow")]
Prior = Annotated[Forms, by_form(KEYS)]
Borrowed.model_rebuild()


def _unmixable(prior: Single, family: type[Single]) -> str | None:
    if not isinstance(prior, family):
        return f"must have the form {family.form}, like the rest"
    return "needs an exposure above 0" if isinstance(prior, GammaPrior) and not prior.gamma[1] else None


@dataclass(frozen=True, eq=False)
class Flat:
    """Any prior as its components. Each has some weight."""

    weights: Floats
    priors: Sequence[Single]
    borrowed: Sequence[bool]
    """Whether each is evidence, and not the vague alternative to it."""

    @classmethod
    def of(cls, rows: Sequence[tuple[float, Single, bool]]) -> "Flat":
        weights, priors, borrowed = zip(*(row for row in rows if row[0] > 0), strict=True)
        return cls(np.array(weights) / sum(weights), priors, borrowed)

    @property
    def rows(self) -> list[tuple[float, Single, bool]]:
        return list(zip(self.weights.tolist(), self.priors, self.borrowed, strict=True))

    @property
    def family(self) -> type[Single]:
        return type(self.priors[0])

    @cached_property
    def parameters(self) -> Floats:
        """[parameters, C]"""
        return np.array([prior.parameters for prior in self.priors], float).T

    @property
    def distribution(self) -> Mixture:
        return Mixture(self.weights, self.family.marginal(self.parameters))

    @property
    def document(self) -> dict[str, Any]:
        """As a design writes it."""
        rows = [{"weight": float(f"{weight:.10g}")} | prior.model_dump(mode="json") for weight, prior, _ in self.rows]
        return {"mixture": rows} if len(rows) > 1 else self.priors[0].model_dump(mode="json")

    @property
    def prior(self) -> Prior:
        """Unchecked: a posterior may be worth more than a design can state."""
        rows = tuple(Component.model_construct(weight=weight, prior=prior) for weight, prior, _ in self.rows)  # type: ignore[arg-type]
        return MixturePrior.model_construct(mixture=rows)

    @property
    def evidence(self) -> "Flat | None":
        """Its informative components alone."""
        return Flat.of([row for row in self.rows if row[2]]) if any(self.borrowed) else None

    def given_estimate(self, estimate: float, error: float) -> "Flat":
        """The posterior of an effect, after a normal estimate of it."""
        means, sds = self.parameters
        spread = np.hypot(sds, error)
        evidence = -(((estimate - means) / spread) ** 2) / 2 - np.log(spread)
        after = zip(means + (sds / spread) ** 2 * (estimate - means), sds * error / spread, strict=True)
        return self._reweighed(evidence, [EffectPrior(mean=float(mean), sd=float(sd)) for mean, sd in after])

    def estimate_below(self, estimate: float, error: float) -> float:
        """The predictive probability of a lower estimate of the effect."""
        means, sds = self.parameters
        return float(self.weights @ ndtr((estimate - means) / np.hypot(sds, error)))

    def predictive_below(self, totals: Floats, origin: float) -> float:
        """That of fewer events or a lower mean, plus half that of the same. NaN if the prior is improper."""
        if self.family is GammaPrior and not self.parameters[1].all():
            return np.nan
        tails = [each.predictive_below(totals, origin) for each in self.priors if isinstance(each, Updatable)]
        return float(np.clip(self.weights @ tails, 0, 1))

    def _reweighed(self, evidence: Floats, priors: Sequence[Single]) -> "Flat":
        weights = self.weights * np.exp(evidence - evidence.max()) if len(priors) > 1 else self.weights
        return Flat.of(list(zip(weights, priors, self.borrowed, strict=True)))

    def updated(self, totals: Floats, origin: float = 0.0) -> "Flat":
        """The posterior after one arm's totals, as a prior."""
        priors = [prior.updated(totals, origin) for prior in self.priors if isinstance(prior, Updatable)]
        with np.errstate(divide="ignore", invalid="ignore"):
            evidence = priors[0].log_evidence(self.parameters, totals, np.array(origin))
        return self._reweighed(evidence, priors)


def flattened(prior: Single | MixturePrior | Borrowed) -> Flat:
    if isinstance(prior, Single):
        return Flat(np.ones(1), [prior], [prior.informative])
    if isinstance(prior, MixturePrior):
        return Flat.of([(row.weight, row.prior, row.prior.informative) for row in prior.mixture])
    evidence = [
        (prior.weight * weight, each.powered(prior.power), borrowed)
        for weight, each, borrowed in flattened(prior.borrow).rows
    ]
    vague = [((1 - prior.weight) * weight, each, False) for weight, each, _ in flattened(prior.alternative).rows]
    return Flat.of(evidence + vague)


def reborrowed(prior: Prior, **settings: float) -> Prior:
    """The prior with another `weight` or `power` on its evidence. One that has none stays as it is."""
    if isinstance(prior, Borrowed):
        return prior.model_copy(update=settings)
    return Borrowed.model_construct(borrow=prior, **settings) if any(flattened(prior).borrowed) else prior  # type: ignore[arg-type]
