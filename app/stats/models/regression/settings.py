"""What a design says about a regression model."""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from app.stats.models.regression.effects import Effect, Time
from app.stats.part import Days, Label, Name, Number, Part, Positive


class InterceptPrior(Part):
    """A normal prior on the link scale: log odds, normal score, mean, or log rate for a day or a unit of exposure."""

    mean: Number
    sd: Positive
    residual_sd: Positive | None = Field(None, description="For a continuous endpoint, a guess at the residual sd.")


class DirichletPrior(Part):
    dirichlet: Annotated[Number, Field(ge=0.01, le=1000)] = Field(description="The weight of each ordinal level.")


def _prior_form(raw: Any) -> str | None:
    if isinstance(raw, dict | Part):
        return "dirichlet" if "dirichlet" in dict(raw) else "intercept"
    return raw if isinstance(raw, str) else None


def _word_or_mapping(raw: Any) -> str:
    return "word" if isinstance(raw, str) else "mapping"


Prior = Annotated[
    Annotated[Literal["reference"], Tag("reference")]
    | Annotated[InterceptPrior, Tag("intercept")]
    | Annotated[DirichletPrior, Tag("dirichlet")],
    Discriminator(
        _prior_form,
        custom_error_type="prior",
        custom_error_message="expected reference, {mean, sd} or {dirichlet: weight}",
    ),
]
Trend = Annotated[
    Annotated[Literal["ignored"], Tag("word")] | Annotated[Time, Tag("mapping")], Discriminator(_word_or_mapping)
]
Offset = Annotated[
    Annotated[Name, Tag("word")] | Annotated[dict[Name, dict[Label, Number]], Tag("mapping")],
    Discriminator(_word_or_mapping),
]


class Settings(Part):
    prior: Prior | None = Field(None, description="The baseline's prior. Required where the endpoint has units.")
    terms: tuple[Effect, ...] = Field((), max_length=50, description="Arms that no term covers get their own effect.")
    time: Trend | None = Field(None, description="Required when allocation ratios change.")
    offset: Offset | None = Field(None, description="A numeric factor, or an amount for each level of a factor.")
    link: Literal["logit", "probit"] | None = Field(None, description="For a binary endpoint; by default, logit.")
    counts: Literal["negative_binomial", "poisson"] | None = Field(None, description="By default, negative_binomial.")
    intervals: tuple[Annotated[Days, Field(gt=0)], ...] | None = Field(
        None, max_length=30, description="The days on which a hazard may change; by default, quantiles of the events."
    )
    at_day: Annotated[Days, Field(gt=0)] | None = Field(None, description="Report cumulative incidence by this day.")
    prevalence: dict[Name, Positive] | None = Field(
        None, description="A weight for each of some populations that divide everybody; by default, as randomized."
    )

    @cached_property
    def modifiers(self) -> frozenset[str]:
        """The names that an arm's effect depends on."""
        return frozenset(name for term in self.terms if term.differs_by_arm for name in term.others)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The names that its terms and offset read, apart from the arm."""
        offset = [self.offset] if isinstance(self.offset, str) else list(self.offset or ())
        return tuple(dict.fromkeys([*(name for term in self.terms for name in term.others), *offset]))
