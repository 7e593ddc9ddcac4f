"""Whether an event happens within a window, and on which day. Follow-up so far can then count towards it."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.stats.arrays import Floats
from app.stats.endpoints.base import BaseEndpoint, Generated
from app.stats.endpoints.binary import odds_shifted
from app.stats.endpoints.time_to_event import TimeToEvent
from app.stats.part import Days


class TimedBinary(TimeToEvent):
    """Its values are those of a time to event, and its parameter that of a binary endpoint."""

    type: Literal["timed_binary"]  # type: ignore[assignment]
    due_days: Annotated[Days, Field(gt=0)]
    from_day: None = None

    parameter = "rate"
    support = (0, 1)

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return odds_shifted(parameter, effect)

    def describe(self) -> str:
        return BaseEndpoint.describe(self)

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        """Events are spread evenly over the window, or come at the daily hazard `spread`, where that is below 1."""
        event = uniform < parameter
        evenly = self.due_days * uniform / np.where(event, parameter, 1)
        days = np.where(np.less(spread, 1), np.minimum(-np.log1p(-uniform) / spread, self.due_days), evenly)
        followed = np.where(event, days, self.due_days)
        return Generated(event.astype(float), followed, followed)
