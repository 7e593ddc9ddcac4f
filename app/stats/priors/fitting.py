"""The mixture that is closest to a distribution, by maximum likelihood on weighted points.

Shapes stay above 1, so that the density is bounded and has an effective sample size by ELIR.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.special import betaln, digamma, expit, gammaln, log_expit

from app.stats.arrays import Floats
from app.stats.priors.families import BetaPrior, EffectPrior, GammaPrior, NormalPrior, NormalSettings, Single
from app.stats.priors.forms import Flat
from app.stats.regression.arrays import Reals

Family = Literal["beta", "gamma", "normal", "effect"]

MOST_COMPONENTS = 5
WORTHWHILE = 5e-4
"""A further component must take this much off the Kullback-Leibler divergence."""
_SHARES = expit(np.linspace(-9, 9, 300))
_DIGITS = 6
_LEAST_SHAPE = 1.01


def single(family: Family, first: float, second: float, unit_sd: float | None = None) -> Single:
    """From two shapes, a shape and a rate, or a mean and its sd. Normal needs the sd between participants too."""
    if family == "normal":
        assert unit_sd
        weight = _rounded(max((unit_sd / second) ** 2, 1e-6))
        return NormalPrior(normal=NormalSettings(mean=_rounded(first, second), sd=_rounded(unit_sd), weight=weight))
    if family == "effect":
        return EffectPrior(mean=_rounded(first, second), sd=_rounded(second))
    shrunk = min(1, 1e6 / max(first, second if family == "beta" else 0))
    pair = (_rounded(max(first * shrunk, 1e-6)), _rounded(max(second * shrunk, 1e-6 * (family == "beta"))))
    return BetaPrior(beta=pair) if family == "beta" else GammaPrior(gamma=pair)


def natural(family: Family, link: Floats) -> Floats:
    return np.asarray(expit(link) if family == "beta" else np.exp(link) if family == "gamma" else link)


def fit_mixture(
    family: Family, link: Reals, weights: Reals, components: int | None = None, unit_sd: float | None = None
) -> tuple[Flat, float]:
    """From draws of the log odds, log rate, mean or effect: the mixture, and the largest gap between the two CDFs."""
    order = link.argsort()
    link, weights = link[order].astype(float), weights.ravel()[order]
    cumulative = np.maximum.accumulate(weights.cumsum())
    ends = np.unique(np.append(cumulative[:-1].searchsorted(_SHARES), len(link) - 1))
    starts = np.append(0, ends[:-1] + 1)
    points, mass = np.add.reduceat(link, starts) / (ends + 1 - starts), np.diff(cumulative[ends], prepend=0)
    mass /= mass.sum()
    centre = float(mass @ points) if family != "beta" else 0.0
    unit = float(np.sqrt(mass @ (points - centre) ** 2)) if family in ("normal", "effect") else 1.0

    best, height = np.empty((3, 0)), -np.inf
    for count in [components] if components else range(1, MOST_COMPONENTS + 1):
        z = (points - centre) / unit
        climbs = (_climb(family, z, mass, start) for start in _starts(family, z, mass, count))
        found, new_height = max(climbs, key=lambda each: each[1])
        if new_height - height < WORTHWHILE:
            break
        best, height = found, new_height
    shares, first, second = np.exp(best)
    if family in ("normal", "effect"):
        first, second = centre + unit * best[1], unit * second
    else:
        first, second = first + _LEAST_SHAPE, second + _LEAST_SHAPE if family == "beta" else second / np.exp(centre)
    rounded = (shares / shares.sum()).round(_DIGITS)
    rounded[rounded.argmax()] += 1 - rounded.sum()
    rows = [(rounded[at], single(family, first[at], second[at], unit_sd), True) for at in np.argsort(-shares)]
    prior = Flat.of(rows)
    return prior, float(np.abs(prior.distribution.cdf(natural(family, link[ends])) - cumulative[ends]).max())


def _climb(family: Family, z: Floats, mass: Floats, at: Floats) -> tuple[Floats, float]:
    """[3, count]: log weights and two parameters, by damped Fisher scoring. Also the mean log density."""
    damping = 1e-3
    height, scores = _scored(family, z, mass, at)
    for _ in range(150):
        information = (scores * mass) @ scores.T
        ridge = np.diag(damping * information.diagonal() + 1e-9)
        step = np.linalg.solve(information + ridge, scores @ mass).reshape(at.shape)
        trial = at + step / max(1, np.abs(step).max())
        new_height, new_scores = _scored(family, z, mass, trial)
        if (gain := new_height - height) > 0:
            at, height, scores, damping = trial, new_height, new_scores, damping / 5
        else:
            damping = max(damping * 10, 1e-4)
        if 0 < gain < 2e-7 or damping > 1e4:
            break
    return at, height


def _starts(family: Family, z: Floats, mass: Floats, count: int) -> Iterator[Floats]:
    """From narrow to wide: about one centre, and moving up into a long tail."""
    mean, steps = mass @ z, np.arange(count)
    sd = np.sqrt(mass @ (z - mean) ** 2)
    yield _start(family, mean + 0 * steps, sd * 1.7 ** (steps - 0.65 * (count - 1)))
    if count > 1:
        yield _start(family, mean + sd * steps * (steps - 1) / 2, sd * 0.5 * 2.0 ** np.minimum(steps, 1))


def _start(family: Family, centre: Floats, sds: Floats) -> Floats:
    if family == "beta":
        shapes = [(1 + np.exp(side * centre)) / sds**2 for side in (1, -1)]
        first, second = np.log(np.maximum(np.array(shapes) - 0.5, 0.2))
    elif family == "gamma":
        shape = 1.2 + 1 / sds**2
        first, second = np.log(shape - 1), digamma(shape) - centre
    else:
        first, second = centre, np.log(sds)
    return np.array([-0.5 * np.arange(len(sds)), first, second])


def _scored(family: Family, z: Floats, mass: Floats, at: Floats) -> tuple[float, Floats]:
    """The mean log density on the link scale, and each point's gradient [3 * count, points]."""
    shares, first, second = np.exp(at)[..., None]
    if family == "beta":
        a, b, up, down = first + _LEAST_SHAPE, second + _LEAST_SHAPE, log_expit(z), log_expit(-z)
        heights, both = a * up + b * down - betaln(a, b), digamma(a + b)
        slopes = first * (up - digamma(a) + both), second * (down - digamma(b) + both)
    elif family == "gamma":
        shape, standard = first + _LEAST_SHAPE, z + at[2, :, None]
        heights = shape * standard - np.exp(standard) - gammaln(shape)
        slopes = first * (standard - digamma(shape)), shape - np.exp(standard)
    else:
        standard = (z - at[1, :, None]) / second
        heights, slopes = -(standard**2) / 2 - at[2, :, None], (standard / second, standard**2 - 1)
    shares, top = shares / shares.sum(), heights.max(0)
    parts = shares * np.exp(heights - top)
    total = parts.sum(0)
    parts /= total
    return float(mass @ (top + np.log(total))), np.concatenate([parts - shares, parts * slopes[0], parts * slopes[1]])


def _rounded(value: float, spread: float | None = None) -> float:
    """To some digits of itself, or of its spread."""
    return round(float(value), _DIGITS - 1 - int(np.floor(np.log10(spread or value))))
