"""Each arm with its reference, in each trial and population: the participants that they have, and will have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.cut import Cut


@dataclass(frozen=True, eq=False)
class Pairs:
    """C pairs. An axis of 2 is the arm and then the reference. Only those who could have had both count."""

    cut: Cut
    trial: Ints
    population: Ints
    arms: Ints
    """[C, 2]"""

    @classmethod
    def of(cls, cut: Cut, reference: Ints) -> "Pairs":
        layout = cut.layout
        both = layout.in_populations(layout.eligible & layout.eligible.T[reference, :, None])
        trial, population, arm = np.nonzero(both & (np.arange(len(layout.arms)) != reference[:, None, None]))
        return cls(cut, trial, population, np.stack([arm, reference[trial]], 1))

    def __len__(self) -> int:
        return len(self.trial)

    @property
    def places(self) -> tuple[Ints, Ints, Ints]:
        """An index into [T, P, A]."""
        return self.trial, self.population, self.arms[:, 0]

    @cached_property
    def groups(self) -> Bools:
        """[C, G]"""
        wanted = (1 << self.arms.astype(np.int64)).sum(1, keepdims=True)
        offered = self.cut.data.main.offered(self.cut.rows)[self.trial]
        return np.asarray(self.cut.members[self.trial, self.population] & (offered & wanted == wanted))

    def pool(self, by_group: Floats) -> Floats:
        """[statistics, T, G, A] to [statistics, C, 2]."""
        own = by_group.transpose(0, 1, 3, 2)[:, self.trial[:, None], self.arms]
        return np.asarray((own * self.groups[:, None]).sum(-1))

    def count(self, chosen: Bools) -> Floats:
        """[C, 2]: how many of the chosen participants [T, n] each side has."""
        return np.asarray(self.pool(self.cut.data.main.add_up(self.cut.window, chosen, ()))[0])

    def members(self, pair: int) -> tuple[Ints, Bools]:
        """The pair's participants, and whether each is on the arm."""
        trial, main = self.trial[pair], self.cut.data.main
        at = self.cut.rows[trial], slice(0, self.cut.size[trial])
        on_arm = main.arm[at] == self.arms[pair, 0]
        who = np.flatnonzero((on_arm | (main.arm[at] == self.arms[pair, 1])) & self.groups[pair][main.group[at]])
        return who, on_arm[who]

    def subtypes(self, pair: int) -> Bools:
        """[K]: those of the pair's population that can have both its arms."""
        layout = self.cut.layout
        return np.asarray(layout.members[self.population[pair]] & layout.eligible[:, self.arms[pair]].all(1))

    def cells(self, pair: int) -> tuple[Ints, Ints]:
        """The subtype and the arm of everybody in the pair's trial."""
        trial, main = self.trial[pair], self.cut.data.main
        at = self.cut.rows[trial], slice(0, self.cut.size[trial])
        return self._subtype_of_group[trial][main.group[at]], main.arm[at]

    @cached_property
    def _subtype_of_group(self) -> Ints:
        return self.cut.data.main.subtypes(self.cut.rows)

    def to_come(self, size: Ints, recruiting: Bools, capacity: Floats, enriched: bool) -> tuple[Floats, Floats, Floats]:
        """[C, 2] who will join before the trials have `size` [T]; [C] how many the whole trial takes meanwhile; and
        [C, K, A] their subtypes and arms.

        Subtypes keep their shares so far, and arms are taken to be randomized in the design's ratios.
        """
        cut, layout, trial = self.cut, self.cut.layout, self.trial
        room = capacity - cut.randomized[:, 0]
        shares = layout.ratios * (recruiting & (room > 0)[:, None])
        shares /= np.maximum(shares.sum(-1, keepdims=True), 1e-300)
        subtypes = self._subtype_of_group[..., None] == np.arange(len(layout.eligible))
        seen = (cut.randomized_by_group.sum(-1)[..., None] * subtypes).sum(1) + 1e-6
        members = layout.members[self.population]
        coming = (seen * shares.any(-1))[trial] * (members | (not enriched))
        remaining = np.maximum(size - cut.size, 0)[trial]
        coming *= (remaining / np.maximum(coming.sum(1), 1e-300))[:, None]
        by_subtype = coming[:, None] * shares.transpose(0, 2, 1)[trial[:, None], self.arms]
        # A comparison ends when either of its arms is full.
        part = (room[trial[:, None], self.arms] / np.maximum(by_subtype.sum(-1), 1e-9)).min(1).clip(0, 1)
        counts = (by_subtype * (members & by_subtype.all(1))[:, None]).sum(-1) * part[:, None]
        part *= counts.any(1)
        everybody = (coming * part[:, None])[..., None] * shares[trial]
        everybody *= (room[trial] / np.maximum(everybody.sum(1), 1e-9)).clip(0, 1)[:, None]
        return np.rint(counts + np.array([1e-6, -1e-6])), remaining * part, everybody

    def placed(self, found: Estimate) -> Estimate:
        """[C] to [T, P, A]."""
        shape = (len(self.cut.rows), *self.cut.layout.available.shape)
        value, error = np.full(shape, np.nan), np.zeros(shape)
        value[self.places], error[self.places] = found
        return Estimate(value, error)
