"""Numbers and dates as people write them. A column keeps to one convention, and nothing is guessed."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache, partial
from typing import TypeVar

_Value = TypeVar("_Value")


def numbers(texts: Collection[str], separator: str) -> dict[str, float | ValueError]:
    """Each of a column's texts as a number, or as the cause why it is none."""
    marks = {"a decimal point": _with_point}
    if separator != "," or any("," in text for text in texts):
        marks["a decimal comma"] = _with_comma
    return _by_convention(texts, marks, "a number", "write 1234 or 1.2340, with no thousands separator")


def moments(texts: Collection[str]) -> dict[str, datetime | ValueError]:
    """Each of a column's texts as a moment, or as the cause why it is none. One without a time zone is in UTC."""
    orders = {name: partial(_moment, order) for name, order in _ORDERS.items()}
    return _by_convention(texts, orders, "a date", "write dates as 2024-03-31")


def _by_convention(
    texts: Collection[str], conventions: Mapping[str, Callable[[str], _Value | None]], kind: str, advice: str
) -> dict[str, _Value | ValueError]:
    """Read by the convention that fits the most texts. Where several fit as well, they have to agree."""
    readings = {name: list(map(read, texts)) for name, read in conventions.items()}
    fewest = min(values.count(None) for values in readings.values())
    fitting = {name: values for name, values in readings.items() if values.count(None) == fewest}
    first = next(iter(fitting))
    found: dict[str, _Value | ValueError] = {}
    for index, (text, value) in enumerate(zip(texts, fitting[first], strict=True)):
        if len(fitting) > 1 and len(meanings := {each[index] for each in fitting.values()} - {None}) > 1:
            either = " or ".join(sorted(str(each).removesuffix(" 00:00:00+00:00") for each in meanings))
            found[text] = ValueError(f"{text!r:.80} could be {either}; {advice}")
        elif value is not None:
            found[text] = value
        elif any(each[index] is not None for each in readings.values()):
            found[text] = ValueError(f"{text!r:.80} does not fit the other rows, which have {first}")
        else:
            found[text] = ValueError(f"expected {kind}, not {text!r:.80}")
    return found


def _number_reader(decimal: str, thousands: str) -> Callable[[str], float | None]:
    spaces = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}{spaces}]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    pattern = re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)
    changes = str.maketrans(f"{decimal}\N{MINUS SIGN}", ".-", thousands + spaces)
    return lambda text: float(text.translate(changes)) if pattern.fullmatch(text) else None


_with_point, _with_comma = _number_reader(".", ","), _number_reader(",", ".")

_UNMISTAKABLE = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%d %b %y", "%d%b%y")
_ORDERS = {
    "the year first": ("%y %m %d",),
    "the day first": ("%d %m %Y", "%d %m %y"),
    "the month first": ("%m %d %Y", "%m %d %y"),
}
_CLOCK = re.compile(r"[T, ] ?(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$", re.I)


def _moment(order: tuple[str, ...], text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text)
        day = _day(order, text[: clock.start()] if clock else text)
        hour = _time(*clock.groups("")) if clock else time()
        if day is None or hour is None:
            return None
        moment = datetime.combine(day, hour)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=20_000)
def _day(order: tuple[str, ...], text: str) -> date | None:
    words = re.sub(r"[-/., ]+", " ", text[:40]).strip()
    for pattern in (*order, *_UNMISTAKABLE):
        with suppress(ValueError):
            return datetime.strptime(words, pattern).replace(tzinfo=UTC).date()
    return None


def _time(hour: str, rest: str, half: str, zone: str) -> time | None:
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    try:
        return time.fromisoformat(f"{hours:02}:{rest}{zone.upper().replace('UTC', 'Z')}")
    except ValueError:
        return None
