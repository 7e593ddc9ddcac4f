"""Stratified permuted blocks of random size."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.allocation.balanced import Balanced
from app.stats.arrays import Floats, Ints, pick
from app.stats.layout import Layout
from app.stats.part import Name, listed


class Blocks(Balanced):
    """A block is drawn place by place, without replacement, so no list of future allocations exists."""

    kind: Literal["blocks"]
    sizes: tuple[Annotated[int, Field(strict=True, gt=1, le=1000)], ...] | None = Field(
        None, min_length=1, max_length=20, description="By default 2, 3 and 4 times the sum of the ratios."
    )
    strata: tuple[Name, ...] = ()

    @property
    def margins(self) -> tuple[tuple[str, ...], ...]:
        return (self.strata,)

    def width(self, ratios: Ints) -> int:
        """A tally is the places left in the current block, by arm."""
        return len(ratios)

    def step(self, ratios: Ints, shares: Floats, tallies: Ints, draws: Floats) -> tuple[Floats, Ints, Ints]:
        left = tallies[:, 0].copy()
        count = left.sum(1, keepdims=True)
        if np.count_nonzero(count) < len(count):
            left = np.where(count, left, self._fresh(ratios * (shares > 0), draws[1]))
            count = left.sum(1, keepdims=True)
        probabilities = left / count
        arm = pick(probabilities, draws[0])
        left[np.arange(len(arm)), arm] -= 1
        return probabilities, arm, left[:, None]

    def _fresh(self, ratios: Ints, uniform: Floats) -> Ints:
        """With other arms on offer than at first, a block is the largest that keeps their ratios within its size."""
        sizes = np.array(self.sizes or (2, 3, 4))
        size = sizes[(uniform * len(sizes)).astype(int), None]
        places: Ints = ratios * (np.maximum(size // ratios.sum(1, keepdims=True), 1) if self.sizes else size)
        return places

    def problems(self, layout: Layout) -> Iterator[Problem]:
        found = list(self.margin_problems(layout, "strata"))
        yield from found
        totals = [] if found else ((layout.in_domain & ~layout.planned) @ layout.whole_ratios).tolist()
        for size, total in product(self.sizes or (), totals):
            if size % total:
                yield Problem(f"a block of {size} cannot keep the ratios; use multiples of {total}", "sizes")

    def describe(self) -> str:
        sizes = listed(self.sizes, "or") if self.sizes else "2, 3 or 4 times the sum of the ratios"
        strata = f", stratified by {listed(self.strata)}" if self.strata else ""
        return f"Participants are randomized in permuted blocks of {sizes}{strata}."
