"""The efficacy of a model of toxicity and efficacy, and the trade-off between the two (Thall and Cook, 2004)."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import Problem
from app.stats.arrays import Estimate, Floats
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.models.base import BaseModel
from app.stats.models.efftox import EffTox, Paired
from app.stats.part import Number, Part, Probability
from app.stats.quantities.base import BaseQuantity, Standing


class OfPair(BaseQuantity):
    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        if not isinstance(models[self.model], EffTox):
            yield Problem("this quantity needs a model of kind efftox", "model")

    def paired(self, evidence: Evidence) -> Paired:
        posterior = evidence.posterior(self.model)
        assert isinstance(posterior, Paired)
        return posterior


class Efficacy(OfPair):
    kind: Literal["efficacy"]
    above: Probability | None = Field(None, description="Gives the probability of a rate above it, not the mean.")

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        efficacy = self.paired(evidence).efficacy
        return efficacy.mean() if self.above is None else efficacy.above(self.above)

    def describe(self, endpoint: Endpoint) -> str:
        if self.above is None:
            return "the posterior mean of the arm's rate of efficacy"
        return f"the probability that the arm's rate of efficacy is above {self.above:g}"


class Point(Part):
    efficacy: Annotated[Number, Field(ge=0, le=1)]
    toxicity: Annotated[Number, Field(ge=0, le=1)]


class Desirability(OfPair):
    kind: Literal["desirability"]
    contour: tuple[Point, Point, Point] = Field(
        description="Three equally desirable pairs of rates: one with no toxicity, one with sure efficacy, one between."
    )

    @model_validator(mode="after")
    def _on_a_contour(self) -> Self:
        safe, middle, sure = self._points
        if safe.toxicity != 0 or sure.efficacy != 1:
            raise ValueError("no contour fits: one point needs a toxicity of 0, and another an efficacy of 1")
        if not (safe.efficacy < middle.efficacy < 1 and 0 < middle.toxicity < sure.toxicity):
            raise ValueError("no contour fits: the middle point's two rates must each lie between those of the others")
        if not 0.05 < self.power < 50:
            raise ValueError("no contour fits: the middle point is too close to a corner")
        return self

    @property
    def _points(self) -> list[Point]:
        return sorted(self.contour, key=lambda point: point.toxicity)

    @cached_property
    def power(self) -> float:
        """Of the norm that puts the middle point on the contour."""
        (_, middle, _), low, high = self._points, 0.01, 100.0
        for _ in range(60):
            power = (low + high) / 2
            outside = self._distance(np.array(middle.efficacy), np.array(middle.toxicity), power) > 1
            low, high = (power, high) if outside else (low, power)
        return low

    def _distance(self, efficacy: Floats, toxicity: Floats, power: float) -> Floats:
        safe, _, sure = self._points
        shortfall = np.maximum(1 - efficacy, 0) / (1 - safe.efficacy)
        return np.asarray((shortfall**power + (toxicity / sure.toxicity) ** power) ** (1 / power))

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        posterior = self.paired(evidence)
        efficacy, toxicity = posterior.efficacy.mean(), posterior.mean()
        distance = self._distance(efficacy.value, toxicity.value, self.power)
        worse = self._distance(efficacy.value - efficacy.error, toxicity.value + toxicity.error, self.power)
        return Estimate(1 - distance, worse - distance)

    def describe(self, endpoint: Endpoint) -> str:
        points = ", ".join(f"({point.efficacy:g}, {point.toxicity:g})" for point in self._points)
        return (
            "the desirability of the arm's mean rates of efficacy and toxicity, "
            f"which is 1 at (1, 0) and 0 on the contour through {points}"
        )
