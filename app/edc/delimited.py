"""CSV and its relatives, as columns of text. The header is found by the names that it must hold."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from app.errors import InputError, Problem
from app.stats.part import listed

SEPARATORS = ",;\t|"
MAX_ROWS = 1_000_000
MAX_TITLE_LINES = 50


def plain(name: str) -> str:
    """A name without what people vary: letter case, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    header_line: int
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    """Where each row starts."""
    separator: str

    def column(self, *names: str) -> list[str] | None:
        """The cells, without spaces at their ends, of the column that has one of these names."""
        wanted = set(map(plain, names))
        found = [index for index, name in enumerate(self.header) if plain(name) in wanted]
        if len(found) > 1:
            raise InputError(Problem("more than one column has this name", names[0], self.header_line))
        return list(map(str.strip, self.columns[found[0]])) if found else None


def read_table(text: str, key_columns: Sequence[str]) -> Table:
    """Lines above the header, empty rows and repeats of the header are passed over."""
    source = io.StringIO(text, newline="")
    header_line, separator, header = _find_header(source, key_columns)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], header_line + 1
    try:
        for row in reader:
            if "".join(row).strip() and row != header:
                rows.append(row)
                lines.append(line)
                if len(rows) > MAX_ROWS:
                    raise InputError(Problem(f"a file has at most {MAX_ROWS:,} rows", line=line))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(Problem(f"a quotation mark is unclosed or out of place ({error})", line=line)) from None
    if not rows:
        raise InputError(Problem("there are no rows under the header", line=header_line))
    _check_widths(rows, lines, len(header), separator)
    columns = [column[1:] for column in islice(zip_longest(header, *rows, fillvalue=""), len(header))]
    return Table(header, header_line, columns, lines, separator)


def _find_header(source: io.StringIO, key_columns: Sequence[str]) -> tuple[int, str, list[str]]:
    for line, text in enumerate(islice(source, MAX_TITLE_LINES + 1), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            if set(map(plain, cells)).issuperset(map(plain, key_columns)):
                return line, separator, cells
    raise InputError(
        f"no header was found: expected a row that names the columns {listed(key_columns)}, "
        "with commas, semicolons, tabs or | between them"
    )


def _check_widths(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int, separator: str) -> None:
    """A long row has its cells under the wrong names, unless every row just ends with a separator."""
    widths = set(map(len, rows))
    if max(widths) > width:
        for line, row in zip(lines, rows, strict=True):
            if len(row) > width and (len(widths) > 1 or "".join(row[width:]).strip()):
                cause = f"the row has {len(row)} cells and the header {width}; quote a value that holds {separator!r}"
                raise InputError(Problem(cause, line=line))
