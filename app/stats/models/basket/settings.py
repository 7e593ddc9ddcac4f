"""What a design says about a basket model, and the lattices that follow from it."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.stats.arrays import Floats, Ints
from app.stats.models.basket.fit import LINKS, Fit, Link
from app.stats.models.basket.hierarchy import Priors, hierarchy
from app.stats.models.regression.effects import HalfNormalSd, InverseGammaSd, Sd
from app.stats.models.regression.families import PROBIT_UNIT
from app.stats.part import Name, Number, Part, Positive, Probability
from app.stats.posterior import SIMULATED, Precision

WIDEST_STEP, REFINEMENT, FINEST = 0.4, 1.3, 12


class NormalPrior(Part):
    mean: Annotated[Number, Field(ge=-20, le=20)] = 0
    sd: Annotated[Number, Field(ge=0.05, le=1e4)]

    def __str__(self) -> str:
        return f"a normal prior with a mean of {self.mean:g} and an sd of {self.sd:g}"


class Settings(Part):
    """A type's effect is its rate's distance from its reference rate, on the link scale."""

    types: tuple[Name, ...] = Field(min_length=2, max_length=64, description="Populations that do not overlap.")
    borrowing: Literal["pooled", "independent", "hierarchical", "exnex", "clusters"]
    link: Link = "logit"
    reference_rate: Probability | dict[Name, Probability] = Field(0.5, description="For all types, or for each.")
    mean: NormalPrior | None = Field(None, description="Of the mean effect; by default, an sd of 2.")
    sd: Sd | None = Field(None, description="Between types; by default, {half_normal: 1}.")
    alone: NormalPrior | None = Field(None, description="Of an effect that borrows nothing; by default, an sd of 2.5.")
    exchangeable: Probability | None = Field(None, description="A type's prior chance of borrowing; by default, 0.5.")
    concentration: Positive | None = Field(None, le=1e3, description="Of the Dirichlet process; by default, 2.")

    @property
    def unit(self) -> float:
        """Of the default priors."""
        return PROBIT_UNIT if self.link == "probit" else 1.0

    @property
    def mean_prior(self) -> NormalPrior:
        return self.mean or NormalPrior(sd=2 * self.unit)

    @property
    def alone_prior(self) -> NormalPrior:
        return self.alone or NormalPrior(sd=2.5 * self.unit)

    @property
    def sd_prior(self) -> float | HalfNormalSd | InverseGammaSd:
        return HalfNormalSd(half_normal=self.unit) if self.sd is None or self.sd == "learnt" else self.sd

    @property
    def chance_exchangeable(self) -> float:
        return {"independent": 0.0, "exnex": self.exchangeable or 0.5}.get(self.borrowing, 1.0)

    @property
    def clustering(self) -> float | None:
        return (self.concentration or 2.0) if self.borrowing == "clusters" else None

    def by_type(self, values: float | dict[str, float]) -> Floats:
        return np.array([values[name] if isinstance(values, dict) else values for name in self.types])

    @cached_property
    def _priors(self) -> Priors:
        sd, mean, alone = self.sd_prior, self.mean_prior, self.alone_prior
        spread = 0.0 if self.borrowing in ("pooled", "independent") else sd if isinstance(sd, float) else sd.scale
        return Priors((mean.mean, mean.sd), spread, (alone.mean, alone.sd), self.chance_exchangeable, len(self.types))

    def fineness(self, counts: Floats, precision: Precision) -> Ints:
        """[T]: how often to refine the lattice, for a step well within the least posterior sd that counts allow."""
        priors, outcomes = self._priors, counts[0]
        sd = priors.sd if isinstance(priors.sd, float) else 0
        each = outcomes / (2 * self.unit) ** 2
        information = np.maximum(each.max(1), (each / (1 + each * sd**2)).sum(1) * (priors.exchangeable > 0)).max(1)
        step = (information + max(min(priors.mean[1], priors.alone[1], sd or np.inf), 1e-9) ** -2) ** -0.5
        step /= 1.3 if precision.sampled >= SIMULATED.sampled else 2.5
        return np.asarray(np.ceil(np.log(WIDEST_STEP / step) / np.log(REFINEMENT)).clip(1, FINEST).astype(int))

    def fit_at(self, fineness: int, counts: Floats) -> Fit:
        """Counts for one type more than it has are of an unseen type, whose reference is the mean of the others'."""
        offsets = LINKS[self.link][0](self.by_type(self.reference_rate))
        offsets = np.append(offsets, offsets.mean())[: counts.shape[2]]
        step = WIDEST_STEP / REFINEMENT**fineness
        return Fit(hierarchy(self._priors, step, 2.2 * 0.93**fineness), self.clustering, self.link, offsets, counts)
