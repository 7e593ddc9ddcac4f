"""The continual reassessment method: a curve of one parameter, b, through a skeleton of prior guesses.

The posterior of b is smooth, so an even grid gives its moments, and sinc interpolation on that grid its tails, with
errors that fall exponentially in the number of points.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator
from scipy.special import expit, log_expit, logit, sici

from app.errors import Problem
from app.stats.arrays import Estimate, Floats
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.layout import Layout
from app.stats.models.base import Escalating
from app.stats.part import Label, Number, Part, Probability, listed, unknown
from app.stats.particles import Particles, normalised, summed
from app.stats.posterior import Effort


class Calibration(Part):
    """Lee and Cheung's (2009) skeleton, under which the method settles on a dose within the interval."""

    target: Probability
    half_width: Probability = Field(description="Of the interval of indifference around the target.")
    guess: Label = Field(description="The arm that is thought to be closest to the target.")


Skeleton = Annotated[
    Annotated[tuple[Probability, ...], Tag("list")] | Annotated[Calibration, Tag("calibration")],
    Discriminator(lambda raw: "calibration" if isinstance(raw, dict | Part) else "list"),
]


class Crm(Escalating):
    kind: Literal["crm"]
    impute: None = None
    skeleton: Skeleton
    curve: Literal["power", "logistic", "tanh"] = "power"
    intercept: Annotated[Number, Field(ge=0.5, le=10)] = Field(3.0, description="Of the logistic curve.")
    prior_variance: Annotated[Number, Field(ge=0.01, le=10)] = Field(
        1.34, description="Of b, which is normal. The tanh curve has exp(b) exponential with mean 1 instead."
    )
    estimate: Literal["mean", "plug_in"] = Field(
        "mean", description="What `mean` gives: each rate's posterior mean, or the curve at the parameter's."
    )

    @model_validator(mode="after")
    def _increasing(self) -> Self:
        skeleton = self.skeleton
        if isinstance(skeleton, Calibration):
            rates = [skeleton.target - skeleton.half_width, skeleton.target + skeleton.half_width]
            if not 0 < rates[0] < rates[1] < 1:
                raise ValueError("the skeleton's target, plus or minus its half_width, must lie between 0 and 1")
        elif any(lower >= higher for lower, higher in pairwise(skeleton)):
            raise ValueError(f"the skeleton must increase from dose to dose, and {list(skeleton)} does not")
        else:
            rates = list(skeleton)
        if self.curve == "logistic" and max(rates, default=0) >= expit(self.intercept):
            raise ValueError(f"a logistic curve with this intercept needs a skeleton below {expit(self.intercept):.4f}")
        return self

    def label(self, rate: Any) -> Any:
        """The negative number that exp(b) multiplies, for a rate at b = 0."""
        return logit(rate) - self.intercept if self.curve == "logistic" else np.log(rate)

    def rate(self, scaled: Any) -> Any:
        """The inverse of `label`."""
        return expit(self.intercept + scaled) if self.curve == "logistic" else np.exp(scaled)

    def labels(self, arms: tuple[str, ...]) -> Floats:
        if not isinstance(given := self.skeleton, Calibration):
            return np.asarray(self.label(np.array(given)))
        ratio = self.label(given.target + given.half_width) / self.label(given.target - given.half_width)
        return np.asarray(self.label(given.target) * ratio ** (np.arange(len(arms)) - arms.index(given.guess)))

    def fit(self, name: str, cut: Cut, effort: Effort) -> "Curve":
        labels, endpoint = self.labels(cut.layout.arms), cut.endpoints[self.endpoint]
        grid = self._grid(labels, max(cut.layout.max_participants, int(cut.size.max())), effort.precision.exact)
        scaled = labels[:, None] * np.exp(grid)
        rates = self.rate(scaled)
        if self.curve == "logistic":
            log_rates, log_rest = log_expit(self.intercept + scaled), log_expit(-self.intercept - scaled)
        else:
            log_rates, log_rest = scaled, np.log(-np.expm1(scaled))
        prior = grid - np.exp(grid) if self.curve == "tanh" else -(grid**2) / (2 * self.prior_variance)
        if endpoint.accumulates:
            events, others, prior = _followed(cut, self.endpoint, rates, prior)
        else:
            outcomes, events = cut.totals(self.endpoint).sum(2)
            others = outcomes - events
        density = np.hstack([events, others]) @ np.vstack([log_rates, log_rest])
        density += prior
        weights = normalised(density)
        coarse = weights * (np.arange(len(grid)) % 2)
        coarse /= coarse.sum(1, keepdims=True)
        return Curve(rates[None], weights, coarse, endpoint.sign, len(cut.layout.populations), self, grid, labels)

    def _grid(self, labels: Floats, participants: int, tolerance: float) -> Floats:
        """Fine enough for the narrowest posterior that so many participants can give, and wide enough for any."""
        # The most information about b that one outcome has, on average, anywhere on the curve.
        information = (self.intercept**2 / 4 + self.intercept / 2 + 0.7) if self.curve == "logistic" else 0.65
        variance = 1.0 if self.curve == "tanh" else self.prior_variance
        depth = -np.log(tolerance)
        step = np.pi / np.sqrt(2 * depth * (participants * information + 1 / variance))
        step = min(step, 2 / depth) / (2 if tolerance < 1e-6 else 1)
        centre = -np.log(-labels)
        reach = np.sqrt(2 * (depth + 2) * variance) + np.log1p(participants) / 2
        low = min(centre[0], 0) - (depth + np.log1p(participants) if self.curve == "tanh" else reach)
        return np.arange(low, max(centre[-1], 0) + reach, step)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        if endpoints[self.endpoint].type not in ("binary", "timed_binary"):
            yield Problem("the CRM needs an endpoint of type binary or timed_binary", "endpoint")
        if not isinstance(self.skeleton, Calibration):
            if len(self.skeleton) != len(layout.arms):
                yield Problem(f"give one rate for each of the {len(layout.arms)} arms", "skeleton")
        elif self.skeleton.guess not in layout.arms:
            yield Problem(unknown("arm", self.skeleton.guess, layout.arms), "skeleton.guess")
        elif self.rate(self.labels(layout.arms)[0]) < 1e-30:
            yield Problem("the lowest dose would have a rate of next to 0; narrow it", "skeleton.half_width")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        normal = f"b normal with mean 0 and variance {self.prior_variance:g}"
        curve = {
            "power": f"skeleton ** exp(b), with {normal}",
            "logistic": f"expit({self.intercept:g} + exp(b) * x), which is the skeleton at b = 0, with {normal}",
            "tanh": "((tanh x + 1) / 2) ** a, which is the skeleton at a = 1, with a exponential with mean 1",
        }[self.curve]
        given = self.skeleton
        skeleton = (
            f"calibrated to {given.target:g} at {given.guess}, give or take {given.half_width:g}"
            if isinstance(given, Calibration)
            else listed(given)
        )
        timed = " Somebody still without it counts by the share of the window that they have been followed for."
        plugged = " Its means are the curve at the parameter's posterior mean." * (self.estimate == "plug_in")
        return (
            f"The rate of {self.endpoint} is {curve}. The skeleton is {skeleton}."
            f"{timed * endpoints[self.endpoint].accumulates}{plugged}"
        )


def _followed(cut: Cut, name: str, rates: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
    """Events and whole windows without one [T, A], and the log prior [T, S] with the rest added.

    After Cheung and Chappell (2000), a share w of the window without the event has the likelihood 1 - w * rate.
    """
    window, main = (cut.rows, slice(0, int(cut.size.max()))), cut.data.main
    observed, value, days = cut.observe(name, window)
    share = days / (cut.endpoints[name].due_days or np.inf)
    _, events, others = main.add_up(window, observed, (value, (value == 0) & (share >= 1))).sum(2)
    partial, arm = observed & (value == 0) & (share < 1), main.arm[window]
    density = np.tile(prior, (len(cut.rows), 1))
    for place in np.flatnonzero(partial.any(0)):
        some = partial[:, place]
        density[some] += np.log(1 - share[some, place, None] * rates[arm[some, place]])
    return events, others, density


@dataclass(frozen=True, eq=False)
class Curve(Particles):
    """Every rate falls as b rises, so its tails are those of b."""

    model: Crm
    grid: Floats
    labels: Floats

    @cached_property
    def _step(self) -> float:
        return float(self.grid[1] - self.grid[0])

    def mean(self) -> Estimate:
        if self.model.estimate == "mean":
            return super().mean()
        original = self.model.curve == "tanh"
        mean, error = self.average((np.exp(self.grid) if original else self.grid)[None, None])
        at, off = (self.model.rate(self.labels * (each if original else np.exp(each))) for each in (mean, mean + error))
        return Estimate(at, np.abs(off - at))

    def variance(self) -> Estimate:
        (mean, error), squares = super().mean(), self.average(self.values**2)
        return Estimate(squares.value - mean**2, squares.error + 2 * error)

    def above(self, value: Floats | float) -> Estimate:
        with np.errstate(all="ignore"):
            ratio = self.model.label(self._limit(value)[..., 0]) / self.labels
            limit = np.where(ratio > 0, np.log(ratio), -np.inf)
        value, error = self._below(np.clip(limit, self.grid[0], self.grid[-1]))
        return Estimate(self.spread(value), self.spread(error))

    def quantile(self, probability: float) -> Estimate:
        low, high = (np.full((len(self.weights), 1), end) for end in self.grid[[0, -1]])
        for _ in range(40):
            middle = (low + high) / 2
            beyond = self._below(middle).value < 1 - probability
            low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
        density = np.take_along_axis(self.weights, np.rint((low - self.grid[0]) / self._step).astype(int), 1)
        moved = high + self._below(low).error * self._step / density
        at, off = (self.model.rate(self.labels * np.exp(each)) for each in (low, moved))
        return Estimate(self.spread(at), self.spread(np.abs(off - at)))

    def _below(self, limit: Floats) -> Estimate:
        """Pr(b < limit), [T, X] from [T or 1, X]."""
        assert self.coarse is not None
        distance = np.pi * (limit[..., None] - self.grid) / self._step
        fine, rough = (
            0.5 + summed(sici(distance / width)[0], weights) / np.pi
            for width, weights in ((1, self.weights), (2, self.coarse))
        )
        return Estimate(fine.clip(0, 1), np.abs(fine - rough))
