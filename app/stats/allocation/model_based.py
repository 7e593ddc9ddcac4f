"""Escalation that follows a model: to the dose closest to the target, or to the one with the best score."""

from typing import Literal

import numpy as np
from pydantic import Field

from app.stats.allocation.cohorts import Progress
from app.stats.allocation.escalation import Choice, Escalation, leading
from app.stats.arrays import Bools
from app.stats.expressions import Expression, Kind
from app.stats.part import Days


class ModelBased(Escalation):
    wait_days: Days | None = Field(
        None, description="The most days from a cohort's last participant to its look; by default, the whole window."
    )

    @property
    def wait(self) -> float:
        return np.inf if self.wait_days is None else self.wait_days

    def describe(self) -> str:
        early = f" A cohort's look comes at most {self.wait:g} days after its last participant."
        return super().describe() + early * (self.wait_days is not None)


class ClosestDose(ModelBased):
    kind: Literal["closest_dose"]
    estimate: Expression = Field(description="Each dose's rate of toxicity.")

    @property
    def expressions(self) -> dict[str, tuple[Expression | None, Kind]]:
        return super().expressions | {"estimate": (self.estimate, "number")}

    def choose(self, progress: Progress, safe: Bools, reachable: Bools) -> Choice:
        score = -np.abs(progress.evaluate(self.estimate) - self.target)
        return Choice(leading(score, safe), leading(score, safe & (progress.outcomes > 0)))

    def describe_method(self) -> str:
        return (
            f"Each gets the dose whose {self.estimate} is closest to {self.target:g}, "
            "and the closest of those tried is selected."
        )


class BestDose(ModelBased):
    kind: Literal["best_dose"]
    score: Expression
    active: Expression | None = Field(None, description="What a dose must meet, unless it is the next untried one.")

    @property
    def expressions(self) -> dict[str, tuple[Expression | None, Kind]]:
        return super().expressions | {"score": (self.score, "number"), "active": (self.active, "condition")}

    def choose(self, progress: Progress, safe: Bools, reachable: Bools) -> Choice:
        score = progress.evaluate(self.score)
        active = progress.evaluate(self.active) == 1 if self.active else np.True_
        ahead = (progress.outcomes == 0) & (np.arange(safe.shape[1]) >= progress.current[:, None])
        untried = ahead & (ahead.cumsum(1) == 1)
        return Choice(
            leading(score, safe & reachable & (active | untried)),
            leading(score, safe & active & (progress.outcomes > 0)),
        )

    def describe_method(self) -> str:
        active = f" among those with {self.active} and the next untried one" if self.active else ""
        return f"Each gets the dose with the highest {self.score}{active}, and the best of those tried is selected."
