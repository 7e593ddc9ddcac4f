"""Permuted blocks whose make-up follows the adaptive weights."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.allocation.balanced import Balanced
from app.stats.allocation.weighted import Adaptive
from app.stats.arrays import Floats, Ints, pick
from app.stats.layout import Layout
from app.stats.part import listed


class AdaptiveBlocks(Adaptive, Balanced):
    """A block's places are shared out when it starts, by largest remainders, and a later release leaves it be."""

    kind: Literal["adaptive_blocks"]  # type: ignore[assignment]
    sizes: tuple[Annotated[int, Field(strict=True, gt=1, le=1000)], ...] = Field(
        min_length=1, max_length=100, description="In order, for each set of open arms. The last one repeats."
    )

    @property
    def margins(self) -> tuple[tuple[str, ...], ...]:
        return ((),)

    def width(self, ratios: Ints) -> int:
        """A tally is the places left in the current block, by arm, and the number of blocks begun."""
        return len(ratios) + 1

    def step(self, ratios: Ints, shares: Floats, tallies: Ints, draws: Floats) -> tuple[Floats, Ints, Ints]:
        tallies = tallies.copy()
        left, begun = tallies[:, 0, :-1], tallies[:, 0, -1]
        count = left @ np.ones(len(ratios), left.dtype)
        if (new := np.flatnonzero(count == 0)).size:
            size = np.array(self.sizes)[np.minimum(begun[new], len(self.sizes) - 1), None]
            places, rest = np.divmod(size * shares[new], 1)
            # Equal remainders take turns at random, so that no arm gains by its place in the design.
            turn = (np.arange(len(ratios)) + (draws[1, new, None] * len(ratios)).astype(int)) % len(ratios)
            rank = np.lexsort((turn, -rest.round(9))).argsort(1)
            left[new] = places + (rank < size - places.sum(1, keepdims=True))
            begun[new], count[new] = begun[new] + 1, size[:, 0]
        probabilities = left / count[:, None]
        arm = pick(probabilities, draws[0])
        left[np.arange(len(arm)), arm] -= 1
        return probabilities, arm, tallies

    def problems(self, layout: Layout) -> Iterator[Problem]:
        yield from self.margin_problems(layout, "sizes")

    def describe(self) -> str:
        sizes = listed(self.sizes, "and then")
        return (
            f"{super().describe()} Permuted blocks of {sizes} each keep to the probabilities in force at their start."
        )
