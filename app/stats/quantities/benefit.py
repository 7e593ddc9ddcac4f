"""The probability of being better than another arm by more than a margin."""

from typing import Literal

from pydantic import Field

from app.stats.arrays import Estimate
from app.stats.contrast import neutral
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.part import Number
from app.stats.quantities.base import Margin, Standing


class Benefit(Margin):
    kind: Literal["benefit"]
    margin: Number = Field(0, description="How much better. A negative margin is non-inferiority.")

    def amounts(self, endpoint: Endpoint) -> tuple[float]:
        return (neutral(self.scale) + endpoint.sign * self.margin,)

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        endpoint, reference = evidence.endpoint(self.model), self.reference(evidence, standing)
        above = evidence.posterior(self.model).contrast_above(reference, self.scale, *self.amounts(endpoint))
        return above if endpoint.sign > 0 else above.complement()

    def describe(self, endpoint: Endpoint) -> str:
        claim = f"the probability that the arm's {endpoint.parameter} is {endpoint.better} than that of {self.other}"
        if self.margin == 0:
            return claim
        side = "above" if endpoint.sign > 0 else "below"
        bound = f"the {self.scale.replace('_', ' ')} is {side} {self.amounts(endpoint)[0]:g}"
        return f"{claim} by a margin: {bound}" if self.margin > 0 else f"{claim}, or only a little worse: {bound}"
