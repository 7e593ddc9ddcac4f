"""A binary outcome at the end of a Markov chain of binned measurements.

Each step's chances are Dirichlet. They are fitted to everybody who has both of its measurements, so dropout that
depends on the latest visit does not bias them. A cell's own chances have the common ones as their prior.
"""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.imputation.history import History, Law
from app.stats.imputation.settings import MOST_STATES, Imputation


class Chain:
    def __init__(self, settings: Imputation, history: History, states: Sequence[int], stratum: Ints, who: Ints) -> None:
        self._borrow = None if settings.borrow == "fully" else settings.borrow
        strata = int(stratum.max()) + 1
        cell = stratum if self._borrow is None else history.cell * strata + stratum
        distinct, cell = np.unique(cell, return_inverse=True)
        needed, self._cell = np.unique(cell[who], return_inverse=True)
        used, self._stratum = np.unique(distinct[needed] % strata, return_inverse=True)

        # Before the first measurement, everybody is in one state.
        seen = np.vstack([np.ones(len(cell), bool), history.seen])
        state = np.vstack([np.zeros(len(cell), np.intp), history.values.astype(np.intp)])
        sizes, self._start = [1, *states], history.latest[who] + 1
        self._state = state[self._start, who]
        tables = [0.0, *settings.earlier.tables] if settings.earlier and settings.earlier.tables else None
        self._steps: list[tuple[int, Floats, Floats]] = []
        for step in reversed(range(self._start.min(), len(states))):
            both, shape = seen[step] & seen[step + 1], (sizes[step], sizes[step + 1])
            move = (state[step] * shape[1] + state[step + 1])[both]
            common = _counts(stratum[both], strata, move, shape) + np.array(tables[step] if tables else 0.0)
            # One participant's worth of the next measurement's own shares: an even prior would inflate a rare event.
            shares = common.sum((0, 1)) + 1 / shape[1]
            own = _counts(cell[both], len(distinct), move, shape)[needed]
            self._steps.append((step, common[used] + shares / shares.sum(), own))

    @property
    def kinds(self) -> Ints:
        """[n]: the same number for participants who have the same chance."""
        return np.asarray((self._cell * (self._start.max() + 1) + self._start) * MOST_STATES + self._state)

    def __getitem__(self, index: Ints) -> "Chain":
        some = copy(self)
        some._cell, some._start, some._state = self._cell[index], self._start[index], self._state[index]
        return some

    def law(self, rng: np.random.Generator, count: int) -> Law:
        return Law(self._chances(count, lambda shapes: rng.standard_gamma(shapes) + 1e-300))

    def expected(self) -> Floats:
        return np.asarray(self._chances(1, np.asarray)[0])

    def _chances(self, count: int, weights: Callable[[Floats], Floats]) -> Floats:
        """From the last step back. `ahead` [draw, cell, state] is the chance of ending with a 1."""
        chances = np.empty((count, len(self._start)))
        ahead = np.broadcast_to([0.0, 1.0], (count, len(self._stratum), 2))
        for step, common, own in self._steps:
            moves = weights(np.broadcast_to(common, (count, *common.shape)))
            moves = (moves / np.einsum("...j->...", moves)[..., None])[:, self._stratum]
            if self._borrow is not None:
                moves = weights(self._borrow * moves + own)
            ahead = np.einsum("mcij,mcj->mci", moves, ahead) / np.einsum("...j->...", moves)
            here = np.flatnonzero(self._start == step)
            chances[:, here] = ahead[:, self._cell[here], self._state[here]]
        return chances


def _counts(group: Ints, groups: int, move: Ints, shape: tuple[int, int]) -> Floats:
    size = shape[0] * shape[1]
    return np.bincount(group * size + move, minlength=groups * size).reshape(groups, *shape).astype(float)
