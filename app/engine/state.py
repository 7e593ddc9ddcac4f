"""What the looks so far have decided."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from app.design.document import Design
from app.stats.arrays import Batch, Bools, Floats, Ints
from app.stats.layout import Layout
from app.stats.quantities.base import Standing

OPEN, PLANNED, SUSPENDED, PAUSED, DROPPED = range(5)
STATUSES = ("open", "planned", "suspended", "paused", "dropped")
"""A rule can resume an arm that is suspended. One that is paused, for safety, only a person can."""

FIRST, SIZE, PLACES, WAIT, NUMBER, PREVIOUS = range(6)
"""Of a cohort: the participants before it, the evaluable ones that it needs, the number of participants at which the
table is used up, the most days from the last of them until the look, its own number, and the previous cohort's arm."""
NEVER = 1e9


class Ending(IntEnum):
    RUNNING = 0
    STOPPED_BY_RULE = 1
    NO_ARM_LEFT = 2
    COMPLETED = 3


@dataclass(frozen=True)
class State(Batch):
    rows: Ints
    """[T]: which trials of the data."""
    status: Ints
    """[T, K, A]"""
    control: Ints
    other_controls: Bools
    """[T, A]: those of other backbones and domains, which no winner replaces."""
    weights: Floats
    """[T, K, A]: the table."""
    adapted: Bools
    """[T]: whether the table has left the arms' ratios."""
    steady: Ints
    """[T]: how many had been randomized when a look first changed the table or the arms, or -1 until then."""
    accruing: Bools
    """[T, K]"""
    size: Ints
    """[T]: max_participants, until a rule resizes the trial."""
    verdicts: Ints
    """[T, P, A]: indices into VERDICTS."""
    ending: Ints
    position: Ints
    """[T]: how many planned looks are done."""
    day: Floats
    """[T]: of the latest look's cut."""
    awaits_final: Bools
    cohort: Floats
    """[T, 6], or [T, 0] in a design without cohorts."""
    signature: Ints
    """[T, A]: the population in which the arm has graduated, or -1."""
    limit: Floats
    """[T, A]: the arm's size at the end of its second stage."""
    share: Floats
    """[T, A]: its fixed share in that stage, or 0."""
    until: Floats
    """[T, A]: the trial's size at which the arm is no longer offered."""
    announced: Bools
    """[T, A]: whether the arm has closed and its follow-up has ended."""
    restarted_at: Floats
    """[T]: the count from which the schedule runs."""
    restarted_after: Ints
    """[T]: how many planned looks were done by then."""

    @classmethod
    def initial(cls, design: Design, trials: int = 1) -> "State":
        layout, weights, cohort = design.layout, design.layout.ratios, []
        if design.cohorts:
            weights, size = design.cohorts.opening(layout)
            places, wait = design.cohorts.release(np.array([size]), np.zeros(1), np.ones(1, bool))
            cohort = [0.0, size, places[0], min(wait[0], NEVER), 1, int(weights.argmax())]
        arms = len(layout.arms)
        return cls(
            rows=np.arange(trials),
            status=np.tile(np.where(layout.eligible, np.where(layout.planned, PLANNED, OPEN), DROPPED), (trials, 1, 1)),
            control=np.full(trials, layout.control),
            other_controls=np.tile(layout.controls & (np.arange(arms) != layout.control), (trials, 1)),
            weights=np.tile(weights, (trials, len(layout.eligible), 1)),
            adapted=np.zeros(trials, bool),
            steady=np.full(trials, -1),
            accruing=np.ones((trials, len(layout.eligible)), bool),
            size=np.full(trials, design.max_participants),
            verdicts=np.zeros((trials, *layout.available.shape), np.int64),
            ending=np.zeros(trials, np.int64),
            position=np.zeros(trials, np.int64),
            day=np.full(trials, -1.0),
            awaits_final=np.ones(trials, bool),
            cohort=np.tile(cohort, (trials, 1)),
            signature=np.full((trials, arms), -1),
            limit=np.full((trials, arms), NEVER),
            share=np.zeros((trials, arms)),
            until=np.tile(
                np.where(layout.planned, NEVER, [arm.offered_to or NEVER for arm in design.arms]), (trials, 1)
            ),
            announced=np.zeros((trials, arms), bool),
            restarted_at=np.zeros(trials),
            restarted_after=np.zeros(trials, np.int64),
        )

    @property
    def running(self) -> Bools:
        running: Bools = self.ending == Ending.RUNNING.value
        return running

    @property
    def is_control(self) -> Bools:
        """[T, 1, A]"""
        return np.asarray((np.arange(self.status.shape[-1]) == self.control[:, None]) | self.other_controls)[:, None]

    @property
    def planned(self) -> Bools:
        """[T, A]"""
        return np.asarray((self.status == PLANNED).any(1))

    @property
    def graduated(self) -> Bools:
        """[T, A]"""
        return np.asarray(self.signature >= 0)

    def references(self, layout: Layout) -> Ints:
        """[T, A]: each arm's control."""
        return np.where(layout.references == layout.control, self.control[:, None], layout.references)

    def used_up(self, participants: Ints | int) -> Bools:
        """[T]: whether so many participants take all the places that the table grants."""
        return np.asarray((participants >= self.cohort[:, PLACES : PLACES + 1].T).any(0))

    def contenders(self, layout: Layout) -> Bools:
        """[T, P, A]: the open arms. A control that is only paused still has to be beaten."""
        return layout.in_populations((self.status == OPEN) | (self.is_control & (self.status != DROPPED)))

    def standing(self, layout: Layout) -> Standing:
        recruiting = (self.status != DROPPED) & (self.status != PLANNED) & self.accruing[..., None]
        capacity = np.where(self.graduated, self.limit, layout.capacity)
        return Standing(self.contenders(layout), self.control, recruiting, self.size, capacity)


@dataclass(frozen=True)
class Look(Batch):
    """An analysis to make, [T]. Its day is infinite where none can be foreseen."""

    day: Floats
    number: Ints
    """What `look` is in an expression."""
    position: Ints
    """How many planned looks are done once it is."""
    final: Bools
    efficacy: Bools
    """Whether all rules run, or only the safety rules."""
