"""Where things go in a figure: a legend, then a grid of panels or a list of labelled rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

from app.reports.plots import svg
from app.reports.plots.axes import Axis
from app.reports.plots.svg import GRID, MUTED, RULE, WIDTH, Figure, Pen

Points = Iterable[tuple[float, float]]
Item = TypeVar("Item")

MOST_PANELS = 12
MOST_ROWS = 32
MOST_MARKS = 30
ROW = 22
GUIDE = Pen(RULE, dash="4 3", width=1)


def pages(items: Sequence[Item], most: int) -> Iterator[tuple[Sequence[Item], str]]:
    """Even parts that each fit on a sheet of paper, with what to add to the title of each."""
    count = math.ceil(len(items) / most)
    for index in range(count):
        size = math.ceil(len(items) / count)
        yield items[index * size : (index + 1) * size], f" ({index + 1} of {count})" if count > 1 else ""


class Sheet:
    """It grows downwards."""

    def __init__(self, legend: Mapping[str, Pen] | None = None) -> None:
        self.parts: list[str] = []
        self.bottom = 6.0
        x = 4.0
        for name, pen in (legend or {}).items():
            name = svg.fitted(name, 330)
            if x + 28 + svg.width(name) > WIDTH:
                x, self.bottom = 4, self.bottom + 18
            y = self.bottom + 8
            corners = [(x, y - 5), (x + 22, y - 5), (x + 22, y + 5), (x, y + 5), (x, y - 5)]
            self.parts.append(svg.path(corners if pen.fill else [(x, y), (x + 22, y)], pen))
            self.parts += [svg.marks([(x + 11, y)], pen) if pen.shape else "", svg.text(x + 28, y, name)]
            x += 44 + svg.width(name)
        self.bottom += 24 if legend else 0

    def panels(self, frames: Sequence[tuple[str, Axis, Axis]], indent: float = 0) -> list["Panel"]:
        """One for each title, x axis and y axis."""
        across = 1 if len(frames) == 1 else 2 if len(frames) in (2, 4) else 3
        height, width = {1: 215, 2: 160, 3: 115}[across], WIDTH / across
        gutter = max(indent, *(_gutter(y) for _, _, y in frames))
        panels = []
        for start in range(0, len(frames), across):
            row = frames[start : start + across]
            top = self.bottom + (22 if any(title for title, _, _ in row) else 6)
            for index, (title, x, y) in enumerate(row):
                left = index * width + gutter
                panels.append(Panel(self, x, y, left, top, width - gutter - 20, height))
                panels[-1].frame(title, labelled=index == 0)
            self.bottom = top + height + (44 if row[0][1].label else 28)
        return panels

    def rows(self, rows: Sequence["Line"], x: Axis, heading: str = "") -> "Panel":
        """Row `i` is drawn at y = i."""
        names = [svg.fitted(row.label, 220) for row in rows]
        indent = 12 if any(row.heading for row in rows) else 0
        left = 18 + indent + max(svg.width(name) for name, row in zip(names, rows, strict=True) if not row.heading)
        right = WIDTH - 22 - max(svg.width(heading), *(svg.width(row.note) for row in rows))
        if heading:
            self.parts.append(svg.text(WIDTH - 4, self.bottom + 8, heading, "end", MUTED))
            self.bottom += 18
        y = Axis(-0.5, len(rows) - 0.5, ())
        panel = Panel(self, x, y, left, self.bottom, right - left, ROW * len(rows), downwards=True)
        panel.frame("", upright=True)
        for index, (name, row) in enumerate(zip(names, rows, strict=True)):
            level = panel.at(x.low, index)[1]
            if row.heading:
                self.parts.append(svg.box(0, level - ROW / 2 + 1, WIDTH, ROW - 2, "#f1f4f7"))
                self.parts.append(svg.text(4, level, svg.fitted(row.label, WIDTH - 60), bold=True))
            else:
                self.parts += [svg.text(4 + indent, level, name), svg.text(WIDTH - 4, level, row.note, "end")]
        self.bottom += ROW * len(rows) + (44 if x.label else 28)
        return panel

    def figure(self, kind: str, title: str, caption: str, facts: Iterable[str]) -> Figure:
        """`facts` say what it shows to a reader who cannot see it."""
        description = f"{title}. {'; '.join(facts)}."
        return Figure(kind, title, caption, svg.document(self.parts, self.bottom, description))


class Line(NamedTuple):
    label: str
    note: str = ""
    heading: bool = False


def under_headings(
    entries: Sequence[tuple[str, Line, Item]],
) -> Iterator[tuple[list[Line], list[tuple[int, Item]], str]]:
    """Sheet by sheet: the lines with their headings, each item's row, and what to add to the title."""
    groups = [list(own) for _, own in groupby(entries, lambda entry: entry[0])]
    if all(len(group) == 1 for group in groups):
        groups = [
            [("", line._replace(label=f"{name}: " * bool(name) + line.label), item) for name, line, item in entries]
        ]
    sheets: list[tuple[list[Line], list[tuple[int, Item]]]] = []
    for group in (some for whole in groups for some, _ in pages(whole, MOST_ROWS - 1)):
        if not sheets or len(sheets[-1][0]) + len(group) >= MOST_ROWS:
            sheets.append(([], []))
        lines, rows = sheets[-1]
        lines += [Line(group[0][0], heading=True)] * bool(group[0][0])
        rows += enumerate((item for _, _, item in group), len(lines))
        lines += (line for _, line, _ in group)
    for [(lines, rows)], part in pages(sheets, 1):
        yield lines, rows, part


@dataclass(frozen=True)
class Panel:
    sheet: Sheet
    x: Axis
    y: Axis
    left: float
    top: float
    width: float
    height: float
    downwards: bool = False

    def at(self, x: float, y: float) -> tuple[float, float]:
        down = self.y.share(y) if self.downwards else 1 - self.y.share(y)
        return self.left + self.width * self.x.share(x), self.top + self.height * down

    def line(self, points: Points, pen: Pen) -> None:
        self.sheet.parts.append(svg.path((self.at(*point) for point in points), pen))

    def marks(self, points: Points, pen: Pen) -> None:
        self.sheet.parts.append(svg.marks((self.at(*point) for point in points), pen))

    def series(self, points: Sequence[tuple[float, float]], pen: Pen) -> None:
        """A line, marked at as many points as can be told apart, and always at the last."""
        self.line(points, pen)
        self.marks(points[:: -math.ceil(max(len(points), 1) / min(MOST_MARKS, self.width / 14))], pen)

    def steps(self, points: Sequence[tuple[float, float]], until: float, pen: Pen) -> None:
        """Each value holds until the next."""
        ends = [*(x for x, _ in points[1:]), until]
        self.line((corner for (x, y), end in zip(points, ends, strict=True) for corner in ((x, y), (end, y))), pen)
        self.marks([(until, points[-1][1])], pen)

    def bar(self, row: float, start: float, end: float, colour: str, thickness: float = 14) -> None:
        (left, level), right = self.at(start, row), self.at(end, row)[0]
        self.sheet.parts.append(svg.box(left, level - thickness / 2, right - left, thickness, colour))

    def write(self, x: float, y: float, words: str, colour: str) -> None:
        self.sheet.parts.append(svg.text(*self.at(x, y), words, "middle", colour))

    def below(self, label: str, cells: Sequence[tuple[float, str]], colour: str = svg.INK) -> None:
        """A row of a table under the sheet's only panel."""
        level = self.sheet.bottom + 4
        self.sheet.parts.append(svg.text(4, level, label, fill=colour))
        self.sheet.parts += [svg.text(self.at(x, self.y.low)[0], level, words, "middle") for x, words in cells]
        self.sheet.bottom += 17

    def frame(self, title: str, labelled: bool = True, upright: bool = False) -> None:
        parts, right, floor, grid = self.sheet.parts, self.left + self.width, self.top + self.height, Pen(GRID, width=1)
        for value, label in self.y.ticks:
            level = self.at(self.x.low, value)[1]
            parts.append(svg.path([(self.left, level), (right, level)], grid))
            parts.append(svg.text(self.left - 6, level, label, "end", MUTED))
        parts.append(svg.path([(self.left, floor), (right, floor)], Pen(RULE, width=1)))
        free = -math.inf
        for value, label in self.x.ticks:
            x, half = self.at(value, self.y.low)[0], svg.width(label) / 2
            parts.append(svg.path([(x, self.top), (x, floor)], grid) if upright else "")
            parts.append(svg.path([(x, floor), (x, floor + 4)], Pen(RULE, width=1)))
            if free <= x - half and x + half <= WIDTH:
                parts.append(svg.text(x, floor + 14, label, "middle", MUTED))
                free = x + half + 6
        if self.x.label:
            words = svg.fitted(self.x.label, self.width + 30)
            parts.append(svg.text(self.left + self.width / 2, floor + 31, words, "middle", MUTED))
        if self.y.label and labelled:
            words = svg.text(0, 0, svg.fitted(self.y.label, self.height + 40), "middle", MUTED)
            place = f"translate({self.left - _gutter(self.y) + 9:.0f} {self.top + self.height / 2:.0f}) rotate(-90)"
            parts.append(svg.tag("g", words, transform=place))
        if title:
            parts.append(svg.text(self.left, self.top - 13, svg.fitted(title, self.width), bold=True))


def _gutter(y: Axis) -> float:
    return 12 + (18 if y.label else 0) + max((svg.width(label) for _, label in y.ticks), default=0)
