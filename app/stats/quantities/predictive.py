"""The predictive probability of success: that a final test, on data that are not all in, will find benefit."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator
from scipy.special import ndtri

from app.errors import Problem
from app.stats.arrays import Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.models.base import BaseModel
from app.stats.models.conjugate import Conjugate
from app.stats.part import Count, Number, Part
from app.stats.predictive.final import Frequentist, Region
from app.stats.predictive.prediction import APPROXIMATED, CLOSED_FORM, Prediction
from app.stats.priors.forms import flattened
from app.stats.quantities.base import Standing
from app.stats.quantities.p_value import TESTS, Tested


class NewTrial(Part):
    new_trial: Annotated[int, Field(strict=True, ge=4, le=20_000)] = Field(description="Its participants, in all.")


class Events(Part):
    events: Annotated[int, Field(strict=True, gt=0, le=20_000)] = Field(description="In the two arms together.")


def _form(raw: Any) -> str | None:
    if isinstance(raw, dict | Part):
        return next(iter(dict(raw)), None)
    return "number" if isinstance(raw, int) else "word" if raw in ("now", "max") else None


Size = Annotated[
    Annotated[Literal["now", "max"], Tag("word")]
    | Annotated[Count, Tag("number")]
    | Annotated[NewTrial, Tag("new_trial")]
    | Annotated[Events, Tag("events")],
    Discriminator(
        _form,
        custom_error_type="size",
        custom_error_message="expected now, max, a number of participants, {new_trial: participants} or {events: n}",
    ),
]


class Predictive(Tested):
    kind: Literal["predictive"]
    size: Size = Field(description="`now` is if accrual stops now and follow-up is completed.")
    test: Frequentist | Literal["posterior"] = "posterior"
    above: Annotated[Number, Field(ge=0.5, lt=1)] | None = Field(None, description="The posterior test's threshold.")
    alpha: Annotated[Number, Field(gt=0, le=0.5)] | None = Field(None, description="A frequentist test's, one-sided.")
    either_way: bool = Field(False, description="Whether the opposite conclusion, at the same level, counts too.")
    enriched: bool = Field(False, description="Whether all who are still to come belong to the population.")
    draws: Annotated[int, Field(strict=True, ge=10, le=1_000_000)] | None = Field(
        None, description="For Monte Carlo; by default, as many as the analysis's precision needs."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.test == "posterior" and (self.above is None or self.alpha):
            raise ValueError("a posterior test has a threshold `above`, and no `alpha`")
        if self.test != "posterior" and (self.alpha is None or self.above):
            raise ValueError("a frequentist test has a one-sided `alpha`, and no `above`")
        if isinstance(self.size, Events) and self.test != "posterior":
            raise ValueError("at a number of events, only a posterior test can be predicted")
        if self.enriched and not (self.size == "max" or isinstance(self.size, int)):
            raise ValueError("`enriched` is about those whom this trial has still to randomize")
        return self

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        endpoint = evidence.endpoint(self.model)
        lower, upper = (1 - self.above, self.above) if self.above else ndtri(self.alpha or 0) * np.array([1, -1])
        region = Region(
            lower if self.either_way or endpoint.sign < 0 else -np.inf,
            upper if self.either_way or endpoint.sign > 0 else np.inf,
        )
        reference, final = self.reference(evidence, standing), self.final(self.test, endpoint, region)
        prediction = Prediction(evidence, self.model, reference, final, self.draws)
        if isinstance(self.size, NewTrial):
            return prediction.in_a_new_trial(self.size.new_trial)
        if isinstance(self.size, Events):
            return prediction.at_events(self.size.events)
        assert standing.size is not None
        assert standing.recruiting is not None
        assert standing.capacity is not None
        size = standing.size if self.size == "max" else np.full(len(reference), 0 if self.size == "now" else self.size)
        coming = prediction.pairs.to_come(size, standing.recruiting, standing.capacity, self.enriched)
        return prediction.in_this_trial(*coming)

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        yield from super().problems(layout, endpoint)
        yield from self.test_problems(self.test, layout, endpoint)
        if isinstance(self.size, Events):
            if not endpoint.has_exposure:
                yield Problem("only a count or a time to event is analysed at a number of events", "size")
        elif endpoint.accumulates and not endpoint.due_days and np.isinf(layout.follow_up_days):
            yield Problem("follow-up has no end in days, so give the final number of events: {events: n}", "size")

    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        model = models[self.model]
        kind = getattr(model, "kind", None)
        if kind not in (*CLOSED_FORM, *APPROXIMATED):
            yield Problem(f"a model of kind {kind} has no predictive probability", "model")
        elif kind in APPROXIMATED:
            if self.test == "posterior" and isinstance(self.size, NewTrial):
                yield Problem(f"a new trial cannot be analysed by this {kind} model: name a frequentist test", "test")
            elif self.test != "posterior" and kind != "regression":
                yield Problem(f"under a {kind} model, only its own posterior test can be predicted", "test")
            elif self.test != "posterior" and model.impute and not isinstance(self.size, NewTrial):
                yield Problem("to predict this trial's test from early visits, let a conjugate model impute", "model")
        elif isinstance(model, Conjugate) and isinstance(self.size, Events):
            priors = [each for each in (model.prior, *(model.arm_priors or {}).values()) if isinstance(each, Part)]
            if any(len(flattened(prior).weights) > 1 for prior in priors):
                yield Problem("at a number of events, the priors cannot be mixtures", "size")

    def describe(self, endpoint: Endpoint) -> str:
        match self.size:
            case NewTrial(new_trial=size):
                when = f"in a new trial of {size} participants"
            case Events(events=events):
                when = f"at {events} events"
            case "now":
                when = "if accrual stops now and follow-up is completed"
            case size:
                when = "at the maximum size" if size == "max" else f"with {size} participants"
        when += ", if only the population is randomized from now on" if self.enriched else ""
        claim = self.claim(endpoint) + (", or the opposite" if self.either_way else "")
        if self.above:
            return f"the predictive probability, {when}, of a final probability above {self.above:g} that {claim}"
        return f"the predictive probability, {when}, that {TESTS[self.test][0]} finds at {self.alpha:g} that {claim}"
