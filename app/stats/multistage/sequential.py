"""Exhaustive searches for designs of two stages (Simon, 1989) and three (Ensign et al., 1994; Chen, 1997).

A candidate is only evaluated if its expected size would beat that of every design that is no larger.
"""

import numpy as np

from app.stats.arrays import Ints
from app.stats.multistage.frontier import Frontier, Goal
from app.stats.multistage.plans import Bound, Sequential


def first_stages(goal: Goal) -> tuple[Ints, Ints]:
    """The sizes and bounds of every first stage that leaves enough power, by size."""
    sizes, bounds = np.nonzero(np.arange(goal.largest) <= goal.strictest[:-1, None])
    return sizes, bounds


def two_stages(goal: Goal) -> Frontier:
    frontier = Frontier(goal.largest)
    sizes, bounds = first_stages(goal)
    going = goal.null.above(sizes, bounds)
    for size in range(goal.smallest, goal.largest + 1):
        expected = sizes + going * (size - sizes)
        # A candidate's expected size only grows with the size, and the bound only falls.
        kept = expected < frontier.bound[size]
        sizes, bounds, going, expected = sizes[kept], bounds[kept], going[kept], expected[kept]
        undecided = np.flatnonzero(sizes < size)
        for last in range(goal.strictest[size], -1, -1):
            if not (undecided := undecided[bounds[undecided] <= last]).size:
                break
            (own, row), counts = (
                np.unique(sizes[undecided], return_inverse=True),
                np.arange(bounds[undecided].max() + 1),
            )
            # What one stage would accept, less what the first stage stops of it.
            error, power = (
                tables.above(size, last)
                - (tables.mass[own, : len(counts)] * tables.above(size - own[:, None], last - counts)).cumsum(1)[
                    row, bounds[undecided]
                ]
                for tables in (goal.null, goal.alternative)
            )
            if (feasible := undecided[(error <= goal.alpha) & (power >= goal.power)]).size:
                best = feasible[expected[feasible].argmin()]
                stages = Bound(int(bounds[best]), int(sizes[best])), Bound(last, size)
                frontier.offer(Sequential(stages), expected[best])
            undecided = undecided[(error <= goal.alpha) & (expected[undecided] < frontier.bound[size])]
    return frontier


def three_stages(goal: Goal, none_first: bool = False) -> Frontier:
    """With `none_first`, the first stage stops only if nobody responds."""
    frontier = Frontier(goal.largest)
    sizes, bounds = first_stages(goal)
    if none_first:
        sizes, bounds = sizes[bounds == 0], bounds[bounds == 0]
    counts, rates = np.arange(goal.largest + 2), np.array([goal.poor, goal.good])[:, None, None]
    # For each first stage, under both hypotheses: the chance of having passed it, by the number of responses so far.
    passed = np.array([goal.null.mass[sizes], goal.alternative.mass[sizes]]) * (counts > bounds[:, None])
    going = passed[0].sum(1)
    for middle in range(2, goal.largest):
        mass = passed[:, : np.searchsorted(sizes, middle), : middle + 1]
        mass[..., 1:], mass[..., 0] = (1 - rates) * mass[..., 1:] + rates * mass[..., :-1], 0
        beyond = mass[..., :0:-1].cumsum(-1)[..., ::-1]
        first, second = np.nonzero((beyond[1] >= goal.power) & (counts[:middle] > bounds[: mass.shape[1], None]))
        so_far, still = sizes[first] + going[first] * (middle - sizes[first]), beyond[0, first, second]
        for size in range(max(goal.smallest, middle + 1), goal.largest + 1):
            kept = so_far + still * (size - middle) < frontier.bound[size]
            first, second, so_far, still = first[kept], second[kept], so_far[kept], still[kept]
            if not first.size:
                break
            last, left = counts[: goal.strictest[size] + 1], counts[: middle + 1]
            error, power = (
                (own[first] * (left > second[:, None])) @ tables.above(size - middle, last - left[:, None])
                for own, tables in zip(mass, (goal.null, goal.alternative), strict=True)
            )
            feasible = (error <= goal.alpha) & (power >= goal.power) & (last >= second[:, None])
            if feasible.any():
                expected = np.where(feasible.any(1), so_far + still * (size - middle), np.inf)
                best = expected.argmin()
                stages = (
                    Bound(int(bounds[first[best]]), int(sizes[first[best]])),
                    Bound(int(second[best]), middle),
                    Bound(int(last[feasible[best]][-1]), size),
                )
                frontier.offer(Sequential(stages), expected[best])
    return frontier
