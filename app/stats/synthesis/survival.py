"""Hierarchical meta-analysis of times to an event, with a hazard for each year, after Berry et al. (2004).

log hazard = year + stratum + study + study by year + arm + arm by year + study by arm. Each of the four terms in a
study or by year is exchangeable, with an sd of its own.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Floats
from app.stats.part import Label, unknown
from app.stats.regression.arrays import Reals
from app.stats.regression.terms import HalfNormal, exchangeable, independent
from app.stats.synthesis.hierarchy import Fitted, Row, Synthesis, centre_and_unit, check_size, levels
from app.stats.synthesis.network import Arm, network_problems
from app.stats.synthesis.studies import Size, refuse, table_problems

FIXED_SD, STUDY_SCALE, INTERACTION_SCALE = 2.0, 1.0, 0.25


class Year(Arm):
    """`exposure` is the years at risk within that year of follow-up."""

    year: Annotated[int, Field(strict=True, ge=1, le=30)]
    stratum: Label | None = Field(None, description="The participants' combination of covariates.")


class Survival(Synthesis):
    studies: tuple[Year, ...] = Field(min_length=2, max_length=5000)
    better: Literal["lower", "higher"] = Field("lower", description="Whether a lower or a higher hazard is better.")
    control: Label | None = Field(None, description="By default, the first row's arm.")
    combination: tuple[Label, Label, Label] | None = Field(None, description="An arm, and the two that it combines.")
    proportional: bool = Field(False, description="Whether an arm's hazard ratio is the same in every year.")
    effect_sd: Size = Field(FIXED_SD, description="Of the prior of each log hazard ratio.")

    def check(self) -> None:
        rows = self.studies
        refuse(table_problems(rows, [(row.study, row.arm, row.year, row.stratum) for row in rows]))
        refuse(network_problems(rows, self.control))
        refuse([*self._problems(), *self.scale_problems("gamma")])
        arms, names, years, strata = (
            len({getattr(row, each) for row in rows}) for each in ("arm", "study", "year", "stratum")
        )
        check_size((arms + names + 1) * (years + 1) + (names + 1) * arms + strata)

    def run(self) -> Row:
        self.check()
        rows = self.studies
        (arms, arm), (names, study) = levels([row.arm for row in rows], self.control), levels([r.study for r in rows])
        (strata, stratum), year = levels([row.stratum for row in rows]), np.array([row.year - 1 for row in rows])
        count, years, scale = len(arms), int(year.max()) + 1, self.heterogeneity or INTERACTION_SCALE
        by_year = HalfNormal(INTERACTION_SCALE)
        # Each arm has its own error, so the sd of a difference between two is the heterogeneity.
        terms = [
            (independent(years, FIXED_SD, centre_and_unit(rows)[0]), year),
            (independent(len(strata), FIXED_SD * (np.arange(len(strata)) > 0)), stratum),
            (independent(count, self.effect_sd * (np.arange(count) > 0)), arm),
            (exchangeable((len(names) + 1) * count, HalfNormal(scale / 2**0.5)), study * count + arm),
            (exchangeable(len(names), HalfNormal(STUDY_SCALE)), study),
            (exchangeable(len(names) * years, by_year), study * years + year),
            *([] if self.proportional else [(exchangeable(count * years, by_year), arm * years + year)]),
        ]
        fitted = Fitted(self, rows, [(term, np.eye(term.size)[index]) for term, index in terms])
        shares = np.bincount(stratum, [(row.exposure or 0) * (row.year == 1) for row in rows])
        sign = 1 if self.better == "higher" else -1

        def yearly(x: Reals) -> Reals:
            """[arm, year, draw]: the arm's part of the log hazard."""
            own = np.zeros((count, years, 1)) if self.proportional else fitted.block(x, 6).reshape(count, years, -1)
            return np.asarray(fitted.block(x, 2)[:, None] + own)

        def log_ratios(x: Reals) -> Reals:
            """[arm, draw]: averaged over the years."""
            return np.asarray((mean := yearly(x).mean(1)) - mean[0])

        def risks(x: Reals) -> Reals:
            """[arm, year, draw]: by the end of the year in a typical study, over the strata as they were enrolled."""
            hazards = np.exp(fitted.block(x, 0) + yearly(x)).cumsum(1)
            each = zip(shares / shares.sum(), np.exp(fitted.block(x, 1)), strict=True)
            return np.asarray(sum(share * -np.expm1(-hazards * ratio) for share, ratio in each))

        claims = self._claims(arms)

        def hold(x: Reals) -> Reals:
            risk = risks(x)[:, -1]
            gains = {"log_hazard": sign * log_ratios(x), "risk": sign * (risk - risk[0])}
            return np.array([(weights @ gains[on] > 0).all(0) for _, _, weights in claims for on in gains])

        fitted.settle(lambda x: log_ratios(x)[1:])
        places = [{"name": name, "arm": own, "scale": on} for name, own, _ in claims for on in ("log_hazard", "risk")]
        probabilities = [place | row for place, row in zip(places, fitted.probabilities(hold), strict=True)]
        x = fitted.sampler.draws.x
        ratios, by_years, risk, errors = log_ratios(x), yearly(x), risks(x), fitted.block(x, 3)
        effects = [
            {"arm": name, "against": arms[0], "year": at} | fitted.summary(values, "gamma", moments=False)
            for own, name in enumerate(arms[1:], 1)
            for at, values in [(None, ratios[own]), *enumerate(by_years[own] - by_years[0], 1)]
            if at is None or not self.proportional
        ]
        predicted = ratios + errors[-count:] - errors[-count]
        return {
            "model": {"control": arms[0], "effect_sd": self.effect_sd, "heterogeneity": scale, "years": years},
            "probabilities": probabilities,
            "effects": effects,
            "risks": [
                {"arm": name, "year": at + 1} | fitted.summary(risk[own, at], moments=False)
                for own, name in enumerate(arms)
                for at in range(years)
            ],
            "estimates": [{"name": "heterogeneity"} | fitted.spread(errors * 2**0.5, scale)],
            "effect_priors": [{"arm": arms[own]} | fitted.prior("effect", predicted[own]) for own in range(1, count)],
        } | fitted.verdict()

    def _claims(self, arms: list[str]) -> list[tuple[str, str, Floats]]:
        """Each claim's name, its arm, and the sums of gains over the control [sums, arm] that must all be positive."""
        own = dict(zip(arms, np.eye(len(arms)), strict=True))
        claims = [("beats_control", name, own[name][None]) for name in arms[1:]]
        if self.combination:
            both, first, second = (own[name] for name in self.combination)
            claims.append(("beats_both_components", self.combination[0], np.array([both - first, both - second])))
            claims.append(("synergy", self.combination[0], (both - first - second)[None]))
        return claims

    def _problems(self) -> Iterator[Problem]:
        arms, years = levels([row.arm for row in self.studies], self.control)[0], {row.year for row in self.studies}
        if self.studies[0].family != "gamma":
            yield Problem("give events and exposure", "studies[0]")
        if absent := set(range(1, max(years))) - years:
            yield Problem(f"no row is for year {min(absent)}", "studies")
        for name in self.combination or ():
            if name not in arms[1:]:
                yield Problem(unknown("experimental arm", name, arms[1:]), "combination")
        if self.combination and len(set(self.combination)) < 3:
            yield Problem("name three different arms", "combination")
