"""The kinds of value that callers send."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from app.errors import Problem

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _one_line(text: str) -> str:
    # Invisible characters would let one participant be randomized twice.
    if not text.isprintable():
        raise ValueError("it has a control or invisible character")
    return text


def _prose(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("it has a control character")
    return text


def _plausible(moment: datetime) -> datetime:
    if not 1900 < moment.year < 9000:
        raise ValueError(f"the year {moment.year} is not plausible")
    return moment.astimezone(UTC)


@cache  # Listing the zones reads every file of theirs.
def known_zone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError(f"{name!r:.80} is not a time zone's name, such as Europe/London")
    return name


Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
Number = Annotated[int, Field(strict=True, ge=1, le=2**31 - 1)]
Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128), AfterValidator(_one_line)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), AfterValidator(_prose)]
Identity = Annotated[
    dict[Name, Name], Field(max_length=10, description="Such as initials and date of birth. Only a keyed hash is kept.")
]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Reasoned(Input):
    reason: Reason


def participant_key(participant: str) -> str:
    """Ids with one key are one participant: letter case, surrounding space and Unicode form do not count."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", participant).casefold()).strip()


def problems(errors: Iterable[Mapping[str, Any]]) -> list[Problem]:
    """Pydantic's errors, without the input that they quote."""
    return [Problem(each["msg"].removeprefix("Value error, "), ".".join(map(str, each["loc"]))) for each in errors]
