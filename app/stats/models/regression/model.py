"""A regression on the arm, covariates, sites and time, for any type of endpoint."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import prod
from typing import Any, ClassVar, Literal
from zlib import crc32

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.endpoints.binary import Binary
from app.stats.factors import Numeric
from app.stats.layout import Layout
from app.stats.models.base import BaseModel
from app.stats.models.regression.alike import Likeness, adjusted_factors
from app.stats.models.regression.columns import MOST_COEFFICIENTS, TooLargeError
from app.stats.models.regression.domains import MOST_REGIMENS, interacting
from app.stats.models.regression.effects import ARM, INTERVAL, Effect, Time
from app.stats.models.regression.families import FAMILIES
from app.stats.models.regression.mixture import AveragedRegression, describe_effects, overlaps, with_effect_priors
from app.stats.models.regression.posterior import RegressionPosterior
from app.stats.models.regression.settings import DirichletPrior, InterceptPrior, Settings
from app.stats.models.regression.trial import Trial
from app.stats.models.regression.words import describe
from app.stats.part import Label, listed, unknown
from app.stats.posterior import Effort
from app.stats.priors.effects import effect_problems
from app.stats.priors.forms import Prior

_ONLY_FOR = {"link": "binary", "counts": "count", "intervals": "time_to_event", "at_day": "time_to_event"}


class Incidence(Binary):
    """Whether the event has happened by a fixed day."""

    parameter = "cumulative incidence"


class Regression(Settings, BaseModel):
    kind: Literal["regression"]
    effect_priors: dict[Label, Prior] | None = Field(None, description="On an arm's effect against the control.")

    handles_domains: ClassVar[bool] = True
    batch_size: ClassVar[int] = 100

    @property
    def treats_time(self) -> bool:
        return self.time is not None

    @property
    def reports_latest(self) -> bool:
        return isinstance(self.time, Time)

    @property
    def adjusts_for(self) -> frozenset[str]:
        return adjusted_factors(self)

    def estimand(self, endpoint: Endpoint) -> Endpoint:
        return Incidence(type="binary", better=endpoint.better, due_days=self.at_day) if self.at_day else endpoint

    def fit(self, name: str, cut: Cut, effort: Effort) -> RegressionPosterior | AveragedRegression:
        if not self.effect_priors:
            return self.fit_with((), name, cut, effort)
        return with_effect_priors(self.effect_priors, lambda terms: self.fit_with(terms, name, cut, effort))

    def fit_with(self, terms: tuple[Effect, ...], name: str, cut: Cut, effort: Effort) -> RegressionPosterior:
        """With these terms after its own, in place of the priors on effects."""
        if terms:
            stated: dict[str, Any] = {field: getattr(self, field) for field in Regression.model_fields}
            stated |= {"terms": self.terms + terms, "effect_priors": None}
            return Regression.model_construct(**stated).fit_with((), name, cut, effort)
        endpoint, likeness = cut.endpoints[self.endpoint], Likeness.of(self, cut.layout)
        linked = interacting(self, cut.layout)

        def fail(row: int, cause: str) -> None:
            effort.failures[row] = f"model {name}: {cause}"

        trials = [
            Trial(
                self,
                cut.layout,
                endpoint,
                likeness,
                linked,
                people=cut.participants(index, self.endpoint),
                seed=(int(seed), crc32(name.encode())),
                precision=effort.precision.sampled,
                fail=partial(fail, int(row)),
            )
            for index, (row, seed) in enumerate(zip(cut.rows, effort.seeds, strict=True))
        ]
        thresholds = np.array([each for each in effort.thresholds.get(name, ()) if 0 < each < 1])
        return RegressionPosterior(trials, np.concatenate([thresholds, 1 - thresholds]))

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        return describe(self, self.endpoint, endpoints[self.endpoint]) + describe_effects(self.effect_priors or {})

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if endpoint.type not in FAMILIES:
            yield Problem(f"there is no regression of an endpoint of type {endpoint.type}", "kind")
            return
        for setting, kind in _ONLY_FOR.items():
            if getattr(self, setting) is not None and endpoint.type != kind:
                yield Problem(
                    f"this is a setting for a {kind} endpoint, and {self.endpoint} is {endpoint.type}", setting
                )
        if any(later <= earlier for earlier, later in pairwise(self.intervals or ())):
            yield Problem("the days must rise", "intervals")
        if self.at_day and endpoint.due_days and self.at_day > endpoint.due_days:
            yield Problem(f"{self.endpoint} is followed for only {endpoint.due_days:g} days", "at_day")
        for name in sorted({ARM, INTERVAL} & layout.factors.keys()):
            yield Problem(f"a regression has its own meaning for {name!r}: give the factor another name", "terms")
        yield from list(self._term_problems(layout, endpoint)) or self._regimen_problems(layout)
        yield from effect_problems(self.effect_priors or {}, layout, endpoint)
        yield from overlaps(self.effect_priors or {}, [term for term in self.terms if not term.joint])
        yield from (Problem(cause, "prior") for cause in self._prior_faults(endpoint))
        yield from (Problem(cause, "offset") for cause in self._offset_faults(layout, endpoint))
        yield from (Problem(cause, "prevalence") for cause in self._prevalence_faults(layout))

    def _term_problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        for index, term in enumerate(self.terms):
            for problem in term.problems(layout, endpoint.type == "time_to_event"):
                yield replace(problem, field=f"terms.{index}.{problem.field}")
            if term in self.terms[:index]:
                yield Problem("the term is repeated", f"terms.{index}")
        # Sites and periods add to these as the trial goes on.
        sizes = {name: len(each.levels) - 1 for name, each in layout.factors.items() if not isinstance(each, Numeric)}
        if sum(prod(sizes.get(name, 1) for name in term.of) for term in self.terms) > MOST_COEFFICIENTS:
            yield Problem(str(TooLargeError()), "terms")

    def _regimen_problems(self, layout: Layout) -> Iterator[Problem]:
        most = max(layout.in_domain[linked].sum(1).prod(dtype=float) for linked in interacting(self, layout))
        if most > MOST_REGIMENS:
            yield Problem(
                f"domains that interact may have {MOST_REGIMENS} regimens, and these have {most:,.0f}", "terms"
            )

    def _prevalence_faults(self, layout: Layout) -> Iterator[str]:
        if self.prevalence is None:
            return
        if strangers := [name for name in self.prevalence if name not in layout.populations]:
            yield from (unknown("population", name, layout.populations) for name in strangers)
            return
        times = layout.members[[layout.populations.index(name) for name in self.prevalence]].sum(0)
        for subtype in np.flatnonzero(times != 1)[:1]:
            where = "more than one" if times[subtype] else "none"
            yield f"a participant with {layout.example(int(subtype))} is in {where} of these populations"

    def _prior_faults(self, endpoint: Endpoint) -> Iterator[str]:
        prior, continuous = self.prior, endpoint.type == "continuous"
        if endpoint.type == "ordinal":
            if isinstance(prior, InterceptPrior):
                yield "an ordinal endpoint needs the prior {dirichlet: weight}, or reference"
        elif (
            isinstance(prior, DirichletPrior)
            or (prior is None and endpoint.type not in ("binary", "categorical"))
            or (isinstance(prior, InterceptPrior) and continuous != (prior.residual_sd is not None))
        ):
            form = "{mean, sd, residual_sd}" if continuous else "{mean, sd}"
            yield f"a {endpoint.type} endpoint needs the prior {form}, or reference"

    def _offset_faults(self, layout: Layout, endpoint: Endpoint) -> Iterator[str]:
        if self.offset and endpoint.type == "categorical":
            yield "a categorical endpoint cannot have an offset"
        elif isinstance(self.offset, str):
            numeric = [name for name, factor in layout.factors.items() if isinstance(factor, Numeric)]
            if self.offset not in numeric:
                yield unknown("numeric factor", self.offset, numeric)
        else:
            for name, amounts in (self.offset or {}).items():
                if name not in layout.factors or not (levels := layout.levels(name)):
                    yield unknown("factor with levels", name, [each for each in layout.factors if layout.levels(each)])
                elif amounts.keys() != set(levels):
                    yield f"give an amount for each level of {name}: {listed(levels)}"
