"""The nodes on which a type's effect is integrated, and probabilities between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.stats.arrays import Floats

CORE = 5.0
"""Nodes are evenly spaced this far from zero. Beyond it, the gaps grow by a factor of e every `GROWTH` nodes."""
GROWTH = 3.0
TAPS = 9

# The share of a node's mass that lies below a point near it: the integral of a windowed sinc. For a smooth density
# this keeps the trapezoid rule's accuracy, which a sum over whole cells would lose.
_DISTANCE = np.linspace(-TAPS, TAPS, 256 * TAPS + 1)
_SINC = np.sinc(_DISTANCE) * np.exp(-((_DISTANCE / 2.2) ** 2) / 2)
_BELOW = (_SINC.cumsum() - _SINC / 2) / _SINC.sum()


def share_below(distance: Floats) -> Floats:
    """Of a node's mass, at a point that lies `distance` nodes above it."""
    return np.asarray(np.interp(distance, _DISTANCE, _BELOW, 0, 1))


@dataclass(frozen=True)
class Lattice:
    """G nodes from `-reach` to `reach`. A place is a node's number, or a fraction between two."""

    step: float
    reach: float

    @cached_property
    def _half(self) -> int:
        return int(CORE / self.step + GROWTH * np.log1p(self.reach / (GROWTH * self.step))) + 2

    def at(self, place: Floats) -> Floats:
        offset, bend = place - self._half, 2 * GROWTH * np.exp(-CORE / self.step / GROWTH)
        return np.asarray(self.step * (offset + bend * np.sinh(offset / GROWTH)))

    @cached_property
    def places(self) -> Floats:
        return np.arange(2.0 * self._half + 1)

    @cached_property
    def nodes(self) -> Floats:
        return self.at(self.places)

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        places = np.arange(-TAPS, len(self.places) + TAPS, 1 / 16)
        return self.at(places), places

    def place(self, value: Floats) -> Floats:
        return np.asarray(np.interp(value, *self._table))

    def normal(self, mean: Floats | float, sd: float) -> Floats:
        """[..., G]: the masses of normal distributions with the means [...]."""
        widths = self.at(self.places + 1e-3) - self.at(self.places - 1e-3)
        height = -(((self.nodes - np.asarray(mean)[..., None]) / sd) ** 2) / 2
        mass = widths * np.exp(np.maximum(height - height.max(-1, keepdims=True), -200))
        return np.asarray(mass / mass.sum(-1, keepdims=True))


def below(mass: Floats, place: Floats) -> Floats:
    """The distribution function of masses [..., G] at places [..., X]."""
    margin = 2 * TAPS + 1
    padded = np.zeros((*mass.shape[:-1], mass.shape[-1] + 2 * margin))
    padded[..., margin:-margin] = mass
    place = place + margin
    first = place.astype(np.intp) - TAPS
    index = first + np.arange(0, padded.size, padded.shape[-1]).reshape(*mass.shape[:-1], 1)
    total = padded.cumsum(-1).take(index)
    step = max(1, 20_000 // index.size)
    for start in range(1, margin, step):
        taps = np.arange(start, min(start + step, margin))
        total += (padded.take(index[..., None] + taps) * share_below((place - first)[..., None] - taps)).sum(-1)
    return np.asarray(total.clip(0, 1))
