"""A participant's factors and outcomes, as fields to fill in and as words."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query

from app.conduct import allocations
from app.conduct.errors import NotFoundError
from app.conduct.inputs import Name
from app.errors import InputError, Problem
from app.stats.endpoints import Endpoint
from app.stats.factors import Categorical, Factor
from app.web.forms import Field, Values, as_they_are, labelled, read_number
from app.web.rendering import plain_number, sentence, words
from app.web.visits import Visit

ParticipantId = Annotated[Name, Query()]
_YES_NO = {"1": "Yes", "0": "No"}


def allocations_of(visit: Visit, participant: str, *, required: bool = True) -> list[dict[str, Any]]:
    """As the reader may see them. To a site, another site's participant does not exist."""
    query = allocations.visible_to(visit.service, visit.actor, visit.trial)
    rows = visit.rows(query.where(allocations.are_of(participant)))
    if required and not rows:
        raise NotFoundError(f"There is no participant {participant}{' at this site' * bool(visit.actor.site)}.")
    return sorted(rows, key=lambda row: row["number"])


def factor_field(name: str, factor: Factor, value: object = "") -> Field:
    shown = plain_number(value)
    if isinstance(factor, Categorical):
        return Field(f"factors.{name}", words(name), "choice", options=labelled(factor.levels), value=shown)
    return Field(f"factors.{name}", words(name), "number", sentence(factor.describe()), value=shown)


def entry_fields(visit: Visit) -> list[Field]:
    """A new participant's ID and factors."""
    design = visit.design
    fields = [Field("participant", "Participant ID", hint="As on the screening log. Never a name.")]
    for name, factor in design.factors.items():
        own = factor_field(name, factor)
        later = design.lines and name == design.lines.previous
        fields.append(replace(own, optional=True, hint="Only when they first enter the trial.") if later else own)
    return fields


def site_field(visit: Visit) -> list[Field]:
    """Somebody at a site is not asked."""
    return [] if visit.actor.site else [Field("site", "Site", "choice", options=as_they_are(visit.sites))]


def group(values: Values, prefix: str) -> dict[str, Any]:
    """The values that were given in the fields whose names begin with `prefix` and a dot."""
    own = ((name.partition(".")[2], value) for name, value in values.items() if name.startswith(f"{prefix}."))
    return {name: value for name, value in own if value is not None}


def factor_facts(factors: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(words(name), words(plain_number(value))) for name, value in factors.items()]


def value_fields(name: str, endpoint: Endpoint) -> list[Field]:
    levels = getattr(endpoint, "levels", ())
    days = Field("value.days", "Days from randomization", "number", "To the event, or else to the last contact.")
    match endpoint.type:
        case "binary":
            return [Field("value", words(name), "choice", options=_YES_NO)]
        case "ordinal" | "categorical":
            return [Field("value", words(name), "choice", options=labelled(levels))]
        case "time_to_event" | "timed_binary":
            return [Field("value.event", "Has the event happened?", "choice", options=_YES_NO), days]
        case "staged":
            options = {str(index): words(level) for index, level in enumerate(levels)}
            return [Field("value.event", words(name), "choice", options=options), days]
        case "count":
            exposure = Field("value.exposure", "Time at risk", "number", "In the protocol's unit.")
            return [Field("value.count", "Number of events", "whole"), exposure]
        case "administrations":
            return [Field("value", words(name), hint="All the days so far, counted from randomization: 0 1 2.")]
    limits = getattr(endpoint, "range", None)
    return [Field("value", words(name), "number", f"From {limits[0]:g} to {limits[1]:g}." if limits else "")]


def value_of(endpoint: Endpoint, values: Values) -> Any:
    """What `value_fields` were given, as the API takes it."""
    if parts := group(values, "value"):
        return parts | ({"event": int(parts["event"])} if "event" in parts else {})
    if endpoint.type == "administrations":
        try:
            return [read_number(each) for each in re.split(r"[\s,;]+", values["value"]) if each]
        except ValueError as error:
            raise InputError(Problem(str(error), "value")) from None
    return int(values["value"]) if endpoint.type == "binary" else values["value"]


def value_in_words(endpoint: Endpoint | None, value: Any) -> str:
    if value is None:
        return "Reported as missing"
    if isinstance(value, list):
        return "Days " + ", ".join(map(plain_number, value))
    if not isinstance(value, dict):
        return _YES_NO[str(value)] if endpoint and endpoint.type == "binary" else words(plain_number(value))
    if "count" in value:
        return f"{value['count']} in a time at risk of {plain_number(value['exposure'])}"
    states = getattr(endpoint, "levels", ("no event", "event"))
    return f"{words(states[value['event']])} at day {value['days']:.6g}"
