"""What a scenario says about early visits, and about endpoints that go together."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from app.errors import Problem
from app.stats.endpoints import Endpoint
from app.stats.part import Label, Name, Number, Part, Positive, listed, unknown

Correlation = Annotated[Number, Field(ge=-1, le=1)]


def _form(raw: Any) -> str:
    return "mapping" if isinstance(raw, dict) else "number"


NumberByArm = Annotated[
    Annotated[Number, Tag("number")] | Annotated[dict[Label, Number], Tag("mapping")], Discriminator(_form)
]
CorrelationByArm = Annotated[
    Annotated[Correlation, Tag("number")] | Annotated[dict[Label, Correlation], Tag("mapping")], Discriminator(_form)
]


class Visit(Part):
    """An early visit. Its rate or mean is the outcome's, times `share`, and then moved by `plus`."""

    share: NumberByArm = 1.0
    plus: NumberByArm = Field(0.0, description="Adds to the mean or the log odds.")
    sd: Positive | None = Field(None, description="By default, the outcome's.")
    correlation: CorrelationByArm | None = Field(None, description="With the next visit.")


class Link(Part):
    endpoint: Name
    correlation: Correlation = Field(description="Positive if high values, or early events, go together.")


class Course(Part):
    """Correlations are those of normal scores, so they mean the same for every type of endpoint."""

    visits: dict[Label, Visit] = Field({})
    correlation: CorrelationByArm | None = Field(None, description="Between each visit and the next.")
    persistence: Annotated[Number, Field(ge=0, lt=1)] = Field(
        0.0, description="The share of the variance that a participant keeps at every visit, beside `correlation`."
    )
    linked: Link | None = Field(None, description="Another endpoint that this one's outcome goes with.")
    dropout_odds: Positive | None = Field(
        None, description="Multiplies the odds of leaving after a visit with the bad value, or for each sd worse."
    )

    def course_problems(self, name: str, endpoint: Endpoint, arms: tuple[str, ...]) -> Iterator[Problem]:
        early = [visit for visit, _ in endpoint.schedule[:-1]]
        for field in ("visits", "correlation", "persistence", "dropout_odds"):
            if getattr(self, field) and not early:
                yield Problem(f"{name} has no early visits", field)
                return
        if self.dropout_odds and endpoint.type not in ("binary", "continuous"):
            yield Problem("only a binary or continuous endpoint has this", "dropout_odds")
        yield from _for_every_arm(self.correlation, arms, "correlation")
        for label, visit in self.visits.items():
            if label not in early:
                yield Problem(unknown("early visit", label, early), f"visits.{label}")
            if visit.sd and endpoint.type != "continuous":
                yield Problem("only an endpoint of type continuous has this", f"visits.{label}.sd")
            shares = visit.share.values() if isinstance(visit.share, dict) else [visit.share]
            if endpoint.type == "binary" and min(shares, default=0) < 0:
                yield Problem("a share of a rate cannot be negative", f"visits.{label}.share")
            for field in ("share", "plus", "correlation"):
                yield from _for_every_arm(getattr(visit, field), arms, f"visits.{label}.{field}")


def missing_settings(name: str, endpoint: Endpoint, courses: Mapping[str, Course]) -> Iterator[Problem]:
    """Of a whole scenario, whose `courses` are those of the endpoints that have a truth."""
    course = courses[name]
    unstated = [each for each, _ in endpoint.schedule[:-1] if course.visits.get(each, Visit()).correlation is None]
    if unstated and course.correlation is None:
        yield Problem(f"say how {listed(unstated)} of {name} is correlated with the next visit", "correlation")
    if course.linked:
        unlinked = [other for other, each in courses.items() if not each.linked]
        if course.linked.endpoint not in unlinked:
            yield Problem(unknown("endpoint with a truth and no link", course.linked.endpoint, unlinked), "linked")


def _for_every_arm(stated: object, arms: tuple[str, ...], field: str) -> Iterator[Problem]:
    if isinstance(stated, dict) and stated.keys() != set(arms):
        yield Problem(f"give one number, or one for each of {listed(arms)}", field)
