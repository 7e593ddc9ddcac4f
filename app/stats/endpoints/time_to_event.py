"""Days from randomization until an event, or until the last contact without one."""

from typing import Any, Literal

import numpy as np

from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Outcomes, Window
from app.stats.endpoints.base import BaseEndpoint, Generated, flag, number, pair


class TimeToEvent(BaseEndpoint):
    """`due_days` is the length of follow-up: later events do not count. Without it, follow-up has no end of its own."""

    type: Literal["time_to_event"]

    parameter = "hazard"
    support = (0, np.inf)
    statistics = 2
    has_exposure = True
    accumulates = True

    @property
    def horizon(self) -> float:
        return self.due_days or np.inf

    def read(self, raw: object) -> dict[str, float]:
        days, event = pair(raw, "days", "event")
        if not 0 <= (length := number(days, "days")) <= 50_000:
            raise ValueError(f"days must be from 0 to 50000, not {length:g}")
        return {"days": length, "event": flag(event, "event")}

    def numbers(self, value: Any) -> tuple[float, float]:
        return value["event"] * (value["days"] <= self.horizon), min(value["days"], self.horizon)

    def written(self, value: float, exposure: float) -> Any:
        return self.read({"days": exposure, "event": value})

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        """`spread` is the Weibull shape. The cumulative hazard at day t is (parameter * t) ** shape."""
        with np.errstate(divide="ignore"):
            days = (-np.log(uniform)) ** (1 / spread) / parameter
        followed = np.minimum(days, self.horizon)
        return Generated((days < self.horizon).astype(float), followed, followed)

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return parameter * np.exp(effect)

    def describe(self) -> str:
        time = "longer" if self.better == "lower" else "shorter"
        followed = f", followed for {self.due_days:g} days" if self.due_days else ""
        return f"a {self.better} hazard (a {time} time to the event) is better{followed}"

    def complete(self, value: Any, exposure: Any) -> Any:
        return (value == 1) | (exposure >= self.horizon)

    def entry(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, early: bool) -> Floats:
        """The day on which the event, or a whole follow-up without it, was reported."""
        assert outcomes.exposure is not None
        return np.where(self.complete(outcomes.value[rows], outcomes.exposure[rows]), outcomes.reported[rows], np.inf)

    def settled(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, grace_days: float) -> Floats:
        entry = self.entry(randomized, outcomes, rows, early=True)
        entry = np.where(np.isnan(outcomes.value[rows]), outcomes.reported[rows], entry)
        return np.minimum(entry, randomized + self.horizon + grace_days)

    def observe(
        self, randomized: Floats, outcomes: Outcomes, window: Window, day: Floats, entered: Bools
    ) -> tuple[Bools, Floats, Floats]:
        """Events count as soon as they are reported. Others are censored at their last contact, not at the cut."""
        assert outcomes.exposure is not None
        value, days = outcomes.value[window], outcomes.exposure[window]
        reported = (outcomes.reported[window] <= day) & ~np.isnan(value)
        contact = np.zeros_like(days)
        if (every := outcomes.contact_every) is not None:
            contact = np.clip(day - randomized, 0, days)
            contact = np.floor(contact / every) * every if every else contact
        exposure = np.where(reported, days, contact)
        return reported | (exposure > 0), np.where(reported, value, 0), exposure
