"""Pr(X beats all its rivals), for any shapes, by adaptive quadrature. Slow, so kept for what the fixed rules refuse."""

import numpy as np
from numpy.polynomial.legendre import leggauss

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale, opposite
from app.stats.exact.distributions import Distribution

_OFFSETS = np.array([0, *(side * 2.0**power for side in (-1, 1) for power in (1, 2, 3, *range(5, 46, 4)))])
_COARSE, _FINE = leggauss(6), leggauss(12)
_ROUNDS = 80


def beats_all(
    own: Distribution, rivals: Distribution, present: Bools, sign: int, scale: Scale, amount: Floats, tolerance: float
) -> Estimate:
    """[M]: Pr(sign * (contrast of X with each present rival - amount) > 0). X is [M] and the rivals are [M, R]."""

    def beaten(case: Ints, z: Floats) -> Floats:
        level = own.moved_z(scale, z, opposite(scale, amount[case, None]))
        below = rivals[case, :, None].cdf_z(level[:, None, :])
        product: Floats = np.where(present[case, :, None], below if sign > 0 else 1 - below, 1).prod(1)
        return product

    def gauss(rule: tuple[Floats, Floats], case: Ints, ends: Floats) -> tuple[Floats, Floats]:
        half = np.diff(ends) / 2
        z = ends[:, :1] + half * (1 + rule[0])
        mass = np.exp(own[case, None].log_density_z(z)) * half * rule[1]
        return (mass * beaten(case, z)).sum(1), mass.sum(1)

    cases = len(present)
    case, ends = _panels(own, rivals, present, scale, amount, tolerance)
    value, error = np.zeros(cases), np.zeros(cases)
    for remaining in reversed(range(_ROUNDS)):
        # The chance of beating the rivals is monotone in z, so a panel's ends bound its integral.
        mass, chance = np.diff(own[case, None].cdf_z(ends))[:, 0], beaten(case, ends)
        part, doubt = mass * chance.mean(1), np.abs(mass * np.diff(chance)[:, 0]) / 2
        loose = np.flatnonzero(doubt > tolerance / 200)
        fine, fine_mass = gauss(_FINE, case[loose], ends[loose])
        coarse, _ = gauss(_COARSE, case[loose], ends[loose])
        part[loose], doubt[loose] = fine, np.abs(fine - coarse) + np.abs(fine_mass - mass[loose])
        split = (doubt > tolerance / 200) & (remaining > 0) & (np.bincount(case, minlength=cases) < 2000)[case]
        value += np.bincount(case[~split], part[~split], cases)
        error += np.bincount(case[~split], doubt[~split], cases)
        if not split.any():
            break
        low, high = ends[split].T
        case, ends = np.tile(case[split], 2), np.concatenate([[low, (low + high) / 2], [(low + high) / 2, high]], 1).T
    return Estimate(value, error + tolerance / 100)


def _panels(
    own: Distribution, rivals: Distribution, present: Bools, scale: Scale, amount: Floats, tolerance: float
) -> tuple[Ints, Floats]:
    """Each panel's case and ends. They widen away from every peak, so that no narrow peak hides between nodes."""
    mine = own.knots_z(_OFFSETS)
    theirs = np.where(present[..., None], own.moved_z(scale, rivals.knots_z(_OFFSETS), amount[:, None, None]), -np.inf)
    knots = np.sort(np.concatenate([mine, theirs.reshape(len(mine), -1)], 1))
    knots = np.clip(knots, mine.min(1, keepdims=True), mine.max(1, keepdims=True))
    case, index = np.nonzero(np.diff(own[:, None].cdf_z(knots)) > tolerance / 100 / knots.shape[1])
    return case, np.stack([knots[case, index], knots[case, index + 1]], 1)
