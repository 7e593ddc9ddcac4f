"""A clinical utility index: in each draw, the product of a utility for each of several endpoints."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import Problem
from app.stats.arrays import Estimate, Ints
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.part import Label, Name, Number, Part, listed, unknown
from app.stats.quantities.joint import Joint, OverDoses, averaged


class Component(Part):
    against: Label | None = Field(None, description="The arm that a dose's difference is from; by default the control.")
    knots: tuple[tuple[Number, Annotated[Number, Field(ge=0)]], ...] = Field(
        min_length=2, max_length=50, description="Differences with their utilities: linear between, and level beyond."
    )

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if any(lower[0] >= higher[0] for lower, higher in pairwise(self.knots)):
            raise ValueError("the knots' differences must increase")
        return self


class Utility(OverDoses):
    """The models are fitted apart, so their draws are independent."""

    kind: Literal["utility"]
    components: dict[Name, Component] = Field(min_length=1, max_length=10, description="By model.")
    above: Number | None = Field(None, description="Gives the probability of an index of at least this.")
    best: bool = Field(False, description="Gives the probability of the highest index. Otherwise it is the mean.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.model not in self.components:
            raise ValueError("`model` names the main one of the components")
        if self.best and self.above is not None:
            raise ValueError("give `best` or `above`, not both")
        return self

    @property
    def models(self) -> dict[str, str]:
        return {f"components.{name}": name for name in self.components}

    def of_draws(self, evidence: Evidence, draws: Mapping[str, Joint], doses: Ints) -> tuple[Ints | slice, Estimate]:
        layout, index = evidence.cut.layout, np.ones(1)
        for name, component in sorted(self.components.items()):
            values = draws[name].parameters
            against = layout.arms.index(component.against) if component.against else layout.control
            differences, utilities = np.array(component.knots).T
            index = index * np.interp(values[doses] - values[against], differences, utilities)
        if self.best:
            top = index == index.max(0)
            return doses, averaged(top / top.sum(0))
        return doses, averaged(index if self.above is None else index >= self.above)

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        for name, component in self.components.items():
            if component.against not in (None, *layout.arms):
                yield Problem(unknown("arm", component.against, layout.arms), f"components.{name}.against")

    def describe(self, endpoint: Endpoint) -> str:
        parts = listed(
            f"{name} against {each.against or 'the control'} ({', '.join(f'{u:g} at {x:g}' for x, u in each.knots)})"
            for name, each in self.components.items()
        )
        if self.best:
            return f"the probability that the dose has the highest product of the utilities of {parts}"
        what = "posterior mean" if self.above is None else f"probability of a value of at least {self.above:g}"
        return f"the {what} of the product of the utilities of {parts}"
