"""What a basket model can say beyond each type's own rate."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.models.basket.model import RateByType, rates_by_type
from app.stats.models.basket.posterior import BasketPosterior
from app.stats.part import Name, Probability, listed
from app.stats.quantities.base import BaseQuantity, Standing


class OfBasket(BaseQuantity):
    def posterior(self, evidence: Evidence) -> BasketPosterior:
        posterior = evidence.posterior(self.model)
        assert isinstance(posterior, BasketPosterior)
        return posterior

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        if not isinstance(endpoint, RateByType):
            yield Problem("this quantity needs a model of kind basket", "model")


class AllExceed(OfBasket):
    kind: Literal["all_exceed"]
    value: Probability | dict[Name, Probability] = Field(description="A rate for all types, or for each.")

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        posterior = self.posterior(evidence)
        return posterior.all_above(posterior.settings.by_type(self.value))

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        if isinstance(endpoint, RateByType):
            yield from rates_by_type(self.value, endpoint.types, "value")

    def describe(self, endpoint: Endpoint) -> str:
        value = self.value
        rates = listed(f"{rate:g} in {name}" for name, rate in value.items()) if isinstance(value, dict) else value
        return f"the probability that in every type of the population the arm's rate is above {rates}"


class UnseenExceeds(OfBasket):
    kind: Literal["unseen_exceeds"]
    value: Probability

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        return self.posterior(evidence).unseen_above(self.value)

    def describe(self, endpoint: Endpoint) -> str:
        return f"the probability that in a type which the trial has not seen the arm's rate is above {self.value:g}"
