"""Probabilities that compare independent posteriors.

Gauss-Legendre nodes cover only the window in which the comparison is in doubt. The distribution functions come from
integrating the densities' interpolating polynomials, a matrix product, so the special functions are hardly needed.
The last coefficients of those polynomials estimate the error; a case that misses the tolerance gets more nodes, and
in the end adaptive quadrature.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale, moved, opposite, slope
from app.stats.exact.adaptive import beats_all
from app.stats.exact.distributions import Distribution
from app.stats.exact.mixture import Mixture

_NODES = (24, 40, 64, 128)
_CHUNK = 30_000
"""Densities computed at a time, so that they stay in the processor's cache."""


class _Rule(NamedTuple):
    """On [0, 1]. Each matrix multiplies the values at the nodes from the right."""

    nodes: Floats
    weights: Floats
    from_start: Floats
    roughness: Floats


@cache
def _rule(count: int) -> _Rule:
    nodes, weights = legendre.leggauss(count)
    coefficients = legendre.legvander(nodes, count - 1) * weights[:, None] * (np.arange(count) + 0.5)
    integrals = legendre.legval(nodes, legendre.legint(np.eye(count), lbnd=-1))
    return _Rule((nodes + 1) / 2, weights / 2, coefficients @ integrals / 2, coefficients[:, -2:] * 2 / count)


def _reach(tolerance: float) -> float:
    return float(np.sqrt(-2 * np.log(tolerance)))


def _refine(
    result: Estimate,
    pending: Bools,
    peaks: Floats,
    densities: int,
    tolerance: float,
    fixed: Callable[[Ints, _Rule], tuple[Floats, Floats]],
) -> Ints:
    """Fill in the pending cases that some rule resolves, and return the others.

    `peaks` is the window's width in peak widths: a rule is tried only if no peak can hide between its nodes.
    """
    for count in _NODES:
        cases = np.flatnonzero(pending & (peaks <= count * 0.6))
        step = max(1, _CHUNK // (count * densities))
        for start in range(0, len(cases), step):
            chunk = cases[start : start + step]
            value, error = fixed(chunk, _rule(count))
            result.value[chunk] = value
            result.error.T[..., chunk] = error + tolerance / 2
            pending[chunk] = ~(error <= tolerance / 2)
    return np.flatnonzero(pending)


def _finish(result: Estimate, rounding: Floats) -> Estimate:
    # Rounding makes a tie a tie, whatever order the sums were taken in.
    return Estimate(np.clip(result.value, 0, 1).round(12), result.error + np.where(result.error > 0, rounding, 0))


@np.errstate(all="ignore")
def probability_best(arms: Distribution, present: Bools, sign: int, tolerance: float) -> Estimate:
    """[M, A]: Pr(the arm has the highest value times `sign` among those present). NaN if one is not defined."""
    low, high = arms.window(_reach(tolerance / present.shape[1]))
    low, high = (low, high) if sign > 0 else (-high, -low)
    start, end = (np.where(present, edge, -np.inf).max(1) for edge in (low, high))
    in_doubt = present & (high > start[:, None])
    peaks = (end - start) / np.where(in_doubt, arms.spread(), np.inf).min(1)

    def fixed(cases: Ints, rule: _Rule) -> tuple[Floats, Floats]:
        width = end[cases] - start[cases]
        x = sign * (end[cases, None] - width[:, None] * rule.nodes)
        # [A, M, nodes], from the best end of the window down. Very small numbers are slow to compute with.
        density = arms[cases[None, :], np.arange(present.shape[1])[:, None], None].log_density(x)
        density[~present[cases].T] = -np.inf
        np.exp(np.maximum(density, -60, out=density), out=density)
        density *= width[:, None]
        worse = 1 - density @ rule.from_start
        error = np.abs(density @ rule.roughness).sum((0, 2))
        for order in (range(len(worse)), reversed(range(len(worse)))):
            product = None
            for arm in order:
                if product is not None:
                    density[arm] *= product
                product = worse[arm] if product is None else product * worse[arm]
        return (density @ rule.weights).T, error

    contest = present.sum(1) > 1
    result = Estimate.exact(np.where(np.isnan(start)[:, None] & contest[:, None], np.nan, present))
    if (cases := _refine(result, contest & ~np.isnan(start), peaks, present.shape[1], tolerance, fixed)).size:
        among, arm = np.nonzero(present[cases])
        case = cases[among]
        rivals = present[case] & (np.arange(present.shape[1]) != arm[:, None])
        found = beats_all(arms[case, arm], arms[case], rivals, sign, "difference", np.zeros(len(case)), tolerance)
        result.value[case, arm], result.error[case, arm] = found
    result.value[~present] = result.error[~present] = 0
    return _finish(result, np.where(present, arms.rounding(), 0).sum(1, keepdims=True))


@np.errstate(all="ignore")
def probability_above(
    arm: Distribution, reference: Distribution, scale: Scale, amount: Floats, tolerance: float
) -> Estimate:
    """[M]: Pr(the arm's contrast with the reference exceeds `amount`). NaN if any of the three is not defined."""
    if isinstance(arm, Mixture) or isinstance(reference, Mixture):
        return _mixtures_above(Mixture.of(arm), Mixture.of(reference), scale, amount, tolerance)
    (low, high), (other_low, other_high) = arm.window(_reach(tolerance / 2)), reference.window(_reach(tolerance / 2))
    start = np.maximum(low, moved(scale, other_low, amount))
    end = np.maximum(start, np.minimum(high, moved(scale, other_high, amount)))
    back = opposite(scale, amount)
    other_width = np.abs(moved(scale, end, back) - moved(scale, start, back))
    peaks = np.maximum((end - start) / arm.spread(), other_width / reference.spread())

    def fixed(cases: Ints, rule: _Rule) -> tuple[Floats, Floats]:
        width, by = (end - start)[cases, None], back[cases, None]
        x = start[cases, None] + width * rule.nodes
        own = np.exp(arm[cases, None].log_density(x)) * width
        other = np.exp(reference[cases, None].log_density(moved(scale, x, by))) * (slope(scale, x, by) * width)
        own[width[:, 0] == 0] = other[width[:, 0] == 0] = 0
        below = reference[cases].cdf(moved(scale, start[cases], back[cases]))[:, None] + other @ rule.from_start
        error = (np.abs(own @ rule.roughness) + np.abs(other @ rule.roughness)).sum(1)
        return (own * below) @ rule.weights + 1 - arm[cases].cdf(end[cases]), error

    result = Estimate.exact(np.full(len(amount), np.nan))
    if (cases := _refine(result, ~np.isnan(start), peaks, 2, tolerance, fixed)).size:
        present = np.ones((len(cases), 1), bool)
        found = beats_all(arm[cases], reference[cases, None], present, 1, scale, amount[cases], tolerance)
        result.value[cases], result.error[cases] = found
    return _finish(result, arm.rounding() + reference.rounding())


def _mixtures_above(arm: Mixture, reference: Mixture, scale: Scale, amount: Floats, tolerance: float) -> Estimate:
    """Pair by pair of components, as each has one peak. Pairs of next to no weight count only in the error."""
    weights = arm.weights[:, :, None] * reference.weights[:, None, :]
    case, own, other = np.nonzero(weights > tolerance / 10 / (weights.shape[1] * weights.shape[2]))
    pairs = arm.components[case, own], reference.components[case, other]
    found, weight = probability_above(*pairs, scale, amount[case], tolerance), weights[case, own, other]
    value, error, kept = (np.bincount(case, weight * each, len(amount)) for each in (*found, 1))
    return _finish(Estimate(value / kept, np.where(kept > 0, error + np.abs(1 - kept), 0)), np.zeros(()))
