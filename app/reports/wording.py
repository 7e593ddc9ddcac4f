"""Numbers, dates and names as a reader meets them."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property

from app.design import Design
from app.engine.results import Row
from app.reports.plots import svg
from app.stats.endpoints import Endpoint
from app.stats.layout import ALL
from app.stats.part import listed

NONE = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


class Names:
    """What arms are called and drawn with, and their order. `codes` replace their ids, in the user's own text too."""

    def __init__(self, design: Design, codes: Mapping[str, str] | None = None) -> None:
        self.coded = codes is not None
        self.labels = dict(codes or {arm: arm for arm in design.layout.arms})
        self.arms: Sequence[str] = [arm for arm in self.labels if arm in design.layout.arms]
        self.divided = bool(design.populations)
        self.control = next((arm.id for arm in design.arms if arm.control), None)

    def __getitem__(self, arm: str) -> str:
        return self.labels[arm]

    def pen(self, arm: str) -> svg.Pen:
        return svg.CONTROL if arm == self.control else svg.pen([a for a in self.arms if a != self.control].index(arm))

    def legend(self, arms: Sequence[str] | set[str]) -> dict[str, svg.Pen]:
        return {self[arm]: self.pen(arm) for arm in self.arms if arm in arms}

    def place(self, arm: str, population: str) -> str:
        return self[arm] if population == ALL else f"{self[arm]} in {self.say(population)}"

    def places(self, rows: Sequence[Row]) -> str:
        """Each arm once, with its populations."""
        words = []
        for arm in self.arms:
            own = [row["population"] for row in rows if row["arm"] == arm]
            where = listed("the whole trial" if name == ALL else self.say(name) for name in own)
            words += [self[arm] if own == [ALL] else f"{self[arm]} (in {where})"] if own else []
        return listed(words)

    def population(self, name: str) -> str:
        return "All participants" if name == ALL else self.say(name)

    def group(self, population: str) -> str:
        """A heading for a population's rows, where there are several."""
        return self.population(population) if self.divided else ""

    def say(self, text: str) -> str:
        if not self.coded:
            return text
        pattern, labels = self._spellings
        return pattern.sub(lambda found: labels[(found.lastindex or 1) - 1], text)

    @cached_property
    def _spellings(self) -> tuple[re.Pattern[str], list[str]]:
        """An id as a whole word, in any letter case, with or without its separators."""
        arms = sorted(self.labels, key=len, reverse=True)
        groups = "|".join(f"({'[ _-]?'.join(map(re.escape, re.findall('[^ _-]+', arm) or [arm]))})" for arm in arms)
        return re.compile(rf"(?<![^\W_])(?:{groups})(?![^\W_])", re.IGNORECASE), [self[arm] for arm in arms]


def plain(name: str) -> str:
    """One of the program's own names, such as drop_arm."""
    return name.replace("_", " ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, and never rounded before the decimal point."""
    if value is None or math.isnan(value):
        return NONE
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}".replace("-", MINUS)
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}".replace("-", MINUS)


def percent(share: float | None, decimals: int = 1) -> str:
    return NONE if share is None else f"{share:z.{decimals}%}".replace("-", MINUS)


def probability(value: float) -> str:
    """Never 0 or 1, which rounding or sampling would overstate."""
    if value < 0.00005:
        return "<0.0001"
    return ">0.9999" if value >= 0.99995 else f"{value:.4f}"


def count_of(count: int, total: int) -> str:
    return f"{count:,} ({percent(count / total)})" if total else NONE


def is_rate(endpoint: Endpoint) -> bool:
    """Whether its parameter is a share of participants."""
    return endpoint.support == (0, 1) and endpoint.parameter != "mean score"


def interval(values: Sequence[float | None], form: str = "number") -> str:
    """An estimate and its limits, as a `number`, in `percent`, or in percentage `points`."""
    if values[0] is None:
        return NONE
    if form == "number":
        sizes = [abs(each) for each in values if each is not None and math.isfinite(each)]
        spread = (values[2] or 0) - (values[1] or 0)
        digits = 3 + min(max(int(math.log10(max(sizes) / spread)), 0), 6) if 0 < spread < math.inf else 3
        # Around 0, the three share their decimal places.
        alike = spread > 0 and (values[1] or 0) < 0 and 1e-3 <= max(sizes) < 1e6
        places = max(0, digits - 1 - math.floor(math.log10(max(sizes)))) if alike else None
        middle, low, high = (
            number(each, digits) if places is None else f"{each:z,.{places}f}".replace("-", MINUS) for each in values
        )
    else:
        middle, low, high = (percent(each).removesuffix("%" * (form == "points")) for each in values)
    return middle if values[1] is None else f"{middle} ({low} to {high})"


def date(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def time(moment: datetime) -> str:
    return f"{date(moment)}, {moment.astimezone(UTC):%H:%M} UTC"


def versions(by_name: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in by_name.items())


def shares(allocation: Sequence[Row], names: Names) -> str:
    """A table of probabilities on one line, without the populations that share the whole trial's."""
    tables: dict[str, list[str]] = {}
    for row in (row for row in allocation if row["probability"]):
        tables.setdefault(row["population"], []).append(f"{names[row['arm']]} {percent(row['probability'])}")
    own = {name: table for name, table in tables.items() if name == ALL or table != tables.get(ALL)}
    return "; ".join(f"{name}: " * (name != ALL) + ", ".join(table) for name, table in own.items())
