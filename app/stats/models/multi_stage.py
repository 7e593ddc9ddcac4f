"""A multinomial logit for each stage of an outcome, after Thall, Sung and Estey (2002) and Thall and Wathen (2005).

An arm is a strategy: a treatment for each stage. Strategies that share a treatment share what is learnt about it.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal
from zlib import crc32

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.endpoints.staged import Staged
from app.stats.expressions import Expression
from app.stats.layout import Layout
from app.stats.models.base import Unadjusted
from app.stats.part import Label, Name, Number, Part, listed, unknown
from app.stats.particles import RESAMPLED, ByPopulation, Particles, draws_for
from app.stats.posterior import Effort
from app.stats.regression.likelihoods.multinomial import Multinomial
from app.stats.regression.model import Model
from app.stats.regression.sampler import Sampler
from app.stats.regression.terms import independent

MAX_CELLS = 32
Sd = Annotated[Number, Field(ge=0, le=10)]


class Spreads(Part):
    """The sds of normal priors about 0 on the log odds against going on. An sd of 0 leaves the term out."""

    intercept: Annotated[Sd, Field(gt=0)] = 2
    stage: Sd = 1
    treatment: Annotated[Sd, Field(gt=0)] = 1
    previous_treatment: Sd = 0.5
    covariate: Sd = 1
    treatment_by_covariate: Sd = 0.5


class MultiStage(Unadjusted):
    kind: Literal["multi_stage"]
    impute: None = None
    strategies: dict[Label, tuple[Label, ...]] | None = Field(
        None, description="Each arm's treatment in each stage. By default an arm is one treatment throughout."
    )
    covariates: tuple[Name, ...] = Field((), description="Factors with levels.")
    utility: Expression | None = Field(None, description="Of the chances of ending at each level; else the mean score.")
    prior: Spreads = Spreads()

    batch_size = 50

    @property
    def adjusts_for(self) -> frozenset[str]:
        return frozenset(self.covariates)

    @property
    def has_truth(self) -> bool:
        return self.utility is None

    def fit(self, name: str, cut: Cut, effort: Effort) -> ByPopulation:
        endpoint, layout, draws = cut.endpoints[self.endpoint], cut.layout, draws_for(effort.precision.sampled)
        assert isinstance(endpoint, Staged)
        levels = self._cells(layout)
        matrix, endings = self._matrix(layout, endpoint, levels), len(endpoint.levels) - 1
        cells = len(matrix) // (len(layout.arms) * endpoint.stages)
        members = layout.members[:, np.broadcast_to(layout.subtype(levels), cells)]
        values = np.empty((len(members), len(cut.rows), len(layout.arms), draws), np.float32)
        for trial, row in enumerate(cut.rows):
            counts, enrolled = self._counts(cut, trial, endpoint, cells)
            seen = counts.any(1) | (np.arange(len(counts)) == 0)
            blocks = [np.kron(each[None], matrix[seen]) for each in np.eye(endings + 1)[:, 1:]]
            rng = np.random.default_rng([int(effort.seeds[trial]), crc32(name.encode())])
            model = Model([independent(blocks[0].shape[1], 1.0)], Multinomial(blocks, counts[seen]))
            sampler = Sampler(model, rng, effort.precision.sampled)
            x = sampler.sample(draws, rng).astype(np.float32).reshape(endings, -1, draws)
            if failures := sampler.diagnostics.failures:
                effort.failures[int(row)] = f"model {name}: {'; '.join(failures)}"
            mix = members * (enrolled + 1e-6)
            mix = (mix / mix.sum(1, keepdims=True)).astype(np.float32)
            values[:, trial] = self._utility(endpoint, self._chances(matrix, x, endpoint.stages, mix))
        equal = np.full((len(cut.rows), draws), 1 / draws, np.float32)
        return ByPopulation([Particles(each, equal, None, endpoint.sign, 1, efficiency=RESAMPLED) for each in values])

    def _factors(self, layout: Layout) -> dict[str, int]:
        return {name: len(layout.levels(name)) for name in sorted({*self.covariates, *layout.splitting})}

    def _cells(self, layout: Layout) -> dict[str, Ints]:
        """The levels [C] of each combination of the covariates and of the factors that the populations use."""
        factors = self._factors(layout)
        shape = tuple(factors.values())
        return dict(zip(factors, np.indices(shape).reshape(len(shape), math.prod(shape)), strict=True))

    def _matrix(self, layout: Layout, endpoint: Staged, levels: Mapping[str, Ints]) -> Floats:
        """A row for each stage, cell and arm. Columns are scaled, so that every coefficient's prior is N(0, 1)."""
        cells, prior = math.prod(self._factors(layout).values()), self.prior
        stage, cell, arm = np.indices((endpoint.stages, cells, len(layout.arms))).reshape(3, -1)
        plans = [self.strategies[each] if self.strategies else (each,) * endpoint.stages for each in layout.arms]
        names, given = np.unique(plans, return_inverse=True)
        given = given.reshape(len(plans), -1)
        treatment, previous = np.eye(len(names))[given[arm, stage]], np.eye(len(names))[given[arm, stage - 1]]
        columns = [
            prior.intercept * np.ones((len(arm), 1)),
            prior.stage * np.eye(endpoint.stages)[stage, 1:],
            prior.treatment * treatment,
            prior.previous_treatment * previous * (stage > 0)[:, None] * bool(self.strategies),
        ]
        for name in self.covariates:
            level = np.eye(len(layout.levels(name)))[levels[name][cell]]
            crossed = (treatment[:, :, None] * level[:, None]).reshape(len(arm), -1)
            columns += [prior.covariate * level, prior.treatment_by_covariate * crossed]
        # Only as many directions as the rows can tell apart are kept: the same prior, in fewer coefficients.
        left, lengths, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
        return np.asarray((left * lengths)[:, lengths > 1e-9 * lengths[0]])

    def _counts(self, cut: Cut, trial: int, endpoint: Staged, cells: int) -> tuple[Floats, Ints]:
        """The results [row of the matrix, L] of the stages that are over, and the participants [C] in each cell."""
        people, factors = cut.participants(trial, self.endpoint), self._factors(cut.layout)
        cell = np.zeros(len(people.arm), int)
        for name, size in factors.items():
            cell = cell * size + people.factors[name].astype(int)
        done = np.floor(people.exposure / endpoint.stage_days + 1e-9).astype(int)
        who, stage = np.nonzero(np.arange(endpoint.stages) < done[:, None])
        counts = np.zeros((endpoint.stages, cells, len(cut.layout.arms), len(endpoint.levels)))
        np.add.at(
            counts, (stage, cell[who], people.arm[who], people.value[who].astype(int) * (stage == done[who] - 1)), 1
        )
        return counts.reshape(-1, len(endpoint.levels)), np.bincount(cell, minlength=cells)

    @staticmethod
    def _chances(matrix: Floats, x: Any, stages: int, mix: Any) -> Any:
        """[L, P, A, S]: of ending at each level, among each population's mix [P, C] of cells."""
        going: Any = np.float32(1)
        ended: Any = np.float32(0)
        for rows in np.split(matrix.astype(np.float32), stages):
            odds = np.exp(np.minimum(rows @ x, 60))
            going = going / (1 + odds.sum(0))
            ended = ended + going * odds
        chances = np.concatenate([going[None], ended])
        return (mix @ chances.reshape(len(chances), mix.shape[1], -1)).reshape(len(chances), len(mix), -1, x.shape[-1])

    def _utility(self, endpoint: Staged, chances: Any) -> Any:
        if self.utility is None:
            return np.tensordot(endpoint.values.astype(np.float32), chances, 1)
        return self.utility.evaluate(dict(zip(endpoint.levels, chances, strict=True)).__getitem__)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        if not isinstance(endpoint := endpoints[self.endpoint], Staged):
            yield Problem("expected an endpoint of type staged", "endpoint")
            return
        known = [name for name in layout.factors if layout.levels(name)]
        if strangers := [name for name in self.covariates if name not in known]:
            yield Problem(unknown("factor with levels", strangers[0], known), "covariates")
        elif math.prod(self._factors(layout).values()) > MAX_CELLS:
            yield Problem(f"covariates and populations may split at most {MAX_CELLS} ways", "covariates")
        if left_out := [name for name in layout.splitting if name not in self.covariates]:
            yield Problem(f"populations or eligibility depend on {listed(left_out)}, so list that too", "covariates")
        lengths = {arm: len(plan) for arm, plan in (self.strategies or {}).items()}
        if self.strategies is not None and lengths != dict.fromkeys(layout.arms, endpoint.stages):
            yield Problem(f"give each of {listed(layout.arms)} a list of {endpoint.stages} treatments", "strategies")
        try:
            if self.utility:
                self.utility.check(dict.fromkeys(endpoint.levels, "number"), "number")
        except ValueError as error:
            yield Problem(str(error), "utility")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        used = dict(self.prior) | ({} if self.strategies else {"previous_treatment": 0})
        used |= {} if self.covariates else {"covariate": 0, "treatment_by_covariate": 0}
        terms = listed(f"{name.replace('_', ' ')} ({sd:g})" for name, sd in used.items() if sd)
        plans = listed(f"{arm} is {' then '.join(plan)}" for arm, plan in (self.strategies or {}).items())
        sentences = [
            f"Each stage of {self.endpoint} is a multinomial logit with these terms (and prior sds): {terms}.",
            *[f"The covariates are {listed(self.covariates)}."] * bool(self.covariates),
            *[f"{plans}."] * bool(self.strategies),
            *[f"In place of the mean score, arms are compared by {self.utility}."] * bool(self.utility),
        ]
        return " ".join(sentences) + self.caveat
