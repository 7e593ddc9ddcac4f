"""The search for flexible two-stage designs, among boundaries that rise by 0 or 1 from one size to the next."""

from itertools import product

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.multistage.frontier import Frontier, Goal, Tables
from app.stats.multistage.plans import Bound, Flexible

_CHUNK = 256


def flexible(goal: Goal, width: int) -> Frontier:
    """Each stage may end at any of `width` consecutive sizes."""
    frontier, offsets = Frontier(goal.largest), np.arange(width)
    rises = np.cumsum([(0, *steps) for steps in product((0, 1), repeat=width - 1)], axis=1)
    # By least size: the boundaries [choice, width] that would keep the power on their own.
    choices: dict[int, Ints] = {}
    for least in range(1, goal.largest - width + 2):
        bounds = (np.arange(goal.strictest[least + width - 1] + 1)[:, None, None] + rises).reshape(-1, width)
        choices[least] = bounds[goal.alternative.above(least + offsets, bounds).mean(1) >= goal.power]
    going = {least: goal.null.above(least + offsets, bounds) for least, bounds in choices.items()}
    for end in range(max(goal.smallest - width + 1, width + 1), goal.largest - width + 2):
        ends, passing = end + offsets, going[end].mean(1)
        for start in range(1, end - width + 1):
            starts = start + offsets
            expected = starts.mean() + going[start] @ (ends.mean() - starts) / width
            hopeful = np.flatnonzero(expected < frontier.bound[ends[-1]])
            # Passing the two stages is positively correlated, so the error is at least the product.
            lasts = choices[end][passing * going[start][hopeful].mean(1).min(initial=1) <= goal.alpha]
            if not (hopeful.size and lasts.size):
                continue
            hopeful = hopeful[expected[hopeful].argsort()]
            if found := _first_feasible(goal, starts, choices[start][hopeful], ends, lasts):
                frontier.offer(found[1], expected[hopeful[found[0]]])
    return frontier


def _first_feasible(goal: Goal, starts: Ints, firsts: Ints, ends: Ints, lasts: Ints) -> tuple[int, Flexible] | None:
    levels, offsets = np.arange(lasts.min(), lasts.max() + 1), np.arange(len(ends))
    chosen = (lasts[..., None] == levels).reshape(len(lasts), -1).T / len(ends) ** 2
    null, alternative = (_success(each, starts, firsts.max(), ends, levels) for each in (goal.null, goal.alternative))
    for at in range(0, len(firsts), _CHUNK):
        some = firsts[at : at + _CHUNK]
        error, power = (each[offsets, some].sum(1) @ chosen for each in (null, alternative))
        if (feasible := (error <= goal.alpha) & (power >= goal.power)).any():
            best = int(feasible.any(1).argmax())
            last = lasts[np.where(feasible[best], error[best], 1).argmin()]
            stages = (
                tuple(map(Bound, each.tolist(), sizes.tolist())) for each, sizes in ((some[best], starts), (last, ends))
            )
            return at + best, Flexible(*stages)
    return None


def _success(tables: Tables, starts: Ints, highest: int, ends: Ints, levels: Ints) -> Floats:
    """[first size, first bound, last size * last bound]: the chance of passing both stages."""
    counts = np.arange(highest + 1)
    rest = tables.above((ends - starts[:, None])[:, None, :, None], levels - counts[:, None, None])
    stopped = (tables.mass[starts, : highest + 1, None, None] * rest).cumsum(1)
    return np.asarray(tables.above(ends[:, None], levels) - stopped).reshape(len(starts), len(counts), -1)
