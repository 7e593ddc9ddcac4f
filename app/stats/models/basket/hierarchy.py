"""A normal hierarchy on a lattice: H hypotheses about the common mean and sd, each with a law for a type's effect."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.stats.arrays import Floats
from app.stats.models.basket.lattice import Lattice
from app.stats.regression.terms import HalfNormal, InverseGamma

LARGEST_SD = 1000.0
"""A learnt sd above this counts as infinite, so that every rate is 0 or 1."""


@dataclass(frozen=True)
class Priors:
    """With chance `exchangeable` an effect is Normal(mu, sd²), where mu ~ `mean`. Otherwise it follows `alone`."""

    mean: tuple[float, float]
    sd: float | HalfNormal | InverseGamma
    alone: tuple[float, float]
    exchangeable: float
    types: int


class Hierarchy(NamedTuple):
    lattice: Lattice
    prior: Floats
    """[H]"""
    laws: Floats
    """[H, G]"""
    alone: Floats
    """[G]: the part of every law that is not exchangeable."""


@lru_cache(maxsize=16)
def hierarchy(priors: Priors, step: float, log_sd_step: float) -> Hierarchy:
    sds, chances = _sds(priors, step, log_sd_step)
    spread = np.hypot(priors.mean[1], sds[sds < np.inf].max(initial=0))
    lattice = Lattice(step, max(abs(priors.mean[0]) + 5 * spread, abs(priors.alone[0]) + 5 * priors.alone[1]))
    alone = (1 - priors.exchangeable) * lattice.normal(*priors.alone)
    if not priors.exchangeable:
        return Hierarchy(lattice, np.ones(1), alone[None], alone)
    of_mean, prior, laws = lattice.normal(*priors.mean), [], []
    for sd, chance in zip(sds, chances, strict=True):
        if sd == np.inf:
            prior.append(np.array([chance]))
            laws.append(np.isin(lattice.places, lattice.places[[0, -1]])[None] / 2)
        else:
            prior.append(chance * of_mean[of_mean > 1e-40])
            laws.append(lattice.normal(lattice.nodes[of_mean > 1e-40], max(sd, 1e-6 * step)))
    return Hierarchy(lattice, np.concatenate(prior), priors.exchangeable * np.concatenate(laws) + alone, alone)


def _sds(priors: Priors, step: float, log_step: float) -> tuple[Floats, Floats]:
    """The trapezoid rule in the log sd. What lies beyond its ends goes to an sd of zero and one of infinity."""
    if isinstance(scale := priors.sd, float):
        return np.array([scale]), np.ones(1)
    log_step /= np.sqrt(2 * priors.types + 4 * (scale.shape if isinstance(scale, InverseGamma) else 1))
    edges = np.arange(np.log(step / 4), np.log(LARGEST_SD), log_step)
    middles, low, high = edges[1:] - log_step / 2, scale.below(np.exp(edges[0])), scale.below(np.exp(edges[-1]))
    height = scale.log_density(middles)
    density = np.exp(height - height.max())
    chances = np.array([low, *(high - low) * density / density.sum(), 1 - high])
    return np.array([0, *np.exp(middles), np.inf])[chances > 1e-12], chances[chances > 1e-12]
