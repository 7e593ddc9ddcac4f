"""The answers of a regression, trial by trial."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale, contrast, neutral
from app.stats.layout import NO_ARM
from app.stats.models.regression.forecast import Forecast
from app.stats.models.regression.report import report
from app.stats.models.regression.signatures import Chance, Signatures
from app.stats.models.regression.standard import Standardised
from app.stats.models.regression.trial import Trial
from app.stats.regression.arrays import Reals
from app.stats.regression.sampler import FINE

Statistic = Callable[[Reals], NDArray[Any]]
"""From draws of the coefficients to values [arm, draw]."""
Answer = tuple[Reals, Reals]

# Draws go on until a value is this many errors from each threshold, or has this share of the usual error there.
# A simulation can do with less, since its errors at a threshold fall on both sides and cancel in an error rate.
CLEAR, NEAR_SHARE, SIMULATED_NEAR_SHARE = 3, 0.5, 0.8


@dataclass(frozen=True)
class Question:
    """Some arms of one trial and population, which share a fit and a standard."""

    trial: Trial
    view: Standardised
    index: int
    population: int
    arms: list[int]


@dataclass(frozen=True, eq=False)
class RegressionPosterior:
    trials: Sequence[Trial]
    thresholds: Floats
    """The probabilities that rules compare with, and their complements."""

    def __getitem__(self, index: Ints) -> "RegressionPosterior":
        return replace(self, trials=[self.trials[each] for each in index])

    def best(self, contenders: Bools) -> Estimate:
        """With several domains, Pr(the arm is in the best regimen). Ordinal outcomes rank by their odds ratio."""
        value, error = np.where(contenders, np.nan, 0), np.zeros(contenders.shape)
        for index, trial in enumerate(self.trials):
            for population, domain in np.ndindex(contenders.shape[1], len(trial.layout.domains)):
                arms = np.flatnonzero(contenders[index, population] & trial.layout.in_domain[domain]).tolist()
                if len(arms) == 1:
                    value[index, population, arms] = 1
                elif arms and (view := trial.contest(population, domain, contenders[index, population])):
                    answer = self._best(Question(trial, view, index, population, arms), domain)
                    value[index, population, arms], error[index, population, arms] = answer
        return Estimate(value, error)

    def _best(self, question: Question, domain: int) -> Answer:
        trial, view = question.trial, question.view
        holds = (view.options[:, domain] == np.array(question.arms)[:, None]).astype(np.float32)

        def wins(x: Reals) -> Reals:
            values = (view.linear if view.parallel or trial.endpoint.type == "ordinal" else view.parameters)(x)
            top = values == (values.max(0) if trial.endpoint.sign > 0 else values.min(0))
            return np.asarray(top / top.sum(0, dtype=np.float32))

        if len(view.options) == len(question.arms):
            found, error = self._probability(question, wins)
        else:
            found, error = self._probability(question, lambda x: holds @ wins(x))
            if (key := (question.population, (view.options[0] == NO_ARM).tobytes())) not in trial.regimens:
                draws = view.fit.sampler.draws
                trial.regimens[key] = view.options, *draws.probability(wins(draws.x))
        return found / found.sum(), error

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        def answer(question: Question) -> Answer:
            other, limit = reference[question.index], self._own(amount, question)
            if question.view.parallel and (limit == neutral(scale)).all():
                return self._probability(
                    question, lambda x: (eta := question.view.linear(x))[question.arms] > eta[other]
                )
            return self._probability(question, lambda x: self.contrasts(question, other, scale, x) > limit)

        if np.ndim(amount) or scale == "odds_ratio":
            return self._gather(answer, reference)
        return self._gather(
            answer, reference, lambda arm, other: contrast(scale, cast(Floats, arm), cast(Floats, other)) > amount
        )

    def contrast_mean(self, reference: Ints) -> Estimate:
        def answer(question: Question) -> Answer:
            return self._moment(1, question, partial(self.contrasts, question, reference[question.index], "difference"))

        return self._gather(answer, reference)

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        def answer(question: Question) -> Answer:
            values = partial(self.contrasts, question, reference[question.index], scale)
            return self._quantile(question, values, probability)

        return self._gather(answer, reference)

    def pair_average(self, reference: Ints, chance: Chance) -> Estimate:
        """The posterior mean of a chance that depends on the arm's parameter and the reference's."""

        def chances(question: Question, x: Reals) -> NDArray[Any]:
            values = question.view.parameters(x)
            return chance(values[question.arms], values[reference[question.index]])

        return self._gather(lambda question: self._probability(question, partial(chances, question)), reference, chance)

    def above(self, value: Floats | float) -> Estimate:
        return self._gather(lambda q: self._probability(q, lambda x: self._parameters(q, x) > self._own(value, q)))

    def mean(self) -> Estimate:
        return self._gather(lambda question: self._moment(1, question, partial(self._parameters, question)))

    def variance(self) -> Estimate:
        return self._gather(lambda question: self._moment(2, question, partial(self._parameters, question)))

    def quantile(self, probability: float) -> Estimate:
        return self._gather(lambda question: self._quantile(question, partial(self._parameters, question), probability))

    def diagnostics(self, trial: int) -> dict[str, Any]:
        return report(self.trials[trial])

    def forecast(self, trial: int, count: int, rng: np.random.Generator, population: int = 0) -> Forecast | None:
        """Equally weighted draws to predict outcomes from, or None if the trial has no posterior yet."""
        view = self.trials[trial].view(population, 0)
        return Forecast(view, view.fit.sampler.sample(count, rng)) if view else None

    @property
    def _shape(self) -> tuple[int, int, int]:
        layout = self.trials[0].layout
        return len(self.trials), len(layout.populations), len(layout.arms)

    def _own(self, values: Floats | float, question: Question) -> Floats:
        """[arm, 1]"""
        if isinstance(values, float | int):
            return np.full((1, 1), values)
        return np.broadcast_to(values, self._shape)[question.index, question.population, question.arms, None]

    def _questions(self, reference: Ints | None, done: Container[int] = ()) -> Iterator[Question]:
        _, populations, arms = self._shape
        for index, trial in enumerate(self.trials):
            if index in done:
                continue
            other, asked, domain_of = 0, list(range(arms)), trial.layout.domain_of
            if reference is not None:
                other = 1 << int(reference[index])
                asked = np.flatnonzero(domain_of == domain_of[reference[index]]).tolist()
            for population in range(populations):
                by_view: dict[Standardised, list[int]] = {}
                for arm in asked:
                    if 1 << arm != other and (view := trial.view(population, 1 << arm | other, compared=other > 0)):
                        by_view.setdefault(view, []).append(arm)
                yield from (Question(trial, view, index, population, some) for view, some in by_view.items())

    def _gather(
        self, answer: Callable[[Question], Answer], reference: Ints | None = None, chance: Chance | None = None
    ) -> Estimate:
        """An answer that is the mean of a `chance` is found for all signatures at once."""
        value, error, done = np.full(self._shape, np.nan), np.zeros(self._shape), set()
        for index, trial in enumerate(self.trials):
            if chance and reference is not None and (together := Signatures.of(trial, int(reference[index]))):
                question = Question(trial, together.views[0], index, 0, [])
                found = self._probability(question, partial(together.chances, chance))
                value[index, together.asked], error[index, together.asked] = found
                done.add(index)
        for question in self._questions(reference, done):
            at = (question.index, question.population, question.arms)
            value[at], error[at] = answer(question)
        return Estimate(value, error)

    @staticmethod
    def _parameters(question: Question, x: Reals) -> Reals:
        return question.view.parameters(x)[question.arms]

    @staticmethod
    def contrasts(question: Question, other: int, scale: Scale, x: Reals) -> Floats:
        if scale == "odds_ratio" and question.trial.endpoint.type == "ordinal":
            eta = question.view.linear(x).astype(float)
            return np.asarray(np.exp((eta[question.arms] - eta[other]).clip(-300, 300)))
        values = question.view.parameters(x).astype(float)
        return np.asarray(contrast(scale, values[question.arms], values[other]))

    def _probability(self, question: Question, event: Statistic) -> Answer:
        sampler, thresholds = question.view.fit.sampler, self.thresholds
        share = NEAR_SHARE if sampler.precision < FINE else SIMULATED_NEAR_SHARE
        least = share * sampler.precision * 2 * np.sqrt(thresholds * (1 - thresholds))

        def wanted(value: Reals) -> Reals:
            return np.asarray(
                np.maximum(abs(value[:, None] - thresholds) / CLEAR, least).min(1, initial=sampler.precision)
            )

        value, error = sampler.probability(event, wanted)
        if failures := sampler.diagnostics.failures:
            question.trial.fail("; ".join(failures))
        elif not error.max() <= sampler.precision:
            question.trial.fail(f"a probability could not be drawn to a standard error of {sampler.precision:g}")
        return value, error

    @staticmethod
    def _quantile(question: Question, values: Statistic, probability: float) -> Answer:
        sampler = question.view.fit.sampler
        answer = sampler.quantile(values, probability)
        if failures := sampler.diagnostics.failures:
            question.trial.fail("; ".join(failures))
        return answer

    def _moment(self, order: int, question: Question, statistic: Statistic) -> Answer:
        """From as many draws as an upper quartile needs."""
        self._quantile(question, statistic, 0.75)
        draws = question.view.fit.sampler.fewer
        values = statistic(draws.x)
        mean = draws.average(values)
        return mean if order == 1 else draws.average((values - mean[0][:, None]) ** 2)
