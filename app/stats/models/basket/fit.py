"""The posterior of each type's rate, for sets of counts that share a lattice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logit, ndtr, ndtri

from app.stats.arrays import Bools, Floats
from app.stats.models.basket.hierarchy import Hierarchy
from app.stats.models.basket.lattice import below, share_below
from app.stats.models.basket.sharing import Clustered, Together

Link = Literal["logit", "probit"]
LINKS = {"logit": (logit, expit, log_expit), "probit": (ndtri, ndtr, log_ndtr)}
CHUNK = 150_000
LEAST = 1e-280


@dataclass(frozen=True, eq=False)
class Fit:
    """Each arm of each trial has a hierarchy of its own. Answers are [T, J, A]."""

    hierarchy: Hierarchy
    concentration: float | None
    link: Link
    offsets: Floats
    """[J]"""
    totals: Floats
    """[2, T, J, A]: outcomes, and ones among them."""

    @cached_property
    def _predictors(self) -> Floats:
        """[J, 1, G]"""
        return self.offsets[:, None, None] + self.hierarchy.lattice.nodes

    @cached_property
    def rates(self) -> Floats:
        """[J, 1, G]"""
        return np.asarray(LINKS[self.link][1](self._predictors))

    def rate_at(self, place: Floats) -> Floats:
        return np.asarray(LINKS[self.link][1](self.offsets[:, None] + self.hierarchy.lattice.at(place)))

    def place(self, rate: Floats) -> Floats:
        """[T, J, A, X]: where rates lie on the lattice."""
        return self.hierarchy.lattice.place(LINKS[self.link][0](rate.clip(0, 1)) - self.offsets[:, None, None])

    @cached_property
    def _likelihood(self) -> Floats:
        """[T, J, A, G], with a peak of 1."""
        (outcomes, ones), log_rate = self.totals[..., None], LINKS[self.link][2]
        height = ones * log_rate(self._predictors) + (outcomes - ones) * log_rate(-self._predictors)
        return np.asarray(np.exp(np.maximum(height - height.max(-1, keepdims=True), -600)))

    def _shared(self, likelihood: Floats) -> Iterator[tuple[Floats, Together | Clustered]]:
        """For some of the rows (trial, arm) at a time: each type's fit to each hypothesis, and how they combine."""
        _, prior, laws, _ = self.hierarchy
        types, nodes = likelihood.shape[1], likelihood.shape[3]
        rows = likelihood.transpose(0, 2, 1, 3).reshape(-1, types, nodes)
        step = max(1, CHUNK // (types * len(prior)))
        for start in range(0, len(rows), step):
            fits = (rows[start : start + step].reshape(-1, nodes) @ laws.T).reshape(-1, types, len(prior))
            yield fits, Clustered(prior, fits, self.concentration) if self.concentration else Together(prior, fits)

    def _by_trial(self, parts: list[Floats]) -> Floats:
        """From [rows, J, ...] to [T, J, A, ...]."""
        joined = np.concatenate(parts)
        return joined.reshape(-1, self.totals.shape[3], *joined.shape[1:]).swapaxes(1, 2)

    @cached_property
    def _cavity(self) -> tuple[Floats, Floats]:
        """What the other types make of each type's effect [T, J, A, G], and the same with every law's mass at 1."""
        cavities, totals = [], []
        for fits, shared in self._shared(self._likelihood):
            others = shared.hypotheses() / np.maximum(fits, LEAST)
            cavities.append((others.reshape(-1, fits.shape[2]) @ self.hierarchy.laws).reshape(*fits.shape[:2], -1))
            totals.append(others.sum(-1))
        return self._by_trial(cavities), self._by_trial(totals)

    @cached_property
    def mass(self) -> Floats:
        """[T, J, A, G]"""
        return self._cavity[0] * self._likelihood

    def below(self, rate: Floats) -> Floats:
        return below(self.mass, self.place(rate[..., None]))[..., 0]

    def all_above(self, rate: Floats, sets: Bools) -> Floats:
        """[T, S, A]: Pr(every type of the set [S, J, A] is above its rate [J])."""
        above = 1 - share_below(self.place(rate[:, None, None]) - self.hierarchy.lattice.places)

        def evidence(likelihood: Floats) -> Floats:
            return self._by_trial([shared.evidence[:, None] for _, shared in self._shared(likelihood)])

        some = [evidence(self._likelihood * np.where(chosen[..., None], above, 1)) for chosen in sets]
        return np.asarray(np.concatenate(some, axis=1) / evidence(self._likelihood)).clip(0, 1)

    def exchangeable(self) -> Floats:
        """The probability that the type belongs to the hierarchy."""
        return np.asarray(1 - self._cavity[1] * (self._likelihood @ self.hierarchy.alone))

    def same_cluster(self) -> Floats:
        """[T, J, A, J]"""
        shared = [each for _, each in self._shared(self._likelihood) if isinstance(each, Clustered)]
        return self._by_trial([each.same_cluster() for each in shared])
