"""The ED-q: in each draw, the lowest dose that has a share q of the largest gain over placebo."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Bools, Estimate, Ints
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.part import Label, Number, listed
from app.stats.quantities.joint import Joint, OverDoses, Singles, averaged


class OfTarget(OverDoses):
    share: Annotated[Number, Field(gt=0, le=1)] = Field(description="0.95 for the ED95.")
    order: tuple[Label, ...] | None = Field(None, description="The doses from the simplest up; by default, by dose.")

    def in_order(self, layout: Layout, doses: Bools) -> Ints:
        if self.order is None:
            return super().in_order(layout, doses)
        arms = np.array([layout.arms.index(arm) for arm in self.order])
        return np.asarray(arms[doses[arms]])

    def target(self, evidence: Evidence, draws: Joint, doses: Ints) -> tuple[Ints, Singles]:
        """[S]: its place among the doses, and its gain. Where no dose gains anything, it is the last."""
        placebo, sign = draws.parameters[evidence.cut.layout.control], evidence.endpoint(self.model).sign
        gains = sign * (draws.parameters[doses] - placebo)
        largest = gains.max(0)
        place = np.where(largest > 0, (gains >= np.float32(self.share) * largest).argmax(0), len(doses) - 1)
        return place, gains[place, np.arange(len(place))]

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        doses = [arm for arm, dose in zip(layout.arms, layout.doses, strict=True) if dose > 0]
        if self.order is not None and sorted(self.order) != sorted(doses):
            yield Problem(f"list each of {listed(doses)} once", "order")

    @property
    def name(self) -> str:
        first = f"first of {listed(self.order)}" if self.order else "lowest open dose"
        return f"ED{100 * self.share:g} (the {first} with that share of the largest gain over placebo)"


class TargetDose(OfTarget):
    kind: Literal["target_dose"]
    or_above: bool = Field(False, description="Gives the probability that the arm is the ED-q or a dose above it.")

    def of_draws(self, evidence: Evidence, draws: Mapping[str, Joint], doses: Ints) -> tuple[Ints | slice, Estimate]:
        place, own = self.target(evidence, draws[self.model], doses)[0], np.arange(len(doses))[:, None]
        return doses, averaged(own >= place if self.or_above else own == place)

    def describe(self, endpoint: Endpoint) -> str:
        return f"the probability that the arm is {'at or above ' * self.or_above}the {self.name}"


class TargetGain(OfTarget):
    """The same for every arm."""

    kind: Literal["target_gain"]
    above: Number | None = Field(None, description="Gives the probability of a larger gain, not the mean gain.")

    def of_draws(self, evidence: Evidence, draws: Mapping[str, Joint], doses: Ints) -> tuple[Ints | slice, Estimate]:
        _, gain = self.target(evidence, draws[self.model], doses)
        return slice(None), averaged(gain if self.above is None else gain > self.above)

    def describe(self, endpoint: Endpoint) -> str:
        if self.above is None:
            return f"the posterior mean gain at the {self.name}"
        return f"the probability of a gain of more than {self.above:g} at the {self.name}"


class VarianceReduction(OfTarget):
    """By linear Bayes, one more outcome y lowers the variance of any g by Cov(g, y)² / Var(y)."""

    kind: Literal["variance_reduction"]
    of: Literal["gain", "dose"] = Field("gain", description="The gain at the ED-q, or the dose that the ED-q is.")

    def of_draws(self, evidence: Evidence, draws: Mapping[str, Joint], doses: Ints) -> tuple[Ints | slice, Estimate]:
        joint = draws[self.model]
        (place, gain), mean = self.target(evidence, joint, doses), joint.parameters.mean(1)
        sought = gain if self.of == "gain" else evidence.cut.layout.doses[doses].astype(np.float32)[place]
        apart = joint.parameters - mean[:, None]
        covariance, error = averaged(apart * (sought - sought.mean()))
        continuous = evidence.endpoint(self.model).type == "continuous"
        variance = (apart**2).mean(1) + joint.spread**2 if continuous else mean * (1 - mean)
        return slice(None), Estimate(covariance**2 / variance, (2 * np.abs(covariance) + error) * error / variance)

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        if endpoint.type not in ("continuous", "binary"):
            yield Problem("needs a model of a continuous or a binary endpoint", "model")

    def describe(self, endpoint: Endpoint) -> str:
        return f"how much one more participant on the arm lowers the variance of the {self.of} at the {self.name}"
