"""What every reader gives: named columns of text, and where each cell came from."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import chain, islice
from typing import Any

from app.errors import InputError, Problem
from app.stats.part import listed

MAX_ROWS = 2_000_000
MAX_TITLE_ROWS = 50
# As REDCap names these columns, in a raw export and in a labelled one. The ODM reader gives the first names.
EVENT, INSTANCE = ("redcap_event_name", "Event Name"), ("redcap_repeat_instance", "Repeat Instance")
FORM, LABELLED_STATUS = "FormOID", "Complete?"
ERASED = "\0"
"""The text of a cell whose value the file says has been removed. An empty cell says nothing."""

Numbered = tuple[int, Sequence[str]]


def plain(name: str) -> str:
    """A name without what people vary: letter case, and spaces or hyphens for underscores."""
    return re.sub(r"\s+|-", "_", name.strip().casefold())


@dataclass(frozen=True)
class Wanted:
    """What to keep of a file. With no names, everything."""

    keys: Sequence[str] = ()
    """The columns that name the participant, by which the header is known."""
    columns: Collection[str] = ()
    sheet: str | None = None

    @cached_property
    def _names(self) -> set[str]:
        return set(map(plain, chain(self.keys, self.columns)))

    def __contains__(self, name: str) -> bool:
        return not self.keys or plain(name) in self._names

    def header_in(self, rows: Iterable[Numbered]) -> int | None:
        """Which of the first rows is the header: the one that names the keys, or else the first of the fullest."""
        top = [cells for _, cells in islice(rows, MAX_TITLE_ROWS + 1)]
        if not self.keys:
            return max(range(len(top)), key=lambda index: sum(map(bool, top[index])), default=None)
        keys = set(map(plain, self.keys))
        return next((index for index, cells in enumerate(top) if keys <= set(map(plain, cells))), None)

    def no_header(self, detail: str = "") -> InputError:
        names = f"the column {listed(self.keys)}" if self.keys else "the columns"
        return InputError(f"no header was found: expected a row that names {names}{detail}")


@dataclass
class Table:
    header: Sequence[str]
    columns: Mapping[int, Sequence[str]]
    """The wanted ones, by their place in the header."""
    lines: Sequence[int]
    unit: str = "row"
    """What `lines` count."""
    hidden_commas: bool = False
    """Whether 1.234 could be a thousand and more, even in a column with no comma."""
    sparse: bool = False
    """Whether the format leaves out a field that has no value yet."""
    changes_only: bool = False
    """Whether it may also leave out a value that an earlier file gave."""
    made_at: str | None = None
    faults: dict[int, str] = field(default_factory=dict)
    """Rows that cannot be used, with the cause."""
    removed: set[str] = field(default_factory=set)
    """Participants whom the file deletes."""
    notes: list[str] = field(default_factory=list)
    """What its reader should know, though nothing is refused for it."""

    def find(self, name: str) -> int | None:
        found = [index for index, own in enumerate(self.header) if plain(own) == plain(name)]
        if len(found) > 1:
            raise InputError(Problem("more than one column has this name", name))
        return found[0] if found else None

    def column(self, index: int) -> Sequence[str]:
        return self.columns[index]

    def origins(self, index: int) -> tuple[Sequence[int], Sequence[str] | None]:
        """For each of a column's cells, its line and, where the format has it, when it was entered."""
        return self.lines, None

    def lacks(self, name: str, why: str = "") -> InputError:
        found = listed(f"{own.strip()!r:.40}" for own in self.header[:20])
        return InputError(f"no column is named {name}{why}; found {found}{' and more' * (len(self.header) > 20)}")


def tabulate(header: Sequence[str], rows: Iterable[Numbered], wanted: Wanted) -> Table:
    """Empty rows and repeats of the header are passed over, and a short row ends in empty cells."""
    # A labelled REDCap export gives every form's status the same name, so only its place says whose it is.
    columns: dict[int, list[str]] = {
        at: [] for at, name in enumerate(header) if name in wanted or name == LABELLED_STATUS
    }
    kept, lines, width = list(columns.items()), [], len(header)
    for line, row in rows:
        if not "".join(row).strip() or row == header:
            continue
        if len(row) < width:
            row = [*row, *[""] * (width - len(row))]
        for at, column in kept:
            column.append(sys.intern(row[at].strip()))
        lines.append(line)
        if len(lines) > MAX_ROWS:
            raise InputError(f"a file has at most {MAX_ROWS:,} rows")
    return Table(header, columns, lines)


def as_texts(rows: Iterable[Iterable[Any]], first: int = 1) -> Iterator[Numbered]:
    """Typed cells as the text that a CSV file would hold, so that all formats are read by the same rules."""
    for number, row in enumerate(rows, first):
        yield number, [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    if isinstance(cell, date):
        return cell.isoformat()
    return "" if cell is None else str(cell)
