"""What a statistician asks of a single-arm design, and the designs that meet it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.errors import InputError
from app.stats.multistage.branching import branching
from app.stats.multistage.flexible import flexible
from app.stats.multistage.frontier import Admissible, Frontier, Goal
from app.stats.multistage.plans import Flexible
from app.stats.multistage.sequential import three_stages, two_stages
from app.stats.part import Count, Part, Probability

Kind = Literal["simon", "three-stage", "ensign", "flexible", "adaptive"]
LARGEST: dict[Kind, int] = {"simon": 1000, "three-stage": 200, "ensign": 300, "flexible": 150, "adaptive": 120}


class Search(Part):
    kind: Kind = "simon"
    p0: Probability
    p1: Probability
    alpha: Annotated[Probability, Field(le=0.3)] = 0.05
    power: Annotated[Probability, Field(ge=0.6)] = 0.8
    max_n: Annotated[Count, Field(ge=3)] = 100
    width: Annotated[Count, Field(ge=2, le=8)] = 8
    p2: Probability | None = None
    power2: Probability = 0.9

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.p1 <= self.p0:
            raise ValueError("p1, the rate that is hoped for, must be above p0")
        if (self.kind == "adaptive") != (self.p2 is not None) or (self.p2 and self.p2 <= self.p1):
            raise ValueError("an adaptive design, and no other, needs p2, a second rate above p1")
        if self.max_n > LARGEST[self.kind]:
            raise ValueError(f"a search of this kind goes up to a max-n of {LARGEST[self.kind]}")
        return self

    def run(self) -> list[Admissible]:
        """From the minimax design to the optimal one. Raises InputError if there is none."""
        goal = Goal(self.p0, self.p1, self.alpha, self.power, self.max_n)
        if goal.smallest > goal.largest:
            frontier = Frontier(goal.largest)
        elif self.p2:
            frontier = branching(goal, self.p2, self.power2)
        elif self.kind == "flexible":
            frontier = flexible(goal, self.width)
        else:
            frontier = two_stages(goal) if self.kind == "simon" else three_stages(goal, self.kind == "ensign")
        if found := frontier.admissible():
            return found
        raise InputError(
            f"no design with at most {self.max_n} participants has a type I error of {self.alpha:g} and that power; "
            "raise max-n, or ask for less"
        )

    def rows(self, found: list[Admissible]) -> list[dict[str, Any]]:
        rows = []
        for number, (plan, _, lowest, highest) in enumerate(found, 1):
            null = plan.performance(self.p0)
            kinds = [kind for kind, at in (("minimax", 1), ("optimal", len(found))) if number == at]
            row = {"number": number, "kind": " and ".join(kinds) or "admissible", "boundaries": str(plan)}
            row |= {"alpha": null.success, "power": plan.performance(self.p1).success}
            if self.p2:
                row["power2"] = plan.performance(self.p2).success
            if isinstance(plan, Flexible):
                row["worst_alpha"] = max(pair.performance(self.p0).success for pair in plan.pairs)
            row |= {"expected_size": null.expected_size, "early_stop": null.early_stop}
            rows.append(row | {"weight_from": lowest, "weight_to": highest})
        return rows
