"""Predictive probabilities with no Monte Carlo error: sums over every count that the final test could see."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import betaln, gammaln, xlog1py, xlogy

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.exact.distributions import Beta, Distribution, Gamma
from app.stats.exact.mixture import Mixture
from app.stats.predictive.final import Final
from app.stats.regression.arrays import Reals

_GRID = 1024
_CELLS = 1_000_000


def binary(final: Final, posterior: Distribution, totals: Floats, coming: Floats, arms: Ints) -> Estimate:
    """[C]. The outcomes that are `coming` [C, 2] are beta-binomial, given the posterior [C, 2] of the two rates."""
    value, step = np.empty(len(arms)), max(1, _CELLS // (int(coming.max(initial=0)) + 1))
    for some in (slice(start, start + step) for start in range(0, len(arms), step)):
        value[some] = _binary(final, Mixture.of(posterior[some]), totals[:, some], coming[some], arms[some])
    return Estimate(value.clip(0, 1).round(12), np.full(len(arms), final.tolerance))


def _binary(final: Final, rates: Mixture, totals: Floats, coming: Floats, arms: Ints) -> Floats:
    parts = rates.components
    assert isinstance(parts, Beta)
    chances = (rates.weights[..., None] * beta_binomial(parts.a, parts.b, coming[..., None])).sum(2)
    pair, ones = np.nonzero(chances[:, 0] > final.tolerance / 10 / (coming[:, :1] + 1))
    # Trials of a batch share most of their final tables, so each boundary is found once.
    tables, table = np.unique(np.hstack([arms, totals[0] + coming]), axis=0, return_inverse=True)
    width = int(tables[:, 2].max()) + 1
    rows, row = np.unique(table[pair] * width + totals[1, pair, 0].astype(np.int64) + ones, return_inverse=True)
    bounds = _bounds(final, tables[rows // width, :2].astype(np.intp), tables[rows // width, 2:], rows % width)
    below = np.pad(chances[:, 1].cumsum(1), ((0, 0), (1, 0)))
    few, many = below[pair, (bounds[:, row] - totals[1, pair, 1]).clip(0, coming[pair, 1] + 1).astype(np.intp)]
    return np.bincount(pair, chances[pair, 0, ones] * (few + 1 - many), len(arms)).astype(float)


def _bounds(final: Final, arms: Ints, sizes: Floats, ones: Ints) -> Ints:
    """[2, X]: with so many ones on the arm, the reference's count succeeds below the first and from the second on."""

    def statistic(which: Ints, other: Ints) -> Floats:
        totals = np.stack([sizes[which], np.stack([ones[which], other], 1)])
        return final.statistic(totals, arms[which], np.zeros(len(which)))

    return _crossings(final, statistic, sizes[:, 1].astype(np.int64))


def _crossings(final: Final, falling: Callable[[Ints, Ints], Floats], most: Ints) -> Ints:
    """[2, X]: of the counts from 0 to `most`, how many are above the region's upper end, and not below its lower."""

    def leading(holds: Callable[[Floats], Bools]) -> Ints:
        low, high = np.zeros_like(most), most + 1
        while (which := np.flatnonzero(low < high)).size:
            middle = (low[which] + high[which]) // 2
            held = holds(falling(which, middle))
            low[which], high[which] = np.where(held, middle + 1, low[which]), np.where(held, high[which], middle)
        return low

    lower, upper = final.region
    few = leading(lambda statistic: statistic > upper) if upper < np.inf else np.zeros_like(most)
    return np.stack([few, leading(lambda statistic: ~(statistic < lower)) if lower > -np.inf else most + 1])


def case_split(final: Final, hazards: Distribution, totals: Floats, events: int, arms: Ints) -> Estimate:
    """[C], when the two arms will have `events` between them, and time at risk goes on accruing in the same ratio.

    The reference's share of the events still to come is then beta, so their number is beta-binomial.
    """
    assert isinstance(hazards, Gamma)
    coming = np.maximum(events - totals[1].sum(1), 0)
    exposure = totals[2] + hazards.rate * (coming / hazards.shape.sum(1))[:, None]

    def statistic(which: Ints, other: Ints) -> Floats:
        cases = totals[1, which] + np.stack([coming[which] - other, other], 1)
        return final.statistic(np.stack([totals[0, which], cases, exposure[which]]), arms[which], np.zeros(len(which)))

    below = np.pad(beta_binomial(hazards.shape[:, 1], hazards.shape[:, 0], coming).cumsum(1), ((0, 0), (1, 0)))
    few, many = below[np.arange(len(arms)), _crossings(final, statistic, coming.astype(np.int64))]
    value = np.where(np.isnan(exposure).any(1), np.nan, (few + 1 - many).clip(0, 1).round(12))
    return Estimate(value, np.full(len(arms), final.tolerance))


def beta_binomial(a: Floats, b: Floats, trials: Floats) -> Floats:
    """[..., most trials + 1]: the chance of each count, by the ratio of each to the one before."""
    count, first = np.arange(trials.max(initial=0)), betaln(a, b + trials) - betaln(a, b)
    left = np.maximum(trials[..., None] - count, 0)
    with np.errstate(divide="ignore"):
        ratios = np.log(left * (a[..., None] + count) / ((count + 1) * (b[..., None] + np.maximum(left - 1, 0))))
    return np.asarray(np.exp(np.concatenate([first[..., None], ratios], -1).cumsum(-1)))


@lru_cache(8)
def power(final: Final, sizes: tuple[int, int]) -> Callable[[Reals, Reals], Reals]:
    """A new trial's exact power at any two rates, looked up on a grid that is even in their standard errors."""
    rates = np.sin(np.linspace(0, np.pi / 2, _GRID))[:, None] ** 2

    def binomial(size: int) -> Floats:
        ones = np.arange(size + 1)
        ways = gammaln(size + 1) - gammaln(ones + 1) - gammaln(size - ones + 1)
        return np.asarray(np.exp(np.maximum(ways + xlogy(ones, rates) + xlog1py(size - ones, -rates), -200)))

    rows = sizes[0] + 1
    few, many = _bounds(
        final, np.zeros((rows, 2), np.intp), np.tile(np.array(sizes, float), (rows, 1)), np.arange(rows)
    )
    below = np.pad(binomial(sizes[1]).cumsum(1), ((0, 0), (1, 0)))
    table = (binomial(sizes[0]) @ (below[:, few] + 1 - below[:, many]).T).astype(np.float32).ravel()

    def place(rate: Reals) -> Ints:
        return np.asarray(np.arcsin(np.sqrt(rate.clip(0, 1))) * ((_GRID - 1) * 2 / np.pi) + 0.5).astype(np.int32)

    return lambda arm, reference: table.take(place(arm) * _GRID + place(reference), mode="clip")
