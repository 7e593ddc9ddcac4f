"""The meta-analytic-predictive prior (Neuenschwander et al., 2010): what the earlier studies predict for a new one.

On the link scale, each study's parameter is Normal(mu, tau²), and the new study is one that has no data yet.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.part import Label, listed, unknown
from app.stats.regression.arrays import Reals
from app.stats.regression.terms import HalfNormal, exchangeable, independent
from app.stats.synthesis.hierarchy import SCALES, Fitted, Row, Synthesis, centre_and_unit
from app.stats.synthesis.studies import Moderate, Size, Study, refuse, table_problems


class Predictive(Synthesis):
    studies: tuple[Study, ...] = Field(min_length=1, max_length=500)
    arm: Label | None = Field(None, description="Whose rows to use, if the table has several arms.")
    mean: Moderate | None = Field(None, description="Of the prior of mu; by default, the crude pooled value.")
    sd: Size | None = Field(
        None, description="Of the prior of mu; by default 2, the pooled sd of means, or vague for effects."
    )

    def check(self) -> None:
        refuse(self._problems())

    def run(self) -> Row:
        self.check()
        rows, fitted, priors = self.fit()
        family, count = rows[0].family, len(rows)
        x = fitted.sampler.draws.x
        link = x[0] + fitted.block(x, 1)
        # A rate of events has so heavy a tail that its moments need not exist.
        moments = family != "gamma"
        estimates = [
            {"name": "new_study"} | fitted.summary(link[-1], family, moments),
            {"name": "typical_study"} | fitted.summary(x[0], family, moments),
            {"name": "heterogeneity"} | fitted.spread(fitted.block(x, 1)[:count], priors["heterogeneity"]),
        ]
        shrunk = [
            {"study": row.study} | fitted.summary(own, family, moments=False)
            for row, own in zip(rows, link, strict=False)
        ]
        prior = fitted.prior(family, link[-1], centre_and_unit(rows)[1] if family == "normal" else None)
        model = {"scale": SCALES[family]} | priors
        return prior | {"model": model, "estimates": estimates, "studies": shrunk} | fitted.verdict()

    def fit(self) -> tuple[list[Study], Fitted, dict[str, float]]:
        """The coefficients are mu, then each study's difference from it, with the new study's last."""
        rows = [row for row in self.studies if self.arm in (None, row.arm)]
        (centre, unit), count, means = centre_and_unit(rows), len(rows), rows[0].family == "normal"
        vague = 10 * max(np.hypot(*row.normal) for row in rows) if rows[0].family == "effect" else unit if means else 2
        priors = {
            "mean": centre if self.mean is None else self.mean,
            "sd": self.sd or float(vague),
            "heterogeneity": self.heterogeneity or (1.0 if rows[0].family in ("beta", "gamma") else unit / 2),
        }
        blocks = [
            (independent(1, priors["sd"], priors["mean"]), np.ones((count, 1))),
            (exchangeable(count + 1, HalfNormal(priors["heterogeneity"])), np.eye(count, count + 1)),
        ]
        fitted = Fitted(self, rows, blocks)

        def new_study(x: Reals) -> Reals:
            return np.asarray(x[0] + x[count + 1])

        fitted.settle(new_study)
        return rows, fitted, priors

    def _problems(self) -> Iterator[Problem]:
        arms = list(dict.fromkeys(row.arm or "" for row in self.studies))
        if self.arm is None and len(arms) > 1:
            yield Problem(f"the table has several arms, so name one of {listed(arms[:20], 'or')}", "arm")
        elif self.arm is not None and self.arm not in arms:
            yield Problem(unknown("arm", self.arm, [arm for arm in arms if arm]), "arm")
        if self.studies[0].family == "effect" and self.heterogeneity is None:
            yield Problem("the effects' unit is not known, so state this; 0.5 is usual for log ratios", "heterogeneity")
        yield from self.scale_problems(self.studies[0].family)
        yield from table_problems(self.studies, [(row.study, row.arm) for row in self.studies])
