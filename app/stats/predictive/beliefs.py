"""Draws of a pair's parameters, from a conjugate posterior or a regression's."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.stats.arrays import Floats, Ints, pick
from app.stats.exact.distributions import Distribution, StudentT
from app.stats.exact.mixture import Mixture
from app.stats.exact.posterior import ExactPosterior
from app.stats.imputation.conjugate import Completions
from app.stats.models.regression.families import HazardFamily
from app.stats.models.regression.forecast import Forecast
from app.stats.predictive.pairs import Pairs
from app.stats.regression.arrays import Reals

TYPICAL = 40
"""How many of the latest participants a regression's hazards are averaged over."""


class Belief(NamedTuple):
    parameter: Floats
    """[draw, 2], measured from the origin of the totals. Hazards that change on `cuts` are [draw, 2, interval]."""
    spread: Reals | None = None
    """The sd of a continuous outcome."""
    imputed: Floats | None = None
    """[statistics, draw, 2]: the totals of pending outcomes that were imputed along with each draw."""
    cuts: tuple[float, ...] = ()
    correction: Floats | None = None
    """[2]: what imputing the missing outcomes adds to the sum of the others, if that is to have the mean of all."""


Beliefs = Callable[[np.random.Generator, Ints], Belief]
"""Given the numbers of the draws."""


def conjugate(
    observed: ExactPosterior,
    completions: Completions | None,
    pairs: Pairs,
    pair: int,
    totals: Floats,
    worth: list[Floats] | None,
) -> Beliefs:
    """`worth` is, for each arm of a continuous endpoint, the weight on the mean in each component of its prior."""
    arms, origin = pairs.arms[pair], observed.origin[pairs.trial[pair], None]
    added = awaited = correction = None
    if completions:
        added, awaited = (completions.added(pairs.groups[pair], only)[..., arms] for only in (False, True))
        whole, coming = (totals[:2] + each[:2].mean(1) for each in (added, awaited))
        correction = whole[1] * coming[0] / np.maximum(whole[0], 1) - coming[1]

    def beliefs(rng: np.random.Generator, draws: Ints) -> Belief:
        known = totals[:, None] if added is None else totals[:, None] + added.take(draws, 1, mode="wrap")
        imputed = None if awaited is None else awaited.take(draws, 1, mode="wrap")
        if worth is None:
            return Belief(
                observed.update(known, origin, arms).draw(rng, (len(draws), 2)), None, imputed, (), correction
            )
        known = np.broadcast_to(known, (len(known), len(draws), 2))
        sides = [
            _mean_and_sd(observed.update(known[..., side], origin, arm), known[0, :, side], worth[arm], rng)
            for side, arm in enumerate(arms)
        ]
        mean, sd = np.stack(sides, -1)
        return Belief(mean, sd, imputed, (), correction)

    return beliefs


def _mean_and_sd(posterior: Distribution, count: Floats, worth: Floats, rng: np.random.Generator) -> Floats:
    mixture = Mixture.of(posterior)
    chosen = pick(mixture.weights, rng.random(len(count)))
    t = mixture.components[np.arange(len(count)), chosen]
    assert isinstance(t, StudentT)
    error = t.scale * np.sqrt(t.freedom / rng.chisquare(t.freedom))
    return np.stack([t.location + error * rng.standard_normal(len(count)), error * np.sqrt(worth[chosen] + count)])


def regression(forecast: Forecast, pairs: Pairs, pair: int, origin: float) -> Beliefs:
    arms, family = pairs.arms[pair], forecast.view.fit.family

    def beliefs(rng: np.random.Generator, draws: Ints) -> Belief:
        if not isinstance(family, HazardFamily):
            parameter = forecast.parameters[arms].take(draws, 1, mode="wrap").T - origin
            return Belief(parameter, forecast.spread.take(draws, mode="wrap")[:, None] if family.own else None)
        some, typical = replace(forecast, x=forecast.x.take(draws, 1, mode="wrap")), pairs.members(pair)[0][-TYPICAL:]
        hazards = [some.law(typical, np.full(len(typical), arm)).mean(1).T for arm in arms]
        return Belief(np.stack(hazards, 1), cuts=tuple(family.cuts))

    return beliefs
