"""A binary design's decisions as a table of counts, found by running the engine on made-up data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.design import Design
from app.design.checks import known
from app.engine.analysis import analyse
from app.engine.schedule import count_limit
from app.engine.state import Look, State
from app.errors import InputError, Problem
from app.simulation.summary import Row
from app.stats.arrays import Bools, Ints
from app.stats.data import Assignments, Data, Outcomes
from app.stats.factors import SITE
from app.stats.posterior import LIVE

MAX_PARTICIPANTS = 10_000
_GRID = 8
_CELLS = 2_000_000


def boundaries(design: Design, arm: str | None = None, at: Sequence[int] = ()) -> list[Row]:
    """For each look and each count in the reference arm, the runs of the arm's counts at which a rule acts on it.

    Participants are split by the arms' ratios, none is pending, and further arms have the reference's rate.
    """
    layout = design.layout
    arm = arm or next(each.id for each in design.arms if not each.control)
    if problems := [*known("arm", [arm], layout.arms, "arm"), *_problems(design, at)]:
        raise InputError(*problems)
    own = layout.arms.index(arm)
    others = sorted((index for index in range(len(layout.arms)) if index != own), key=lambda at: at != layout.control)
    return [
        row
        for number, size in enumerate(at or _planned_sizes(design), 1)
        for row in _Table(design, own, others[0] if others else None, number, size).rows()
    ]


def _problems(design: Design, at: Sequence[int]) -> Iterator[Problem]:
    if [design.endpoints[name].type for name in design.analysed_endpoints] != ["binary"]:
        yield Problem("a table of counts needs a design that analyses one endpoint, a binary one", "endpoints")
    if len(design.layout.eligible) > 1:
        yield Problem("a table of counts needs a design with no populations and no eligibility", "populations")
    if not at and design.looks.count not in ("outcomes", "participants"):
        yield Problem("the looks are not by participants or outcomes, so give the number of outcomes at each", "at")
    if not all(1 <= size <= min(design.max_participants, MAX_PARTICIPANTS) for size in at or [design.max_participants]):
        yield Problem(f"expected from 1 to {min(design.max_participants, MAX_PARTICIPANTS):,} outcomes", "at")


def _planned_sizes(design: Design) -> list[int]:
    targets = design.looks.target(np.arange(design.max_participants), count_limit(design))
    last = design.looks.final or design.max_participants
    return [*targets[targets < last].astype(int).tolist(), last]


class _Table:
    """One look. A cell is a pair of counts; only the cells near a change of decision are analysed."""

    def __init__(self, design: Design, own: int, reference: int | None, number: int, size: int) -> None:
        self.design, self.own, self.reference, self.number = design, own, reference, number
        edges = np.round(size * design.layout.ratios.cumsum() / design.layout.ratios.sum()).astype(int)
        self.sizes = np.diff(edges, prepend=0)
        self.final = size >= (design.looks.final or design.max_participants)

    def rows(self) -> Iterator[Row]:
        layout, most = self.design.layout, int(self.sizes[self.own])
        against = 0 if self.reference is None else int(self.sizes[self.reference])
        other = np.arange(against + 1)
        # Equivalence is an island around equal rates, which a grid alone could step over.
        grid = np.c_[np.tile(np.linspace(0, most, _GRID), (len(other), 1)), other * most / max(against, 1)]
        cells = np.unique(other[:, None] * (most + 1) + grid.round().astype(int))
        fired = self._fired(*np.divmod(cells, most + 1))
        while (gaps := (fired[1:] != fired[:-1]).any(1) & (np.diff(cells) > 1)).any():
            middle = (cells[:-1][gaps] + cells[1:][gaps]) // 2
            places = np.flatnonzero(gaps) + 1
            fired = np.insert(fired, places, self._fired(*np.divmod(middle, most + 1)), 0)
            cells = np.insert(cells, places, middle)
        other, own = np.divmod(cells, most + 1)
        starts = np.flatnonzero((own == 0) | (fired != np.roll(fired, 1, 0)).any(1))
        for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
            for rule in (self.design.rules[index] for index in np.flatnonzero(fired[start])):
                yield {
                    "look": self.number,
                    "reference": None if self.reference is None else layout.arms[self.reference],
                    "reference_outcomes": None if self.reference is None else against,
                    "reference_events": None if self.reference is None else int(other[start]),
                    "arm": layout.arms[self.own],
                    "outcomes": most,
                    "events_from": int(own[start]),
                    "events_to": int(own[end - 1]),
                    "rule": rule.name,
                    "action": rule.then,
                }

    def _fired(self, other: Ints, own: Ints) -> Bools:
        """[cells, rules]"""
        rate = other[:, None] / (1 if self.reference is None else max(self.sizes[self.reference], 1))
        events = np.round(rate * self.sizes).astype(int)
        events[:, self.own] = own
        step = max(1, _CELLS // self.sizes.sum())
        return np.concatenate([self._analysed(events[at : at + step]) for at in range(0, len(events), step)])

    def _analysed(self, events: Ints) -> Bools:
        design, trials = self.design, len(events)
        state, ones = State.initial(design, trials), np.ones(trials, np.int64)
        day = max(endpoint.due_days or 0.0 for endpoint in design.endpoints.values())
        look = Look(np.full(trials, day), ones * self.number, ones * self.number, ones * self.final > 0, ones > 0)
        state = replace(state, position=look.position - 1)
        fired = np.zeros((trials, len(design.rules)), bool)
        for rule, where, _ in analyse(design, state, self._data(events), look, LIVE, ones).decisions:
            fired[:, rule] |= where[:, 0, self.own]
        return fired

    def _data(self, events: Ints) -> Data:
        design, trials, arms = self.design, len(events), len(self.sizes)
        arm = np.repeat(np.arange(arms), self.sizes)
        place = np.arange(len(arm)) - (self.sizes.cumsum() - self.sizes)[arm]
        day, zeros = np.zeros((trials, len(arm))), np.zeros((trials, len(arm)), np.int8)
        main = Assignments(day, arms)
        main.arm[:], main.assigned[:] = arm, len(arm)
        main.group_of(np.arange(trials), np.zeros(1, np.int64), np.ones((trials, 1, arms), bool))
        outcomes = {design.primary_endpoint: Outcomes((place < events[:, arm]).astype(float), day)}
        return Data(day, dict.fromkeys((SITE, *design.factors), zeros), zeros, main, outcomes)
