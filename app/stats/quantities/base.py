"""What every quantity has, and what those that set one arm against another share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import NO_ARM, Layout
from app.stats.models.base import BaseModel
from app.stats.part import Label, Name, Part, unknown


class Standing(NamedTuple):
    """Which arms are in the trial."""

    contenders: Bools
    """[T, P, A]"""
    control: Ints
    """[T]"""
    recruiting: Bools | None = None
    """[T, K, A]: the arms that those still to come can get, now or after a pause."""
    size: Ints | None = None
    """[T]: the most participants that the trial will have."""
    capacity: Floats | None = None
    """[T, A]: the most that each arm will have in its present stage."""
    following: Bools | None = None
    """[T, P, A]: the arms that are still judged, but are no longer contenders."""


class BaseQuantity(Part):
    model: Name

    follows: ClassVar[str | None] = None
    """The field of `Standing` that it must be computed again for, when a rule changes it."""

    @abstractmethod
    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        """[T, P, A]"""

    @abstractmethod
    def describe(self, endpoint: Endpoint) -> str: ...

    def informed(self, layout: Layout) -> Bools:
        """[P, A]: whether some participant can tell anything about it, comparing like with like."""
        return layout.available

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        """What does not fit the rest of the design. Fields are named from the quantity down."""
        return iter(())

    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        """What the design's models cannot give it."""
        return iter(())


class Comparison(BaseQuantity):
    against: Label | None = Field(None, description="The arm to compare with; by default, the control at the time.")
    scale: Scale = "difference"

    follows = "control"

    def reference(self, evidence: Evidence, standing: Standing) -> Ints:
        if self.against is None:
            return standing.control
        return np.full_like(standing.control, evidence.cut.layout.arms.index(self.against))

    def informed(self, layout: Layout) -> Bools:
        return layout.comparable(layout.references if self.against is None else layout.arms.index(self.against))

    @property
    def other(self) -> str:
        return self.against or "the control"

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        if self.against is None and layout.control == NO_ARM:
            yield Problem("the design has no control, so name the arm to compare with", "against")
        elif self.against is not None and self.against not in layout.arms:
            yield Problem(unknown("arm", self.against, layout.arms), "against")
        low, high = endpoint.support
        has_odds = endpoint.type == "ordinal" or (low, high) == (0, 1)
        if (self.scale == "ratio" and low < 0) or (self.scale == "odds_ratio" and not has_odds):
            yield Problem(f"a {endpoint.parameter} cannot be compared by its {self.scale}", "scale")


class Margin(Comparison):
    """A comparison with a margin: a difference, or on a ratio scale a relative change, so that 0 always means none."""

    @abstractmethod
    def amounts(self, endpoint: Endpoint) -> tuple[float, ...]:
        """The contrasts that the margin stands for."""

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        for amount in self.amounts(endpoint)[:1]:
            if self.scale == "difference" and abs(amount) >= endpoint.support[1] - endpoint.support[0]:
                yield Problem("a difference in rates is a fraction: write 5 percentage points as 0.05", "margin")
            elif self.scale != "difference" and amount <= 0:
                yield Problem("on a ratio scale the margin is a relative change: write 20% as 0.2", "margin")
