"""The two-armed Bernoulli bandit, solved by backward induction over the counts of successes and failures.

Only two layers of values are held at a time, and one byte a state for the policy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincinv, roots_legendre

from app.stats.arrays import Floats, Ints

MAX_PARTICIPANTS = 250
Beta = tuple[float, float]
_TIE = 1e-11


@dataclass(frozen=True)
class Solution:
    successes: float
    """Expected, over the whole horizon."""
    starts: Ints
    """[n on the first arm, n on the second]: where that block of states starts."""
    policy: NDArray[np.int8]

    def preference(self, outcomes: Ints, successes: Ints) -> Ints:
        """[T], from counts [T, 2]: 1 if the first arm is the better choice, -1 if the second is, and 0 for a tie."""
        start = self.starts[outcomes[:, 0], outcomes[:, 1]]
        return self.policy[start + successes[:, 0] * (outcomes[:, 1] + 1) + successes[:, 1]]


@lru_cache(2)
def solve(priors: tuple[Beta, Beta], reached: Sequence[float], later: float, probability: float) -> Solution:
    """`reached` is, for each of the trial's participants, the chance that the horizon includes them. `later` is the
    expected number of patients after the trial, who get the arm with the higher posterior mean. Within the trial the
    preferred arm is given with the `probability`.
    """
    size = len(reached)
    first, second = ([(a + np.arange(n + 1)) / (a + b + n) for n in range(size + 1)] for a, b in priors)
    counts = np.arange(1, size + 1)
    blocks = np.outer(counts, counts) * (counts[:, None] + counts <= size + 1)
    starts = (blocks.cumsum() - blocks.ravel()).reshape(size, size)
    policy = np.empty(blocks.sum(), np.int8)
    values = [later * np.maximum(first[n][:, None], second[size - n]) for n in range(size + 1)]
    for done in reversed(range(size)):
        tie = _TIE * (later + sum(reached[done:]))
        for n in range(done + 1):
            after_first, after_second = values[n + 1], values[n]
            one = _expected(after_first[:-1], after_first[1:], first[n][:, None], reached[done])
            other = _expected(after_second[:, :-1], after_second[:, 1:], second[done - n], reached[done])
            lead, start = one - other, starts[n, done - n]
            np.subtract(
                lead > tie, lead < -tie, dtype=np.int8, out=policy[start : start + lead.size].reshape(lead.shape)
            )
            values[n] = np.maximum(one, other, out=one)
            if probability < 1:
                values[n] -= (1 - probability) * np.abs(lead)
        values.pop()
    return Solution(float(values[0][0, 0]), starts, policy)


def _expected(failure: Floats, success: Floats, chance: Floats, reward: float) -> Floats:
    value = success - failure
    value += reward
    value *= chance
    value += failure
    return value


def perfect_information(priors: tuple[Beta, Beta]) -> float:
    """The expected rate of success of the better arm: the sum, over both, of E[p * Pr(the other is below p)]."""
    nodes, weights = roots_legendre(400)
    total = 0.0
    for (a, b), other in (priors, priors[::-1]):
        total += a / (a + b) * float(weights @ betainc(*other, betaincinv(a + 1, b, (nodes + 1) / 2))) / 2
    return total
