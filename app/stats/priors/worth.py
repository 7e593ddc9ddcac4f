"""What a prior says and how much it is worth: its summary, and its effective sample size.

ELIR is the expected ratio of the prior's local information to that of one observation (Neuenschwander et al., 2020).
"""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import expit

from app.stats.arrays import Floats
from app.stats.priors.families import BetaPrior, GammaPrior, NormalPrior
from app.stats.priors.forms import Flat

QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}
_NODES, _WEIGHTS = leggauss(6)
_SHARES = expit(np.linspace(-26, 26, 105))


def summary(prior: Flat, unit_sd: float | None = None) -> dict[str, Any]:
    """Sizes are in participants, or in exposure for a rate. An effect has none without the sd of one observation."""
    mixture = prior.distribution
    quantiles = dict(zip(QUANTILES, mixture.quantile(np.array([*QUANTILES.values()])).tolist(), strict=True))
    moment, elir = effective_sizes(prior, unit_sd)
    moments = {"mean": float(mixture.mean()), "sd": float(np.sqrt(mixture.variance()))}
    return moments | quantiles | {"ess_moment": moment, "ess_elir": elir}


def effective_sizes(prior: Flat, unit_sd: float | None = None) -> tuple[float | None, float | None]:
    """By moments, and ELIR. ELIR does not exist where a shape is below 1, and is not given if negative."""
    mixture, parameters = prior.distribution, prior.parameters
    mean, variance = float(mixture.mean()), float(mixture.variance())
    edges = np.unique(mixture.components.quantile(_SHARES[:, None]))
    if prior.family is BetaPrior:
        edges = edges[edges < 1 - 1e-13]
    half = np.diff(edges)[:, None] / 2
    x, lengths = (edges[:-1, None] + half * (1 + _NODES)).reshape(-1, 1), (half * _WEIGHTS).ravel()
    unit: Floats | float
    if prior.family is BetaPrior:
        (a, b), moment = parameters, mean * (1 - mean) / variance - 1
        if parameters.min() < 1:
            return moment, None
        own, score, unit = b * (a > 1) + a * (b > 1), (a - 1) / x - (b - 1) / (1 - x), x * (1 - x)
    elif prior.family is GammaPrior:
        (shape, rate), moment = parameters, mean / variance
        if shape.min() < 1:
            return moment, None
        own, score, unit = rate * (shape > 1), (shape - 1) / x - rate, x
    else:
        if (sd := float(prior.weights @ parameters[1]) if prior.family is NormalPrior else unit_sd) is None:
            return None, None
        precision = 1 / mixture.components.variance()
        moment, own, score, unit = sd**2 / variance, sd**2 * precision, (parameters[0] - x) * precision, sd**2
    # A mixture's information is its components', less the variance of their scores.
    densities = prior.weights * np.exp(mixture.components.log_density(x))
    centre = (densities * score).sum(1, keepdims=True) / np.maximum(densities.sum(1, keepdims=True), 1e-300)
    elir = float(prior.weights @ own - lengths @ (densities * (score - centre) ** 2 * unit).sum(1))
    return moment, elir if elir >= 0 else None
