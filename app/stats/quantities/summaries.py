"""Posterior means, variances and quantiles. Two quantiles make a credible interval."""

from typing import Literal

from app.stats.arrays import Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.part import Probability
from app.stats.quantities.base import BaseQuantity, Comparison, Standing


class Moment(BaseQuantity):
    kind: Literal["mean", "variance"]

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        posterior = evidence.posterior(self.model)
        return posterior.mean() if self.kind == "mean" else posterior.variance()

    def describe(self, endpoint: Endpoint) -> str:
        return f"the posterior {self.kind} of the arm's {endpoint.parameter}"


class Quantile(BaseQuantity):
    kind: Literal["quantile"]
    probability: Probability

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        return evidence.posterior(self.model).quantile(self.probability)

    def describe(self, endpoint: Endpoint) -> str:
        return f"the {self.probability:g} quantile of the arm's {endpoint.parameter}"


class Effect(Comparison):
    kind: Literal["effect"]
    probability: Probability = 0.5

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        reference = self.reference(evidence, standing)
        return evidence.posterior(self.model).contrast_quantile(reference, self.scale, self.probability)

    def describe(self, endpoint: Endpoint) -> str:
        return (
            f"the {self.probability:g} quantile of the {self.scale.replace('_', ' ')} between the arm's "
            f"{endpoint.parameter} and that of {self.other}"
        )
