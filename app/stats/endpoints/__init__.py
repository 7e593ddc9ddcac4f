"""Kinds of outcome, each with its validation, its sufficient statistics and its generator."""

from typing import Annotated

from pydantic import Field

from app.stats.endpoints.binary import Binary
from app.stats.endpoints.continuous import Continuous
from app.stats.endpoints.count import EventCount
from app.stats.endpoints.levels import Categories, Ordinal
from app.stats.endpoints.staged import Staged
from app.stats.endpoints.time_to_event import TimeToEvent
from app.stats.endpoints.timed_binary import TimedBinary
from app.stats.endpoints.treatment import Administrations, DoseReceived

Endpoint = Annotated[
    Binary
    | Continuous
    | EventCount
    | TimeToEvent
    | Ordinal
    | Categories
    | TimedBinary
    | Staged
    | DoseReceived
    | Administrations,
    Field(discriminator="type"),
]
