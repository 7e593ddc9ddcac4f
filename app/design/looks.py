"""When the planned analyses fall due."""

from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.stats.arrays import Floats, Ints
from app.stats.part import Count, Name, Part, listed


class Looks(Part):
    count: Literal["participants", "outcomes", "events", "calendar", "cohorts", "on_demand"] = Field(
        description="What the schedule counts. `calendar` counts days from activation."
    )
    endpoint: Name | None = Field(None, description="Whose outcomes or events; by default the first model's.")
    first: Count | None = None
    every: Count | None = None
    at: tuple[Count, ...] = Field((), max_length=1000, description="A list, in place of `first` and `every`.")
    final: Count | None = Field(None, description="The count that brings the final analysis, if it comes first.")
    after_accrual: tuple[Count, ...] | None = Field(
        None, min_length=1, max_length=100, description="Further looks, in days after the last randomization."
    )
    restart: bool = Field(False, description="The count starts again from 0 whenever an arm enters.")

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        regular = bool(self.first or self.every)
        if self.count in ("on_demand", "cohorts"):
            if regular or self.at or self.final:
                raise ValueError("looks on demand or by cohorts have no first, every, at or final")
        elif (regular and self.at) or not (regular or self.at or self.final):
            raise ValueError("give either `first` and `every`, or the list `at`")
        if self.restart and (self.final or self.count not in ("participants", "outcomes", "calendar")):
            raise ValueError("a schedule that restarts counts participants, outcomes or days, and has no `final`")
        if self.after_accrual and self.count == "cohorts":
            raise ValueError("looks by cohorts have no after_accrual")
        if any(earlier >= later for earlier, later in pairwise(self.at)):
            raise ValueError("the counts in `at` must increase")
        if self.final and self.count == "participants":
            raise ValueError("the final analysis follows the follow-up of max_participants, so leave out `final`")
        return self

    @property
    def _listed(self) -> tuple[int, ...]:
        return self.at or ((self.first,) if self.first else ())

    def target(self, position: Ints, limit: float) -> Floats:
        """The count for the look after `position` looks. Counts from `limit` on are left to the final analysis."""
        if self.every:
            count = (self.first or self.every) + self.every * position.astype(float)
        else:
            count = np.array([*self._listed, np.inf])[np.minimum(position, len(self._listed))]
        return np.where(count < limit, count, np.inf)

    def reached(self, count: Floats, limit: float) -> Ints:
        """How many looks have fallen due by that count."""
        count = np.minimum(count, limit - 1)
        if self.every:
            return np.maximum((count - (self.first or self.every)) // self.every + 1, 0).astype(np.int64)
        return np.searchsorted(self._listed, count, side="right")

    def describe(self, endpoint: str) -> str:
        words = self._during_accrual(endpoint) + " The count starts again whenever an arm enters." * self.restart
        if self.after_accrual:
            days = listed(sorted(self.after_accrual))
            words += f" Another falls due {days} days after the last participant is randomized."
        return words

    def _during_accrual(self, endpoint: str) -> str:
        if self.count == "on_demand":
            return "Looks take place when the statistician asks for them."
        if self.count == "cohorts":
            return f"A look follows each cohort, and replaces those whose {endpoint} cannot be evaluated."
        unit = {
            "participants": "participants have been randomized",
            "outcomes": f"outcomes of {endpoint} are in and their windows have closed",
            "events": f"events of {endpoint} have been counted",
            "calendar": "days have passed since activation",
        }[self.count]
        final = f" The final analysis falls due at {self.final}, if not before." if self.final else ""
        if self.every:
            return f"A look falls due when {self.first or self.every} {unit}, and after every {self.every} more.{final}"
        return f"A look falls due when {listed(self._listed)} {unit}.{final}" if self._listed else final.strip()
