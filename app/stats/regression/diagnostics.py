"""Whether a set of draws can be trusted."""

from dataclasses import dataclass

import numpy as np

from app.stats.regression.arrays import Reals

LEAST_EFFICIENCY = 0.2
LARGEST_PARETO_K = 0.7
LARGEST_R_HAT = 1.05
LARGEST_DIVERGENT_SHARE = 0.01


@dataclass(frozen=True)
class Diagnostics:
    """How a posterior was computed. It must not be used if there are `failures`."""

    method: str
    draws: int
    measures: dict[str, float]
    failures: tuple[str, ...] = ()


def efficiency(weights: Reals) -> float:
    """The effective sample size of importance weights, as a share of their number."""
    return float(weights.sum() ** 2 / np.vdot(weights, weights) / weights.size)


def pareto_k(weights: Reals) -> float:
    """The shape of the weights' upper tail, by Zhang and Stephens (2009) with the prior of Vehtari et al. (2024)."""
    count = int(min(weights.size / 5, 3 * np.sqrt(weights.size)))
    largest = np.sort(np.partition(weights.ravel(), -count - 1)[-count - 1 :])
    tail = largest[1:] - largest[0]
    points = 30 + int(np.sqrt(count))
    thetas = 1 / tail[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * tail[count // 4])
    shapes = np.log1p(-thetas[:, None] * tail).mean(axis=1)
    profile = count * (np.log(-thetas / shapes) - shapes)
    support = np.exp(profile - profile.max())
    shape = np.log1p(-(thetas @ support) / support.sum() * tail).mean()
    return float((count * shape + 5) / (count + 10))


def r_hat(trace: Reals) -> float:
    """The largest split R-hat in a trace with the shape (quantity, step, chain)."""
    half = trace.shape[1] // 2
    halves = np.concatenate([trace[:, :half], trace[:, half : 2 * half]], axis=2)
    within = halves.var(axis=1, ddof=1, dtype=float).mean(axis=1)
    between = halves.mean(axis=1, dtype=float).var(axis=1, ddof=1)
    return float(np.sqrt((half - 1) / half + between / within).max())
