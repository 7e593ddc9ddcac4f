"""The probability of being within a margin of another arm."""

from typing import Literal

import numpy as np

from app.stats.arrays import Estimate
from app.stats.contrast import neutral, opposite
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.part import Positive
from app.stats.quantities.base import Margin, Standing


class Equivalence(Margin):
    kind: Literal["equivalence"]
    margin: Positive

    def amounts(self, endpoint: Endpoint) -> tuple[float, float]:
        upper = neutral(self.scale) + self.margin
        return opposite(self.scale, upper), upper

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        posterior, reference = evidence.posterior(self.model), self.reference(evidence, standing)
        amounts = self.amounts(evidence.endpoint(self.model))
        lower, upper = (posterior.contrast_above(reference, self.scale, amount) for amount in amounts)
        return Estimate(np.maximum(lower.value - upper.value, 0), lower.error + upper.error)

    def describe(self, endpoint: Endpoint) -> str:
        lower, upper = self.amounts(endpoint)
        return (
            f"the probability that the {self.scale.replace('_', ' ')} between the arm's {endpoint.parameter} "
            f"and that of {self.other} is between {lower:g} and {upper:g}"
        )
