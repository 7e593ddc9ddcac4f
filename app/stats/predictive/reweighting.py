"""For each pair under a regression or an Emax curve: the draws to reweight, and the data that its fit has to come.

Those are the data of every arm and subtype that the fit reads, since it may borrow from any of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import contrast
from app.stats.models.emax import Curves
from app.stats.models.regression.families import Family, HazardFamily, RateFamily
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.mixture import AveragedRegression
from app.stats.models.regression.posterior import Question, RegressionPosterior
from app.stats.models.regression.signals import signals
from app.stats.posterior import Posterior
from app.stats.predictive.approximation import Outlook, worth_of_imputed
from app.stats.predictive.final import Final, Prospects
from app.stats.predictive.follow_up import FollowUps
from app.stats.predictive.pairs import Pairs
from app.stats.regression.arrays import Reals
from app.stats.regression.draws import Draws
from app.stats.regression.likelihoods.counts import time_at_risk
from app.stats.regression.sampler import Sampler

ENTRIES = 8
"""Those still to come are taken to enter on so many days."""
SLACK = 2.5
"""The standard error to draw to, as a multiple of that of a posterior probability."""
MOST_SIGNALS = 40_000_000


@dataclass(frozen=True)
class Case:
    pair: int
    outlook: Outlook
    contrast: Floats
    read: Bools
    """[n]: the participants whose outcomes the fit reads, once they are in."""
    question: Question | None = None
    samplers: Sequence[Sampler] = ()

    @property
    def family(self) -> Family | None:
        return self.question.view.fit.family if self.question else None

    def totals(self, pairs: Pairs, who: Ints, amounts: Floats) -> Floats:
        """[K, A, layer], from the amounts [who, layer] of some participants."""
        totals = np.zeros((*self.outlook.typical.shape[:2], amounts.shape[1]))
        np.add.at(totals, tuple(each[who] for each in pairs.cells(self.pair)), amounts)
        return totals

    def subtypes(self, pairs: Pairs) -> Bools:
        """[K]: those whose newcomers the fit will read."""
        own = pairs.subtypes(self.pair)
        return own | (np.bincount(pairs.cells(self.pair)[0][self.read], minlength=len(own)) > 0)


Units = Callable[[Case], Floats]
"""[K, A, layer or 1]: the data to come."""


def predict(posterior: Posterior, pairs: Pairs, reference: Ints, final: Final, units: Units) -> Estimate:
    """[C]. A regression draws more while an error is too large, as it is when the data to come can change little."""
    found, asked = Estimate.exact(np.full(len(pairs), np.nan)), np.ones(len(pairs), bool)
    while asked.any():
        # This also draws as much as the present probability needs, and reports draws that have failed.
        now = posterior.contrast_above(reference, final.scale, final.amount).value[pairs.places]
        short: dict[Sampler, dict[int, float]] = defaultdict(dict)
        for case in _cases(posterior, pairs, final, np.flatnonzero(asked & ~np.isnan(now))):
            if not (coming := np.broadcast_to(units(case), case.outlook.typical.shape)).any():
                found.value[case.pair] = final.region.holds(now[case.pair])
                continue
            found.value[case.pair], error = case.outlook.chance(case.contrast, final.amount, coming, final.region)
            found.error[case.pair], room = error, MOST_SIGNALS / case.outlook.signals.size
            for sampler in case.samplers:
                if (factor := min((error / (SLACK * sampler.precision)) ** 2, room / 2)) > 1:
                    short[sampler][case.pair] = factor
        asked[:] = False
        for sampler, factors in short.items():
            asked[list(factors)] |= sampler.extend(max(factors.values()))
    return found


def _cases(posterior: Posterior, pairs: Pairs, final: Final, asked: Ints) -> Iterator[Case]:
    for trial in np.unique(pairs.trial[asked]).tolist():
        own = asked[pairs.trial[asked] == trial].tolist()
        if isinstance(posterior, Curves):
            values, weights = posterior.values[trial].astype(float), posterior.weights[[trial]].astype(float)
            steadied = values[None, :, None] / posterior.residual_sds[trial].mean()
            outlook = Outlook([Draws(values, weights)], np.ones(1), steadied)
            for pair in own:
                everybody = np.ones(pairs.cut.size[trial], bool)
                yield Case(pair, outlook, contrast(final.scale, *values[pairs.arms[pair]]), everybody)
        else:
            assert isinstance(posterior, RegressionPosterior | AveragedRegression)
            yield from _regression_cases(posterior[np.array([trial])], pairs, final, own)


def _regression_cases(
    posterior: RegressionPosterior | AveragedRegression, pairs: Pairs, final: Final, asked: list[int]
) -> Iterator[Case]:
    """Of one trial. A mixture's fits have the same columns, so the first can read the draws of all."""
    components, shares = [posterior], np.ones((1, *pairs.cut.layout.available.shape))
    if isinstance(posterior, AveragedRegression):
        compared = 1 << np.arange(shares.shape[2]) | 1 << int(pairs.arms[asked[0], 1])
        components, shares = [*posterior.components], posterior.weigh(posterior.components, compared).value[:, 0]
    trials = [each.trials[0] for each in components if isinstance(each, RegressionPosterior)]
    outlooks: dict[Fit, tuple[Reals, Outlook]] = {}
    for pair in asked:
        population, (arm, other) = int(pairs.population[pair]), pairs.arms[pair].tolist()
        both = 1 << arm | 1 << other
        views = [view for each in trials if (view := each.view(population, both))]
        if (fit := views[0].fit) not in outlooks:
            draws = [view.fit.sampler.draws for view in views]
            x = draws[0].x if len(draws) == 1 else np.hstack([each.x for each in draws])
            outlooks[fit] = x, Outlook(draws, shares[:, population, arm], signals(trials[0], fit, x))
        (x, outlook), question = outlooks[fit], Question(trials[0], views[0], 0, population, [arm])
        values = RegressionPosterior.contrasts(question, other, final.scale, x)[0]
        yield Case(
            pair, outlook, values, trials[0].read(population, both), question, [view.fit.sampler for view in views]
        )


def in_this_trial(pairs: Pairs, endpoint: str, prospects: Prospects, newcomers: Floats) -> Units:
    """The pending outcomes, and those of the `newcomers` [C, K, A]."""
    awaited_in = pairs.cut.awaited(endpoint)
    follow_ups = FollowUps(pairs, endpoint, prospects) if pairs.cut.endpoints[endpoint].accumulates else None

    def units(case: Case) -> Floats:
        pair, family = case.pair, case.family
        awaited = awaited_in[pairs.trial[pair], : len(case.read)]
        who, new = np.flatnonzero(awaited & case.read), (newcomers[pair] * case.subtypes(pairs)[:, None])[..., None]
        if follow_ups and isinstance(family, HazardFamily):
            start, until = follow_ups.spans(pair, who, ENTRIES)
            spans = time_at_risk(until, family.cuts) - time_at_risk(start, family.cuts)
            hazards, (subtype, arm) = (case.outlook.typical / 2) ** 2, pairs.cells(pair)
            pending = _days_at_risk(spans[: len(who)], hazards[subtype[who], arm[who]])
            each = _days_at_risk(spans[len(who) :], hazards[:, :, None]).mean(2)
            return np.asarray(case.totals(pairs, who, pending) + new * each)
        worth = np.ones(len(who))
        if case.question and (people := case.question.trial.people).doubt:
            worth[people.observed[who]] = worth_of_imputed(
                people, *pairs.members(pair), awaited, prospects.future[pair]
            )
        exposure = (prospects.exposure[pair] or 1) if isinstance(family, RateFamily) else 1
        return np.asarray((case.totals(pairs, who, worth[:, None]) + new) * exposure)

    return units


def _days_at_risk(spans: Floats, hazards: Floats) -> Floats:
    """[..., interval]: the expected days before an event, of those who can be followed for `spans`."""
    cumulative = spans * hazards
    return np.asarray(np.exp(cumulative - cumulative.cumsum(-1)) * -np.expm1(-cumulative) / hazards)


def at_events(pairs: Pairs, seen: Floats, events: int) -> Units:
    """Exposure grows everywhere in proportion, until each pair's events go from those `seen` [C] to `events`."""

    def units(case: Case) -> Floats:
        assert case.question
        people, fit = case.question.trial.people, case.question.view.fit
        who = np.flatnonzero(fit.included)
        cuts = fit.family.cuts if isinstance(fit.family, HazardFamily) else np.empty(0)
        exposure = case.totals(pairs, who, time_at_risk(people.exposure[who], cuts).astype(float))
        own, had = np.ix_(pairs.subtypes(case.pair), pairs.arms[case.pair]), seen[case.pair]
        coming = max(events - had, 0)
        if not (had and exposure[own].any((0, 2)).all()):  # With no pace to go by, the two arms get the same.
            exposure[:] = 0
            exposure[own] = 1
            had = ((case.outlook.typical[own] / 2) ** 2).sum()
        return np.asarray(exposure * coming / had)

    return units
