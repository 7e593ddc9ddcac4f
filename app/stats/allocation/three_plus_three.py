"""The 3+3 rule: escalate after 0 toxicities in 3 or at most 1 in 6, and never return to a dose that had 2."""

from typing import Literal

import numpy as np
from pydantic import Field

from app.stats.allocation.cohorts import Progress
from app.stats.allocation.escalation import Choice, Escalation, highest
from app.stats.arrays import Bools
from app.stats.part import Probability


class ThreePlusThree(Escalation):
    kind: Literal["three_plus_three"]
    cohort: Literal[3] = 3
    target: Probability = Field(0.33, description="Only the safety rules use it.")
    six_at_selected: bool = Field(True, description="Whether a dose needs six participants to be selected.")

    def eliminated(self, progress: Progress) -> Bools:
        return progress.events >= 2

    def choose(self, progress: Progress, safe: Bools, reachable: Bools) -> Choice:
        outcomes, events, top = progress.outcomes, progress.events, highest(safe)
        passed = ((outcomes >= 3) & (events == 0)) | ((outcomes >= 6) & (events <= 1))
        confirmed = passed & (outcomes >= 6) if self.six_at_selected else passed
        trials, at = np.arange(len(top)), np.minimum(progress.current, top)
        return Choice(
            next=np.minimum(at + passed[trials, at], top),
            selected=highest(confirmed & safe),
            finished=(at == top) & (confirmed & safe)[trials, at],
        )

    def describe_method(self) -> str:
        six = ", once it has had six" * self.six_at_selected
        return (
            "By the 3+3 rule, the next dose follows 0 toxicities in 3 or at most 1 in 6, and a dose with 2 is dropped "
            f"with all above it. The highest dose left is selected{six}."
        )
