"""How bad the missing outcomes would have to be for the rules to decide otherwise.

The missing outcomes of the primary endpoint are filled in, and the design's own models and rules run again. A share of
them gets the extreme outcome, and the rest are spread like the observed outcomes of their own arm.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.engine import single
from app.engine.analysis import apply
from app.engine.charts import scores, summary
from app.engine.results import Row, decision_rows, estimate_rows
from app.reports import intervals
from app.reports.meeting import Meeting
from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Data
from app.stats.endpoints.levels import Levels
from app.stats.layout import NO_ARM

SHARES = (-1.0, -0.5, 0.0, 0.5, 1.0)
"""Above 0 the extreme outcomes are set against the arms under test, and below 0 in their favour."""
HALVINGS = 5
_EXTREME = NO_ARM - 1
_GOLDEN = (5**0.5 - 1) / 2


class Filled(NamedTuple):
    share: float
    quantities: list[Row]
    decisions: list[Row]
    following: list[Row] | None
    """In a design that treats by cohorts and goes on, the next cohort's allocation."""
    failed: bool


@dataclass(frozen=True)
class Tipping:
    meeting: Meeting
    domain: int = 0

    @property
    def endpoint(self) -> str:
        return self.meeting.design.primary_endpoint

    @cached_property
    def absent(self) -> Bools:
        return self.meeting.missing(self.endpoint)

    @cached_property
    def arm(self) -> Ints:
        """[n]: in the domain, or NO_ARM."""
        people = self.meeting.everybody
        return people.arm if people.regimen is None else people.regimen[self.domain]

    @cached_property
    def tested(self) -> Bools:
        """[A]: all but the control; with no control, the leading arm if arms compete, and else all."""
        design, people = self.meeting.design, self.meeting.everybody
        arms, endpoint = np.arange(len(design.arms)), design.endpoints[self.endpoint]
        references = self.meeting.references
        if references.max() >= 0 or all(each.kind != "best" for each in design.quantities.values()):
            return np.asarray(arms != references)
        chosen = (people.observed & (self.arm == arm) for arm in arms)
        raw = [intervals.of_arm(summary(endpoint, people.value[own], people.exposure[own])).value for own in chosen]
        return np.asarray(arms == np.argmax([-np.inf if each is None else endpoint.sign * each for each in raw]))

    @cached_property
    def grid(self) -> list[Filled]:
        return [self.filled(share) for share in SHARES]

    def differs(self, filled: Filled) -> bool:
        actual = self.meeting.results
        if filled.failed or filled.decisions != actual["decisions"]:
            return not filled.failed
        return filled.following is not None and _offered(filled.following) != _offered(actual["allocation"])

    def point(self, side: int) -> Filled | None:
        """Going from 0 towards `side`, 1 or -1, the first filling found under which the decisions are not the same."""
        last = 0.0
        for found in self.grid[len(SHARES) // 2 :: side]:
            if self.differs(found):
                for _ in range(HALVINGS if found.share else 0):
                    middle = self.filled((last + found.share) / 2)
                    last, found = (last, middle) if self.differs(middle) else (middle.share, found)
                return found
            last = found.share
        return None

    def filled(self, share: float) -> Filled:
        design, found = self.meeting.design, self.meeting.again(self.data(share))
        used = dict.fromkeys(name for rule in design.rules for name in rule.when.names if name in design.quantities)
        rows = [row for name in used or design.quantities for row in estimate_rows(design, name, found.initial(name))]
        after = single.in_force(design, apply(self.meeting.state, found.proposal))
        following = after["allocation"] if design.cohorts and not after["ending"] else None
        return Filled(share, rows, decision_rows(design, found), following, bool(found.failures))

    def data(self, share: float) -> Data:
        data, people = self.meeting.cut.data, self.meeting.everybody
        own, (values, exposures, arms) = data.outcomes[self.endpoint], self._ranked
        value, reported = own.value.copy(), own.reported.copy()
        exposure = None if own.exposure is None else own.exposure.copy()
        for arm in np.unique(self.arm[self.absent]):
            who = np.flatnonzero(self.absent & (self.arm == arm))
            # In this order, any stretch of them is spread evenly over the trial's course.
            who = who[np.argsort(np.arange(len(who)) * _GOLDEN % 1)]
            donors = np.flatnonzero((arms == arm) if (arms == arm).any() else (arms != _EXTREME))
            extreme = int(abs(share) * len(who) + 0.5) * (arm != NO_ARM)
            rest = len(who) - extreme
            source = np.full(len(who), 0 if (share > 0) == self.tested[arm] else -1)
            source[extreme:] = donors[((np.arange(rest) + 0.5) / max(rest, 1) * len(donors)).astype(int)]
            value[0, who], reported[0, who] = values[source], people.day[who]
            if exposure is not None:
                exposure[0, who] = exposures[source]
        outcomes = {**data.outcomes, self.endpoint: replace(own, value=value, reported=reported, exposure=exposure)}
        return replace(data, outcomes=outcomes, _derived={}, _totals={})

    @cached_property
    def _ranked(self) -> tuple[Floats, Floats, Ints]:
        """The observed values, exposures and arms from worst to best, with the extremes, of no arm, at the ends."""
        people, endpoint = self.meeting.everybody, self.meeting.design.endpoints[self.endpoint]
        own, seen = self.meeting.cut.data.outcomes[self.endpoint], np.flatnonzero(people.observed)
        value, arm = own.value[0, seen], self.arm[seen]
        exposure = np.ones(len(seen)) if own.exposure is None else own.exposure[0, seen]
        ends: list[tuple[Any, Any]]
        if isinstance(endpoint, Levels):
            ends = [(endpoint.values.argmin(), exposure.max()), (endpoint.values.argmax(), exposure.max())]
            height = scores(endpoint, value)
        elif endpoint.accumulates:
            ends = [(0, exposure.max()), (1, exposure[value > 0].min(initial=exposure.max()))]
            height = np.where(value > 0, 1 / (1 + exposure), -exposure)
        else:
            height = value / np.maximum(exposure, 1e-300)
            ends = [(value[at], exposure[at]) for at in (height.argmin(), height.argmax())]
            ends = [(0, 1.0), (1, 1.0)] if endpoint.type == "binary" else ends
        order = np.argsort(height, kind="stable")
        columns = zip((*ends[0], _EXTREME), (value, exposure, arm), (*ends[1], _EXTREME), strict=True)
        values, exposures, arms = (np.r_[low, each[order], high][:: endpoint.sign] for low, each, high in columns)
        return values, exposures, arms


def _offered(allocation: list[Row]) -> list[bool]:
    return [row["probability"] > 0 for row in allocation]
