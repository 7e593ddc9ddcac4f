"""An outcome in stages of equal length. Each ends in one of some levels, and only the first level leads on."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import softmax

from app.stats.arrays import Bools, Floats, Ints, pick
from app.stats.data import Outcomes, Window
from app.stats.endpoints.base import Generated, number, pair
from app.stats.endpoints.levels import Levels
from app.stats.endpoints.time_to_event import TimeToEvent
from app.stats.part import Days, Number, listed

LEEWAY = 0.2
"""The share of a stage by which its assessment may be early or late."""


class Staged(Levels, TimeToEvent):  # type: ignore[misc]
    """A value is that of a time to event whose `event` is the level's index, and is 0 while the course goes on.

    A generator's shares are those of one stage, or of each stage in turn.
    """

    type: Literal["staged"]  # type: ignore[assignment]
    stages: Annotated[int, Field(strict=True, ge=2, le=12)]
    due_days: Annotated[Days, Field(gt=0)] = Field(description="The end of the last stage.")
    scores: tuple[Number, ...] = Field(description="What it is worth to end at each level.")
    from_day: None = None

    parameter = "mean score"

    @model_validator(mode="after")
    def _named(self) -> Self:
        if len(self.levels) > 6 or not all(level.isidentifier() for level in self.levels):
            raise ValueError("give at most 6 levels, each named with letters, digits and _")
        return self

    @property
    def stage_days(self) -> float:
        return self.due_days / self.stages

    def read(self, raw: object) -> dict[str, float]:  # type: ignore[override]
        days, event = pair(raw, "days", "event")
        if not 0 <= (length := number(days, "days")) <= 50_000:
            raise ValueError(f"days must be from 0 to 50000, not {length:g}")
        if event in self.levels:
            event = self.levels.index(str(event))
        if not isinstance(event, int | float) or event not in range(len(self.levels)):
            codes = listed((f"{index} ({level})" for index, level in enumerate(self.levels)), "or")
            raise ValueError(f"event must be {codes}, not {event!r:.80}")
        return {"days": length, "event": int(event)}

    def numbers(self, value: Any) -> tuple[float, float]:
        """Near a stage's end, a report is that stage's result. Between two, an ending belongs to the later stage."""
        place = value["days"] / self.stage_days
        stage = max(math.ceil(place - LEEWAY), 1) if value["event"] else math.floor(place + LEEWAY)
        return value["event"], min(stage, self.stages) / self.stages * self.due_days

    def written(self, value: float, exposure: float) -> Any:
        return self.read({"days": exposure if value else self._whole(exposure), "event": value})

    def _whole(self, days: Any) -> Any:
        """The days of the stages that are over."""
        return np.floor(days / self.stage_days + 1e-9) / self.stages * self.due_days

    def entry(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, early: bool) -> Floats:
        """An ending waits for its stage to close, because a death is known sooner than a stage without one."""
        assert outcomes.exposure is not None
        day = super().entry(randomized, outcomes, rows, early)
        return day if early else np.fmax(day, randomized + outcomes.exposure[rows])

    def settled(self, randomized: Floats, outcomes: Outcomes, rows: Ints | slice, grace_days: float) -> Floats:
        day = super().settled(randomized, outcomes, rows, grace_days)
        entry = self.entry(randomized, outcomes, rows, early=False)
        return np.where(entry <= randomized + self.due_days, entry, day)

    def observe(
        self, randomized: Floats, outcomes: Outcomes, window: Window, day: Floats, entered: Bools
    ) -> tuple[Bools, Floats, Floats]:
        observed, value, days = super().observe(randomized, outcomes, window, day, entered)
        so_far = self._whole(np.maximum(np.minimum(days - self.stage_days * (value > 0), day - randomized), 0))
        days = np.where(entered, days, so_far)
        return observed & (days > 0), value * entered, days

    def complete(self, value: Any, exposure: Any) -> Any:
        return (value > 0) | (exposure >= self.due_days)

    def chances(self, shares: Floats, shift: Floats) -> Floats:
        """[..., L]: of ending at each level, after a shift of the log odds in every stage."""
        return overall(self._by_stage(shares, shift))

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        shares = self._shares(spread)
        ends = _endings(self._by_stage(shares, self._shift_to(parameter, shares)))[..., 1:]
        flat = ends.reshape(*ends.shape[:-2], -1)
        path = pick(np.concatenate([flat, np.maximum(1 - flat.sum(-1, keepdims=True), 0)], -1), uniform)
        stage, level = np.divmod(path, ends.shape[-1])
        days = np.minimum(stage + 1, self.stages) / self.stages * self.due_days
        return Generated(np.where(stage < self.stages, level + 1.0, 0), days, days)

    def share_faults(self, lists: Sequence[Sequence[float]]) -> Iterator[str]:
        count = len(self.levels)
        if {len(shares) for shares in lists} not in ({count}, {count * self.stages}):
            yield f"give {count} shares for every stage alike, or {count * self.stages} for the stages in turn"
        else:
            yield from super().share_faults(np.reshape(lists, (-1, count)).tolist())

    def _shares(self, spread: Floats | float) -> Floats:
        return np.asarray(spread * np.ones(np.shape(spread)[-1:] or len(self.levels)))

    def _by_stage(self, shares: Floats, shift: Floats) -> Floats:
        """[..., stages, L]"""
        with np.errstate(divide="ignore"):
            logs = np.log(shares.reshape(*shares.shape[:-1], -1, len(self.levels))) + np.zeros((self.stages, 1))
        return np.asarray(softmax(logs + shift[..., None, None] * self.values / np.ptp(self.values), axis=-1))

    def describe(self) -> str:
        return (
            f"each of up to {self.stages} stages of {self.stage_days:g} days ends in {listed(self.levels, 'or')}, and "
            f"only {self.levels[0]} leads on; ending there scores {listed(f'{score:g}' for score in self.scores)}, "
            f"and a {self.better} mean score is better"
        )


def _endings(by_stage: Floats) -> Floats:
    """[..., stages, L]: the chance of reaching each stage and having each result there."""
    found = by_stage.copy()
    found[..., 1:, :] *= by_stage[..., :-1, :1].cumprod(-2)
    return found


def overall(by_stage: Floats) -> Floats:
    """[..., L] from [..., stages, L]."""
    endings = _endings(by_stage)
    return np.concatenate([endings[..., -1, :1], endings[..., 1:].sum(-2)], -1)
