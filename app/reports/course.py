"""A trial's course in plain values: what the figures and reports are made from, whether live, simulated or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from app.design import Design
from app.engine.results import Row


class Analysed(NamedTuple):
    id: int
    day: float
    """Of its cut."""
    design: Design
    results: Row
    kind: str = "planned"
    stage: str | None = None
    reason: str | None = None


class Period(NamedTuple):
    """What was in force from a day until the next period."""

    day: float
    allocation: Sequence[Row]
    arms: Sequence[Row]
    verdicts: Sequence[Row] = ()
    ending: str | None = None
    cause: str = "release"
    analysis: int | None = None
    accruing: bool = True
    """False once a rule has ended accrual, while follow-up goes on."""


class Pause(NamedTuple):
    """One that a person made at every site."""

    arm: str | None
    start: float
    end: float


@dataclass(frozen=True)
class Course:
    design: Design
    began: datetime | None
    day: float
    looks: Sequence[Analysed] = ()
    periods: Sequence[Period] = ()
    pauses: Sequence[Pause] = ()

    def moment(self, day: float) -> datetime:
        assert self.began is not None
        return self.began + timedelta(day)
