"""What the policies that treat participants cohort by cohort share.

Their table grants a limited number of places. Once those are taken nobody is randomized until a look grants more.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from app.errors import Problem
from app.stats.arrays import Bools, Floats, Ints
from app.stats.endpoints import Endpoint
from app.stats.expressions import Expression, Kind
from app.stats.layout import Layout
from app.stats.part import Part


@dataclass(frozen=True)
class Progress:
    """Where the trials stand at a look. Counts are of the primary endpoint."""

    layout: Layout
    endpoint: Endpoint
    randomized: Ints
    """[T]"""
    treated: Floats
    """[T, A]: the participants who have an outcome, or may still get one."""
    outcomes: Floats
    """[T, A]"""
    events: Floats
    """[T, A]"""
    current: Ints
    """[T]: the arm with the highest weight in the table."""
    last_arm: Ints
    """[T]: the latest participant's."""
    number: Ints
    """[T]: of the current cohort, from 1."""
    cohort_treated: Floats
    """[T]"""
    cohort_events: Floats
    """[T]"""
    complete: Bools
    """[T]: whether the cohort has all its participants, and their follow-up."""
    late_news: Bools
    """[T]: whether an earlier cohort has had an event, or a dose reported, since the last look."""
    previous: Ints
    """[T]: the previous cohort's arm."""
    previous_treated: Floats
    """[T], where there is late news."""
    previous_events: Floats
    available: Bools
    """[T, A]: the open arms."""
    suspect: Bools
    """[T, A]: the arms that are paused, or were dropped for another reason than lack of effect."""
    dropped: Bools
    """[T, A]"""
    evaluate: Callable[[Expression], Floats]
    """[T, A]: NaN where a quantity is not defined. A condition gives 0 or 1."""


class Step(NamedTuple):
    """What a policy makes of the progress."""

    begin: Bools
    """[T]: whether a new cohort begins. Otherwise the current one is filled up."""
    weights: Floats
    """[T, A]: the new cohort's table."""
    size: Any
    """[T]: how many evaluable participants it needs; 0 if there is none."""
    variables: dict[str, Any]
    """The values of the policy's `variables`, [T, A] or [T, 1]."""


class Cohorts(Part):
    exclusive: ClassVar[bool] = False
    """Whether a cohort gets one arm alone, so that no other may stand in when that one is paused."""
    variables: ClassVar[dict[str, Kind]] = {}
    """What it lends to the design's rules."""
    rules: ClassVar[tuple[dict[str, str], ...]] = ()
    """The rules that it adds to the design, so that its decisions are reviewed and recorded like any other."""

    @abstractmethod
    def opening(self, layout: Layout) -> tuple[Floats, int]:
        """The first cohort's table [A] and size."""

    @abstractmethod
    def step(self, progress: Progress) -> Step: ...

    @abstractmethod
    def problems(self, layout: Layout, endpoint: Endpoint, max_participants: int) -> Iterator[Problem]: ...

    @property
    def expressions(self) -> dict[str, tuple[Expression | None, Kind]]:
        """By field, with the kind that each must give."""
        return {}

    @property
    def watches_events(self) -> bool:
        """Whether an event that is reported while places are open brings a look at once."""
        return False

    def release(self, needed: Floats, on_arm: Floats, begin: Bools) -> tuple[Floats, Floats]:
        """[T]: how many places to grant when a cohort needs so many more, and its arm has treated so many.

        Also the days after the last of them until the look, if it is not to wait for their windows to close.
        """
        return needed, np.full(len(needed), np.inf)
