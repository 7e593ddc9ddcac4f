"""Draws from a regression's posterior, as the laws of outcomes that are still to come."""

from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Ints
from app.stats.models.regression.effects import ARM
from app.stats.models.regression.rows import take
from app.stats.models.regression.standard import Standardised
from app.stats.regression.arrays import Reals


@dataclass(frozen=True)
class Forecast:
    """Equally weighted draws `x`. A column of any answer belongs to the same draw."""

    view: Standardised
    x: Reals

    @property
    def parameters(self) -> Reals:
        """[A, draw]: each arm's parameter in the population."""
        return self.view.parameters(self.x)

    def law(self, participants: Ints, arms: Ints | None = None) -> Reals:
        """[layer, participant, draw] for some of the cut's participants, on their own arms or on the given ones.

        There is one layer, with a rate or a mean; or a hazard for each interval of `view.fit.family.cuts`; or a chance
        for each level. Participants later than the latest outcome count as being in its bucket of time.
        """
        fit = self.view.fit
        rows = take(fit.variables.rows, participants)
        return fit.family.law(fit.predictors(rows if arms is None else rows | {ARM: arms}, self.x), self.x)

    @property
    def spread(self) -> Reals:
        """[draw]: the residual sd of a continuous outcome, or the shape of a negative binomial count."""
        return np.asarray(np.exp(self.x[0]))
