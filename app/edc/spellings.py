"""Numbers and dates as people write them. A column keeps to one convention, and nothing is guessed."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from functools import lru_cache, partial
from typing import TypeVar

_Value = TypeVar("_Value")


def numbers(texts: Collection[str], decimal: str | None, hidden_commas: bool) -> dict[str, float | ValueError]:
    """Each of a column's texts as a number, or as the cause why it is none."""
    commas = hidden_commas or any("," in text for text in texts)
    marks = [_MARKS[mark] for mark in decimal or (".," if commas else ".")]
    kind = f"a number with the decimal mark {decimal!r}" if decimal else "a number"
    found = _by_convention(texts, marks, kind, _ADVICE)
    if len(marks) > 1:
        # People mix 1.5 and 1,234 in one column, so other rows do not prove that a mark stands for thousands.
        for text in filter(re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}").fullmatch, texts):
            if isinstance(value := found[text], float) and abs(value) >= 1000:
                found[text] = ValueError(f"{text!r} could be {value / 1000:g} or {value:g}; {_ADVICE}")
    return found


def moments(texts: Collection[str], order: str | None, zone: tzinfo) -> dict[str, datetime | ValueError]:
    """Each of a column's texts as a moment, or as the cause why it is none. `zone` is for those that name none."""
    orders = [partial(_moment, _ORDERS[name], zone) for name in ([order] if order else _ORDERS)]
    kind = f"a whole date in the order {order}" if order else "a whole date"
    return _by_convention(texts, orders, kind, "write dates as 2024-03-31, or give their order as a mapping's `dates`")


def _by_convention(
    texts: Collection[str], conventions: Sequence[Callable[[str], _Value | None]], kind: str, advice: str
) -> dict[str, _Value | ValueError]:
    """Only a convention that fits every readable text settles the doubtful ones. If several do, they must agree."""
    readings = [list(map(read, texts)) for read in conventions]
    unreadable = sum(each.count(None) == len(each) for each in zip(*readings, strict=True))
    fitting = [values for values in readings if values.count(None) == unreadable] or readings
    found: dict[str, _Value | ValueError] = {}
    for text, values in zip(texts, zip(*fitting, strict=True), strict=True):
        meanings = {value for value in values if value is not None}
        if len(meanings) == 1:
            found[text] = meanings.pop()
        elif meanings:
            either = " or ".join(sorted({str(each).partition(" ")[0].removesuffix(".0") for each in meanings}))
            found[text] = ValueError(f"{text!r:.80} could be {either}; {advice}")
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


_MARKS = {".": _number_reader(".", ","), ",": _number_reader(",", ".")}
_ADVICE = "write 1234 or 1.2340, or give the decimal mark as a mapping's `decimal`"

_UNMISTAKABLE = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%d %b %y", "%d%b%y")
_ORDERS = {
    "ymd": ("%y %m %d",),
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
}
_CLOCK = re.compile(r"[T, ] ?(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$", re.I)


def _moment(order: tuple[str, ...], zone: tzinfo, text: str) -> datetime | None:
    try:
        # Python would take a week, 2019-W07, for its Monday.
        moment = datetime.fromisoformat(text.replace("W", "?"))
    except ValueError:
        clock = _CLOCK.search(text)
        day = _day(order, text[: clock.start()] if clock else text)
        hour = _time(*clock.groups("")) if clock else time()
        if day is None or hour is None:
            return None
        moment = datetime.combine(day, hour)
    if not 1900 < moment.year < 2200:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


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
