"""Days from randomization until an event, or until the last contact without one."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Outcomes, Window
from app.stats.endpoints.base import BaseEndpoint, Generated, flag, number, pair
from app.stats.part import Days


class TimeToEvent(BaseEndpoint):
    """`due_days` is the length of follow-up: later events do not count. Without it, follow-up has no end of its own."""

    type: Literal["time_to_event"]
    from_day: Days | None = Field(
        None, description="Surveillance starts on this day. Whoever has the event earlier is left out."
    )

    parameter = "hazard"
    support = (0, np.inf)
    statistics = 2
    has_exposure = True
    accumulates = True

    @model_validator(mode="after")
    def _starts_in_time(self) -> Self:
        if self.from_day and self.from_day >= self.horizon:
            raise ValueError("from_day must come before due_days")
        return self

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
        counted = f"; events and time at risk count from day {self.from_day:g}" if self.from_day else ""
        return f"a {self.better} hazard (a {time} time to the event) is better{followed}{counted}"

    def complete(self, value: Any, exposure: Any) -> Any:
        return (value == 1) | (exposure >= self.horizon)

    def entry(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, early: bool) -> Floats:
        """The day on which the event, or a whole follow-up without it, was reported."""
        assert outcomes.exposure is not None
        counts = self.complete(outcomes.value[rows], days := outcomes.exposure[rows])
        return np.where(counts & (days >= self.from_day) if self.from_day else counts, outcomes.reported[rows], np.inf)

    def settled(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, grace_days: float) -> Floats:
        return np.minimum(self._last_word(outcomes, rows), randomized + self.horizon + grace_days)

    def awaited(self, randomized: Floats, outcomes: Outcomes, window: Window, day: Floats, grace_days: float) -> Bools:
        return np.asarray(day < np.minimum(self._last_word(outcomes, window), randomized + self.horizon + grace_days))

    def _last_word(self, outcomes: Outcomes, at: Window | Ints | slice) -> Floats:
        assert outcomes.exposure is not None
        value = outcomes.value[at]
        return np.where(self.complete(value, outcomes.exposure[at]) | np.isnan(value), outcomes.reported[at], np.inf)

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
        if self.from_day:
            reported, exposure = reported & (days >= self.from_day), np.maximum(exposure - self.from_day, 0)
        return reported | (exposure > 0), np.where(reported, value, 0), exposure
