"""Network meta-analysis with random effects and multi-arm studies (Dias et al., 2013).

A study's baseline is its first arm. The other arms differ from it by d[arm] - d[first], plus errors that have the
variance tau² and the covariance tau² / 2.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components

from app.errors import Problem
from app.stats.part import Label, listed, unknown
from app.stats.regression.arrays import Reals
from app.stats.regression.terms import HalfNormal, Term, independent
from app.stats.synthesis.hierarchy import Fitted, Row, Synthesis, centre_and_unit, check_size, levels
from app.stats.synthesis.predictive import Predictive
from app.stats.synthesis.studies import Size, Study, refuse, table_problems

MAX_TREATMENTS = 30
BASELINE_SD = 5.0
_CONTRASTS = {"beta": "odds_ratio", "gamma": "ratio", "normal": "difference"}


class Arm(Study):
    arm: Label


class Network(Synthesis):
    studies: tuple[Arm, ...] = Field(min_length=2, max_length=500)
    better: Literal["lower", "higher"] = Field(description="Whether a lower or a higher rate or mean is better.")
    control: Label | None = Field(None, description="The arm that priors are against; by default, the first row's.")
    effect_sd: Size | None = Field(None, description="Of each effect's prior; by default 2, or two pooled sds.")

    def check(self) -> None:
        rows = self.studies
        refuse(table_problems(rows, [(row.study, row.arm) for row in rows]))
        if rows[0].family == "effect":
            refuse([Problem("a network needs each arm's own results, not estimates of effects", "studies")])
        refuse(network_problems(rows, self.control))
        refuse(self.scale_problems(rows[0].family))
        check_size(len(rows) + len({row.arm for row in rows}))

    def run(self) -> Row:
        self.check()
        rows, family = self.studies, self.studies[0].family
        (arms, arm), (names, study) = levels([row.arm for row in rows], self.control), levels([r.study for r in rows])
        (centre, unit), first = centre_and_unit(rows), np.unique(study, return_index=True)[1]
        scale, effect_sd = self.heterogeneity or unit / 2, self.effect_sd or 2 * unit
        later = [row for row in np.argsort(study, kind="stable") if row != first[study[row]]]
        # The last error is that of a new study, which has no row.
        errors = block_diag(*(np.linalg.cholesky((np.eye(n) + 1) / 2) for n in [*np.bincount(study) - 1, 1]))
        given = np.eye(len(arms))[arm]
        blocks = [
            (independent(len(arms) - 1, effect_sd), (given - given[first[study]])[:, 1:]),
            (Term(errors, HalfNormal(scale)), np.eye(len(rows), len(rows) + 1)[:, [*later, len(rows)]]),
            (independent(len(names), BASELINE_SD * unit, centre), np.eye(len(names))[study]),
        ]
        fitted, sign = Fitted(self, rows, blocks), 1 if self.better == "higher" else -1

        def effects(x: Reals) -> Reals:
            return np.pad(fitted.block(x, 0), ((1, 0), (0, 0)))

        def leads(x: Reals) -> Reals:
            return np.asarray((signed := sign * effects(x)) == signed.max(0))

        fitted.settle(lambda x: fitted.block(x, 0))
        best, pairs = fitted.probabilities(leads), list(combinations(range(len(arms)), 2))
        x = fitted.sampler.draws.x
        d, noise, comparisons = effects(x), fitted.block(x, 1), []
        for other, own in pairs:
            better, error = fitted.sampler.draws.probability(sign * (d[own] - d[other]) > 0)
            contrast = d[own] - d[other]
            comparisons.append(
                {"arm": arms[own], "against": arms[other], "scale": _CONTRASTS[family]}
                | fitted.summary(contrast, "effect" if family == "normal" else "gamma", moments=False)
                | {"probability_better": float(better), "error": float(error)}
            )
        unit_sd, baseline = unit if family == "normal" else None, self._baseline(arms[0], x.shape[1])
        predicted = {name: (d[at] + noise[-1] * (at > 0)).astype(float) for at, name in enumerate(arms)}
        heterogeneity = fitted.spread(np.linalg.inv(errors).astype(x.dtype) @ noise, scale)
        priors = {
            "effect_priors": [{"arm": name} | fitted.prior("effect", predicted[name]) for name in arms[1:]],
            "arm_priors": [
                {"arm": name} | fitted.prior(family, baseline[0] + predicted[name], unit_sd) for name in arms
            ],
        }
        verdict = fitted.verdict()
        return {
            "model": {"control": arms[0], "effect_sd": effect_sd, "heterogeneity": scale},
            "effects": comparisons,
            "best": [{"arm": name} | row for name, row in zip(arms, best, strict=True)],
            "estimates": [{"name": "heterogeneity"} | heterogeneity]
            + [
                {"name": "new_study", "arm": name} | fitted.summary(baseline[0] + link, family, moments=False)
                for name, link in predicted.items()
            ],
            **priors,
            **verdict,
            "failure": verdict["failure"] or baseline[1],
        }

    def _baseline(self, control: str, count: int) -> tuple[Reals, str | None]:
        """Draws for the control in a new study, from a hierarchy of its own so that it cannot bias the effects."""
        _, fitted, _ = Predictive(studies=self.studies, arm=control, precision=0.005, seed=self.seed).fit()
        x, rng = (
            fitted.sampler.sample(min(count, 50_000), np.random.default_rng(self.seed + 1)),
            np.random.default_rng(0),
        )
        return rng.permutation(np.resize(x[0] + fitted.block(x, 1)[-1], count)), fitted.verdict()["failure"]


def network_problems(rows: Sequence[Arm], control: str | None) -> Iterator[Problem]:
    """Studies that compare nothing, and arms that no chain of studies links to the control."""
    (arms, arm), (names, study) = levels([row.arm for row in rows], control), levels([row.study for row in rows])
    if control is not None and control not in arms:
        yield Problem(unknown("arm", control, arms), "control")
        return
    if len(arms) > MAX_TREATMENTS:
        yield Problem(f"a network has at most {MAX_TREATMENTS} arms", "studies")
        return
    has = np.zeros((len(names), len(arms)), int)
    has[study, arm] = 1
    part = connected_components(has.T @ has, directed=False)[1]
    for index in np.unique(study, return_index=True)[1].tolist():
        if has[study[index]].sum() < 2:
            yield Problem(f"the study {rows[index].study!r} has one arm, so it compares nothing", f"studies[{index}]")
        elif part[arm[index]] != part[0]:
            apart = listed(name for name, own in zip(arms, part, strict=True) if own == part[arm[index]])
            yield Problem(f"the network is disconnected: no study links {apart} to {arms[0]}", f"studies[{index}]")
