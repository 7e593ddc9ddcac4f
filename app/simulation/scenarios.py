"""The scenarios document: the worlds that a design is tried in."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from app.simulation.courses import Course
from app.stats.arrays import Floats, Ints
from app.stats.expressions import Expression
from app.stats.part import Days, Label, Name, Number, Part, Positive

Share = Annotated[Number, Field(ge=0, le=1)]
Dropout = Annotated[Number, Field(ge=0, lt=1)]


def _by_shape(raw: Any) -> str:
    return "mapping" if isinstance(raw, dict | Part) else "list" if isinstance(raw, list | tuple) else "number"


class Accrual(Part):
    per_day: Annotated[Number, Field(ge=1e-3, le=1e6)]
    ramp_up_days: Days = Field(0.0, description="The rate rises steadily from 0 over this many days.")
    spacing: Literal["poisson", "even"] = "poisson"

    def expected(self, day: Floats) -> Floats:
        """The mean number of arrivals by the day."""
        ramp = np.minimum(day, self.ramp_up_days)
        return np.asarray(self.per_day * (day - ramp + ramp**2 / (2 * (self.ramp_up_days or 1))))

    def day_of(self, expected: Floats) -> Floats:
        days, ramp = expected / self.per_day, self.ramp_up_days
        return np.where(days < ramp / 2, np.sqrt(2 * ramp * days), days + ramp / 2) if ramp else days


class Normal(Part):
    mean: Number
    sd: Positive


class Uncertain(Part):
    """An arm's truth, given in another way than as a number. A distribution is drawn from once for each trial."""

    beta: tuple[Positive, Positive] | None = None
    gamma: tuple[Positive, Positive] | None = None
    normal: Normal | None = None
    median_days: Positive | None = None
    odds_ratio: Positive | None = Field(None, description="For an endpoint with levels, against its `shares`.")
    same_as: Label | None = None
    times_control: Positive | None = Field(None, description="Times the truth of the control when the arm enters.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(
                "give a number, or one of beta, gamma, normal, median_days, odds_ratio, same_as and times_control"
            )
        return self


ArmTruth = Annotated[
    Annotated[Number, Tag("number")] | Annotated[Uncertain, Tag("mapping")],
    Discriminator(lambda raw: "mapping" if _by_shape(raw) == "mapping" else "number"),
]


class Effect(Part):
    """A change to the truth for some participants or arms. Effects apply in order, so several multiply."""

    endpoint: Name | None = Field(None, description="By default, the endpoint that the looks count.")
    when: Expression | None = Field(None, description="A condition on the factors and `arm`.")
    regimen: tuple[Label, ...] = Field((), description="An interaction: for those who have all of these arms.")
    value: Number | None = None
    times: Positive | None = Field(None, description="Multiplies the odds, the rate or the hazard.")
    plus: Number | None = Field(None, description="Adds to the log odds, the mean, or the log rate or hazard.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(each is not None for each in (self.value, self.times, self.plus)) != 1:
            raise ValueError("give one of value, times and plus")
        if self.regimen and (self.when or self.value is not None):
            raise ValueError("an effect of a regimen has only times or plus")
        return self

    @property
    def shift(self) -> float:
        return math.log(self.times) if self.times else self.plus or 0.0


class Behaviour(Course):
    """How an endpoint's values vary and reach the trial."""

    sd: Positive | None = Field(None, description="Between participants, for a continuous endpoint.")
    exposure: Positive | None = Field(None, description="Each participant's, for a count; by default 1.")
    shape: Annotated[Number, Field(ge=0.1, le=10)] | None = Field(None, description="Weibull's, for a time to event.")
    hazard: Annotated[Number, Field(gt=0, lt=1)] | None = Field(
        None,
        description="A day's, while at risk, for a timed binary endpoint. By default its events are spread evenly.",
    )
    shares: tuple[Share, ...] | dict[Label, tuple[Share, ...]] | None = Field(
        None, description="Of an ordinal or categorical endpoint's levels, for all arms or by arm."
    )
    delay_days: Days = Field(0.0, description="The mean of an exponential delay until a value is reported.")
    dropout: Annotated[
        Annotated[Dropout, Tag("number")] | Annotated[dict[Label, Dropout], Tag("mapping")],
        Discriminator(lambda raw: "mapping" if isinstance(raw, dict) else "number"),
    ] = Field(0.0, description="The chance of being lost within the window (or a year), for all arms or by arm.")
    contact_every_days: Days = Field(0.0, description="Between contacts that show no event yet; 0 is continuously.")

    def spread_in(self, arms: Sequence[str], arm: Ints | int) -> Floats | float:
        """What the generator takes for participants on the arms [...]: a number, or shares [..., levels]."""
        if isinstance(self.shares, dict):
            return np.asarray(np.array([self.shares[name] for name in arms])[arm])
        return np.array(self.shares) if self.shares else self.spread

    @property
    def spread(self) -> float:
        return self.sd or self.exposure or self.shape or self.hazard or 1.0


Prevalence = Annotated[
    Annotated[dict[Label, Share], Tag("levels")] | Annotated[Normal, Tag("normal")],
    Discriminator(
        lambda raw: (
            "normal"
            if isinstance(raw, Normal) or (isinstance(raw, dict) and raw.keys() == {"mean", "sd"})
            else "levels"
        )
    ),
]


class Setting(Part):
    """What can be said for all scenarios at the top of the document, and again within one."""

    accrual: Accrual | None = None
    sites: Annotated[int, Field(strict=True, ge=1, le=1000)] = 10
    factors: dict[Name, Prevalence] = Field({}, description="By default, all levels or values are equally common.")
    endpoints: dict[Name, Behaviour] = Field({})
    drift_days: Positive | None = Field(None, description="When drift is complete; by default, as accrual should end.")
    release_delay_days: Days = Field(0.0, description="From a look's cut until its release.")
    returning: Share = Field(0.0, description="Of those who arrive at a later line, the share that was in the trial.")


class Scenario(Setting):
    truth: dict[Name, dict[Label, ArmTruth]]
    effects: tuple[Effect, ...] = Field((), max_length=200)
    drift: dict[Name, Number] = Field({}, description="What time adds, as `plus` does, by `drift_days`.")
    steps: dict[Name, dict[Label, Positive]] = Field({}, description="What an arm's entry multiplies every truth by.")

    def follows_entries(self, endpoint: str) -> bool:
        return endpoint in self.steps or any(
            getattr(each, "times_control", 0) for each in self.truth[endpoint].values()
        )

    @property
    def uncertain(self) -> bool:
        """Whether each trial draws its own truth."""
        stated = (truth for by_arm in self.truth.values() for truth in by_arm.values())
        return any(isinstance(truth, Uncertain) and bool(truth.beta or truth.gamma or truth.normal) for truth in stated)

    def planned_days(self, participants: int) -> float:
        assert self.accrual
        return float(self.accrual.day_of(np.array(float(participants))))

    def behaviour(self, endpoint: str) -> Behaviour:
        return self.endpoints.get(endpoint) or Behaviour()


class Scenarios(Setting):
    scenarios: dict[Label, Scenario] = Field(min_length=1, max_length=100)
    null_drift: bool = Field(True, description="Whether an adaptive design's null scenarios are also run with drift.")
    partial_nulls: Label | None = Field(
        None, description="A scenario whose best effect is given to each subset of the arms, with none for the rest."
    )

    def complete(self, name: str) -> Scenario:
        """The scenario, with the document's settings where it has none of its own."""
        own = self.scenarios[name]
        shared = {field: getattr(self, field) for field in Setting.model_fields if field not in own.model_fields_set}
        endpoints = dict(self.endpoints)
        for endpoint, behaviour in own.endpoints.items():
            stated = {field: getattr(behaviour, field) for field in behaviour.model_fields_set}
            endpoints[endpoint] = endpoints.get(endpoint, behaviour).model_copy(update=stated)
        return own.model_copy(update=shared | {"factors": self.factors | own.factors, "endpoints": endpoints})

    def drifting_over(self, participants: int) -> "Scenarios":
        """With drift as slow as in a design of that size, so that designs of other sizes face the same world."""
        whole = {name: self.complete(name) for name in self.scenarios}
        days = {name: each.drift_days or each.planned_days(participants) for name, each in whole.items()}
        own = {name: each.model_copy(update={"drift_days": days[name]}) for name, each in self.scenarios.items()}
        return self.model_copy(update={"scenarios": own})

    @property
    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)
