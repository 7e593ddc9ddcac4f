"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from app.edc.table import Numbered, Table, Wanted, as_texts, tabulate
from app.errors import InputError
from app.stats.part import listed, unknown

MAX_UNPACKED_BYTES = 400_000_000


def unpacked_size(file: IO[bytes]) -> int | None:
    """None for a file that is no whole zip archive."""
    try:
        with zipfile.ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        return None
    finally:
        file.seek(0)


def read(file: IO[bytes], wanted: Wanted) -> Table:
    if (unpacked_size(file) or 0) > MAX_UNPACKED_BYTES:
        raise InputError(f"a workbook unpacks to at most {MAX_UNPACKED_BYTES // 1_000_000} MB")
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            if wanted.sheet and wanted.sheet not in book.sheet_names:
                raise InputError(unknown("sheet", wanted.sheet, book.sheet_names))
            names = [wanted.sheet] if wanted.sheet else book.sheet_names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            found = [
                (sheet, at) for sheet in sheets if sheet.start and (at := wanted.header_in(_rows(sheet))) is not None
            ]
    except CalamineError as error:
        raise InputError(f"this workbook cannot be read: {error}") from None
    if not found:
        raise wanted.no_header()
    if len(found) > 1 and wanted.keys:
        several = listed(repr(sheet.name) for sheet, _ in found)
        raise InputError(f"the sheets {several} all have participants; name one as the mapping's `sheet`")
    sheet, at = max(found, key=lambda each: each[0].height)
    rows = islice(_rows(sheet), at, None)
    return tabulate(next(rows)[1], rows, wanted)


def _rows(sheet: CalamineSheet) -> Iterator[Numbered]:
    """A cell such as #DIV/0! keeps its text, so that it is refused and not taken for empty."""
    rows = sheet.iter_rows(preserve_errors=True)
    return as_texts([cell.value if type(cell) is CellError else cell for cell in row] for row in rows)
