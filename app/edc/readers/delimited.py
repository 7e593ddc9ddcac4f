"""CSV and its relatives. The header is found by the names that it must hold, and the separator with it."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

from app.edc.table import MAX_TITLE_ROWS, Numbered, Table, Wanted, tabulate
from app.errors import InputError, Problem

SEPARATORS = ",;\t|^"
NOT_UTF8 = "this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)"


def read(file: IO[bytes], wanted: Wanted) -> Table:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    try:
        top = list(islice(text, 4 * MAX_TITLE_ROWS))
        line, separator = _find_header(top, wanted)
        rows = _rows(chain(top[line - 1 :], text), separator, line)
        header = next(rows)[1]
        table = tabulate(header, _fitting(rows, len(header), separator), wanted)
    except UnicodeDecodeError:
        raise InputError(NOT_UTF8) from None
    finally:
        text.detach()
    table.unit, table.hidden_commas = "line", separator != ","
    return table


def _find_header(top: list[str], wanted: Wanted) -> tuple[int, str]:
    """Its line, and the separator that gives it the most cells."""
    found = []
    for separator in SEPARATORS:
        # Line by line, so that a stray quotation mark in a title hides nothing.
        short = (text[: csv.field_size_limit()] for text in top)
        rows = [(0, next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])) for text in short]
        if (index := wanted.header_in(rows)) is not None:
            found.append((len(rows[index][1]), index + 1, separator))
    if not found:
        raise wanted.no_header(", with commas, semicolons, tabs or | between the names")
    return max(found, key=lambda each: each[0])[1:]


def _rows(lines: Iterable[str], separator: str, first: int) -> Iterator[Numbered]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(Problem(f"a quotation mark is unclosed or out of place ({error})", line=line)) from None


def _fitting(rows: Iterable[Numbered], width: int, separator: str) -> Iterator[Numbered]:
    """A long row has its cells under the wrong names, unless every row just ends with a separator."""
    longest, shortest = (0, 0), width + MAX_TITLE_ROWS
    for line, row in rows:
        if any(row):
            longest, shortest = max(longest, (len(row), line)), min(shortest, len(row))
            if longest[0] > width and (shortest < longest[0] or "".join(row[width:]).strip()):
                cause = f"the row has {longest[0]} cells and the header {width}; quote a value that holds {separator!r}"
                raise InputError(Problem(cause, line=longest[1]))
            yield line, row
