"""Axes: a range, a scale, and round numbers to mark on it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

Tick = tuple[float, str]
ODDS_LIMIT = 1e-4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[Tick]
    label: str = ""
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """How far along the axis it lies. A value beyond an end is drawn at that end."""
        start, end = self.scale(self.low), self.scale(self.high)
        return (self.scale(min(max(value, self.low), self.high)) - start) / (end - start)


def linear(values: Iterable[float | None], label: str = "", *, percent: bool = False, whole: bool = False) -> Axis:
    """From one round number to another, around the values."""
    low, high = _extent(values)
    step = max(_round_step(high - low), 1) if whole else _round_step(high - low)
    low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    return Axis(low, high, _ticks(low, high, step, percent), label)


def between(low: float, high: float, label: str = "", *, percent: bool = False) -> Axis:
    return Axis(low, high, _ticks(low, high, _round_step(high - low), percent), label)


def logarithmic(values: Iterable[float | None], label: str = "") -> Axis:
    """For ratios, between 1/1000 and 1000."""
    low, high = _extent(min(max(each, 1e-3), 1e3) for each in values if each is not None)
    low, high = low / 1.1, high * 1.1
    leading = (1,) if high / low > 200 else (1, 2, 5) if high / low > 5 else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8, 9)
    marks = [lead * 10.0**power for power in range(-3, 4) for lead in leading]
    return Axis(low, high, [(each, f"{each:g}") for each in marks if low <= each <= high], label, math.log)


def odds(label: str = "") -> Axis:
    """For probabilities, with room to tell 0.99 from 0.999."""
    marks = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
    ticks = [(each, f"{each:g}") for each in marks]
    return Axis(ODDS_LIMIT, 1 - ODDS_LIMIT, ticks, label, lambda value: math.log(value / (1 - value)))


def levels(names: Sequence[str], label: str = "") -> Axis:
    """The names stand at 0, 1, 2 and so on."""
    return Axis(-0.5, len(names) - 0.5, list(enumerate(names)), label)


def calendar(began: datetime | None, last_day: float) -> Axis:
    """Days from `began`, marked with their dates in UTC if it is known."""
    last_day = max(last_day, 1)
    if began is None:
        return between(0, last_day, "Days from the start")
    first = began.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    if last_day < 120:
        step = next(each for each in (1, 2, 7, 14, 28) if each * 7 > last_day)
        moments, form = [first + timedelta(days) for days in range(1, int(last_day) + 2, step)], "{0.day} {0:%b %Y}"
    else:
        step = next((each for each in (1, 2, 3, 6, 12, 24, 60) if each * 240 > last_day), 120)
        start = first.year * 12 + first.month - 1
        months = range(start - start % step, min(start + int(last_day / 28) + 2, 9999 * 12), step)
        moments, form = [datetime(each // 12, each % 12 + 1, 1, tzinfo=UTC) for each in months], "{0:%b %Y}"
    ticks = [((each - began) / timedelta(1), form.format(each)) for each in moments]
    return Axis(0, last_day, [tick for tick in ticks if 0 <= tick[0] <= last_day])


def _extent(values: Iterable[float | None]) -> tuple[float, float]:
    known = [each for each in values if each is not None and math.isfinite(each)]
    low, high = min(known, default=0), max(known, default=1)
    return (low, high) if high - low > 1e-12 * abs(high) else (low, low + (abs(low) / 2 or 1))


def _round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(lead * power for lead in (1, 2, 5, 10) if lead * power >= span / 5.01)


def _ticks(low: float, high: float, step: float, percent: bool) -> list[Tick]:
    digits = max(0, -math.floor(math.log10(step * (100 if percent else 1)) + 1e-9))
    form = f"z.{digits}%" if percent else f"z,.{digits}f" if digits < 7 and step < 1e9 else ".3g"
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(count * step, format(count * step, form).replace("-", "\N{MINUS SIGN}")) for count in counts]
