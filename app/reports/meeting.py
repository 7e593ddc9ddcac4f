"""All that the reports for one DSMB meeting are made from: one analysis, its data cut, and what came before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.design import Design
from app.engine import single
from app.engine.analysis import Analysis, analyse
from app.engine.charts import outcome_endpoints
from app.engine.results import Row
from app.engine.state import Look, State
from app.reports import wording
from app.reports.course import Analysed, Course
from app.reports.wording import Names
from app.stats.arrays import Bools, Ints
from app.stats.cut import Cut, Participants
from app.stats.data import Data
from app.stats.posterior import Precision

RERUN_ERROR = 0.01


class Change(NamedTuple):
    """Something that people did to the trial, outside its design's rules."""

    day: float
    what: str
    """With `{}` for each of `arms`."""
    reason: str
    blinded: str | None = None
    """What a blinded reader may be told of it, if anything."""
    arms: Sequence[str] = ()

    def words(self, names: Names) -> str:
        return self.what.format(*(names[arm] for arm in self.arms))


class Origin(NamedTuple):
    """Where a report comes from."""

    facts: Sequence[tuple[str, str]] = ()
    """For its cover. Any reader may see them."""
    stamp: str = ""
    test: bool = False


@dataclass(frozen=True)
class Meeting:
    origin: Origin
    course: Course
    analysis: Analysed
    cut: Cut
    state: State
    """The one that the analysis started from."""
    look: Look
    seed: int
    precision: Precision
    names: Names
    dated: bool = True
    """Without dates, an absent outcome cannot be told to be pending or missing."""
    sites: Sequence[str] = ()
    """By their numbers."""
    events: Mapping[str, Bools] = field(default_factory=dict)
    """By kind of event, [n]: who has had one."""
    previous: Analysed | None = None
    changes: Sequence[Change] = ()
    provenance: Sequence[tuple[str, str]] = ()

    @property
    def design(self) -> Design:
        return self.analysis.design

    @property
    def results(self) -> Row:
        return self.analysis.results

    @cached_property
    def people(self) -> dict[str, Participants]:
        """By endpoint."""
        return {name: self.cut.participants(0, name) for name in outcome_endpoints(self.design)}

    @property
    def everybody(self) -> Participants:
        return self.people[self.design.primary_endpoint]

    @cached_property
    def arms(self) -> list[int]:
        """In the order of their names."""
        return [self.design.layout.arms.index(arm) for arm in self.names.arms]

    @cached_property
    def references(self) -> Ints:
        """[A]: each arm's control, or a negative number."""
        return np.asarray(self.state.references(self.design.layout)[0])

    @cached_property
    def before(self) -> Row:
        """The allocation and the arms' states at the cut."""
        return single.in_force(self.design, self.state)

    def missing(self, endpoint: str) -> Bools:
        """[n]: whose outcome is no longer waited for."""
        people, data, design = self.people[endpoint], self.cut.data, self.design
        settled = design.endpoints[endpoint].settled(data.day, data.outcomes[endpoint], slice(None), design.grace_days)
        return np.asarray(~people.observed & (settled[0, : len(people.day)] <= self.cut.day[0] if self.dated else True))

    def again(self, data: Data | None = None) -> Analysis:
        """The analysis with its own state and seed, and perhaps other data. It samples less, as it runs many times."""
        seeds, precision = np.array([self.seed]), replace(self.precision, sampled=RERUN_ERROR)
        return analyse(self.design, self.state, data or self.cut.data, self.look, precision, seeds)

    def when(self, day: float) -> str:
        return wording.date(self.course.moment(day)) if self.course.began else f"day {np.floor(day):,.0f}"

    def ordered(self, rows: Sequence[Row], *, planned: bool = False) -> list[Row]:
        """By population and then arm, so that the design's order of arms gives no code away.

        An arm that has yet to enter has nothing to show but its prior, and is kept only with `planned`.
        """
        entered = {row["arm"] for row in self.results["arms"] if planned or row["status"] != "planned"}
        rows = [row for row in rows if row["arm"] in entered]
        populations, arms = self.design.layout.populations, self.names.arms
        return sorted(rows, key=lambda row: (populations.index(row.get("population", "all")), arms.index(row["arm"])))
