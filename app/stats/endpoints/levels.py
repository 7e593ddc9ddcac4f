"""An outcome that is one of some levels: in order (ordinal) or not (categorical). Data holds the level's index."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit, logit, softmax

from app.stats.arrays import Floats, pick
from app.stats.endpoints.base import BaseEndpoint, Generated
from app.stats.part import Label, Number, listed, unknown

LARGEST_SHIFT = 40.0


class Levels(BaseEndpoint):
    """A generator's `spread` is the levels' shares [..., L], which it shifts to the mean score asked for."""

    levels: tuple[Annotated[Label, Field(json_schema_extra={"type": ["string", "number"]})], ...] = Field(
        min_length=2, max_length=100
    )
    scores: tuple[Number, ...] | None = Field(None, description="What each level is worth.")

    parameter = "mean score"
    has_events = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({level.casefold() for level in self.levels}) < len(self.levels):
            raise ValueError("a level is repeated")
        if self.scores is not None and len(self.scores) != len(self.levels):
            raise ValueError(f"give one score for each of the {len(self.levels)} levels")
        if np.ptp(self.values) == 0:
            raise ValueError("the scores are all the same")
        return self

    @property
    def values(self) -> Floats:
        """[L]: the scores."""
        return np.array(self.scores, float)

    @property
    def support(self) -> tuple[float, float]:  # type: ignore[override]
        return float(self.values.min()), float(self.values.max())

    def read(self, raw: object) -> str:
        level = str(raw).removesuffix(".0") if type(raw) in (int, float) else raw
        if not isinstance(level, str) or level not in self.levels:
            raise ValueError(unknown("level", raw, self.levels))
        return level

    def numbers(self, value: Any) -> tuple[float, float]:
        return self.levels.index(value), 1.0

    def written(self, value: float, exposure: float) -> str:
        return self.levels[int(value)]

    @abstractmethod
    def chances(self, shares: Floats, shift: Floats) -> Floats:
        """[..., L]: the shares after a shift [...] on the natural scale. A positive one raises the mean score."""

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        shares = self._shares(spread)
        return Generated(pick(self.chances(shares, self._shift_to(parameter, shares)), uniform).astype(float))

    def shifted(self, parameter: Floats, effect: Floats, spread: Floats | float = 1.0) -> Floats:
        shares = self._shares(spread)
        return self.chances(shares, self._shift_to(parameter, shares) + effect) @ self.values

    def share_faults(self, lists: Sequence[Sequence[float]]) -> Iterator[str]:
        """Why a scenario's shares, a list for each arm, cannot be generated from."""
        if any(len(shares) != len(self.levels) for shares in lists):
            yield f"give a share for each of the {len(self.levels)} levels"
        elif wrong := [sum(shares) for shares in lists if abs(sum(shares) - 1) > 1e-6]:
            yield f"the shares add up to {wrong[0]:g}, not 1"

    def _shares(self, spread: Floats | float) -> Floats:
        shares = spread * np.ones(len(self.levels))
        return np.asarray(shares / shares.sum(-1, keepdims=True))

    def _shift_to(self, mean: Floats, shares: Floats) -> Floats:
        """By Newton's method with steps of at most 1, since the mean score is S-shaped in the shift."""
        shift, values = np.zeros(np.broadcast_shapes(np.shape(mean), shares.shape[:-1])), self.values
        for _ in range(int(LARGEST_SHIFT)):
            reached = self.chances(shares, shift) @ values
            if not (np.abs(mean - reached) > 1e-12 * np.ptp(values)).any():
                break
            slope = (self.chances(shares, shift + 1e-5) @ values - reached) / 1e-5
            shift = shift + np.clip((mean - reached) / np.maximum(slope, 1e-15), -1, 1)
        return shift

    def describe(self) -> str:
        scores = listed(f"{score:g}" for score in self.values)
        return f"the levels {listed(self.levels)} score {scores}, and {super().describe()}"


class Ordinal(Levels):
    """Levels from the lowest to the highest. By default they score their own numbers, or else 1, 2, 3 and so on."""

    type: Literal["ordinal"]

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not all(lower <= higher for lower, higher in pairwise(self.values)):
            raise ValueError("list the levels from the lowest score to the highest")
        return self

    @property
    def values(self) -> Floats:
        if self.scores is not None:
            return super().values
        if all(level.removeprefix("-").replace(".", "", 1).isdecimal() for level in self.levels):
            return np.array([float(level) for level in self.levels])
        return np.arange(1.0, len(self.levels) + 1)

    def chances(self, shares: Floats, shift: Floats) -> Floats:
        """The shift is a log odds ratio that all cutpoints share."""
        cuts = logit(shares.cumsum(-1)[..., :-1].clip(0, 1))
        return np.asarray(np.diff(expit(cuts - shift[..., None]), prepend=0, append=1))


class Categories(Levels):
    """Levels with no order. Arms are compared by their scores: 1 for one level and 0 for the rest gives its chance."""

    type: Literal["categorical"]
    scores: tuple[Number, ...] = Field(description="What each level is worth.")

    def chances(self, shares: Floats, shift: Floats) -> Floats:
        """The shift is the log odds ratio of the highest score against the lowest, and others are in proportion."""
        with np.errstate(divide="ignore"):
            return np.asarray(softmax(np.log(shares) + shift[..., None] * self.values / np.ptp(self.values), axis=-1))
