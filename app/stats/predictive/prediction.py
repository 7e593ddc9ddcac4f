"""One predictive probability for a batch of trials, by the most exact method that its model allows."""

from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from app.stats.arrays import Estimate, Floats, Ints
from app.stats.evidence import Evidence
from app.stats.exact.posterior import ExactPosterior
from app.stats.imputation.conjugate import ImputedPosterior
from app.stats.models.conjugate import Conjugate
from app.stats.models.regression.forecast import Forecast
from app.stats.models.regression.mixture import AveragedRegression
from app.stats.models.regression.posterior import RegressionPosterior
from app.stats.predictive import beliefs, enumeration, reweighting, sampling
from app.stats.predictive.beliefs import Beliefs
from app.stats.predictive.final import Final, Prospects
from app.stats.predictive.follow_up import FollowUps
from app.stats.predictive.pairs import Pairs
from app.stats.priors.forms import flattened

CLOSED_FORM = ("conjugate", "incidence")
"""The kinds of model whose final posterior follows from the totals of the two arms alone."""
APPROXIMATED = ("regression", "emax")
"""The kinds that would have to be fitted again to every completed data set."""
SAMPLED_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Prediction:
    evidence: Evidence
    model: str
    reference: Ints
    final: Final
    draws: int | None

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.evidence.cut, self.reference)

    def in_this_trial(self, future: Floats, arrivals: Floats, newcomers: Floats) -> Estimate:
        cut, totals = self.pairs.cut, self._totals
        pending = self.pairs.count(cut.awaited(self._endpoint))
        prospects = Prospects(totals, pending, future, arrivals, self._exposure, fresh=False)
        if self._exact is None and self.final.test == "posterior":
            return self._approximate(reweighting.in_this_trial(self.pairs, self._endpoint, prospects, newcomers))
        return self._predict(prospects)

    def in_a_new_trial(self, size: int) -> Estimate:
        """Of the two arms alone, randomized equally."""
        sizes, count, posterior = (size - size // 2, size // 2), len(self.pairs), self.evidence.posterior(self.model)
        if isinstance(posterior, RegressionPosterior) and self.final.test == "proportions":
            return posterior.pair_average(self.reference, enumeration.power(self.final, sizes))
        none, future = np.zeros_like(self._totals), np.tile(np.array(sizes, float), (count, 1))
        return self._predict(Prospects(none, none[0], future, np.full(count, size), self._exposure, fresh=True))

    def at_events(self, events: int) -> Estimate:
        if self._exact is None:
            return self._approximate(reweighting.at_events(self.pairs, self._totals[1].sum(1), events))
        hazards = self._exact.update(self._totals, np.zeros(1), self.pairs.arms)
        return self.pairs.placed(enumeration.case_split(self._final, hazards, self._totals, events, self.pairs.arms))

    @property
    def _endpoint(self) -> str:
        return self.evidence.models[self.model].endpoint

    @cached_property
    def _exact(self) -> ExactPosterior | None:
        if self.evidence.models[self.model].kind not in CLOSED_FORM:
            return None
        posterior = self.evidence.posterior(self.model)
        exact = posterior.observed if isinstance(posterior, ImputedPosterior) else posterior
        assert isinstance(exact, ExactPosterior)
        return exact

    @cached_property
    def _final(self) -> Final:
        update = self._exact.update if self._exact else None
        return replace(self.final, update=update, tolerance=self.evidence.effort.precision.exact)

    @cached_property
    def _totals(self) -> Floats:
        return self.pairs.pool(self._exact.totals if self._exact else self.pairs.cut.totals(self._endpoint))

    @property
    def _exposure(self) -> Floats:
        return np.asarray(self._totals[-1].sum(1) / np.maximum(self._totals[0].sum(1), 1))

    def _predict(self, prospects: Prospects) -> Estimate:
        pairs, posterior, exact = self.pairs, self.evidence.posterior(self.model), self._exact
        found, sampled = Estimate.exact(np.full(len(pairs), np.nan)), np.ones(len(pairs), bool)
        kind = self.evidence.endpoint(self.model).type if exact else pairs.cut.endpoints[self._endpoint].type
        if exact and kind == "binary":
            imputed = posterior.completions if isinstance(posterior, ImputedPosterior) else [None] * len(self.reference)
            sampled = np.array([each is not None for each in imputed])[pairs.trial]
            some, coming = np.flatnonzero(~sampled), prospects.pending + prospects.future
            rates = exact.update(self._totals[:, some], np.zeros(1), pairs.arms[some])
            found.value[some], found.error[some] = enumeration.binary(
                self._final, rates, prospects.totals[:, some], coming[some], pairs.arms[some]
            )
        follow_ups = FollowUps(pairs, self._endpoint, prospects) if kind == "time_to_event" else None
        for pair in np.flatnonzero(sampled & self._defined).tolist():
            found.value[pair], found.error[pair] = self._sample(kind, prospects, follow_ups, pair)
        return pairs.placed(found)

    @cached_property
    def _defined(self) -> Floats:
        """[C]: whether both arms have a posterior, as far as that is known before drawing."""
        if self._exact is None:
            return np.ones(len(self.pairs), bool)
        origin = self._exact.origin[self.pairs.trial, None]
        return np.asarray(~np.isnan(self._exact.update(self._totals, origin, self.pairs.arms).spread()).any(1))

    def _sample(self, kind: str, prospects: Prospects, follow_ups: FollowUps | None, pair: int) -> tuple[float, float]:
        pairs, effort, trial = self.pairs, self.evidence.effort, self.pairs.trial[pair]
        if (source := self._beliefs(pair)) is None:
            return np.nan, 0.0
        seed = [int(effort.seeds[trial]), crc32(self.model.encode()), int(pairs.population[pair]), *pairs.arms[pair]]
        rng, follow_up = np.random.default_rng(seed), follow_ups[pair] if follow_ups else None
        final = replace(self._final, tolerance=max(self._final.tolerance, SAMPLED_TOLERANCE))

        def statistics(draws: Ints) -> Floats:
            belief = source(rng, draws)
            if follow_up and final.test == "log_rank":
                return follow_up.log_rank(final, belief, rng)
            totals = (
                follow_up.totals(belief, rng) if follow_up else sampling.completed(kind, prospects, pair, belief, rng)
            )
            if belief.correction is not None and final.test == "posterior" and not prospects.fresh:
                totals = sampling.corrected(totals, belief.correction)
            return sampling.statistics_of(final, totals, pairs.arms[pair], self._origin[trial])

        if not (prospects.pending[pair].any() or prospects.future[pair].any()):
            return sampling.share_that_succeeds(final, statistics, 0, 1, 1)[0], 0.0
        size = len(follow_up.days) if follow_up else 10
        return sampling.share_that_succeeds(final, statistics, effort.precision.sampled, self.draws, size)

    @cached_property
    def _origin(self) -> Floats:
        return self.pairs.cut.origin(self._endpoint)

    def _beliefs(self, pair: int) -> Beliefs | None:
        posterior, trial = self.evidence.posterior(self.model), int(self.pairs.trial[pair])
        if self._exact:
            completions = posterior.completions[trial] if isinstance(posterior, ImputedPosterior) else None
            return beliefs.conjugate(self._exact, completions, self.pairs, pair, self._totals[:, pair], self._worth)
        assert isinstance(posterior, RegressionPosterior | AveragedRegression)
        if (key := (trial, int(self.pairs.population[pair]))) not in self._forecasts:
            effort = self.evidence.effort
            rng = np.random.default_rng([int(effort.seeds[trial]), crc32(self.model.encode()), key[1]])
            self._forecasts.clear()
            count = self.draws or round(0.25 / effort.precision.sampled**2)
            self._forecasts[key] = posterior.forecast(trial, count, rng, key[1])
        forecast = self._forecasts[key]
        return beliefs.regression(forecast, self.pairs, pair, self._origin[trial]) if forecast else None

    @cached_property
    def _forecasts(self) -> dict[tuple[int, int], Forecast | None]:
        """The latest, which the arms of one trial and population share."""
        return {}

    @cached_property
    def _worth(self) -> list[Floats] | None:
        model, endpoint = self.evidence.models[self.model], self.evidence.endpoint(self.model)
        if not isinstance(model, Conjugate) or endpoint.type != "continuous":
            return None
        return [flattened(model.prior_for(endpoint, arm)).parameters[2] for arm in self.pairs.cut.layout.arms]

    def _approximate(self, units: reweighting.Units) -> Estimate:
        posterior = self.evidence.posterior(self.model)
        return self.pairs.placed(reweighting.predict(posterior, self.pairs, self.reference, self.final, units))
