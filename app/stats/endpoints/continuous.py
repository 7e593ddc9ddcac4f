"""A measurement."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import ndtri

from app.stats.arrays import Floats, Ints
from app.stats.data import Outcomes, Window
from app.stats.endpoints.base import BaseEndpoint, Generated, number
from app.stats.part import Number


class Continuous(BaseEndpoint):
    type: Literal["continuous"]
    range: tuple[Number, Number] | None = None
    """Values outside it are refused."""

    parameter = "mean"
    support = (-np.inf, np.inf)
    statistics = 2
    has_events = False

    def read(self, raw: object) -> float:
        value = number(raw, "a continuous value")
        if self.range and not self.range[0] <= value <= self.range[1]:
            raise ValueError(f"{value:g} is outside the range {self.range[0]:g} to {self.range[1]:g}")
        return value

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        value = parameter + spread * ndtri(np.maximum(uniform, 1e-300))
        return Generated(np.clip(value, *self.range) if self.range else value)

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return parameter + effect

    def origin(self, outcomes: Outcomes, rows: Ints) -> Floats:
        # Squares about a typical value keep their digits, however far the unit's zero is from the data.
        origin: Floats = outcomes.value[rows, 0]
        for index in np.flatnonzero(np.isnan(origin)):
            values = outcomes.value[rows[index]]
            origin[index] = next(iter(values[~np.isnan(values)]), 0.0)
        return origin

    def summands(self, outcomes: Outcomes, window: Window, origin: Floats) -> Sequence[Floats]:
        distance = outcomes.value[window] - origin
        return distance, distance * distance
