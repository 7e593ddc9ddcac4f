"""The mapping document: which field of a file or of an EDC feeds which endpoint, visit or factor."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, StringConstraints, Tag, model_validator

from app.conduct.inputs import known_zone
from app.edc.table import EVENT, FORM, INSTANCE, Wanted
from app.stats.expressions import Expression
from app.stats.part import Days, Name, Part

UNDECIDED = "TODO"


def _decided(raw: Any) -> Any:
    if raw == UNDECIDED:
        raise ValueError("the draft left this for you to fill in")
    return str(raw) if isinstance(raw, bool) else raw


Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$"),
    BeforeValidator(_decided),
]
Texts = Annotated[
    tuple[Text, ...], Field(min_length=1), BeforeValidator(lambda raw: raw if isinstance(raw, list | tuple) else [raw])
]


class Selection(Part):
    where: dict[Text, Texts] = Field({}, description="Only the rows that have one of these values in each field.")


class Source(Selection):
    """One field. Its name alone stands for `{field: name}`."""

    field: Text = Field(description="A column, a REDCap variable or an ODM ItemOID.")
    event: Text | None = Field(None, description="REDCap's unique event name, or an ODM StudyEventOID.")
    form: Text | None = Field(None, description="A REDCap instrument, or an ODM FormOID with or without its version.")
    choice: Text | None = Field(None, description="The code of one of a REDCap checkbox's choices.")
    complete: bool = Field(False, description="Wait until the REDCap form is marked Complete.")
    observed_at: Text | None = Field(None, description="The field of the same row that dates the observation.")
    codes: dict[Text, Text | None] = Field({}, description="What each code means; null is missing. Others are refused.")
    pick: Literal["only", "first", "last", "lowest", "highest", "all"] = Field(
        "only", description="What to do with a participant's several values."
    )

    @model_validator(mode="before")
    @classmethod
    def _named(cls, raw: Any) -> Any:
        return {"field": raw} if isinstance(raw, str) else raw

    @model_validator(mode="after")
    def _has_form(self) -> Self:
        if not self.form and (self.complete or "___" in self.column):
            why = "`complete` reads its status" if self.complete else "an unopened form's checkboxes also export as 0"
            raise ValueError(f"name the field's `form`: {why}")
        return self

    @property
    def column(self) -> str:
        return f"{self.field}___{re.sub(r'[^a-z0-9]', '_', self.choice.lower())}" if self.choice else self.field

    @property
    def is_checkbox(self) -> bool:
        return "___" in self.column or "(choice=" in self.column

    @property
    def status(self) -> str | None:
        """The column of its form's status, where that matters."""
        return f"{self.form}_complete" if self.form and (self.complete or self.is_checkbox) else None


class _OfSources(Selection):
    @property
    def sources(self) -> dict[str, Source]:
        return {name: source for name, source in self if isinstance(source, Source)}


class Parts(_OfSources):
    """A time to event, as `days` with `event` or `censored`, or a `count` with its `exposure`."""

    days: Source | None = None
    event: Source | None = None
    censored: Source | None = Field(None, description="As ADaM's CNSR: 0 is an event, and 1 or more is censored.")
    count: Source | None = None
    exposure: Source | None = None


class Dates(_OfSources):
    """A time to event, or whether it came within some days, from calendar dates."""

    event_date: Source
    last_contact: Source = Field(description="With no event date, only this shows that there was no event.")
    start: Source | None = Field(None, description="By default, the day of randomization.")
    within_days: Days | None = Field(None, description="For a binary endpoint; by default its `due_days`.")


class Formula(Selection):
    formula: Expression = Field(description="A number, or a condition that gives 1 or 0.")
    of: dict[Name, Source] = Field(min_length=1, max_length=50, description="The numbers that it names.")

    @property
    def sources(self) -> dict[str, Source]:
        return self.of


def _kind(raw: Any) -> str:
    if not isinstance(raw, dict):
        return type(raw).__name__ if isinstance(raw, Selection) else "Source"
    marks = {"Formula": {"formula"}, "Dates": {"event_date", "last_contact"}, "Parts": {"days", "count", "exposure"}}
    return next((kind for kind, keys in marks.items() if keys & raw.keys()), "Source")


Entry = Annotated[
    Annotated[Source, Tag("Source")]
    | Annotated[Parts, Tag("Parts")]
    | Annotated[Dates, Tag("Dates")]
    | Annotated[Formula, Tag("Formula")],
    Discriminator(_kind),
]


class Mapping(Selection):
    """Use `parse_mapping` or `read_mapping`, which also check it against the design."""

    format: Literal[1]
    participant: Texts = Field(("participant",), description="The id's field. Several are joined with a hyphen.")
    sheet: Text | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="The order of a date that is all digits.")
    decimal: Literal[".", ","] | None = None
    time_zone: Annotated[str, AfterValidator(known_zone)] = Field("UTC", description="Of the times that name none.")
    missing: tuple[Text, ...] = Field((), description="Codes that say that a value will never come.")
    recorded_at: Text | None = Field(None, description="The field that says when a row was last changed.")
    arm: Source | None = Field(None, description="For `equipoise analyse`. A live trial knows its own arms.")
    domains: dict[Name, Source] = Field({}, description="In place of `arm`, the arm in each of several domains.")
    offered_arms: Source | None = Field(None, description="The arms that were on offer, with | between them.")
    site: Source | None = None
    randomized_at: Source | None = Field(None, description="For `equipoise analyse`.")
    factors: dict[Name, Entry] = Field({})
    endpoints: dict[Text, Entry] = Field({}, description="By endpoint, or by `endpoint.visit`.")

    @property
    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def fields(self, *more: Entry) -> list[str]:
        """Every field that it, or one of the other entries, names."""
        allocation = [self.arm, *self.domains.values(), self.offered_arms, self.site, self.randomized_at]
        entries = [*allocation, *self.factors.values(), *self.endpoints.values(), *more]
        names = [*self.participant, self.recorded_at, *self.where]
        for entry in filter(None, entries):
            for source in [entry] if isinstance(entry, Source) else entry.sources.values():
                names += [*entry.where, *source.where, source.column, source.status, source.observed_at]
        return list(dict.fromkeys(filter(None, names)))

    def wanted(self, *more: Entry) -> Wanted:
        return Wanted(self.participant, [*self.fields(*more), *EVENT, *INSTANCE, FORM], self.sheet)

    @property
    def for_randomizing(self) -> Self:
        return self.model_copy(update={"arm": None, "domains": {}, "offered_arms": None, "randomized_at": None})

    @property
    def for_outcomes(self) -> Self:
        """Without what a live trial knows better than any file."""
        return self.for_randomizing.model_copy(update={"site": None, "factors": {}})
