"""What is recorded about a participant at randomization."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, RootModel, Tag, model_validator

from app.stats.part import Label, Number, Part, listed, unknown

SITE = "site"
"""The factor that every participant has, and that no design declares."""


class Categorical(RootModel[Annotated[tuple[Label, ...], Field(min_length=2, max_length=100)]]):
    """A factor with levels. Data holds the level's index."""

    model_config = {"frozen": True, "coerce_numbers_to_str": True}

    @property
    def levels(self) -> tuple[str, ...]:
        return self.root

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({level.casefold() for level in self.levels}) < len(self.levels):
            raise ValueError("a level is repeated")
        return self

    def read(self, raw: object) -> str:
        level = str(raw) if type(raw) is int else raw
        if not isinstance(level, str) or level not in self.levels:
            raise ValueError(unknown("level", raw, self.levels))
        return level

    def code(self, value: str | float) -> float:
        return self.levels.index(str(value))

    def describe(self) -> str:
        return listed(self.levels, "or")


class Numeric(Part):
    """A measurement, for use as a covariate."""

    min: Number
    max: Number

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        return self

    def read(self, raw: object) -> float:
        if isinstance(raw, bool) or not isinstance(raw, int | float) or not self.min <= raw <= self.max:
            raise ValueError(f"expected {self.describe()}, not {raw!r:.80}")
        return float(raw)

    def code(self, value: str | float) -> float:
        return float(value)

    def describe(self) -> str:
        return f"a number from {self.min:g} to {self.max:g}"


Factor = Annotated[
    Annotated[Categorical, Tag("categorical")] | Annotated[Numeric, Tag("numeric")],
    Discriminator(lambda raw: "numeric" if isinstance(raw, dict | Numeric) else "categorical"),
]
