"""The chance of an event by a fixed day, for a time to event.

With whole follow-up it is the beta-binomial model. Whoever has less is multiply imputed from piecewise constant
hazards with gamma priors, one set for each arm and subtype.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.posterior import ExactPosterior
from app.stats.imputation.conjugate import ImputedPosterior
from app.stats.imputation.gaps import Gaps
from app.stats.imputation.history import Law
from app.stats.layout import Layout
from app.stats.models.base import Unadjusted
from app.stats.models.regression.model import Incidence
from app.stats.part import Days, Positive, listed
from app.stats.posterior import Effort
from app.stats.priors.families import BetaPrior, Shape
from app.stats.regression.likelihoods.counts import time_at_risk


@dataclass(frozen=True)
class Hazards:
    shape: Floats
    """[cell, interval]"""
    rate: Floats
    cell: Ints
    remaining: Floats
    """[n, interval]: the days that each participant has still to come through."""

    def law(self, rng: np.random.Generator, count: int) -> Law:
        hazards = rng.standard_gamma(self.shape, (count, *self.shape.shape)) / self.rate
        days = np.eye(len(self.shape))[self.cell, :, None] * self.remaining[:, None]
        return Law(-np.expm1(-hazards.reshape(count, -1) @ days.reshape(len(days), -1).T))

    def expected(self) -> Floats:
        return np.asarray(-np.expm1(-(self.shape[self.cell] * np.log1p(self.remaining / self.rate[self.cell])).sum(1)))


class CumulativeIncidence(Unadjusted):
    kind: Literal["incidence"]
    at_day: Annotated[Days, Field(gt=0)]
    prior: BetaPrior = Field(BetaPrior(beta=(1, 1)), description="For each arm's chance of the event by that day.")
    hazard_prior: tuple[Shape, Positive] = Field(description="The events and days that each hazard's prior is worth.")
    intervals: tuple[Annotated[Days, Field(gt=0)], ...] = Field(
        (), max_length=30, description="The days on which the hazards may change."
    )

    def estimand(self, endpoint: Endpoint) -> Incidence:
        return Incidence(type="binary", better=endpoint.better, due_days=self.at_day)

    def fit(self, name: str, cut: Cut, effort: Effort) -> ImputedPosterior:
        endpoint, data, window = cut.endpoints[self.endpoint], cut.data, cut.window
        observed, event, days = cut.observe(self.endpoint, window)
        event, days = event * (days <= self.at_day), np.minimum(days, self.at_day)
        known = observed & ((event > 0) | (days >= self.at_day))
        totals = data.main.add_up(window, known, (event,))
        exact = ExactPosterior(
            cut,
            effort,
            endpoint.sign,
            totals,
            origin=np.zeros(len(cut.rows)),
            update=lambda totals, origin, _: self.prior.update(totals, origin),
            standardised=self.estimand(endpoint),
        )
        cells = data.main.arm[window] + data.subtype[window].astype(np.intp) * len(cut.layout.arms)
        trials = zip(observed & ~known, cut.awaited(self.endpoint), cells, event, days, cut.size, strict=True)
        gaps = [self._gaps(endpoint, *(each[:size] for each in arrays)) for *arrays, size in trials]
        return ImputedPosterior.of(name, exact, gaps)

    def _gaps(
        self, endpoint: Endpoint, partial: Bools, awaited: Bools, cell: Ints, event: Floats, days: Floats
    ) -> Gaps | None:
        if not (who := np.flatnonzero(partial)).size:
            return None
        cuts, members = np.array(self.intervals, float), np.unique(cell[who])[:, None] == cell
        at_risk = time_at_risk(days, cuts)
        events = np.eye(len(cuts) + 1)[cuts.searchsorted(days)] * event[:, None]
        shape, rate = self.hazard_prior[0] + members @ events, self.hazard_prior[1] + members @ at_risk
        remaining = time_at_risk(np.array(self.at_day), cuts) - at_risk[who]
        hazards = Hazards(shape, rate, members[:, who].argmax(0), remaining)
        return Gaps(self.estimand(endpoint), who, awaited[who], hazards)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if endpoint.type != "time_to_event":
            yield Problem(f"a cumulative incidence needs a time to event, not an endpoint of type {endpoint.type}")
        elif endpoint.from_day:
            yield Problem(f"a cumulative incidence counts from randomization, but {self.endpoint} has a from_day")
        elif self.at_day > endpoint.horizon:
            yield Problem(f"{self.endpoint} is followed for only {endpoint.horizon:g} days", "at_day")
        if any(earlier >= later for earlier, later in pairwise((*self.intervals, self.at_day))):
            yield Problem("the days must rise, and come before at_day", "intervals")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        changes = f"that change on day {listed(f'{day:g}' for day in self.intervals)}" if self.intervals else "constant"
        return (
            f"Each arm has its own cumulative incidence of {self.endpoint} by day {self.at_day:g}, with "
            f"{self.prior.describe()}. Those followed for less are multiply imputed from the arm's hazards ({changes}),"
            f" each with a gamma prior worth {self.hazard_prior[0]:g} events in {self.hazard_prior[1]:g} days."
            f"{self.caveat}"
        )
