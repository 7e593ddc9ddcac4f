"""Independent draws, by the arms' ratios or by weights that respond to the outcomes."""

from typing import Annotated, Literal

from pydantic import Field

from app.stats.allocation.limits import Limits
from app.stats.expressions import Expression
from app.stats.part import Name, listed


class Fixed(Limits):
    kind: Literal["fixed"]

    def describe(self) -> str:
        return f"Each participant is randomized independently, by the arms' ratios.{self.describe_limits()}"


class Adaptive(Limits):
    kind: Literal["adaptive"]
    weight: Expression
    burn_in: Annotated[int, Field(strict=True, ge=0)] = Field(
        0, description="The arms' ratios stay in force until a look at which this many have been randomized."
    )
    by: tuple[Name, ...] = Field((), description="Populations with weights of their own. Others use the whole trial's.")

    def describe(self) -> str:
        first = f"the first look with {self.burn_in} participants" if self.burn_in else "the first look"
        by = f", separately for {listed(self.by)}" if self.by else ""
        return (
            f"The arms' ratios apply until {first}. Each look then sets the probabilities "
            f"in proportion to {self.weight}{by}.{self.describe_limits()}"
        )
