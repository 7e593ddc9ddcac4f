"""What the text of a cell means. Each distinct text of a column is read once."""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import Any, Literal
from zoneinfo import ZoneInfo

from app.edc.mapping import Mapping
from app.edc.spellings import moments, numbers
from app.edc.table import ERASED, plain
from app.stats.part import unknown

Kind = Literal["date", "text"] | Sequence[str]
"""A date, any text, one of some levels or, if there are no levels, a number."""

MISSING = frozenset({"na", "n/a", "missing", "null", "unk", "."})
FLAGS = dict.fromkeys(["yes", "y", "true", "checked"], True) | dict.fromkeys(["no", "n", "false", "unchecked"], False)


class Absence(Enum):
    CLEARED = auto()
    """There was a value, or may have been, and the file takes it back. None, by contrast, is missing for good."""


def loose(text: str) -> str:
    """A code without what saving it changes: letter case, and the `.0` that a data frame gives a whole number."""
    whole, _, zeros = text.replace(",", ".").partition(".")
    return whole if zeros in ("0", "00") and whole.lstrip("-").isdecimal() else plain(text)


def matcher(names: Collection[str]) -> Callable[[str], str | None]:
    """Finds the name that a text spells. Where two names differ only loosely, it takes the exact spelling."""
    by_key = {loose(name): name for name in names}
    exact = set(names)
    return lambda text: text if text in exact else by_key.get(loose(text)) if len(by_key) == len(exact) else None


def meaning(text: str, kind: Kind) -> Any:
    """Of a text that a mapping's `codes` give."""
    return _plain_meanings([text], kind, _STANDARD, False)[text]


def meanings(
    texts: set[str], kind: Kind, codes: dict[str, str | None], mapping: Mapping, hidden_commas: bool
) -> dict[str, Any]:
    """A value, None, CLEARED, or a ValueError with the cause."""
    found: dict[str, Any] = {ERASED: Absence.CLEARED}
    missing, code_of = set(map(loose, mapping.missing)), matcher(codes)
    for text in texts - {ERASED} if codes or missing else ():
        if (code := code_of(text)) is not None:
            found[text] = (target := codes[code]) and meaning(target, kind)
        elif loose(text) in missing or (codes and text.casefold() in MISSING):
            found[text] = None
        elif codes:
            found[text] = ValueError(f"{text!r:.80} is not among the mapping's codes, nor its missing codes")
    return found | _plain_meanings(texts - found.keys(), kind, mapping, hidden_commas)


def _plain_meanings(texts: Collection[str], kind: Kind, mapping: Mapping, hidden_commas: bool) -> dict[str, Any]:
    found: dict[str, Any] = {text: None for text in texts if text.casefold() in MISSING}
    rest = [text for text in texts if text not in found]
    if kind == "date":
        return found | moments(rest, mapping.dates, ZoneInfo(mapping.time_zone))
    if kind == "text":
        return {text: text for text in texts}
    if kind:
        level_of = matcher(kind)
        for text in texts:
            if (level := level_of(text)) or text not in found:
                found[text] = level or ValueError(unknown("value", text, kind))
        return found
    found |= {text: FLAGS[word] for text in rest if (word := text.casefold()) in FLAGS}
    return found | numbers([text for text in rest if text not in found], mapping.decimal, hidden_commas)


_STANDARD = Mapping(format=1, decimal=".")
