"""What a participant was actually given. It is reported, corrected and audited like an outcome.

Without a report, and always in simulation, a participant has had what they were allocated.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.stats.arrays import Floats
from app.stats.endpoints.base import BaseEndpoint, Generated, number
from app.stats.part import Number, listed

MAX_ADMINISTRATIONS = 400


class Treatment(BaseEndpoint):
    better: Literal["lower", "higher"] = "lower"
    due_days: None = None
    visits: None = None

    parameter = "value"
    support = (0, np.inf)
    has_events = False

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        return Generated(np.full(uniform.shape, np.nan))

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return parameter


class DoseReceived(Treatment):
    type: Literal["dose_received"]
    doses: tuple[Number, ...] = Field(min_length=1, description="Those of the arms, in their order.")

    def read(self, raw: object) -> float:
        if (dose := number(raw, "a dose")) not in self.doses:
            known = listed((f"{each:g}" for each in self.doses), "or")
            raise ValueError(f"the dose must be {known}, not {dose:g}; report the level that it counts as")
        return dose

    def describe(self) -> str:
        return "the dose that was actually given; analyses count the participant at it"


class Administrations(Treatment):
    type: Literal["administrations"]

    def read(self, raw: object) -> list[float]:
        if not isinstance(raw, list) or not 0 < len(raw) <= MAX_ADMINISTRATIONS:
            raise ValueError(f"expected a list of 1 to {MAX_ADMINISTRATIONS} days, such as [0, 1, 2], not {raw!r:.80}")
        days = sorted(number(each, "a day") for each in raw)
        if days[0] < 0 or days[-1] > 50_000:
            raise ValueError("days count from randomization, so they lie between 0 and 50000")
        return days

    def numbers(self, value: Any) -> tuple[float, float]:
        return float(len(value)), 1.0

    def describe(self) -> str:
        return "all the days so far, counted from randomization, on which the treatment was actually given"
