"""Predictive probabilities by Monte Carlo: draw the parameters, complete the data, and run the final test."""

from collections.abc import Callable

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.predictive.beliefs import Belief
from app.stats.predictive.final import Final, Prospects

FIRST = 200
CHUNK = 100_000
"""Participants to simulate at a time, so that they stay in the processor's cache."""


def share_that_succeeds(
    final: Final, statistics: Callable[[Ints], Floats], precision: float, draws: int | None, size: int
) -> tuple[float, float]:
    """From so many `draws`, or else as many as the precision needs. A draw costs `size` participants."""
    done, hits, wanted, step = 0, 0, draws or FIRST, max(20, CHUNK // max(size, 1))
    while done < wanted:
        found = statistics(np.arange(done, min(done + step, wanted)))
        if np.isnan(found).any():
            return np.nan, 0.0
        done, hits = done + len(found), hits + int(final.region.holds(found).sum())
        # Two successes and two failures more keep a run of either from passing for certainty.
        variance = (hits + 2) * (done - hits + 2) / (done + 4) ** 2
        if done == wanted and not draws and variance / done > precision**2:
            wanted = min(int(1.1 * variance / precision**2) + 1, 8 * done)
    return hits / done, float(np.sqrt(variance / done))


def completed(kind: str, prospects: Prospects, pair: int, belief: Belief, rng: np.random.Generator) -> Floats:
    """[statistics, draw, 2]: the final totals of a binary or continuous endpoint, or a count."""
    totals, coming = prospects.totals[:, None, pair], prospects.pending[pair] + prospects.future[pair]
    if belief.imputed is not None and not prospects.fresh:
        totals, coming = totals + belief.imputed, coming - belief.imputed[0, 0]
    parameter = belief.parameter
    if kind == "binary":
        sums = [rng.binomial(coming.astype(np.int64), parameter).astype(float)]
    elif kind == "count":
        exposure = coming * prospects.exposure[pair]
        sums = [rng.poisson(np.minimum(parameter * exposure, 1e15)).astype(float), exposure]
    else:
        assert belief.spread is not None
        total = coming * parameter + np.sqrt(coming) * belief.spread * rng.standard_normal(parameter.shape)
        squares = belief.spread**2 * 2 * rng.standard_gamma(np.maximum(coming - 1, 0) / 2, parameter.shape)
        sums = [total, squares + total**2 / np.maximum(coming, 1)]
    return np.asarray(totals + np.array(np.broadcast_arrays(coming, *sums)))


def corrected(totals: Floats, correction: Floats) -> Floats:
    """Totals with the mean that a final analysis will find once it has imputed the missing outcomes too."""
    count, total = totals[:2]
    if len(totals) == 2:
        return np.stack([count, np.clip(total + correction, 0, count)])
    return np.stack(
        [count, total + correction, totals[2] + correction * (2 * total + correction) / np.maximum(count, 1)]
    )


def statistics_of(final: Final, totals: Floats, arms: Ints, origin: float) -> Floats:
    """[draw]. A binary endpoint's draws repeat a few tables, and each is tested once."""
    if len(totals) > 2 or final.test != "posterior":
        return final.statistic(totals, arms, np.array([origin]))
    _, first, table = np.unique(totals[1] @ [1, 1j], return_index=True, return_inverse=True)
    return final.statistic(totals[:, first], arms, np.array([origin]))[table]
