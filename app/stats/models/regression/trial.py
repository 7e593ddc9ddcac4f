"""The fits that one trial's questions need. Most often, one fit answers them all."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from app.stats.arrays import Bools, Floats, Ints, pack
from app.stats.cut import Participants
from app.stats.endpoints import Endpoint
from app.stats.layout import NO_ARM, Layout
from app.stats.models.regression import domains
from app.stats.models.regression.alike import Likeness
from app.stats.models.regression.columns import TooLargeError
from app.stats.models.regression.families import family_of
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.rows import Rows, Variables, take
from app.stats.models.regression.settings import Settings
from app.stats.models.regression.standard import Standardised, kinds_of
from app.stats.regression.arrays import Reals


@dataclass(eq=False)
class Trial:
    settings: Settings
    layout: Layout
    endpoint: Endpoint
    likeness: Likeness
    linked: Bools
    """[D, D]: which domains interact."""
    people: Participants
    seed: tuple[int, int]
    precision: float
    fail: Callable[[str], None]
    fits: dict[bytes, Fit | None] = field(default_factory=dict)
    regimens: dict[tuple[int, bytes], tuple[Ints, Reals, Reals]] = field(default_factory=dict)
    """By population and set of interacting domains: the regimens, each one's chance of being best, and its error."""
    _views: dict[tuple[Fit, bytes, bytes], Standardised] = field(default_factory=dict)
    _kinds: dict[tuple[Fit, bytes], tuple[Rows, Floats]] = field(default_factory=dict)

    @cached_property
    def variables(self) -> Variables:
        """As if there were one domain."""
        return Variables.of(self.settings, self.layout, self.people)

    @cached_property
    def _comparable(self) -> Ints:
        return self.likeness.comparable(self.people, len(self.layout.arms))

    @cached_property
    def _seen(self) -> list[tuple[int, Ints]]:
        """For each domain: the first that sees the same arms as it does, and those arms [D, n]."""
        seen = [domains.seen_from(self.layout, self.people, each) for each in range(len(self.layout.domains))]
        return [(next(index for index, other in enumerate(seen) if (own == other).all()), own) for own in seen]

    @property
    def _several(self) -> bool:
        return len(self.layout.domains) > 1

    def view(self, population: int, arms: int, compared: bool = True) -> Standardised | None:
        """The parameters [A] among a population's participants who are eligible for the `arms`, one bit an arm.

        They hold only for those arms' domain. None if there can be no such participant, or no posterior yet.
        """
        layout = self.layout
        own = layout.in_domain[self._domain(arms)]
        options = np.where(layout.in_domain.T[own], np.flatnonzero(own)[:, None], NO_ARM)
        return self._view(population, arms, compared, options, own.cumsum() - 1)

    def contest(self, population: int, domain: int, contenders: Bools) -> Standardised | None:
        """The regimens of the contenders [A] in a domain and in those that interact with it."""
        layout = self.layout
        own = contenders & layout.in_domain[domain]
        rivals = own
        if self._several:
            linked = self.linked[domain] & (self._seen[domain][1] != NO_ARM).any(1)
            opens = layout.nested[domain]
            possible = opens | ~(layout.in_domain @ opens)[layout.domain_of]
            rivals = own | (contenders & linked[layout.domain_of] & possible)
        options = domains.regimens(layout, rivals)
        return self._view(population, int(pack(own)), True, options, np.arange(len(options)))

    def read(self, population: int, arms: int) -> Bools:
        """[n]: whose outcomes count when the `arms` are compared in the population."""
        read = np.ones(len(self.people.arm), bool)
        # With several domains, each one's strata keep like with like, and nobody need be left out.
        if arms and not self._several:
            read &= self._comparable & arms == arms
        if not self.likeness.shares[population]:
            read &= self.layout.members[population][self.people.subtype]
        return read

    def _domain(self, arms: int) -> int:
        return int(self.layout.domain_of[arms.bit_length() - 1]) if arms else 0

    def _view(self, population: int, arms: int, compared: bool, options: Ints, order: Ints) -> Standardised | None:
        members, domain = self.layout.members[population], self._domain(arms)
        subtypes = members & (self.likeness.eligible & arms == arms)
        if not subtypes.any():
            return None
        included = self.people.observed & self.read(population, arms if compared else 0)
        if (fit := self._fit(included, self._seen[domain][0] if self._several else 0)) is None:
            return None
        if (who := (fit, subtypes.tobytes() + bytes(domain))) not in self._kinds:
            self._kinds[who] = self._standard(fit.variables, domain, subtypes)
        if (key := (*who, options.tobytes() + order.tobytes())) not in self._views:
            self._views[key] = Standardised(fit, *self._kinds[who], options, order, self.linked[domain])
        return self._views[key]

    def _standard(self, variables: Variables, domain: int, subtypes: Bools) -> tuple[Rows, Floats]:
        """A domain's arms are averaged over those who entered it."""
        subtype = self.people.subtype
        if (entered := variables.rows[variables.arms[domain]] != NO_ARM).any() and not entered.all():
            variables, subtype = replace(variables, rows=take(variables.rows, entered)), subtype[entered]
        return kinds_of(self.layout, variables, subtype, subtypes, self.settings.prevalence)

    def _fit(self, included: Bools, domain: int) -> Fit | None:
        if (key := included.tobytes() + bytes(domain)) not in self.fits:
            variables = self.variables
            if self._several:
                regimen = self._seen[domain][1]
                strata = domains.strata(self.layout, self.people, regimen, self._comparable)
                variables = variables.in_domains(self.layout, regimen, strata)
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
                    self.fits[key] = fit = Fit(self.layout, variables, family, included, rng, self.precision)
                    if doubt:
                        fit.widen(doubt)
                except (TooLargeError, np.linalg.LinAlgError) as error:
                    self.fail(str(error))
        return self.fits[key]
