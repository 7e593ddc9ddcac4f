"""The fits that one trial's questions need. Most often, one fit answers them all."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

import numpy as np

from app.stats.arrays import Bools, Ints
from app.stats.cut import Participants
from app.stats.endpoints import Endpoint
from app.stats.layout import Layout
from app.stats.models.regression.alike import Likeness
from app.stats.models.regression.columns import TooLargeError
from app.stats.models.regression.families import family_of
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.rows import Variables
from app.stats.models.regression.settings import Settings
from app.stats.models.regression.standard import Standardised, kinds_of


@dataclass(eq=False)
class Trial:
    settings: Settings
    layout: Layout
    endpoint: Endpoint
    likeness: Likeness
    people: Participants
    seed: tuple[int, int]
    precision: float
    fail: Callable[[str], None]
    fits: dict[bytes, Fit | None] = field(default_factory=dict)
    _views: dict[tuple[Fit, bytes], Standardised] = field(default_factory=dict)

    @cached_property
    def variables(self) -> Variables:
        return Variables.of(self.settings, self.layout, self.people)

    @cached_property
    def _comparable(self) -> Ints:
        return self.likeness.comparable(self.people, len(self.layout.arms))

    def view(self, population: int, arms: int, compared: bool = True) -> Standardised | None:
        """The parameters among a population's participants who are eligible for the `arms`, one bit an arm.

        None if there can be no such participant, or no posterior yet.
        """
        members = self.layout.members[population]
        subtypes = members & (self.likeness.eligible & arms == arms)
        if not subtypes.any():
            return None
        included = self.people.observed
        if compared:
            included = included & (self._comparable & arms == arms)
        if not self.likeness.shares[population]:
            included = included & members[self.people.subtype]
        if (fit := self._fit(included)) is None:
            return None
        if (key := (fit, subtypes.tobytes())) not in self._views:
            kinds = kinds_of(self.layout, self.variables, self.people, subtypes, self.settings.prevalence)
            self._views[key] = Standardised(fit, *kinds)
        return self._views[key]

    def _fit(self, included: Bools) -> Fit | None:
        if (key := included.tobytes()) not in self.fits:
            if self.endpoint.type == "count":
                included = included & (self.people.exposure > 0)
            kind = family_of(self.settings, self.endpoint)
            family = kind(self.settings, self.endpoint, self.people.value[included], self.people.exposure[included])
            self.fits[key] = None
            if doubt := self.people.doubt:
                family.noise = doubt.variance[included]
            if not np.isnan(family.unit + family.intercept[0]):
                rng = np.random.default_rng([*self.seed, crc32(key)])
                try:
                    self.fits[key] = fit = Fit(self.layout, self.variables, family, included, rng, self.precision)
                    if doubt:
                        fit.widen(doubt)
                except (TooLargeError, np.linalg.LinAlgError) as error:
                    self.fail(str(error))
        return self.fits[key]
