"""The time to toxicity under repeated administrations, after Braun, Yuan and Thall (2005).

Each administration adds a triangular hazard that rises to `height` and is gone after `duration`. Given the triangle's
shape the height has a gamma posterior, so only the shape needs a grid.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import betainc, betaincinv, gammaincc, gammaincinv

from app.errors import Problem
from app.stats.arrays import Estimate, Floats, Ints
from app.stats.contrast import Scale
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.endpoints.treatment import MAX_ADMINISTRATIONS
from app.stats.layout import Layout
from app.stats.models.base import Escalating
from app.stats.part import Days, Name, Number, Part, Positive, listed
from app.stats.particles import Particles, normalised
from app.stats.posterior import Effort

Shape = Annotated[Number, Field(ge=0.1, le=1000)]
_NO_HAZARD = 1e-9
"""An event that no triangle explains says nothing about their shape, but still raises their height."""


class Priors(Part):
    duration_days: tuple[Annotated[Days, Field(gt=0)], Days] = Field(description="The shortest and the longest.")
    duration: tuple[Shape, Shape] = Field(description="A beta distribution between them.")
    peak: tuple[Shape, Shape] = Field(description="A beta distribution of the peak's day over the duration.")
    height: tuple[Shape, Positive] = Field(description="The shape and rate of a gamma distribution of the peak hazard.")

    @model_validator(mode="after")
    def _a_range(self) -> Self:
        if self.duration_days[0] >= self.duration_days[1]:
            raise ValueError("in duration_days the shortest comes first")
        return self


class Schedule(Escalating):
    """An arm's `dose` is its number of courses."""

    kind: Literal["schedule"]
    impute: None = None
    course: tuple[Days, ...] = Field(min_length=1, description="The days of a course's administrations, from 0.")
    course_days: Annotated[Days, Field(gt=0)] = Field(description="From the start of one course to that of the next.")
    administrations: Name | None = Field(None, description="The endpoint with the actual days, which replace the plan.")
    prior: Priors

    batch_size = 100

    def planned(self, layout: Layout) -> Floats:
        """[A, M]: each arm's days, padded with infinity."""
        courses = np.arange(layout.doses.max())
        days = np.where(courses < layout.doses[:, None], courses * self.course_days, np.inf)
        return np.asarray(days[..., None] + np.array(self.course)).reshape(len(days), -1)

    def fit(self, name: str, cut: Cut, effort: Effort) -> "Mixture":
        triangles, plan = _Triangles(self.prior, 135 if effort.precision.exact < 1e-6 else 21), self.planned(cut.layout)
        window, (shape, rate) = (cut.rows, slice(0, int(cut.size.max()))), self.prior.height
        observed, event, days = cut.observe(self.endpoint, window)
        given = plan[cut.data.main.arm[window]]
        actual = cut.data.outcomes.get(self.administrations or "")
        if actual is not None and actual.days is not None and actual.days.size:
            stated = ((actual.reported[window] <= cut.day[:, None]) & ~np.isnan(actual.value[window]))[..., None]
            given = np.concatenate([np.where(stated, np.inf, given), np.where(stated, actual.days[window], np.inf)], -1)
        shapes, density = shape + event.sum(1), np.tile(triangles.log_prior, (len(event), 1))
        rates = np.empty_like(density)
        for trial, lags in enumerate(days[..., None] - given):
            rates[trial] = rate + triangles.area(lags[observed[trial]])
            for own in lags[event[trial] == 1]:
                density[trial] += np.log(np.maximum(triangles.hazard(own), _NO_HAZARD))
        weights = normalised(density - shapes[:, None] * np.log(rates))
        coarse = weights * triangles.coarse
        horizon = cut.endpoints[self.endpoint].due_days or 0
        scales = np.array([triangles.area(horizon - each) for each in plan]) / rates[:, None]
        means = -np.expm1(-shapes[:, None, None] * np.log1p(scales))
        populations = len(cut.layout.populations)
        return Mixture(means, weights, coarse / coarse.sum(1, keepdims=True), -1, populations, shapes, scales)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        endpoint = endpoints[self.endpoint]
        if (endpoint.type, endpoint.better) != ("timed_binary", "lower"):
            yield Problem("expected an endpoint of type timed_binary with `better: lower`", "endpoint")
        elif not ((layout.doses >= 1) & (layout.doses % 1 == 0)).all():
            yield Problem("give every arm its whole number of courses as its `dose`", "kind")
        elif layout.doses.max() * len(self.course) > MAX_ADMINISTRATIONS:
            yield Problem(f"a schedule has at most {MAX_ADMINISTRATIONS} administrations", "course")
        elif (layout.doses.max() - 1) * self.course_days + min(self.course) >= (endpoint.due_days or 0):
            yield Problem(f"the last course would start after the window of {self.endpoint} has closed", "course_days")
        if max(self.course) >= self.course_days:
            yield Problem(f"a course's days run from 0 to below {self.course_days:g}", "course")
        if self.administrations and getattr(endpoints.get(self.administrations), "type", "") != "administrations":
            yield Problem("expected the name of an endpoint of type administrations", "administrations")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        prior, actual = self.prior, f", or on those in {self.administrations}" * bool(self.administrations)
        return (
            f"Each administration adds a triangular hazard of {self.endpoint}. They fall on days "
            f"{listed(f'{day:g}' for day in self.course)} of each course of {self.course_days:g} days{actual}. "
            f"The triangle's duration is Beta{prior.duration} over {prior.duration_days} days, its peak falls at a "
            f"share Beta{prior.peak} of that, and its height is Gamma{prior.height}."
        )


class _Triangles:
    """A midpoint grid of triangles of height 1. Every third point on each side makes the coarser one."""

    def __init__(self, prior: Priors, side: int) -> None:
        edges, (shortest, longest) = np.linspace(0, 1, side + 1), prior.duration_days
        middles = (edges[1:] + edges[:-1]) / 2
        self.duration = (shortest + (longest - shortest) * middles).repeat(side)
        self.peak = np.tile(betaincinv(*prior.peak, middles).clip(1e-4, 1 - 1e-4), side) * self.duration
        self.log_prior = np.log(np.maximum(np.diff(betainc(*prior.duration, edges)), 1e-300)).repeat(side)
        self.coarse = np.outer(*[np.arange(side) % 3 == 1] * 2).ravel()
        # A triangle is a sum of three ramps, which start at 0, at the peak and at the end.
        fall = self.duration - self.peak
        self._knots = np.array([np.zeros_like(fall), self.peak, self.duration])
        self._slopes = np.array([1 / self.peak, -self.duration / self.peak / fall, 1 / fall])

    def hazard(self, lags: Floats) -> Floats:
        """[S]: summed over the days since each administration."""
        count, total, _ = self._beyond(lags)
        return np.asarray((self._slopes * (total - count * self._knots)).sum(0))

    def area(self, lags: Floats) -> Floats:
        count, total, squares = self._beyond(lags)
        return np.asarray((self._slopes * (squares - self._knots * (2 * total - count * self._knots))).sum(0) / 2)

    def _beyond(self, lags: Floats) -> Floats:
        """The number, the sum and the sum of squares of the lags beyond each knot."""
        descending = -np.sort(-lags[lags > 0])
        sums = np.zeros((3, len(descending) + 1))
        np.cumsum(descending ** np.arange(3)[:, None], 1, out=sums[:, 1:])
        return np.asarray(sums.take(np.searchsorted(-descending, -self._knots), 1))


@dataclass(frozen=True, eq=False)
class Mixture(Particles):
    """At each point of the grid, an arm's cumulative hazard is gamma. `values` are the rates' means there."""

    shapes: Floats
    """[T]"""
    scales: Floats
    """[T, A, S]"""

    def __getitem__(self, index: Ints) -> Self:
        return replace(super().__getitem__(index), shapes=self.shapes[index], scales=self.scales[index])

    def above(self, value: Floats | float) -> Estimate:
        with np.errstate(divide="ignore"):
            return self.average(gammaincc(self.shapes[:, None, None], -np.log1p(-self._limit(value)) / self.scales))

    def variance(self) -> Estimate:
        (mean, error), squares = self.mean(), self.average((1 + 2 * self.scales) ** -self.shapes[:, None, None])
        return Estimate(squares.value - (1 - mean) ** 2, squares.error + 2 * error)

    def quantile(self, probability: float) -> Estimate:
        low, width = np.zeros_like(self.mean().value), 1.0
        for _ in range(20):
            width /= 2
            low += width * (self.above(low + width).value > 1 - probability)
        at, further = self.above(low), self.above(np.minimum(low + 1e-3, 1))
        return Estimate(low + width / 2, width + at.error * 1e-3 / np.maximum(at.value - further.value, 1e-9))

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        return self._points().contrast_above(reference, scale, amount)

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate:
        return self._points().contrast_quantile(reference, scale, probability)

    def _points(self, side: int = 45) -> Particles:
        """With the height on a grid too."""
        assert self.coarse is not None
        heights = gammaincinv(self.shapes[:, None, None, None], (np.arange(side) + 0.5) / side)
        rates = -np.expm1(-self.scales[..., None] * heights).reshape(*self.scales.shape[:2], -1)
        coarse = np.kron(self.coarse, np.arange(side) % 3 == 1) * 3 / side
        return Particles(rates, self.weights.repeat(side, 1) / side, coarse, self.sign, self.populations)
