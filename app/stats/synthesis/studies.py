"""The results of one arm of one study, as a publication gives them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import InputError, Problem
from app.stats.arrays import Floats
from app.stats.part import Label, Number, Part, listed
from app.stats.priors.fitting import Family

Moderate = Annotated[Number, Field(ge=-1e12, le=1e12)]
Size = Annotated[Number, Field(ge=1e-12, le=1e12)]
Whole = Annotated[int, Field(strict=True, ge=0, le=10**8)]

NEEDS: dict[Family, tuple[str, ...]] = {
    "gamma": ("events", "exposure"),
    "beta": ("events", "participants"),
    "normal": ("mean", "sd", "participants"),
    "effect": ("estimate", "se"),
}


class Totals(Part):
    """Which of these are given says what kind of data they are."""

    participants: Annotated[Whole, Field(gt=0)] | None = None
    events: Whole | None = None
    exposure: Size | None = Field(None, description="In the unit that the design has: days, for a time to event.")
    mean: Moderate | None = None
    sd: Size | None = Field(None, description="Between participants.")
    estimate: Moderate | None = Field(None, description="Of an effect: a log ratio, or a difference in means.")
    se: Size | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = {name for name in Totals.model_fields if getattr(self, name) is not None}
        if not any(set(needs) <= given <= {*needs, "participants"} for needs in NEEDS.values()):
            found = listed(name for name in Totals.model_fields if name in given)
            raise ValueError(f"give {'; or '.join(map(listed, NEEDS.values()))} (found {found})")
        if self.family == "beta" and (self.events or 0) > (self.participants or 0):
            raise ValueError(f"there are more events ({self.events}) than participants ({self.participants})")
        return self

    @property
    def family(self) -> Family:
        """That of the priors which these data update."""
        return next(family for family, needs in NEEDS.items() if all(getattr(self, each) is not None for each in needs))

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(getattr(self, name) for name in NEEDS[self.family])

    @property
    def normal(self) -> tuple[float, float]:
        """A mean or an effect, and its standard error."""
        value, spread, *size = self.numbers
        return value, spread / (size or [1])[0] ** 0.5

    @property
    def totals(self) -> tuple[Floats, float]:
        """As a conjugate prior takes them, with their origin."""
        if self.family == "normal":
            mean, sd, size = self.numbers
            return np.array([size, 0, (size - 1) * sd**2]), mean
        return np.array(self.numbers[::-1] if self.family == "beta" else (1, *self.numbers), float), 0.0


class Study(Totals):
    study: Label
    arm: Label | None = None


def refuse(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise InputError(*found[:20])


def table_problems(rows: Sequence[Study], keys: Sequence[Hashable]) -> Iterator[Problem]:
    """Rows of another kind than the first, and rows whose key repeats."""
    seen = set()
    for index, (row, key) in enumerate(zip(rows, keys, strict=True)):
        if row.family != rows[0].family:
            yield Problem(f"give {listed(NEEDS[rows[0].family])}, as the first row does", f"studies[{index}]")
        if key in seen:
            what = listed(repr(part) for part in key if part is not None) if isinstance(key, tuple) else repr(key)
            yield Problem(f"an earlier row is also for {what}", f"studies[{index}]")
        seen.add(key)
