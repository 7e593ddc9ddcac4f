"""Two rates, with a prior on the control's and a prior on their ratio, as in the re-analysis of a published trial."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from app.errors import Problem
from app.stats.arrays import Estimate, Floats, Ints
from app.stats.averaging import MixturePosterior
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.linked import LinkedPosterior
from app.stats.layout import NO_ARM, Layout
from app.stats.models.base import Unadjusted
from app.stats.models.conjugate import UNIFORM
from app.stats.part import Label
from app.stats.posterior import Effort, Posterior
from app.stats.priors.effects import effect_problems, normals
from app.stats.priors.families import BetaPrior
from app.stats.priors.forms import Prior


class RiskRatio(Unadjusted):
    kind: Literal["risk_ratio"]
    prior: BetaPrior = Field(UNIFORM, description="On the control's rate.")
    effect_priors: dict[Label, Prior] = Field(min_length=1, description="On the other arm's log risk ratio.")

    batch_size = 50

    def fit(self, name: str, cut: Cut, effort: Effort) -> Posterior:
        totals, sign = self._totals(cut), cut.endpoints[self.endpoint].sign
        weights, effects = normals(self.effect_priors)
        fits = [
            LinkedPosterior.fit(
                totals, self.prior.beta, (mean, sd), cut.layout.control, sign=sign, rows=cut.rows, effort=effort
            )
            for ((mean, sd),) in effects.tolist()
        ]

        def weigh(components: Sequence[LinkedPosterior], compared: Ints | None) -> Estimate:
            evidence = np.array([each.outer.log_total for each in components])
            return Estimate.exact(softmax(np.log(weights)[:, None, None] + evidence, 0)[..., None])

        return MixturePosterior(fits, weigh, cut.layout.available.shape) if len(fits) > 1 else fits[0]

    def estimated_effect(self, cut: Cut) -> tuple[float, float, int] | None:
        """Of the first trial, with no prior: the log risk ratio, its standard error, and the number of outcomes."""
        sizes, events = self._totals(cut)[:, 0, 0, :: 1 - 2 * cut.layout.control]
        if not sizes.all():
            return None
        rates = (events + 0.5) / (sizes + 1)
        return float(np.log(rates[1] / rates[0])), float(np.sqrt(((1 - rates) / (events + 0.5)).sum())), sizes.sum()

    def _totals(self, cut: Cut) -> Floats:
        """[2, T, P, A], of those who could have received both arms."""
        return cut.pool(cut.totals(self.endpoint), cut.members & (cut.data.main.offered(cut.rows) == 0b11)[:, None])

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if endpoint.type != "binary" or len(layout.arms) != 2 or layout.control == NO_ARM:
            yield Problem("this model is for a binary endpoint, a control and one other arm", "kind")
        if min(self.prior.beta) < 0.5:
            yield Problem("both shapes must be at least 0.5", "prior")
        yield from effect_problems(self.effect_priors, layout, endpoint)

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        arm, prior = next(iter(self.effect_priors.items()))
        return (
            f"The control's rate for {self.endpoint} has {self.prior.describe()}. "
            f"The log risk ratio of {arm} has {prior.describe()}. No rate can exceed 1.{self.caveat}"
        )
