"""Priors on the effects of arms against the control, for the models that have such effects."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from app.errors import Problem
from app.stats.arrays import Floats
from app.stats.endpoints import Endpoint
from app.stats.layout import NO_ARM, Layout
from app.stats.part import unknown
from app.stats.priors.families import EffectPrior
from app.stats.priors.forms import Borrowed, Prior, flattened

MAX_FITS = 25
LARGEST_LOG_RATIO = 100


def normals(priors: Mapping[str, Prior]) -> tuple[Floats, Floats]:
    """Each combination of one component an arm: its weight [C], and its means and sds [C, arms, 2]."""
    combinations = list(product(*(flattened(prior).rows for prior in priors.values())))
    weights = [math.prod(weight for weight, *_ in rows) for rows in combinations]
    return np.array(weights), np.array([[prior.parameters for _, prior, _ in rows] for rows in combinations])


def effect_problems(priors: Mapping[str, Prior], layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
    for arm, prior in priors.items():
        field, flat = f"effect_priors.{arm}", flattened(prior)
        if arm not in layout.arms:
            yield Problem(unknown("arm", arm, layout.arms), field)
        elif layout.control in (NO_ARM, layout.arms.index(arm)):
            yield Problem("an effect sets an arm that is not the control against the control", field)
        elif endpoint.type == "categorical":
            yield Problem("an arm has no one effect on a categorical endpoint", field)
        elif flat.family is not EffectPrior:
            yield Problem(f"an effect needs the prior {EffectPrior.form}, or a mixture of those", field)
        elif endpoint.type != "continuous" and np.abs(flat.parameters).max() > LARGEST_LOG_RATIO:
            yield Problem(f"the effect is a log ratio, so its mean and sd are at most {LARGEST_LOG_RATIO}", field)
        elif endpoint.type == "continuous" and _lacks_vague(prior):
            yield Problem("a difference in means has units, so state the `vague` prior", field)
    if math.prod(len(flattened(prior).priors) for prior in priors.values()) > MAX_FITS:
        yield Problem(f"each combination of components needs a fit, and the limit is {MAX_FITS}", "effect_priors")


def _lacks_vague(prior: Prior) -> bool:
    return isinstance(prior, Borrowed) and ((prior.weight < 1 and not prior.vague) or _lacks_vague(prior.borrow))
