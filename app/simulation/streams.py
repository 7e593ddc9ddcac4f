"""Random numbers that depend only on the seed, the trial's number and their purpose.

So a trial is the same in any batch or shard, and any design faces the same participants, however many it takes.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Floats

_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835
"""The golden ratio of the generator's period, which spreads the trials' starting points evenly."""


@dataclass(frozen=True)
class Streams:
    seed: int
    trials: range

    def uniform(self, purpose: str, count: int) -> Floats:
        """[T, count]"""
        return self._draw(purpose, count, np.random.Generator.random)

    def exponential(self, purpose: str, count: int) -> Floats:
        return self._draw(purpose, count, np.random.Generator.standard_exponential)

    def normal(self, purpose: str, count: int) -> Floats:
        return self._draw(purpose, count, np.random.Generator.standard_normal)

    def _draw(self, purpose: str, count: int, method: Callable[..., object]) -> Floats:
        bits = np.random.PCG64DXSM([self.seed, int.from_bytes(hashlib.sha256(purpose.encode()).digest()[:16])])
        generator, start, values = np.random.Generator(bits), bits.state, np.empty((len(self.trials), count))
        for trial, row in zip(self.trials, values, strict=True):
            bits.state = start
            bits.advance(trial * _JUMP % 2**128)
            method(generator, out=row)
        return values
