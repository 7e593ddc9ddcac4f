"""What a connection to REDCap is told. Its token is kept apart."""

from collections.abc import Iterator
from typing import Annotated, Any

import httpx
from pydantic import Field

from app.design import Design
from app.design.reading import validate, within
from app.edc.mapping import Entry, Formula, Mapping, Source, Text
from app.edc.mapping_checks import mapping_problems, single_problems
from app.errors import InputError, Problem
from app.stats.endpoints.base import flag
from app.stats.part import Label, Number, Part, listed

LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Randomize(Part):
    form: Text = Field(description="A record is randomized once this form is marked Complete.")
    event: Text | None = Field(None, description="Of that form and of `write_to`, in a longitudinal project.")
    eligible: Entry = Field(description="Gives 1 for a participant who is eligible.")
    consent: Entry = Field(description="Gives 1 for a participant who has given consent.")
    no_envelope: Entry | None = Field(
        None, description="Gives 1 if no envelope was opened for them. A live site that has sealed ones needs it."
    )
    site: Label | None = Field(None, description="For a project with one site. Otherwise the mapping gives the site.")
    write_to: Text = Field(description="The field for the arm or, in a double-blind trial, the kit.")
    codes: dict[Label, Text] = Field({}, description="What to write for each arm; by default its id.")

    @property
    def confirmations(self) -> dict[str, Entry]:
        return {name: entry for name in ("eligible", "consent", "no_envelope") if (entry := getattr(self, name))}

    @property
    def status(self) -> Source:
        return Source(field=f"{self.form}_complete", event=self.event)

    @property
    def written(self) -> Source:
        return Source(field=self.write_to, event=self.event)


class Settings(Part):
    url: Annotated[str, Field(max_length=500)] = Field(
        description="Of the API, such as https://redcap.example.org/api/"
    )
    mapping: Mapping
    randomize: Randomize | None = None
    every_minutes: Annotated[Number, Field(ge=1, le=1440)] = 15.0
    reconcile_hours: Annotated[Number, Field(ge=1, le=168)] = 24.0

    @property
    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def reading(self) -> tuple[Mapping, list[Entry]]:
        """The part of the mapping that is used, and what else is read."""
        if not (own := self.randomize):
            return self.mapping.for_outcomes, []
        return self.mapping.for_randomizing, [own.status, own.written, *own.confirmations.values()]


def parse_settings(raw: object, design: Design, *, test: bool) -> Settings:
    settings = validate(Settings, raw)
    problems = [*_address(settings.url, test), *within("mapping", mapping_problems(settings.mapping, design))]
    if len(settings.mapping.participant) != 1:
        problems.append(Problem("name the project's record id field", "mapping.participant"))
    if settings.randomize:
        problems += _randomizing(settings.randomize, settings.mapping, design)
    if problems:
        raise InputError(*problems)
    return settings


def _address(text: str, test: bool) -> Iterator[Problem]:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if not url.host or not (url.scheme == "https" or (test and url.scheme == "http" and url.host in LOOPBACK)):
        yield Problem("expected an address that begins with https://, since the token travels to it", "url")
    elif url.userinfo or url.query:
        yield Problem("leave out any name, password or query: the address is not kept secret", "url")


def _randomizing(own: Randomize, mapping: Mapping, design: Design) -> Iterator[Problem]:
    for name in sorted(design.factors.keys() - mapping.factors.keys()):
        yield Problem("this is required to randomize", f"mapping.factors.{name}")
    if bool(own.site) == bool(mapping.site):
        yield Problem("give either this, or the mapping's `site`", "randomize.site")
    for name, entry in own.confirmations.items():
        if isinstance(entry, Source | Formula):
            yield from within(f"randomize.{name}", single_problems(entry, (), lambda value: flag(value, "it")))
        else:
            yield Problem("give a `field` or a `formula`", f"randomize.{name}")
    arms = design.layout.arms
    if own.codes and design.blinding == "double":
        yield Problem("a double-blind trial writes the kit, and never the arm", "randomize.codes")
    elif own.codes and (own.codes.keys() != set(arms) or len(set(own.codes.values())) < len(arms)):
        yield Problem(f"give a different code for each of {listed(arms)}", "randomize.codes")
