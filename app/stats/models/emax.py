"""The Emax curve of a continuous outcome: placebo + effect * dose ** hill / (ed50 ** hill + dose ** hill).

Given ed50 and hill it is a conjugate linear model. So those two are drawn from a fine grid by their marginal
likelihood, and the rest exactly.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple, Self
from zlib import crc32

import numpy as np
from pydantic import Field
from scipy.special import expit

from app.errors import Problem
from app.stats.arrays import Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.layout import Layout
from app.stats.models.base import Unadjusted
from app.stats.part import Number, Part, Positive
from app.stats.particles import Particles, draws_for, normalised
from app.stats.posterior import Effort


class Normal(Part):
    mean: Number
    sd: Positive


class LogNormal(Part):
    median: Positive
    log_sd: Annotated[Number, Field(ge=0, le=3)]

    def grid(self, points: int) -> tuple[Floats, Floats]:
        """Logs, and their log density."""
        standard = np.linspace(-5, 5, points) if self.log_sd else np.zeros(1)
        return np.log(self.median) + self.log_sd * standard, -(standard**2) / 2


class Priors(Part):
    """The sds of placebo and effect are those at the guessed residual sd, and scale with it."""

    placebo: Normal
    effect: Normal = Field(description="Of an infinite dose.")
    ed50: LogNormal
    hill: LogNormal = LogNormal(median=1, log_sd=0)
    residual_sd: Positive = Field(description="A guess that is worth one participant.")


class Sample(NamedTuple):
    parameters: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Curves(Particles):
    residual_sds: Floats
    """[T, S]"""

    def __getitem__(self, index: Ints) -> Self:
        return replace(super().__getitem__(index), residual_sds=self.residual_sds[index])

    def forecast(self, trial: int, count: int, rng: np.random.Generator, population: int = 0) -> Sample:
        return Sample(self.values[trial, :, :count].astype(float), self.residual_sds[trial, :count])


class Emax(Unadjusted):
    kind: Literal["emax"]
    impute: None = None
    prior: Priors

    batch_size = 100

    def fit(self, name: str, cut: Cut, effort: Effort) -> Curves:
        prior, draws = self.prior, draws_for(effort.precision.sampled)
        shapes, log_prior = self._shapes(cut.layout, 4 if effort.precision.sampled < 0.008 else 1)
        counts, sums, squares = cut.totals(self.endpoint).sum(2)
        precision = np.diag((prior.residual_sd / np.array([prior.placebo.sd, prior.effect.sd])) ** 2)
        values = np.empty((len(counts), counts.shape[1], draws), np.float32)
        spreads = np.empty((len(counts), draws))
        basis = np.stack([np.ones_like(shapes), shapes], 1)
        for trial, origin in enumerate(cut.origin(self.endpoint)):
            rng = np.random.default_rng([int(effort.seeds[trial]), crc32(name.encode())])
            centre, freedom = np.array([prior.placebo.mean - origin, prior.effect.mean]), 1 + counts[trial].sum()
            (a, b), (_, c) = (precision + (basis * counts[trial]) @ basis.transpose(0, 2, 1)).transpose(1, 2, 0)
            first, second = (precision @ centre + basis @ sums[trial]).T
            # The effect's posterior, and then the placebo's given the effect.
            sharpness = c - b * b / a
            effect = (second - first * b / a) / sharpness
            residual = prior.residual_sd**2 + squares[trial].sum() + centre @ precision @ centre
            residual = residual - first**2 / a - effect**2 * sharpness
            weights = normalised(log_prior - (np.log(sharpness) + freedom * np.log(residual)) / 2)
            at = rng.choice(len(weights), draws, p=weights)
            sd = spreads[trial] = np.sqrt(residual[at] / rng.chisquare(freedom, draws))
            effect = effect[at] + sd * rng.standard_normal(draws) / np.sqrt(sharpness[at])
            placebo = (first[at] - b[at] * effect) / a[at] + sd * rng.standard_normal(draws) / np.sqrt(a[at])
            values[trial] = origin + placebo + effect * shapes[at].T
        equal = np.full(spreads.shape, 1 / draws, np.float32)
        return Curves(values, equal, None, cut.endpoints[self.endpoint].sign, len(cut.layout.populations), spreads)

    def _shapes(self, layout: Layout, fineness: int) -> tuple[Floats, Floats]:
        """[G, A]: the share of the effect at each dose; and the log prior [G]."""
        (ed50, first), (hill, second) = self.prior.ed50.grid(120 * fineness), self.prior.hill.grid(25 * fineness)
        with np.errstate(divide="ignore"):
            shapes = expit(np.exp(hill)[:, None] * (np.log(layout.doses) - ed50[:, None, None]))
        return shapes.reshape(-1, len(layout.arms)), (first[:, None] + second).ravel()

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        if endpoints[self.endpoint].type != "continuous":
            yield Problem("the Emax model needs a continuous endpoint", "endpoint")
        if np.isnan(layout.doses).any():
            yield Problem("the Emax model needs every arm's `dose`, with 0 for placebo", "kind")
        if len(layout.eligible) > 1:
            yield Problem("the Emax model pools everybody, so leave out `eligible` and `populations`", "kind")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        prior = self.prior
        return (
            f"The mean of {self.endpoint} follows an Emax curve in the dose. Priors: placebo {prior.placebo.mean:g} "
            f"(sd {prior.placebo.sd:g}), largest effect {prior.effect.mean:g} (sd {prior.effect.sd:g}), ED50 "
            f"{prior.ed50.median:g} (log sd {prior.ed50.log_sd:g}), Hill coefficient {prior.hill.median:g} "
            f"(log sd {prior.hill.log_sd:g}) and residual sd {prior.residual_sd:g}.{self.caveat}"
        )
