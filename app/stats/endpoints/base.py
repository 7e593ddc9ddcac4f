"""What all endpoints share: when an outcome may be analysed, and how its values add up."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from app.errors import InputError, Problem
from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Outcomes, Window
from app.stats.part import Days, Label, Part, listed, unknown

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
    visits: dict[Label, Days] | None = Field(
        None, min_length=1, max_length=30, description="Each visit's day. The value at the last one is the outcome."
    )

    parameter: ClassVar[str]
    """What a model of the endpoint estimates for each arm."""
    support: ClassVar[tuple[float, float]]
    """The parameter's range."""
    statistics: ClassVar[int] = 1
    has_events: ClassVar[bool] = True
    has_exposure: ClassVar[bool] = False
    direction: ClassVar[int] = 1
    """Whether `generate` makes a higher value, or an earlier event, of a higher uniform draw (1) or a lower (-1)."""
    accumulates: ClassVar[bool] = False
    """Whether a participant's contribution grows with follow-up, so that totals cannot be kept running."""

    @model_validator(mode="before")
    @classmethod
    def _due_at_the_last_visit(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and isinstance(visits := raw.get("visits"), dict) and raw.get("due_days") is None:
            days = [day for day in visits.values() if type(day) in (int, float)]
            return raw | {"due_days": max(days, default=None)}
        return raw

    @model_validator(mode="after")
    def _visits_fit(self) -> Self:
        if self.visits:
            if self.has_exposure:
                raise ValueError("a count or a time to event has no visits: report it again as follow-up grows")
            if len({name.casefold() for name in self.visits}) < len(self.visits):
                raise ValueError("a visit is repeated")
            if len(set(self.visits.values())) < len(self.visits):
                raise ValueError("two visits fall on the same day")
            if self.due_days != (last := max(self.visits.values())):
                raise ValueError(f"the outcome is the value at the last visit, on day {last:g}: list it under visits")
        return self

    @property
    def schedule(self) -> list[tuple[str, float]]:
        """The visits and their days, in order."""
        return sorted((self.visits or {}).items(), key=lambda visit: visit[1])

    def series(self, name: str) -> dict[str, Self]:
        """The keys of its values in the data, in order, each as an endpoint without visits.

        An early visit is `name.visit`. The last visit, or an endpoint without visits, is `name`.
        """
        if not self.visits:
            return {name: self}
        return {
            self.series_at(name, visit): self.model_copy(update={"visits": None, "due_days": day})
            for visit, day in self.schedule
        }

    def series_at(self, name: str, visit: str | None) -> str:
        """The key of a value that was reported for the visit, in any letter case. Raises InputError."""
        if not self.visits:
            return name
        for known, day in self.visits.items():
            if visit is not None and known.casefold() == visit.casefold():
                return name if day == self.due_days else f"{name}.{known}"
        visits = [known for known, _ in self.schedule]
        unnamed = f"{name} is measured at several visits, so name one: {listed(visits, 'or')}"
        raise InputError(Problem(unnamed if visit is None else unknown("visit", visit, visits), "visit"))

    def visit_of(self, series: str) -> str | None:
        """The inverse of `series_at`."""
        return (series.partition(".")[2] or self.schedule[-1][0]) if self.visits else None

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
        early = listed(f"{visit} (day {day:g})" for visit, day in self.schedule[:-1])
        visits = f", and also measured at {early}" if len(self.schedule) > 1 else ""
        return f"a {self.better} {self.parameter} is better{due}{visits}"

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
        settled: Floats = np.maximum(outcomes.reported[rows], closes)
        closes += grace_days
        return np.minimum(settled, closes, out=settled)

    def awaited(self, randomized: Floats, outcomes: Outcomes, window: Window, day: Floats, grace_days: float) -> Bools:
        """Who may still have something to report. One that is reported as missing, or is overdue, has not."""
        given_up = np.isnan(outcomes.value[window]) & (outcomes.reported[window] <= day)
        return np.asarray(~given_up & (day < randomized + (self.due_days or 0) + grace_days))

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


_Endpoint = TypeVar("_Endpoint", bound=BaseEndpoint)


def all_series(endpoints: Mapping[str, _Endpoint]) -> dict[str, _Endpoint]:
    return {key: part for name, endpoint in endpoints.items() for key, part in endpoint.series(name).items()}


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
