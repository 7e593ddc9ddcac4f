"""A report as plain values. Every string is text, never markup, so HTML and PDF say the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from app.reports.plots.sheets import pages
from app.reports.plots.svg import Figure

MOST_COLUMNS = 6
_NUMERIC = re.compile(r"[<>≤≥]? ?[\N{MINUS SIGN}+-]?[\d∞]([\d\W]|to|e)*|\N{EN DASH}|")


class Text(NamedTuple):
    text: str
    tone: Literal["plain", "note", "alert"] = "plain"


class Heading(NamedTuple):
    text: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Tiles(NamedTuple):
    """Headline figures, each a value and its label."""

    items: Sequence[tuple[str, str]]


class Facts(NamedTuple):
    items: Sequence[tuple[str, str]]


class Table(NamedTuple):
    """A row of one cell heads the rows below it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def numeric(self) -> list[bool]:
        """By column, whether it is aligned on the right. The first names the row."""
        columns = zip(*(row for row in self.rows if len(row) > 1), strict=True)
        return [index > 0 and all(map(_NUMERIC.fullmatch, cells)) for index, cells in enumerate(columns)]


Block = Text | Heading | Bullets | Tiles | Facts | Table | Figure


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    kind: str
    title: str
    audience: str
    """Who may read it. It stands on every page."""
    confidential: bool
    stamp: str
    """What its numbers come from. It stands on every page, table and figure."""
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    test: bool = False


def sections(**parts: Iterable[Block]) -> list[Section]:
    """Without what is empty."""
    found = (Section(title, [each for each in blocks if _filled(each)]) for title, blocks in parts.items())
    return [section for section in found if section.blocks]


def narrowed(table: Table, most: int = MOST_COLUMNS) -> Iterator[Table]:
    """The table in parts that fit across a page. Each repeats the first column, which names the row."""
    for columns, part in pages(range(1, len(table.header)), most):
        kept = [0, *columns]
        header, *rows = ([row[at] for at in kept] if len(row) > 1 else row for row in (table.header, *table.rows))
        yield Table(table.title + part, header, rows, table.note)


def grouped(rows: Iterable[tuple[str, Sequence[str]]]) -> list[Sequence[str]]:
    """Rows under their headings, in the order in which those first come. An empty heading is left out."""
    groups: dict[str, list[Sequence[str]]] = {}
    for heading, row in rows:
        groups.setdefault(heading, []).append(row)
    return [row for heading, own in groups.items() for row in ([[heading], *own] if heading else own)]


def _filled(block: Block) -> bool:
    if isinstance(block, Table):
        return bool(block.rows)
    return bool(block.items) if isinstance(block, Bullets | Facts | Tiles) else True
