"""Quantities: the numbers, per arm and population, that rules and allocation weights are written in."""

from typing import Annotated

from pydantic import Field

from app.stats.quantities.benefit import Benefit
from app.stats.quantities.best import Best
from app.stats.quantities.equivalence import Equivalence
from app.stats.quantities.exceeds import Exceeds
from app.stats.quantities.summaries import Effect, Moment, Quantile
from app.stats.quantities.types import AllExceed, UnseenExceeds

Quantity = Annotated[
    Best | Benefit | Equivalence | Exceeds | Moment | Quantile | Effect | AllExceed | UnseenExceeds,
    Field(discriminator="kind"),
]
