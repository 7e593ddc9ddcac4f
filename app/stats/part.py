"""What every part of a document has in common."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
"""A name that an expression can use."""

Label = Annotated[str, StringConstraints(pattern=r"^[^\s\x00-\x1f]([^\x00-\x1f]*[^\s\x00-\x1f])?$", max_length=64)]
"""The id of an arm, a level or a rule: any short text on one line."""

MAX_NUMBER = 1e30
"""Beyond any unit, and its powers still fit a float."""

Number = Annotated[float, Field(strict=True, ge=-MAX_NUMBER, le=MAX_NUMBER)]
Positive = Annotated[Number, Field(gt=0)]
Days = Annotated[Number, Field(ge=0, le=36_525)]
Probability = Annotated[Number, Field(gt=0, lt=1)]
Count = Annotated[int, Field(strict=True, gt=0, le=1_000_000)]


class Part(BaseModel):
    """Settings that are checked when read and never change afterwards."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def listed(words: Iterable[object], conjunction: str = "and") -> str:
    """`a, b and c`."""
    *first, last = [str(word) for word in words] or ["none"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def unknown(what: str, name: object, known: Sequence[str]) -> str:
    """The cause for a name that is not among the known ones."""
    close = get_close_matches(str(name)[:64], known, n=1) if len(known) > 6 else []
    hint = f"did you mean {close[0]!r}?" if close else f"expected {listed(known, 'or')}"
    return f"unknown {what} {name!r:.80}; {hint if known else 'there are none'}"
