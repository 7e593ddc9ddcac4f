"""Policies for one participant at a time: the optimal two-armed bandit, and win-stay lose-shift."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from app.errors import Problem
from app.stats.allocation.cohorts import Cohorts, Progress, Step
from app.stats.arrays import Floats, Ints
from app.stats.bandit import MAX_PARTICIPANTS, Beta, Solution, solve
from app.stats.endpoints import Endpoint
from app.stats.expressions import Kind
from app.stats.layout import Layout
from app.stats.part import Count, Number, Part, Probability

Shape = Annotated[Number, Field(ge=0.05, le=1e4)]


class OneByOne(Cohorts):
    probability: Annotated[Number, Field(ge=0.5, le=1)] = Field(1, description="That the preferred arm is given.")

    def problems(self, layout: Layout, endpoint: Endpoint, max_participants: int) -> Iterator[Problem]:
        if endpoint.type != "binary":
            yield Problem("needs a binary endpoint", "kind")

    def describe_chance(self) -> str:
        chance = f" That arm is given with probability {self.probability:g}." * (self.probability < 1)
        return f"{chance} Each participant's outcome is waited for."


class WinStay(OneByOne):
    kind: Literal["win_stay_lose_shift"]

    def opening(self, layout: Layout) -> tuple[Floats, int]:
        return layout.ratios, 1

    def step(self, progress: Progress) -> Step:
        won = (progress.cohort_events > 0) == (progress.endpoint.sign > 0)
        arms = progress.available.shape[1]
        order = (np.arange(arms) - (progress.last_arm + ~won)[:, None]) % arms
        preferred = np.arange(arms) == np.where(progress.available, order, arms).argmin(1)[:, None]
        others = np.maximum(progress.available.sum(1, keepdims=True) - 1, 1)
        return Step(progress.complete, np.where(preferred, self.probability, (1 - self.probability) / others), 1, {})

    def describe(self) -> str:
        return f"A success keeps the arm, and a failure moves on to the next.{self.describe_chance()}"


class RandomHorizon(Part):
    """Either a geometric distribution, or sizes with their chances."""

    mean: Annotated[Number, Field(gt=1, le=1e9)] | None = None
    sizes: tuple[Count, ...] = Field((), max_length=1000)
    chances: tuple[Probability, ...] = ()

    @model_validator(mode="after")
    def _one_distribution(self) -> Self:
        if bool(self.mean) == bool(self.sizes) or len(self.sizes) != len(self.chances):
            raise ValueError("give a `mean`, or `sizes` with as many `chances`")
        if self.sizes and abs(sum(self.chances) - 1) > 1e-6:
            raise ValueError("the chances must add up to 1")
        return self


Horizon = Annotated[
    Annotated[Count, Tag("number")] | Annotated[RandomHorizon, Tag("mapping")],
    Discriminator(lambda raw: "mapping" if isinstance(raw, dict | Part) else "number"),
]


class Bandit(OneByOne):
    kind: Literal["bandit"]
    participants: Annotated[Count, Field(le=MAX_PARTICIPANTS)] = Field(description="The trial's evaluable ones.")
    horizon: Horizon | None = Field(None, description="All patients to be treated, those of the trial included.")
    priors: tuple[tuple[Shape, Shape], tuple[Shape, Shape]] = Field(
        ((1, 1), (1, 1)), description="For each arm, a beta distribution of its rate of good outcomes."
    )

    variables: ClassVar[dict[str, Kind]] = {"recommended": "condition", "finished": "condition"}
    rules = (
        {"name": "selected", "when": "recommended and (finished or final)", "then": "declare", "verdict": "selected"},
        {"name": "finished", "when": "finished", "then": "stop_trial"},
    )

    @cached_property
    def patients(self) -> tuple[tuple[float, ...], float]:
        """The chance that the horizon includes each participant, and the expected number of patients after them."""
        size, horizon = self.participants, self.horizon or self.participants
        if isinstance(horizon, RandomHorizon) and horizon.mean:
            reached = (1 - 1 / horizon.mean) ** np.arange(size)
            return tuple(reached.tolist()), horizon.mean * (1 - 1 / horizon.mean) ** size
        sizes, chances = np.array(([horizon], [1]) if isinstance(horizon, int) else (horizon.sizes, horizon.chances))
        reached = (sizes > np.arange(size)[:, None]) @ chances.astype(float)
        return tuple(reached.tolist()), float(np.maximum(sizes - size, 0) @ chances)

    @property
    def solution(self) -> Solution:
        priors: tuple[Beta, Beta] = self.priors
        return solve(priors, *self.patients, self.probability)

    def opening(self, layout: Layout) -> tuple[Floats, int]:
        if self.priors[0] == self.priors[1]:
            return np.full(2, 0.5), 1
        return self._weights(*np.zeros((2, 1, 2), int))[0], 1

    def step(self, progress: Progress) -> Step:
        outcomes, events = progress.outcomes.astype(int), progress.events.astype(int)
        successes = events if progress.endpoint.sign > 0 else outcomes - events
        finished = outcomes.sum(1, keepdims=True) >= self.participants
        good, bad = np.array(self.priors).T
        best = np.where(progress.available, (good + successes) / (good + bad + outcomes), -1).argmax(1)
        variables: dict[str, Any] = {"finished": finished, "recommended": np.arange(2) == best[:, None]}
        weights = self._weights(outcomes * ~finished, successes * ~finished)
        return Step(progress.complete, weights, 1 - finished[:, 0], variables)

    def _weights(self, outcomes: Ints, successes: Ints) -> Floats:
        lead = self.solution.preference(outcomes, successes)[:, None] * (self.probability - 0.5)
        return np.asarray(0.5 + lead * np.array([1, -1]))

    def problems(self, layout: Layout, endpoint: Endpoint, max_participants: int) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint, max_participants)
        if len(layout.arms) != 2 or layout.control >= 0:
            yield Problem("the bandit needs exactly two arms, neither of them a control", "kind")
        if self.participants > max_participants:
            yield Problem(f"that is more than the trial's {max_participants}", "participants")
        if self.patients[0][-1] == 0:
            yield Problem(f"the horizon includes the trial's {self.participants} participants", "horizon")

    def describe(self) -> str:
        reached, later = self.patients
        return (
            f"Each of {self.participants} participants gets the arm that maximizes the expected number of good "
            f"outcomes among {'' if isinstance(self.horizon, int | None) else 'an expected '}{sum(reached) + later:g} "
            f"patients, under the priors Beta{self.priors[0]} and Beta{self.priors[1]}.{self.describe_chance()} "
            "The arm with the higher posterior mean is then selected."
        )
