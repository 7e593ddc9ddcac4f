"""Thall and Cook's (2004) EffTox: toxicity and efficacy as logistic curves in the log dose, with an association.

It is fitted by importance sampling on scrambled Sobol points. The proposal is a multivariate t at the mode of the
two curves without their association, moved and scaled once to the moments of a pilot run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, gammaincinv, ndtri

from app.errors import Problem
from app.stats.arrays import Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.layout import Layout
from app.stats.models.base import Escalating
from app.stats.part import Name, Number, Part
from app.stats.particles import Particles, normalised
from app.stats.posterior import Effort

Singles = NDArray[np.float32]
FREEDOM = 8
SCRAMBLINGS = 32


class Normal(Part):
    mean: Annotated[Number, Field(ge=-30, le=30)] = 0
    sd: Annotated[Number, Field(ge=1e-3, le=20)]


class Priors(Part):
    """Independent. The doses enter as x, the log dose less the mean of the log doses."""

    toxicity_intercept: Normal
    toxicity_slope: Normal
    efficacy_intercept: Normal
    efficacy_slope: Normal
    efficacy_curvature: Normal = Normal(sd=0.2)
    association: Normal = Normal(sd=1)


@dataclass(frozen=True, eq=False)
class Paired(Particles):
    """The rates of toxicity, with those of efficacy on the same draws."""

    efficacy_values: Singles

    def __getitem__(self, index: Ints) -> Self:
        return replace(super().__getitem__(index), efficacy_values=self.efficacy_values[index])

    @property
    def efficacy(self) -> Particles:
        return Particles(self.efficacy_values, self.weights, None, 1, self.populations)


class EffTox(Escalating):
    kind: Literal["efftox"]
    impute: None = None
    endpoint: Name = Field(description="Toxicity.")
    efficacy: Name
    prior: Priors

    batch_size = 100

    @property
    def endpoints(self) -> dict[str, str]:
        return {"endpoint": self.endpoint, "efficacy": self.efficacy}

    def fit(self, name: str, cut: Cut, effort: Effort) -> Paired:
        density = _Density(self.prior, cut.layout.doses)
        counts, precision = self._counts(cut), effort.precision.sampled
        draws = 1 << int(np.ceil(np.log2(0.35 / precision**2)))
        trials, arms = len(counts), len(cut.layout.arms)
        rates, weights = np.empty((2, trials, arms, draws), np.float32), np.empty((trials, draws), np.float32)
        for trial, (centre, root) in enumerate(zip(*density.laplace(counts), strict=True)):
            points, log_proposal = _points(int(effort.seeds[trial]) % SCRAMBLINGS, draws)
            pilot = density.placed(points[:, : draws // 8], centre, root)
            shares = normalised(density(pilot, counts[trial])[0] - log_proposal[: draws // 8]).astype(float)
            centre = pilot[:5] @ shares
            apart = pilot[:5] - centre[:, None]
            root = np.linalg.cholesky(0.9 * (apart * shares) @ apart.T + 0.05 * root @ root.T)
            log_density, rates[:, trial] = density(density.placed(points, centre, root), counts[trial])
            weights[trial] = normalised(log_density - log_proposal)
        for row in cut.rows[~(np.sqrt((weights**2).sum(1)) / 2 <= 2 * precision)]:
            effort.failures[int(row)] = f"model {name}: its draws are too few to represent the posterior"
        return Paired(rates[0], weights, None, -1, len(cut.layout.populations), rates[1])

    def _counts(self, cut: Cut) -> Floats:
        """[T, toxicity, efficacy, A], each outcome being 0, 1 or not known."""
        window = (cut.rows, slice(0, int(cut.size.max())))
        toxicity, efficacy = (
            np.where(observed, value, 2)
            for observed, value, _ in (cut.observe(each, window) for each in self.endpoints.values())
        )
        cell = 3 * toxicity + efficacy
        sums = cut.data.main.add_up(window, cell < 8, [cell == each for each in range(9)])[1:].sum(2)
        return np.asarray(sums.transpose(1, 0, 2).reshape(len(cell), 3, 3, -1))

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        for (field, name), better in zip(self.endpoints.items(), ("lower", "higher"), strict=True):
            if (endpoints[name].type, endpoints[name].better) != ("binary", better):
                yield Problem(f"expected a binary endpoint with `better: {better}`", field)
        if not (layout.doses > 0).all():
            yield Problem("EffTox needs a `dose` above 0 for every arm", "kind")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        priors = "; ".join(f"{name.replace('_', ' ')} {each.mean:g} ({each.sd:g})" for name, each in self.prior)
        return (
            f"EffTox: the log odds of {self.endpoint} are linear in the centred log dose, those of {self.efficacy} "
            f"are quadratic, and the two are associated. The normal priors' means (and sds) are: {priors}."
        )


class _Density:
    """The log posterior of five coefficients and the association. The last is drawn from its prior, which cancels."""

    def __init__(self, prior: Priors, doses: Floats) -> None:
        self.mean, self.sd = np.array([(each.mean, each.sd) for _, each in prior]).T
        powers = (np.log(doses) - np.log(doses).mean())[:, None] ** np.arange(3)
        self.matrix = np.zeros((2 * len(doses), 5))
        self.matrix[: len(doses), :2], self.matrix[len(doses) :, 2:] = powers[:, :2], powers

    def laplace(self, counts: Floats) -> tuple[Floats, Floats]:
        """The modes [T, 5] and roots of the covariances. No Newton step moves a log odds by more than 2."""
        zeros, ones = (np.hstack([counts[:, each].sum(1), counts[:, :, each].sum(1)]) for each in (0, 1))
        mode, precision = np.tile(self.mean[:5], (len(counts), 1)), self.sd[:5] ** -2
        for _ in range(25):
            rate = expit(mode @ self.matrix.T)
            slope = (ones - (zeros + ones) * rate) @ self.matrix - precision * (mode - self.mean[:5])
            curvature = self.matrix.T * ((zeros + ones) * rate * (1 - rate))[:, None] @ self.matrix + np.diag(precision)
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            mode += step / np.maximum(np.abs(step @ self.matrix.T).max(1, keepdims=True) / 2, 1)
        return mode, np.linalg.cholesky(np.linalg.inv(curvature))

    def placed(self, points: Singles, centre: Floats, root: Floats) -> Singles:
        scale = np.diag(self.sd)
        scale[:5, :5] = root
        return np.asarray(
            scale.astype(np.float32) @ points + np.append(centre, self.mean[5]).astype(np.float32)[:, None]
        )

    def __call__(self, x: Singles, counts: Floats) -> tuple[Singles, Singles]:
        """For draws [6, S] and one trial's counts: the log density [S], and the rates [2, A, S]."""
        single, tried = counts.astype(np.float32), np.flatnonzero(counts.any((0, 1)))
        log_odds = np.clip(self.matrix.astype(np.float32) @ x[:5], -60, 60).reshape(2, -1, x.shape[1])
        odds = np.exp(log_odds)
        rest = 1 / (1 + odds)
        rates = odds * rest
        standard = (x[:5] - self.mean[:5, None].astype(np.float32)) ** 2
        density = (-0.5 / self.sd[:5] ** 2).astype(np.float32) @ standard
        for outcome, margin in enumerate((single.sum(1)[:2, tried], single.sum(0)[:2, tried])):
            density += margin[1] @ log_odds[outcome, tried] + margin.sum(0) @ np.log(rest[outcome, tried])
        # A cell's probability is the product of its margins, times 1 plus or minus that of the other two margins.
        strength, other = np.tanh(x[5] / 2), (rates, rest)
        for toxic, effective, arm in np.argwhere(counts[:2, :2]).tolist():
            term = strength * other[toxic][0, arm] * other[effective][1, arm]
            density += single[toxic, effective, arm] * np.log(1.0000002 + (term if toxic == effective else -term))
        return density, rates


@lru_cache(SCRAMBLINGS)
def _points(scrambling: int, count: int) -> tuple[Singles, Singles]:
    """[6, count]: five coordinates of a standard multivariate t and a standard normal; and the t's log density."""
    from scipy.stats import qmc

    uniform = qmc.Sobol(7, rng=scrambling).random(count).T + 2.0**-31
    points = ndtri(uniform[:6])
    points[:5] /= np.sqrt(2 * gammaincinv(FREEDOM / 2, uniform[6]) / FREEDOM)
    log_density = -(FREEDOM + 5) / 2 * np.log1p((points[:5] ** 2).sum(0) / FREEDOM)
    return np.ascontiguousarray(points, np.float32), log_density.astype(np.float32)
