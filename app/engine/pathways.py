"""Dose-transition pathways (Yap et al., 2017): what the engine does after each possible result of the next cohorts.

A history is written cohort by cohort, as `1NNN 2NTN`: the dose's level, then a letter a participant. N is neither
event, T toxicity, E efficacy alone and B both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from app.design.document import Design
from app.design.rules import VERDICTS
from app.engine.analysis import analyse, apply
from app.engine.records import Participant, Report, data_of
from app.engine.results import Row
from app.engine.single import requested_look
from app.engine.state import DROPPED, FIRST, PLACES, SIZE, State
from app.errors import InputError, Problem
from app.stats.allocation.escalation import Escalation
from app.stats.part import listed
from app.stats.posterior import LIVE

MAX_PATHWAYS = 2000


@dataclass(frozen=True)
class Course:
    """A trial between two cohorts. Every outcome is in."""

    design: Design
    state: State
    participants: tuple[Participant, ...] = ()

    @classmethod
    def after_history(cls, design: Design, history: str) -> "Course":
        """The history need not have followed the design, but it cannot go on after the design would have stopped."""
        if not isinstance(design.allocation, Escalation):
            raise InputError("pathways are for a design whose allocation is a dose escalation")
        course, arms = cls(design, State.initial(design)), len(design.arms)
        for word in history.upper().split():
            parts = re.fullmatch(f"([0-9]{{1,2}})([{course.letters}]+)", word)
            if not parts or not 1 <= int(parts[1]) <= arms:
                cause = f"expected a level from 1 to {arms} and then letters {listed(course.letters, 'or')}"
                raise InputError(Problem(f"{cause}, not {word!r:.80}", "history"))
            if not course.state.running[0] or len(course.participants) + len(parts[2]) > design.max_participants:
                raise InputError(Problem(f"the trial has ended before {word:.80} is complete", "history"))
            course = course.after(int(parts[1]) - 1, parts[2])
        return course

    @property
    def efficacy(self) -> list[str]:
        return [name for name in self.design.analysed_endpoints if name != self.design.primary_endpoint]

    @property
    def letters(self) -> str:
        return "NETB" if self.efficacy else "NT"

    @property
    def next_arm(self) -> int | None:
        return (
            int(self.state.weights[0, 0].argmax()) if self.state.running[0] and self.state.cohort[0, PLACES] else None
        )

    def after(self, arm: int, letters: str) -> "Course":
        design, cohort = self.design, self.state.cohort.copy()
        first = max(float(self.state.day[0]), 0) + 1
        day = first + max(endpoint.due_days or 0 for endpoint in design.endpoints.values()) + 1
        factors = {name: getattr(each, "min", None) or 0 for name, each in design.factors.items()}
        factors |= {name: levels[0] for name in design.factors if (levels := design.layout.levels(name))}
        people = (
            *self.participants,
            *(Participant(design.layout.arms[arm], factors, self._reports(each, day), first) for each in letters),
        )
        cohort[0, [FIRST, SIZE, PLACES]] = len(self.participants), len(letters), len(people)
        state = replace(self.state, cohort=cohort, weights=np.eye(len(design.arms))[None, None, arm])
        look = requested_look(state, day + 1, "final" if len(people) >= design.max_participants else "planned")
        found = analyse(design, state, data_of(design, people), look, LIVE, np.zeros(1, int))
        if found.failures:
            raise InputError(f"the analysis after {len(people)} participants fails: {found.failures[0]}")
        return Course(design, apply(state, found.proposal), people)

    def _reports(self, letter: str, day: float) -> dict[str, list[Report]]:
        """A timed event falls half-way through its window."""
        events = {self.design.primary_endpoint: letter in "TB"} | dict.fromkeys(self.efficacy, letter in "EB")
        reports = {}
        for name, event in events.items():
            endpoint = self.design.endpoints[name]
            reports[name] = [Report(endpoint.written(int(event), (endpoint.due_days or 0) / (1 + event)), day)]
        return reports

    @property
    def decision(self) -> str:
        arms = self.design.layout.arms
        if self.next_arm is not None:
            return arms[self.next_arm]
        selected = np.flatnonzero(self.state.verdicts[0, 0] == VERDICTS.index("selected"))
        if selected.size:
            return f"stop: select {arms[selected[0]]}"
        return "pause" if self.state.running[0] else "stop: no dose"

    def pathways(self, cohorts: int) -> list[Row]:
        """A row for each sequence of results. The order of participants within a cohort does not matter."""
        if not 1 <= cohorts <= 20 or len(list(self._results())) ** cohorts > MAX_PATHWAYS:
            raise InputError(Problem(f"expected 1 or more, and at most {MAX_PATHWAYS:,} pathways", "cohorts"))
        return list(self._onwards(cohorts, 1, {}))

    def _results(self) -> Iterator[str]:
        size = min(int(self.state.cohort[0, SIZE]), self.design.max_participants - len(self.participants))
        return map("".join, combinations_with_replacement(self.letters, size))

    def _onwards(self, cohorts: int, number: int, row: dict[str, Any]) -> Iterator[Row]:
        if number > cohorts or (arm := self.next_arm) is None:
            dropped = np.array(self.design.layout.arms)[self.state.status[0, 0] == DROPPED]
            yield row | {"then": self.decision, "excluded": ", ".join(dropped)}
            return
        for letters in self._results():
            step = {f"dose_{number}": self.design.layout.arms[arm], f"result_{number}": letters}
            yield from self.after(arm, letters)._onwards(cohorts, number + 1, row | step)
