"""Accrual in stages, with a look after each. The size of a later stage may depend on the results so far."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.allocation.cohorts import Cohorts, Progress, Step
from app.stats.arrays import Bools, Floats
from app.stats.endpoints import Endpoint
from app.stats.expressions import Expression, Kind
from app.stats.layout import Layout
from app.stats.part import Count, listed


class Stages(Cohorts):
    kind: Literal["stages"]
    first: Count = Field(description="The evaluable participants of the first stage.")
    totals: tuple[Expression, ...] = Field(
        min_length=1, max_length=20, description="Those of the whole trial, at the end of each later stage."
    )
    spare: Annotated[int, Field(strict=True, ge=0, le=1000)] = Field(
        0, description="Places in each stage beyond those needed. Whoever takes one counts, but is not replaced."
    )

    variables: ClassVar[dict[str, Kind]] = {"completed_stage": "number", "last_stage": "number"}
    rules = ({"name": "last stage", "when": "completed_stage == last_stage", "then": "stop_trial"},)

    @property
    def expressions(self) -> dict[str, tuple[Expression | None, Kind]]:
        return {f"totals[{index}]": (total, "number") for index, total in enumerate(self.totals)}

    def opening(self, layout: Layout) -> tuple[Floats, int]:
        return layout.ratios, self.first

    def release(self, needed: Floats, on_arm: Floats, begin: Bools) -> tuple[Floats, Floats]:
        return needed + self.spare * (begin & (needed > 0)), np.full(len(needed), np.inf)

    def step(self, progress: Progress) -> Step:
        size = np.zeros(len(progress.number))
        for number, total in enumerate(self.totals, 1):
            if (due := progress.complete & (progress.number == number)).any():
                wanted = np.ceil(np.nan_to_num(progress.evaluate(total)).max(1)) - progress.treated.sum(1)
                size[due] = np.maximum(wanted, 1)[due]
        variables = {
            "completed_stage": (progress.number * progress.complete)[:, None],
            "last_stage": np.full((len(size), 1), 1 + len(self.totals)),
        }
        return Step(progress.complete, np.broadcast_to(progress.layout.ratios, progress.treated.shape), size, variables)

    def problems(self, layout: Layout, endpoint: Endpoint, max_participants: int) -> Iterator[Problem]:
        before = float(self.first)
        if before > max_participants:
            yield Problem(f"that is more than the trial's {max_participants} participants", "first")
        for index, total in enumerate(self.totals):
            if not total.names:
                if not before < (size := float(total.evaluate(float))) <= max_participants:
                    yield Problem(f"expected more than {before:g}, and at most {max_participants}", f"totals[{index}]")
                before = size

    def describe(self) -> str:
        spare = f" Each stage has {self.spare} spare places." if self.spare else ""
        sizes = listed([self.first, *(f"({each})" if each.names else each for each in self.totals)])
        return f"Accrual pauses for a look at {sizes} evaluable participants. Arms are drawn by their ratios.{spare}"
