"""Descriptive 95% confidence intervals from summaries of outcomes. They allow for no adaptation or repeated look."""

import math
from typing import NamedTuple

from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from app.engine.results import Row

TAIL = 0.025
Z = float(ndtri(1 - TAIL))


class Interval(NamedTuple):
    value: float | None = None
    lower: float | None = None
    upper: float | None = None


def of_arm(seen: Row) -> Interval:
    """Wilson's for a proportion, Garwood's for events over an exposure, and Student's for a mean."""
    if not seen["n"] or seen.get("exposure") == 0:
        return Interval()
    if "exposure" in seen:
        events, exposure = seen["events"], seen["exposure"]
        lower = float(gammaincinv(events, TAIL)) if events else 0.0
        return Interval(events / exposure, lower / exposure, float(gammaincinv(events + 1, 1 - TAIL)) / exposure)
    if "events" in seen:
        events, n = seen["events"], seen["n"]
        centre, half = events + Z**2 / 2, Z * math.sqrt(events * (n - events) / n + Z**2 / 4)
        return Interval(events / n, max((centre - half) / (n + Z**2), 0), min((centre + half) / (n + Z**2), 1))
    return _student(seen["mean"], [seen])


def of_contrast(arm: Row, other: Row) -> Interval:
    """Newcombe's for a difference in proportions, the exact one for a ratio of rates, and Welch's for means."""
    (first, low, high), (second, other_low, other_high) = of_arm(arm), of_arm(other)
    if first is None or second is None:
        return Interval()
    if "exposure" in arm:
        own, others = arm["events"], other["events"]
        if not own + others:
            return Interval()
        lower = float(betaincinv(own, others + 1, TAIL)) if own else 0.0
        upper = float(betaincinv(own + 1, others, 1 - TAIL)) if others else 1.0
        scale = other["exposure"] / arm["exposure"]
        shares = (own / (own + others), lower, upper)
        return Interval(*(scale * share / (1 - share) if share < 1 else math.inf for share in shares))
    if "events" not in arm:
        return _student(first - second, [arm, other])
    below = math.hypot(first - (low or 0), (other_high or 0) - second)
    above = math.hypot((high or 0) - first, second - (other_low or 0))
    return Interval(first - second, first - second - below, first - second + above)


def _student(value: float, samples: list[Row]) -> Interval:
    if any(each["sd"] is None for each in samples) or not any(each["sd"] for each in samples):
        return Interval(value)
    variances = [each["sd"] ** 2 / each["n"] for each in samples]
    total = sum(variances)
    freedom = 1 / sum((each / total) ** 2 / (seen["n"] - 1) for each, seen in zip(variances, samples, strict=True))
    half = float(stdtrit(freedom, 1 - TAIL)) * math.sqrt(total)
    return Interval(value, value - half, value + half)
