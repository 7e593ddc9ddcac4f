"""The cells of a table as checked values, with a line, a column and a cause for each fault."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from app.edc.delimited import Table, plain
from app.edc.spellings import numbers
from app.errors import InputError, Problem
from app.stats.part import listed, unknown

MAX_PROBLEMS = 20
BLANK = object()
"""What an empty cell means. A cell that says `NA` or `missing` means None."""

_MISSING = frozenset({"na", "n/a", "#n/a", "missing", "null", "."})
_FLAGS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


class Sheet:
    """A table's columns as values, with the faults found so far. Each distinct text is read once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.problems: list[Problem] = []

    def fault(self, row: int, column: str, cause: object) -> None:
        self.problems.append(Problem(str(cause), f"column {column}", self.table.lines[row]))

    def stop_if_faulty(self) -> None:
        if self.problems:
            shown = sorted(self.problems, key=lambda each: each.line or 0)[:MAX_PROBLEMS]
            raise InputError(*shown, *["there are more faults"] * (len(self.problems) > MAX_PROBLEMS))

    def cells(self, column: str, why: str = "") -> list[str]:
        if (cells := self.table.column(column)) is None:
            raise self.lacks(column, why)
        return cells

    def lacks(self, column: str, why: str) -> InputError:
        found = listed(f"{name.strip()!r:.40}" for name in self.table.header[:20])
        return InputError(Problem(f"no column is named {column}{why}; found {found}", line=self.table.header_line))

    def meanings(self, cells: Iterable[str], levels: Sequence[Any], what: str) -> dict[str, Any]:
        """Each distinct text as one of the levels or, if there are none, as a number."""
        texts = set(cells) - {""}
        found: dict[str, Any] = {"": BLANK}
        if levels:
            return found | {text: _level(text, levels, what) for text in texts}
        words = {text: word for text in texts if (word := text.casefold()) in _MISSING or word in _FLAGS}
        found |= {text: _FLAGS.get(word) for text, word in words.items()}
        return found | numbers(list(texts - words.keys()), self.table.separator)

    def read(self, column: str, check: Callable[[Any], Any], levels: Sequence[Any], what: str = "level") -> list[Any]:
        cells = self.cells(column)
        return self.checked(column, cells, self.meanings(cells, levels, what), check)

    def checked(
        self, column: str, cells: Sequence[Any], meanings: Mapping[Any, Any], check: Callable[[Any], Any]
    ) -> list[Any]:
        """Each cell's meaning after `check`, which raises ValueError with the cause."""
        values, causes = {}, {}
        for cell, meaning in meanings.items():
            try:
                if isinstance(meaning, ValueError):
                    causes[cell] = meaning
                else:
                    values[cell] = check(meaning)
            except ValueError as error:
                causes[cell] = error
        if causes:
            for row in [row for row, cell in enumerate(cells) if cell in causes][: MAX_PROBLEMS + 1]:
                error = causes[cells[row]]
                self.fault(row, column, error.problems[0].cause if isinstance(error, InputError) else error)
        return list(map(values.get, cells))


def _level(text: str, levels: Sequence[Any], what: str) -> Any:
    names = list(map(str, levels))
    # A spreadsheet or a data frame writes the level 1 as 1.0.
    for key in (str, plain, lambda name: name.removesuffix(".0").removesuffix(".00")):
        if len(same := [level for level, name in zip(levels, names, strict=True) if key(name) == key(text)]) == 1:
            return same[0]
    return None if text.casefold() in _MISSING else ValueError(unknown(what, text, names))
