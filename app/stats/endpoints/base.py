"""What all endpoints share: when an outcome may be analysed, and how its values add up."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Outcomes, Window
from app.stats.part import Days, Part

LARGEST = 1e100


class Generated(NamedTuple):
    """Virtual outcomes."""

    value: Floats
    exposure: Floats | None = None
    days: Floats | None = None
    """From randomization until the outcome exists, where that is not the end of the window."""


class BaseEndpoint(Part):
    better: Literal["lower", "higher"] = Field(
        description="Whether a lower or a higher rate, mean or hazard is better."
    )
    due_days: Days | None = Field(None, description="The window: days from randomization until the outcome is due.")

    parameter: ClassVar[str]
    """What a model of the endpoint estimates for each arm."""
    support: ClassVar[tuple[float, float]]
    """The parameter's range."""
    statistics: ClassVar[int] = 1
    has_events: ClassVar[bool] = True
    has_exposure: ClassVar[bool] = False
    accumulates: ClassVar[bool] = False
    """Whether a participant's contribution grows with follow-up, so that totals cannot be kept running."""

    @abstractmethod
    def read(self, raw: object) -> Any:
        """A reported JSON value in its one canonical form. Raises ValueError with the cause."""

    def numbers(self, value: Any) -> tuple[float, float]:
        """A canonical value as the data holds it: value and exposure."""
        return float(value), 1.0

    def written(self, value: float, exposure: float) -> Any:
        """The inverse of `numbers`."""
        return self.read(value)

    @abstractmethod
    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        """Outcomes from one uniform draw each, so that every design faces the same participants."""

    @abstractmethod
    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        """The parameter after an effect that adds on its natural scale: log odds, mean or log rate."""

    def describe(self) -> str:
        due = f", due {self.due_days:g} days after randomization" if self.due_days else ""
        return f"a {self.better} {self.parameter} is better{due}"

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1

    def complete(self, value: Any, exposure: Any) -> Any:
        """Whether a reported value is the participant's last word."""
        return True

    def entry(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, early: bool) -> Floats:
        """The day from which each outcome counts."""
        day = np.maximum(
            outcomes.reported[rows], randomized + self.due_days if self.due_days and not early else randomized
        )
        day[np.isnan(outcomes.value[rows])] = np.inf
        return day

    def settled(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, grace_days: float) -> Floats:
        """The day on which each outcome is in, or is no longer waited for."""
        closes = randomized + (self.due_days or 0)
        settled: Floats = np.clip(outcomes.reported[rows], closes, closes + grace_days)
        return settled

    def observe(
        self, randomized: Floats, outcomes: Outcomes, window: Window, day: Floats, entered: Bools
    ) -> tuple[Bools, Floats, Floats]:
        """Whose outcome may be analysed on the day, with value and exposure, both 0 for the others."""
        exposure = 1.0 if outcomes.exposure is None else outcomes.exposure[window]
        return entered, np.where(entered, outcomes.value[window], 0), np.where(entered, exposure, 0)

    def origin(self, outcomes: Outcomes, rows: Ints) -> Floats:
        return np.zeros(len(rows))

    def summands(self, outcomes: Outcomes, window: Window, origin: Floats) -> Sequence[Floats]:
        """The sufficient statistics of each outcome."""
        return [each[window] for each in (outcomes.value, outcomes.exposure) if each is not None]


def number(raw: object, what: str) -> float:
    if isinstance(raw, bool) or not isinstance(raw, int | float) or not abs(raw) < LARGEST or math.isnan(raw):
        raise ValueError(f"{what} must be a finite number, not {raw!r:.80}")
    return float(raw)


def flag(raw: object, what: str) -> int:
    if not isinstance(raw, int | float) or raw not in (0, 1):
        raise ValueError(f"{what} must be 0 or 1, not {raw!r:.80}")
    return int(raw)


def pair(raw: object, first: str, second: str) -> tuple[object, object]:
    if not isinstance(raw, dict) or raw.keys() != {first, second}:
        raise ValueError(f'the value must be an object with "{first}" and "{second}", not {raw!r:.80}')
    return raw[first], raw[second]
