"""Which types share a hierarchy: all of them, or those that a Dirichlet process puts in one cluster.

Both take `fits` [R, J, H]: for each set of data, the likelihood of each of J types under each hypothesis.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import factorial

from app.stats.arrays import Floats, Ints


class Together:
    def __init__(self, prior: Floats, fits: Floats) -> None:
        self._joint = prior * fits.prod(1)
        self.evidence: Floats = self._joint.sum(-1)
        """[R]"""

    def hypotheses(self) -> Floats:
        """[R, 1 or J, H]: the posterior of the hypothesis that each type follows."""
        return np.asarray(self._joint / self.evidence[:, None])[:, None]


class Splits(NamedTuple):
    """Every way to take the cluster of its first type out of each set of some size. Sets have one bit a type."""

    sets: Ints
    clusters: Ints
    """[set, way]"""


@dataclass(frozen=True)
class Subsets:
    members: Floats
    """[2^J, J]"""
    splits: list[Splits]


@cache
def subsets(types: int) -> Subsets:
    members = np.arange(1 << types)[:, None] >> np.arange(types) & 1
    splits = []
    for size in range(1, types + 1):
        sets = np.flatnonzero(members.sum(1) == size)
        bits = 1 << np.nonzero(members[sets])[1].reshape(-1, size)
        splits.append(Splits(sets, bits[:, :1] + bits[:, 1:] @ members[: 1 << size - 1, : size - 1].T))
    return Subsets(members.astype(float), splits)


def _products(fits: Floats) -> Floats:
    """[R, 2^J, H]: over the types of each set."""
    products = np.ones((len(fits), 1 << fits.shape[1], fits.shape[2]))
    for index in range(fits.shape[1]):
        np.multiply(products[:, : 1 << index], fits[:, index, None], out=products[:, 1 << index : 2 << index])
    return products


class Clustered:
    """A partition's prior is proportional to the product of concentration * (size - 1)! over its clusters.

    Each set of types is integrated once, as a product of two halves, and partitions are summed by recursion on sets.
    """

    def __init__(self, prior: Floats, fits: Floats, concentration: float) -> None:
        self._types, self._low_types = fits.shape[1], fits.shape[1] // 2
        self._low, self._high = _products(fits[:, : self._low_types]), _products(fits[:, self._low_types :]) * prior
        sets = subsets(self._types)
        sizes = sets.members.sum(1)
        self._cohesion = np.where(sizes > 0, concentration * factorial(sizes - 1), 0)
        self._alone = self._cohesion * (self._high @ self._low.transpose(0, 2, 1)).reshape(len(fits), -1)
        self._partitions = np.ones_like(self._alone)
        for whole, clusters in sets.splits:
            rest = self._partitions[:, whole[:, None] - clusters]
            self._partitions[:, whole] = (self._alone[:, clusters] * rest).sum(-1)
        self.evidence: Floats = self._partitions[:, -1]

    def hypotheses(self) -> Floats:
        rest = self._cohesion * self._partitions[:, ::-1] / self.evidence[:, None]
        rest = rest.reshape(len(rest), self._high.shape[1], -1)
        low = subsets(self._low_types).members.T @ (self._low * (rest.transpose(0, 2, 1) @ self._high))
        high = subsets(self._types - self._low_types).members.T @ (self._high * (rest @ self._low))
        return np.concatenate([low, high], axis=1)

    def same_cluster(self) -> Floats:
        """[R, J, J]: the probability that two types are in one cluster."""
        members = subsets(self._types).members
        chance = self._alone * self._partitions[:, ::-1] / self.evidence[:, None]
        return np.asarray((members.T * chance[:, None]) @ members)
