"""A mixture prior on a regression's treatment effects: one fit for each component, and their posterior weights.

The fits differ only in the prior of those effects, so the ratio of two marginal likelihoods follows from their draws,
by bridge sampling (Meng and Wong, 1996). Each is bridged to one fit whose prior covers all the others.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from app.errors import Problem
from app.stats.arrays import Estimate, Floats, Ints
from app.stats.averaging import MixturePosterior
from app.stats.models.regression.effects import Effect
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.forecast import Forecast
from app.stats.models.regression.posterior import RegressionPosterior
from app.stats.priors.effects import normals
from app.stats.priors.forms import Prior

_HALVINGS = 12


class AveragedRegression(MixturePosterior[RegressionPosterior]):
    def forecast(self, trial: int, count: int, rng: np.random.Generator, population: int = 0) -> Forecast | None:
        """Each draw comes from a component, chosen by its posterior probability."""
        one = self[np.array([trial])].components
        shares = rng.multinomial(count, self.weigh(one, None).value[:, 0, population, 0])
        parts = [each.forecast(0, size, rng, population) for each, size in zip(one, shares, strict=True) if size]
        if not (found := list(filter(None, parts))):
            return None
        return replace(found[0], x=rng.permutation(np.hstack([each.x for each in found]), axis=1))


def with_effect_priors(
    priors: Mapping[str, Prior], fit: Callable[[tuple[Effect, ...]], RegressionPosterior]
) -> RegressionPosterior | AveragedRegression:
    """`fit` is given the terms to put after the model's own."""
    weights, effects = normals(priors)
    if len(weights) > 1:
        means, sds = effects.transpose(2, 0, 1)
        covers = ((sds + np.abs(means - means[:, None])) <= sds[:, None]).all((1, 2))
        if not covers.any():
            centre = means.mean(0)
            wide = np.stack([centre, np.sqrt((sds**2 + (means - centre) ** 2).mean(0))], -1)
            weights, effects, covers = np.append(weights, 0), np.concatenate([effects, [wide]]), np.append(covers, True)
    fits = [
        fit(tuple(Effect(arms=(arm,), mean=mean, sd=sd) for arm, (mean, sd) in zip(priors, each, strict=True)))
        for each in effects.tolist()
    ]
    if len(fits) == 1:
        return fits[0]
    layout = fits[0].trials[0].layout
    for number, each in enumerate(fits):
        for trial in each.trials:  # Their errors are added up as independent.
            trial.seed = (trial.seed[0], trial.seed[1] + number)
    return AveragedRegression(fits, _Weights(weights, effects, int(covers.argmax())), layout.available.shape, _HALVINGS)


def overlaps(priors: Mapping[str, Prior], terms: Sequence[Effect]) -> Iterator[Problem]:
    for arm in priors:
        if any(not term.others and arm in (term.positions or term.arms or [arm]) for term in terms):
            yield Problem(
                "a term also gives this arm an effect, so the prior would be of only a part", f"effect_priors.{arm}"
            )


def describe_effects(priors: Mapping[str, Prior]) -> str:
    return "".join(f" Against the control, {arm} has instead {prior.describe()}." for arm, prior in priors.items())


def estimated_effect(posterior: RegressionPosterior, arm: str) -> tuple[float, float, int] | None:
    """Of the first trial: the mean and sd of the term that is the arm's alone, and the two arms' outcomes."""
    trial = posterior.trials[0]
    pair, terms = [trial.layout.control, trial.layout.arms.index(arm)], trial.settings.terms
    if (view := trial.view(0, 1 << pair[0] | 1 << pair[1])) is None:
        return None
    sizes = np.bincount(trial.people.arm[view.fit.included], minlength=len(trial.layout.arms))[pair]
    draws, values = view.fit.sampler.draws, _effect_draws(view.fit, len(terms) - terms.index(Effect(arms=(arm,))))[0]
    mean = draws.average(values)[0]
    return (float(mean), float(np.sqrt(draws.average((values - mean) ** 2)[0])), sizes.sum()) if sizes.all() else None


def _effect_draws(fit: Fit, count: int) -> Floats:
    """[count, draw]: the coefficients of the last terms, each of which has one."""
    return fit.sampler.draws.x[-count:].astype(float)


@dataclass(frozen=True)
class _Weights:
    prior: Floats
    effects: Floats
    bridge: int
    _found: dict[Fit, Any] = field(default_factory=dict)

    def __call__(self, components: Sequence[RegressionPosterior], compared: Ints | None) -> Estimate:
        layout = components[0].trials[0].layout
        shape = (len(components[0].trials), *layout.available.shape)
        wanted = np.broadcast_to(1 << np.arange(shape[2]) if compared is None else compared, shape)
        found = np.zeros((2, len(components), *shape))
        found[0] = self.prior[:, None, None, None]
        for (trial, population, arm), arms in np.ndenumerate(wanted):
            trials = [each.trials[trial] for each in components]
            views = [each.view(population, int(arms), compared is not None) for each in trials]
            if len(fits := [view.fit for view in views if view]) == len(views):
                if fits[0] not in self._found:
                    self._found[fits[0]] = self._precise(fits, trials[0].fail)
                found[:, :, trial, population, arm] = self._found[fits[0]]
        return Estimate(*found)

    def _precise(self, fits: Sequence[Fit], fail: Callable[[str], None]) -> tuple[Floats, Floats]:
        while True:
            ratios, doubts = np.array([self._ratio(fits, index) for index in range(len(fits))]).T
            total = self.prior @ ratios
            weights, own = self.prior * ratios / total, self.prior * doubts / total
            errors = np.sqrt((((np.eye(len(fits)) - weights[:, None]) * own) ** 2).sum(1))
            if (excess := errors.max() / fits[0].sampler.precision) <= 1:
                return weights, errors
            if not sum(fit.sampler.extend(excess**2) for fit in fits):
                fail("the weights of the prior's components could not be drawn to the precision needed")
                return weights, errors

    def _ratio(self, fits: Sequence[Fit], index: int) -> tuple[float, float]:
        """A fit's marginal likelihood over the bridge's, and its standard error."""
        if index == self.bridge:
            return 1.0, 0.0
        own, wide = fits[index], fits[self.bridge]
        own_odds, wide_odds = (self._log_prior(index, fit) - self._log_prior(self.bridge, fit) for fit in (own, wide))
        ratio, least = 1.0, 1e-12
        for _ in range(6):
            top, top_error = map(float, wide.sampler.draws.average(expit(wide_odds - np.log(ratio))))
            bottom, bottom_error = map(float, own.sampler.draws.average(expit(np.log(ratio) - own_odds)))
            # A share that no draw shows has the error of a single draw.
            top, bottom = max(top, least), max(bottom, least)
            top_error = np.hypot(top_error, 1 / len(wide_odds))
            scale, ratio = ratio / bottom, max(ratio * top / bottom, 1e-4)
        return scale * top, float(scale * np.hypot(top_error, top * bottom_error / bottom))

    def _log_prior(self, index: int, fit: Fit) -> Floats:
        mean, sd = self.effects[index].T[..., None]
        return np.asarray((-(((_effect_draws(fit, len(mean)) - mean) / sd) ** 2) / 2 - np.log(sd)).sum(0))
