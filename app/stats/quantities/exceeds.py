"""The probability that an arm's parameter exceeds a fixed value, whichever direction is better."""

from collections.abc import Iterator
from typing import Literal

from app.errors import Problem
from app.stats.arrays import Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.part import Number
from app.stats.quantities.base import BaseQuantity, Standing


class Exceeds(BaseQuantity):
    kind: Literal["exceeds"]
    value: Number

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        return evidence.posterior(self.model).above(self.value)

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        low, high = endpoint.support
        if not low < self.value < high:
            yield Problem(f"a {endpoint.parameter} lies between {low:g} and {high:g}", "value")

    def describe(self, endpoint: Endpoint) -> str:
        return f"the probability that the arm's {endpoint.parameter} is above {self.value:g}"
