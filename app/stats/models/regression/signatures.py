"""Every arm against one reference in every population at once, where those are weighted means of a few strata."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Bools, Floats
from app.stats.models.regression.standard import Standardised
from app.stats.models.regression.trial import Trial
from app.stats.regression.arrays import Reals

Chance = Callable[[Reals, Reals], NDArray[Any]]
"""From draws of an arm's parameter and its reference's to an event, or its chance."""


@dataclass(frozen=True)
class Signatures:
    views: list[Standardised]
    """Of the strata, from one fit."""
    asked: Bools
    """[P, A]: the Q comparisons that somebody is eligible for."""
    own: Floats
    """[Q, stratum * A]: the weight of each arm's parameter in each stratum."""
    other: Floats

    @classmethod
    def of(cls, trial: Trial, reference: int) -> "Signatures | None":
        """None unless the design states prevalences, no comparison splits a stratum, and one fit answers them all."""
        layout, prevalence = trial.layout, trial.settings.prevalence
        if not prevalence or not trial.likeness.shares.all() or len(layout.domains) > 1:
            return None
        strata, arms = [layout.populations.index(name) for name in prevalence], np.arange(len(layout.arms))
        both = (layout.eligible & layout.eligible[:, [reference]]).T & (arms != reference)[:, None]
        covered = (layout.members[:, None] & both).astype(float) @ layout.members[strata].T
        inside = covered == layout.members[strata].sum(1)
        if ((covered > 0) & ~inside).any() or not inside.any():
            return None

        def view(stratum: int, arm: int) -> Standardised | None:
            return trial.view(strata[stratum], 1 << arm | 1 << reference)

        usable = inside[0].any(0)
        by_stratum = [view(each, int(inside[0, :, each].argmax())) for each in np.flatnonzero(usable).tolist()]
        by_arm = [view(int(inside[0, each].argmax()), each) for each in np.flatnonzero(inside[0].any(1)).tolist()]
        views = list(filter(None, by_stratum))
        if not views or {each and each.fit for each in by_stratum + by_arm} != {views[0].fit}:
            return None
        asked = np.asarray(inside.any(-1))
        weights = (inside[asked] * list(prevalence.values()))[:, usable]
        weights = (weights / weights.sum(1, keepdims=True))[..., None]
        sides = (weights * (arms == arm) for arm in (asked.nonzero()[1][:, None, None], reference))
        return cls(views, asked, *(each.reshape(len(each), -1) for each in sides))

    def chances(self, chance: Chance, x: Reals) -> NDArray[Any]:
        """[Q, draw]"""
        values = np.concatenate([view.parameters(x) for view in self.views])
        return chance(self.own.astype(values.dtype) @ values, self.other.astype(values.dtype) @ values)
