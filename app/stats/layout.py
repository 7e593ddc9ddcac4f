"""A design's arms and kinds of participant, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from app.stats.arrays import Bools, Floats, Ints
from app.stats.expressions import Expression
from app.stats.factors import Categorical, Factor

ALL = "all"
NO_ARM = -1


@dataclass(frozen=True, eq=False)
class Layout:
    """A subtype is all the participants whom no eligibility condition and no population tells apart."""

    arms: tuple[str, ...]
    control: int
    """The index of the first original control, or NO_ARM."""
    references: Ints
    """[A]: each arm's own control, which for a control is itself, or NO_ARM."""
    domains: tuple[str, ...]
    domain_of: Ints
    """[A]"""
    nested: Bools
    """[D, A]: a participant needs one of these arms to enter the domain, if it has any."""
    planned: Bools
    """[A]: the arms that enter later."""
    ratios: Floats
    doses: Floats
    """NaN for an arm that has none."""
    capacity: Floats
    """[A]: the most participants that each arm may have."""
    max_participants: int
    grace_days: float
    follow_up_days: float
    """From the last randomization until the final analysis, at most."""
    factors: Mapping[str, Factor]
    populations: tuple[str, ...]
    """`all` comes first."""
    eligible: Bools
    """[K, A]"""
    members: Bools
    """[P, K]"""
    splitting: tuple[str, ...]
    """The factors that the subtype depends on."""
    subtypes: Ints
    """The subtype of each combination of their levels."""

    def subtype(self, levels: Mapping[str, ArrayLike]) -> Ints:
        return np.asarray(self.subtypes[tuple(np.asarray(levels[name], np.intp) for name in self.splitting)])

    def levels(self, factor: str) -> tuple[str, ...]:
        found = self.factors[factor]
        return found.levels if isinstance(found, Categorical) else ()

    def example(self, subtype: int) -> str:
        """A participant of the subtype, in words."""
        indices = np.argwhere(self.subtypes == subtype)[0]
        pairs = zip(self.splitting, indices, strict=True)
        return ", ".join(f"{name} {self.levels(name)[index]}" for name, index in pairs) or "anybody"

    def in_populations(self, by_subtype: Bools) -> Bools:
        """[T, K, A] to [T, P, A]: whether it holds in some subtype of the population."""
        return _any_of(self.members, by_subtype)

    def in_subtypes(self, by_population: Bools) -> Bools:
        """[T, P, A] to [T, K, A]: whether it holds in some population that contains the subtype."""
        return _any_of(self.members.T, by_population)

    @cached_property
    def whole_ratios(self) -> Ints:
        """The arms' ratios in their lowest terms, if they are whole numbers."""
        ratios = self.ratios.astype(np.int64)
        reduced: Ints = ratios // np.gcd.reduce(ratios)
        return reduced

    @cached_property
    def controls(self) -> Bools:
        """[A]"""
        return np.asarray(self.references == np.arange(len(self.arms)))

    @cached_property
    def in_domain(self) -> Bools:
        """[D, A]"""
        return np.asarray(self.domain_of == np.arange(len(self.domains))[:, None])

    def comparable(self, references: Ints | int) -> Bools:
        """[P, A]: whether somebody in the population can choose between the arm and its reference [A]."""
        references = np.broadcast_to(references, len(self.arms))
        both = self.eligible & self.eligible[:, references] & (self.domain_of == self.domain_of[references])
        return np.asarray(self.in_populations(both[None])[0])

    @cached_property
    def available(self) -> Bools:
        """[P, A]: whether somebody in the population is eligible for the arm."""
        available: Bools = self.in_populations(self.eligible[None])[0]
        return available


def _any_of(sets: Bools, values: Bools) -> Bools:
    return np.stack([values[:, chosen].any(1) for chosen in sets], axis=1)


def partition(factors: Mapping[str, Categorical], conditions: list[Expression | None]) -> tuple[Ints, Bools]:
    """The subtype of each combination of the factors' levels, and [K, conditions] which conditions each meets."""
    shape = tuple(len(factor.levels) for factor in factors.values())
    grids = dict(zip(factors, np.meshgrid(*(each.levels for each in factors.values()), indexing="ij"), strict=True))
    met = [np.broadcast_to(True if each is None else each.evaluate(grids.__getitem__), shape) for each in conditions]
    kinds, subtypes = np.unique(np.stack(met, -1).reshape(-1, len(met)), axis=0, return_inverse=True)
    return subtypes.reshape(shape), kinds
