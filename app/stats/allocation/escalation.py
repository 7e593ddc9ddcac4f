"""Dose escalation: a method proposes a dose, and the safety rules can only lower it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import betaincc

from app.errors import Problem
from app.stats.allocation.cohorts import Cohorts, Progress, Step
from app.stats.arrays import Bools, Floats, Ints
from app.stats.endpoints import Endpoint
from app.stats.expressions import Expression, Kind
from app.stats.layout import NO_ARM, Layout
from app.stats.part import Days, Label, Number, Part, Probability, unknown

FEWEST_TO_EXCLUDE = 3
Size = Annotated[int, Field(strict=True, gt=0, le=100)]


class Sentinels(Part):
    count: Size = Field(1, description="How many of a dose's first participants are treated one at a time.")
    days: Annotated[Days, Field(gt=0)] = Field(description="From each of them until the look that admits the next.")


class Safety(Part):
    skipping: Literal["never", "over_tried", "allowed"] = Field(
        "never", description="Whether escalation may pass over a dose, or only over one that has been tried."
    )
    coherent: bool = Field(True, description="No escalation after a cohort whose toxicity reached the target.")
    stop_certainty: Annotated[Number, Field(ge=0.5, lt=1)] | Literal[False] = Field(
        0.95, description="The trial stops when the lowest dose's own outcomes make it this likely to be too toxic."
    )
    overdose: Expression | None = Field(None, description="While it holds, a dose and all above it are not given.")


class Choice(NamedTuple):
    """A method's view, [T]. A dose is NO_ARM where none qualifies."""

    next: Ints
    selected: Ints
    """If the trial ended now."""
    finished: Bools | bool = False


class Escalation(Cohorts):
    start: Label = Field(description="The first cohort's arm.")
    cohort: Size = 3
    target: Probability = Field(description="The rate of toxicity that is aimed at, or is the most that is acceptable.")
    safety: Safety = Safety()
    sentinels: Sentinels | None = None
    look_at_toxicity: bool = Field(True, description="A toxicity reported while places are open brings a look at once.")

    exclusive = True
    variables: ClassVar[dict[str, Kind]] = dict.fromkeys(
        ("too_toxic", "no_dose", "recommended", "finished"), "condition"
    )
    rules = (
        {"name": "too toxic", "when": "too_toxic", "then": "drop_arm", "verdict": "harm"},
        {"name": "no acceptable dose", "when": "no_dose", "then": "stop_trial", "verdict": "futility"},
        {"name": "finished", "when": "recommended and finished", "then": "stop_trial", "verdict": "selected"},
        {"name": "selected", "when": "recommended", "then": "declare", "verdict": "selected", "at": "final"},
    )

    @abstractmethod
    def choose(self, progress: Progress, safe: Bools, reachable: Bools) -> Choice:
        """From the doses [T, A] that no rule excludes, and those within reach without skipping an untried one."""

    @abstractmethod
    def describe_method(self) -> str: ...

    def eliminated(self, progress: Progress) -> Bools:
        """[T, A]: the doses that the method itself finds too toxic for good."""
        return np.zeros_like(progress.available)

    @property
    def watches_events(self) -> bool:
        return self.look_at_toxicity

    @property
    def wait(self) -> float:
        return np.inf

    @property
    def expressions(self) -> dict[str, tuple[Expression | None, Kind]]:
        return {"safety.overdose": (self.safety.overdose, "condition")}

    def opening(self, layout: Layout) -> tuple[Floats, int]:
        return np.eye(len(layout.arms))[layout.arms.index(self.start)], self.cohort

    def release(self, needed: Floats, on_arm: Floats, begin: Bools) -> tuple[Floats, Floats]:
        if self.sentinels is None:
            return needed, np.full(len(needed), self.wait)
        alone, days = on_arm < self.sentinels.count, self.sentinels.days
        wait = np.where(needed > 1, days, max(days, self.wait))
        return np.where(alone, np.minimum(needed, 1), needed), np.where(alone, wait, self.wait)

    def step(self, progress: Progress) -> Step:
        levels, current = np.arange(progress.available.shape[1]), progress.current
        too_toxic = self.eliminated(progress) | (progress.suspect & progress.dropped)
        if certainty := self.safety.stop_certainty:
            too_toxic[:, 0] |= likely_above(self.target, progress.events[:, 0], progress.outcomes[:, 0], certainty)
        too_toxic = _and_above(too_toxic)
        usable = progress.available & ~too_toxic & ~_and_above(progress.suspect)
        safe = usable & ~_and_above(progress.evaluate(self.safety.overdose) != 0) if self.safety.overdose else usable

        choice, dose = self._next(progress, safe)
        if (outdated := progress.late_news & ~progress.complete & (progress.previous < current)).any():
            # The escalation to this dose rested on data that has changed, so it is decided again.
            earlier = replace(
                progress,
                current=progress.previous,
                complete=outdated,
                cohort_treated=progress.previous_treated,
                cohort_events=progress.previous_events,
            )
            dose = np.where(outdated, np.minimum(dose, self._next(earlier, safe)[1]), dose)

        barred = ~safe[np.arange(len(current)), current]
        begin = progress.complete | barred | (progress.late_news & (dose < current))
        finished = begin & choice.finished
        paused = (~progress.available & ~progress.dropped).any(1)
        variables = {
            "too_toxic": too_toxic,
            "no_dose": (begin & (dose == NO_ARM) & ~paused & ~too_toxic[:, 0])[:, None],
            "recommended": (levels == choice.selected[:, None]) & safe,
            "finished": (finished & ~paused)[:, None],
        }
        size = np.where((dose == NO_ARM) | finished, 0, self.cohort)
        return Step(begin, (levels == dose[:, None]).astype(float), size, variables)

    def _next(self, progress: Progress, safe: Bools) -> tuple[Choice, Ints]:
        """The method's choice, and the dose [T] that the safety rules make of it."""
        levels, current = np.arange(safe.shape[1]), progress.current
        # A dose that somebody received by mistake, above an untried one, does not open the way.
        start = progress.layout.arms.index(self.start)
        tried = (progress.treated > 0) | (levels < start)
        reach = np.logical_and.accumulate(tried, 1).sum(1)
        if self.safety.skipping == "allowed":
            reach = np.full_like(reach, levels[-1])
        choice = self.choose(progress, safe, levels <= reach[:, None])
        ceiling = np.minimum(reach, current + 1) if self.safety.skipping == "never" else reach
        stays = ~progress.complete
        if self.safety.coherent:
            stays |= progress.cohort_events >= self.target * progress.cohort_treated
        dose = highest(
            safe & (levels <= np.minimum(choice.next, np.where(stays, np.minimum(current, reach), ceiling))[:, None])
        )
        # If every dose so far was dropped for lack of effect, the only way is up.
        stranded = (dose == NO_ARM) & (choice.next != NO_ARM) & ~stays
        return choice, np.where(stranded, highest(safe & (safe.cumsum(1) == 1) & (levels <= ceiling[:, None])), dose)

    def problems(self, layout: Layout, endpoint: Endpoint, max_participants: int) -> Iterator[Problem]:
        if self.start not in layout.arms:
            yield Problem(unknown("arm", self.start, layout.arms), "start")
        if layout.control != NO_ARM:
            yield Problem("dose escalation has no control arm", "kind")
        if not (np.diff(layout.doses, prepend=0) > 0).all():
            yield Problem("give every arm a `dose` above 0, and list the arms from the lowest dose up", "kind")
        if endpoint.support != (0, 1) or not endpoint.has_events or endpoint.sign > 0:
            cause = "needs toxicity as the endpoint that looks count: binary or timed_binary, with `better: lower`"
            yield Problem(cause, "kind")
        if self.cohort > max_participants:
            yield Problem("a cohort is larger than the trial", "cohort")

    def describe(self) -> str:
        safety, sentinels = self.safety, self.sentinels
        sentences = [
            f"Cohorts of {self.cohort} start at {self.start}.",
            self.describe_method(),
            {
                "never": "Escalation is by one dose at a time.",
                "over_tried": "Escalation never passes an untried dose.",
                "allowed": "Escalation may skip doses.",
            }[safety.skipping],
            f"There is none after a cohort whose rate of toxicity is {self.target:g} or more." * safety.coherent,
            f"The trial stops if {FEWEST_TO_EXCLUDE} or more outcomes at the lowest dose make a rate above "
            f"{self.target:g} more than {safety.stop_certainty:g} likely." * bool(safety.stop_certainty),
            f"While {safety.overdose}, that dose and all above it are not given." * bool(safety.overdose),
            "A toxicity that is reported while places are open brings a look at once." * self.look_at_toxicity,
            f"The first {sentinels.count} at each dose are treated alone, {sentinels.days:g} days before the next."
            if sentinels
            else "",
        ]
        return " ".join(filter(None, sentences))


def likely_above(target: float, events: Floats, outcomes: Floats, certainty: float) -> Bools:
    """Whether enough outcomes make a rate above the target that likely, under a uniform prior."""
    counts = outcomes.astype(np.intp)
    return np.asarray(events >= _fewest_events(target, certainty, 1 << int(counts.max()).bit_length())[counts])


@lru_cache(64)
def _fewest_events(target: float, certainty: float, below: int) -> Floats:
    """By the number of outcomes, with which it never falls."""
    fewest, events = np.full(below, np.inf), 1
    for outcomes in range(FEWEST_TO_EXCLUDE, below):
        while events <= outcomes and betaincc(1 + events, 1 + outcomes - events, target) <= certainty:
            events += 1
        fewest[outcomes] = events
    return fewest


def highest(doses: Bools) -> Ints:
    """[T]: the highest of the doses [T, A], or NO_ARM."""
    found: Ints = np.ascontiguousarray((doses * np.arange(1, doses.shape[1] + 1)).T).max(0) - 1
    return found


def leading(score: Floats, among: Bools) -> Ints:
    """[T]: the dose with the highest score, the lowest of equals, or NO_ARM."""
    among = among & ~np.isnan(score)
    return np.where(among.any(1), np.where(among, score, -np.inf).argmax(1), NO_ARM)


def _and_above(doses: Bools) -> Bools:
    above = doses.copy()
    for dose in range(1, doses.shape[1]):  # Faster than accumulating along so short an axis.
        above[:, dose] |= above[:, dose - 1]
    return above
