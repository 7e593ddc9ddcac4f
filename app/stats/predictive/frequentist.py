"""Frequentist final tests, for many data sets at a time.

Each gives a z score for an arm's contrast with the reference exceeding an amount. Data that cannot tell give 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

from app.stats.arrays import Bools, Floats
from app.stats.contrast import Scale


@np.errstate(all="ignore")
def proportions(arm: Floats, reference: Floats, scale: Scale, amount: float) -> Floats:
    """The score test of Farrington and Manning (1990), from totals. With no margin it is the chi-squared test."""
    (n1, x1), (n2, x2) = arm, reference
    p1, p2 = x1 / n1, x2 / n2
    if scale == "difference" and amount:
        ratio = n2 / n1
        a, b = 1 + ratio, -(1 + ratio + p1 + ratio * p2 + amount * (ratio + 2))
        c, d = amount**2 + amount * (2 * p1 + ratio + 1) + p1 + ratio * p2, -p1 * amount * (1 + amount)
        v = b**3 / (27 * a**3) - b * c / (6 * a**2) + d / (2 * a)
        u = np.copysign(np.sqrt(b**2 / (9 * a**2) - c / (3 * a)), v)
        q1 = 2 * u * np.cos((np.pi + np.arccos(np.clip(v / u**3, -1, 1))) / 3) - b / (3 * a)
        return _scores(p1 - p2 - amount, q1 * (1 - q1) / n1 + (q1 - amount) * (1 - q1 + amount) / n2)
    times = amount if scale == "ratio" else 1.0
    b = n1 * times + x1 + n2 + x2 * times
    q2 = (b - np.sqrt(np.maximum(b**2 - 4 * (n1 + n2) * times * (x1 + x2), 0))) / (2 * (n1 + n2) * times)
    return _scores(p1 - times * p2, times * q2 * (1 - times * q2) / n1 + times**2 * q2 * (1 - q2) / n2)


@np.errstate(all="ignore")
def welch(arm: Floats, reference: Floats, amount: float) -> Floats:
    """Welch's t test, from totals."""
    (n1, sum1, squares1), (n2, sum2, squares2) = arm, reference
    v1, v2 = (squares1 - sum1**2 / n1) / (n1 - 1) / n1, (squares2 - sum2**2 / n2) / (n2 - 1) / n2
    variance = np.where((n1 > 1) & (n2 > 1) & (v1 + v2 > 1e-13 * squares1 / n1**2), v1 + v2, 0)
    t = _scores(sum1 / n1 - sum2 / n2 - amount, variance)
    tail = stdtr(variance**2 / (v1**2 / (n1 - 1) + v2**2 / (n2 - 1)), -np.abs(t))
    return np.where(t == 0, 0, np.copysign(ndtri(np.maximum(tail, 1e-300)), t))


def log_rank(days: NDArray[Any], event: Bools, on_arm: Bools, ratio: float = 1.0, ties: bool = True) -> Floats:
    """The log-rank test of a hazard ratio, for participants on the last axis. It uses up `days`.

    Positive floats sort as their bits do, so one sort of integers carries both flags along in the two lowest bits.
    Without `ties`, events on the same day count one after the other.
    """
    keys = days.view(f"i{days.itemsize}")
    keys |= 3
    keys -= 2 * event.view(np.int8) + (~on_arm).view(np.int8)
    keys.sort(axis=-1)
    size, arm_size = keys.shape[-1], on_arm.sum(-1, keepdims=True).astype(days.dtype)
    last = np.flatnonzero(np.bitwise_and.reduce(keys.reshape(-1, size), 0) & 2 == 0).max(initial=0) + 1 if size else 0
    keys = keys[..., :last]
    own, died = (keys & 1).astype(days.dtype), (keys & 2 == 0).astype(days.dtype)
    at_risk, arm_at_risk = np.arange(size, size - last, -1, dtype=days.dtype), arm_size + own - own.cumsum(-1)
    weight = died
    if ties and last:
        place, new = np.arange(last), np.diff(keys >> 1, prepend=-1) != 0
        first = np.maximum.accumulate(np.where(new, place, 0), -1)
        end = np.minimum.accumulate(np.where(np.roll(new, -1, -1), place, last)[..., ::-1], -1)[..., ::-1]
        at_risk, arm_at_risk = at_risk[first], np.take_along_axis(arm_at_risk, first, -1)
        weight = died * (at_risk - (end + 1 - first)) / np.maximum(at_risk - 1, 1)
    share = arm_at_risk / (at_risk if ratio == 1 else arm_at_risk + (at_risk - arm_at_risk) / ratio)
    return _scores(np.vecdot(died, own - share), np.vecdot(weight * share, 1 - share))


def _scores(excess: Floats, variance: Floats) -> Floats:
    tells = variance > 0
    return np.where(tells, excess / np.sqrt(np.where(tells, variance, 1)), 0).astype(float)
