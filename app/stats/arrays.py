"""Array types, and the few operations on batches that NumPy lacks.

Shapes are written with these letters: T trials, N participants, A arms, K subtypes, P populations, G groups.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_TINY = np.finfo(float).tiny


class Estimate(NamedTuple):
    """Values with their numerical errors. NaN marks a value that is not defined."""

    value: Floats
    error: Floats

    @classmethod
    def exact(cls, value: Floats) -> "Estimate":
        return cls(value, np.zeros_like(value))

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, self.error)


@dataclass(frozen=True)
class Batch:
    """A record whose fields are arrays with the same leading axis."""

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[index] for field in fields(self)})

    def where(self, chosen: Bools, other: Self) -> Self:
        """This record for the chosen trials, and the other for the rest."""
        if chosen.all():
            return self
        merged = {field.name: getattr(other, field.name).copy() for field in fields(self)}
        for name, array in merged.items():
            array[chosen] = getattr(self, name)[chosen]
        return replace(self, **merged)


def count_up_to(ascending: Floats, rows: Ints, limit: Floats) -> Ints:
    """For each of the rows of [T, N], how many of its ascending values are at most its limit."""
    width = ascending.shape[1]
    flat, before = ascending.reshape(-1), rows * width - 1
    count = np.zeros(len(rows), np.int64)
    for power in reversed(range(width.bit_length())):
        probe = np.minimum(count + (1 << power), width)
        count = np.where(flat[before + probe] <= limit, probe, count)
    return count


def pack(arms: Bools) -> Ints:
    """Sets of arms [..., A] as integers, one bit an arm."""
    bits: Ints = arms @ (1 << np.arange(arms.shape[-1]))
    return bits


def pick(probabilities: Floats, uniform: Floats) -> Ints:
    """The first index whose cumulative probability [..., A] exceeds the uniform draw."""
    cumulative = probabilities.cumsum(-1)
    # Dividing by the total puts the last possible index at exactly 1, so rounding never picks an impossible one.
    cumulative = cumulative / np.maximum(cumulative[..., -1:], _TINY)
    index = np.zeros(uniform.shape, np.int8)
    for step in range(cumulative.shape[-1] - 1):
        index += cumulative[..., step] <= uniform
    return index
