"""The one-sided p value of a frequentist test of benefit, for a design whose final analysis is one."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from app.errors import Problem
from app.stats.arrays import Estimate
from app.stats.contrast import Scale, neutral
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.models.base import BaseModel
from app.stats.models.regression.model import Incidence
from app.stats.part import Number
from app.stats.predictive import frequentist
from app.stats.predictive.final import Final, Frequentist, Region
from app.stats.predictive.pairs import Pairs
from app.stats.quantities.base import Margin, Standing

TESTS = {
    "proportions": ("the score test of two proportions", "binary", ("difference", "ratio")),
    "t": ("Welch's t test", "continuous", ("difference",)),
    "log_rank": ("the log-rank test", "time_to_event", ("ratio",)),
}
"""What each is called, the type of endpoint that it is for, and the scales that its margin can be on."""


class Tested(Margin):
    """A claim of benefit by more than a margin, and a test of it."""

    margin: Number = Field(0.0, description="How much better. A negative margin is non-inferiority.")

    def amounts(self, endpoint: Endpoint) -> tuple[float]:
        return (neutral(self.scale) + endpoint.sign * self.margin,)

    def final(self, test: Frequentist | Literal["posterior"], endpoint: Endpoint, region: Region) -> Final:
        if test in TESTS and not self.margin:
            scale: Scale = "ratio" if test == "log_rank" else "difference"
            return Final(test, scale, neutral(scale), region)
        return Final(test, self.scale, *self.amounts(endpoint), region)

    def claim(self, endpoint: Endpoint) -> str:
        side = "above" if endpoint.sign > 0 else "below"
        if self.margin:
            contrast = f"the {self.scale.replace('_', ' ')} between the arm's {endpoint.parameter} and that of"
            return f"{contrast} {self.other} is {side} {self.amounts(endpoint)[0]:g}"
        return f"the arm's {endpoint.parameter} is {side} that of {self.other}"

    def test_problems(self, test: str, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        if len(layout.domains) > 1:
            yield Problem("this quantity is for a design with one domain", "kind")
        if test in TESTS:
            name, kind, scales = TESTS[test]
            if endpoint.type != kind or isinstance(endpoint, Incidence):
                yield Problem(f"{name} is for an endpoint of type {kind}, not for a {endpoint.parameter}", "test")
            elif self.margin and self.scale not in scales:
                yield Problem(f"{name} takes its margin as a {' or a '.join(scales)}", "scale")


class PValue(Tested):
    kind: Literal["p_value"]
    test: Frequentist

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        cut, name = evidence.cut, evidence.models[self.model].endpoint
        pairs, endpoint = Pairs.of(cut, self.reference(evidence, standing)), cut.endpoints[name]
        final, totals = self.final(self.test, endpoint, Region(0, 0)), pairs.pool(cut.totals(name))
        if self.test == "log_rank":
            _, event, days = cut.observe(name, cut.window)
            z = np.empty(len(pairs))
            for pair, trial in enumerate(pairs.trial):
                who, on_arm = pairs.members(pair)
                z[pair] = frequentist.log_rank(days[trial, who], event[trial, who] > 0, on_arm, final.amount)
        else:
            z = final.statistic(totals, pairs.arms, np.zeros(1))
        return pairs.placed(Estimate.exact(np.where(totals[0].all(1), ndtr(-endpoint.sign * z), np.nan)))

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        yield from self.test_problems(self.test, layout, endpoint)

    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        if getattr(models[self.model], "kind", None) != "conjugate" or models[self.model].impute:
            yield Problem("the test adjusts for nothing and imputes nothing, so name a plain conjugate model", "model")

    def describe(self, endpoint: Endpoint) -> str:
        return f"the one-sided p value, by {TESTS[self.test][0]}, for the claim that {self.claim(endpoint)}"
