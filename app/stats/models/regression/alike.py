"""Whose outcomes a comparison may use: like is compared with like, unless the model adjusts for the difference."""

from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Bools, Ints, pack
from app.stats.cut import Participants
from app.stats.factors import SITE
from app.stats.layout import Layout
from app.stats.models.regression.effects import Time
from app.stats.models.regression.settings import Settings


def adjusted_factors(settings: Settings) -> frozenset[str]:
    """Those with an effect that all arms share."""
    return frozenset(name for term in settings.terms if not term.differs_by_arm for name in term.of)


def _decided_by(layout: Layout, by_subtype: Bools, factors: frozenset[str]) -> Bools:
    """For each column of [K, X], whether it depends on those factors alone."""
    grid = by_subtype[layout.subtypes]
    others = tuple(axis for axis, name in enumerate(layout.splitting) if name not in factors)
    return np.asarray((grid.all(others) == grid.any(others)).reshape(-1, grid.shape[-1]).all(0))


@dataclass(frozen=True)
class Likeness:
    eligible: Ints
    """[K]: the arms that each subtype is eligible for, one bit an arm."""
    explained: int
    """The arms whose eligibility the model adjusts for."""
    shares: Bools
    """[P]: whether the model gives the population effects of its own, so that everybody's outcomes can inform it."""
    over_time: bool
    over_sites: bool

    @classmethod
    def of(cls, settings: Settings, layout: Layout) -> "Likeness":
        adjusted = adjusted_factors(settings)
        by_arm = frozenset(name for term in settings.terms if "arm" in term.of for name in term.of)
        return cls(
            eligible=pack(layout.eligible),
            explained=int(pack(_decided_by(layout, layout.eligible, adjusted))),
            shares=_decided_by(layout, layout.members.T, by_arm if len(layout.arms) > 1 else adjusted),
            over_time=isinstance(settings.time, Time),
            over_sites=SITE in adjusted,
        )

    def comparable(self, people: Participants, arms: int) -> Ints:
        """The arms that each participant was offered, or was not for a reason that the model adjusts for."""
        eligible = self.eligible[people.subtype]
        comparable: Ints = people.offered | (~eligible & self.explained)
        withheld = eligible & ~people.offered
        if not self.over_time or not withheld.any():
            return comparable
        if self.over_sites:
            return comparable | withheld
        # Time explains an arm's absence before it opened and after it closed. In between, the reason may be the site.
        some = int(np.bitwise_or.reduce(withheld))
        for bit in (1 << arm for arm in range(arms) if some >> arm & 1):
            offers = np.flatnonzero(people.offered & bit)
            for outside in (slice(offers[0]), slice(offers[-1], None)) if len(offers) else (slice(None),):
                comparable[outside] |= withheld[outside] & bit
        return comparable
