"""The search for adaptive two-stage designs, whose second stage depends on the responses in the first."""

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.multistage.frontier import Frontier, Goal, Tables
from app.stats.multistage.plans import Bound, Branching


def branching(goal: Goal, better: float, better_power: float) -> Frontier:
    """It also has to have the `better_power` at the `better` rate."""
    frontier, tables = Frontier(goal.largest), (goal.null, goal.alternative, Tables(better, goal.largest))
    needed = np.array([goal.power, better_power])[:, None]
    for first in range(1, goal.largest):
        if first >= frontier.bound[goal.smallest :].max():
            break
        counts = np.arange(first + 1)
        sizes, bounds = np.nonzero(np.arange(goal.largest) < np.arange(goal.largest + 1)[:, None])
        sizes, bounds = sizes[sizes > first], bounds[sizes > first]
        # [rate, count, second stage]: the chance of at least that count in the first stage, and then of success.
        joint = [
            each.mass[first, counts, None] * each.above(sizes - first, bounds - counts[:, None]) for each in tables
        ]
        success = np.array(joint)[:, ::-1].cumsum(1)[:, ::-1]
        beyond = np.array([each.above(first, counts) for each in tables])
        for stop in np.flatnonzero((beyond[1:] >= needed).all(0))[::-1].tolist():
            spare = beyond[1:, stop, None] - needed
            for split in range(stop + 1, first):
                if beyond[1, split] < 0.01:  # The strong branch would hardly ever be taken.
                    break
                chances = beyond[:, stop] - beyond[:, split], beyond[:, split]
                branches: list[Options] = []
                for chance, wins in zip(
                    chances, (success[:, stop + 1] - success[:, split + 1], success[:, split + 1]), strict=True
                ):
                    cost = chance[0] * (sizes - first)
                    kept = (wins[0] <= goal.alpha) & (chance[1:, None] - wins[1:] <= spare).all(0)
                    kept &= first + cost < frontier.bound[np.maximum(sizes, goal.smallest)]
                    kept &= bounds >= (split if branches else stop)
                    branches.append((sizes[kept], bounds[kept], cost[kept], wins[:, kept]))
                _pair(goal, frontier, Bound(stop, first), split, needed, *branches)
    return frontier


Options = tuple[Ints, Ints, Floats, Floats]
"""Second stages: their sizes, bounds, shares of the expected size, and chances of success at the three rates."""


def _pair(goal: Goal, frontier: Frontier, first: Bound, split: int, needed: Floats, *branches: Options) -> None:
    (sizes, bounds, costs, wins), (other_sizes, other_bounds, other_costs, other_wins) = branches
    one, other = np.nonzero(
        (wins[0, :, None] <= goal.alpha - other_wins[0]) & (wins[1, :, None] >= needed[0] - other_wins[1])
    )
    expected = first.participants + costs[one] + other_costs[other]
    size = np.maximum(sizes[one], other_sizes[other])
    # The number of outcomes tells a running trial which branch it is on, so the two sizes differ.
    feasible = (wins[2, one] + other_wins[2, other] >= needed[1]) & (sizes[one] != other_sizes[other])
    while (better := np.flatnonzero(feasible & (expected < frontier.bound[size]))).size:
        best = better[expected[better].argmin()]
        modest = Bound(int(bounds[one[best]]), int(sizes[one[best]]))
        strong = Bound(int(other_bounds[other[best]]), int(other_sizes[other[best]]))
        frontier.offer(Branching(first, split, modest, strong), expected[best])
