"""A number of events over an exposure."""

from typing import Any, Literal

import numpy as np
from scipy.special import pdtr

from app.stats.arrays import Floats
from app.stats.endpoints.base import BaseEndpoint, Generated, number, pair


class EventCount(BaseEndpoint):
    type: Literal["count"]

    parameter = "rate of events"
    support = (0, np.inf)
    statistics = 2
    has_exposure = True

    def read(self, raw: object) -> dict[str, float]:
        first, second = pair(raw, "count", "exposure")
        count, exposure = number(first, "count"), number(second, "exposure")
        if not 0 <= count <= 1e9 or not count.is_integer():
            raise ValueError(f"count must be a whole number from 0 to 1e9, not {count:g}")
        if exposure < 0 or (exposure == 0 and count > 0):
            raise ValueError(f"exposure must be above 0, not {exposure:g}")
        return {"count": int(count), "exposure": exposure}

    def numbers(self, value: Any) -> tuple[float, float]:
        return value["count"], value["exposure"]

    def written(self, value: float, exposure: float) -> Any:
        return self.read({"count": value, "exposure": exposure})

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        """`spread` is each participant's exposure."""
        mean = np.broadcast_to(parameter * spread, uniform.shape).ravel()
        # Invert the Poisson distribution function by walking up from a count that is all but impossible.
        count = np.maximum(np.floor(mean - 8.5 * np.sqrt(mean)), 0)
        below = np.arange(count.size)
        while (below := below[pdtr(count[below], mean[below]) <= uniform.ravel()[below]]).size:
            count[below] += 1
        return Generated(count.reshape(uniform.shape), np.broadcast_to(spread, uniform.shape))

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return parameter * np.exp(effect)
