"""Pocock and Simon's minimization (1975), with a random element.

A biased coin distorts unequal ratios. So, after Kuznetsova and Tymofyeyev (2012), an arm of ratio r holds r tickets,
and it is the tickets that are balanced. By symmetry every participant then has each arm's chance exactly.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.allocation.balanced import Balanced
from app.stats.arrays import Bools, Floats, Ints, pick
from app.stats.layout import Layout
from app.stats.part import Name, Number, Positive, listed


@lru_cache(256)
def _tickets(ratios: tuple[int, ...]) -> tuple[Ints, Ints, Ints]:
    """Each ticket's arm, each arm's first ticket, and the tickets' numbers."""
    return np.repeat(np.arange(len(ratios)), ratios), np.cumsum((0, *ratios[:-1])), np.arange(sum(ratios))


class Minimization(Balanced):
    kind: Literal["minimization"]
    factors: tuple[Name, ...] = Field(min_length=1, max_length=20)
    weights: tuple[Positive, ...] | None = Field(None, description="One for each factor; equal by default.")
    probability: Annotated[Number, Field(gt=0.5, lt=1)] = Field(0.8, description="Of the choice that balances best.")
    measure: Literal["variance", "range"] = "variance"

    @property
    def margins(self) -> tuple[tuple[str, ...], ...]:
        return tuple((name,) for name in self.factors)

    def width(self, ratios: Ints) -> int:
        """A tally is the participants of one level of one factor, by ticket."""
        return int(ratios.sum())

    def step(self, ratios: Ints, shares: Floats, tallies: Ints, draws: Floats) -> tuple[Floats, Ints, Ints]:
        owner, firsts, tickets = _tickets(tuple(ratios.tolist()))
        usable = shares.take(owner, 1) > 0
        imbalance = self._imbalance(tallies, usable)
        weighted = imbalance * np.array(self.weights)[:, None] if self.weights else imbalance
        score = np.where(usable, weighted.sum(1), np.inf)
        preferred = score <= score.min(1, keepdims=True) + 1e-9
        # A tie is broken at random, so the tied tickets share the winner's extra chance.
        count = usable.sum(1, keepdims=True)
        other = (1 - self.probability) / np.maximum(count - 1, 1)
        chance = usable * other + preferred * (1 - count * other) / preferred.sum(1, keepdims=True)
        probabilities = np.add.reduceat(chance, firsts, axis=1)
        arm = pick(probabilities, draws[0])
        ticket = pick(chance * (owner == arm[:, None]), draws[1])
        return probabilities, arm, tallies + (tickets == ticket[:, None, None])

    def _imbalance(self, tallies: Ints, usable: Bools) -> Ints:
        """[T, factors, tickets]: the imbalance if the ticket were chosen, up to a constant."""
        if self.measure == "variance":
            return tallies
        after = tallies[:, :, None, :] + np.eye(tallies.shape[-1], dtype=int)
        among = usable[:, None, None, :]
        spread: Ints = after.max(-1, where=among, initial=0) - after.min(-1, where=among, initial=10**9)
        return spread

    def problems(self, layout: Layout) -> Iterator[Problem]:
        yield from self.margin_problems(layout, "factors")
        if self.weights is not None and len(self.weights) != len(self.factors):
            yield Problem(f"give one weight for each of the {len(self.factors)} factors", "weights")

    def describe(self) -> str:
        return (
            f"Participants are allocated by minimization on {listed(self.factors)}: the choice that leaves the "
            f"smallest {self.measure} between arms has probability {self.probability:g}."
        )
