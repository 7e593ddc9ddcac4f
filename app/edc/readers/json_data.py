"""CDISC Dataset-JSON (plain, NDJSON and compressed), and REDCap's JSON: a list of flat records."""

import io
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import orjson

from app.edc.table import Table, Wanted, as_texts, tabulate
from app.errors import InputError, Problem

MAX_UNPACKED_BYTES = 200_000_000
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def read_packed(file: IO[bytes], wanted: Wanted) -> Table:
    unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)
    try:
        content = unpacker.decompress(file.read(), MAX_UNPACKED_BYTES)
    except zlib.error as error:
        raise InputError(f"this compressed file is damaged: {error}") from None
    if not unpacker.eof:
        raise InputError(f"this compressed file is cut short, or unpacks to over {MAX_UNPACKED_BYTES // 1_000_000} MB")
    return read(io.BytesIO(content), wanted)


def read(file: IO[bytes], wanted: Wanted) -> Table:
    first, document = file.readline().removeprefix(BOM_UTF8), None
    with suppress(orjson.JSONDecodeError):
        document = orjson.loads(first)
    if isinstance(document, dict) and "columns" in document and "rows" not in document:
        return _dataset(document, (_parsed(text, line) for line, text in enumerate(file, 2) if text.strip()), wanted)
    if (rest := file.read()).strip() or document is None:
        document = _parsed(first + rest)
    del first, rest
    if isinstance(document, dict) and "columns" in document:
        return _dataset(document, document.get("rows", []), wanted)
    return of_records(document.get("records") if isinstance(document, dict) else document, wanted)


def of_records(records: object, wanted: Wanted, if_none: Sequence[str] = ()) -> Table:
    """`if_none` is the header of an empty list."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError("this JSON is neither Dataset-JSON nor a list of records")
    header = list(dict.fromkeys(name for record in records for name in record) or if_none)
    return tabulate(header, as_texts(map(record.get, header) for record in records), wanted)


def _parsed(text: bytes, line: int | None = None) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(Problem(f"this is not valid JSON: {error.msg}", line=line or error.lineno)) from None


def _dataset(about: dict[str, Any], rows: Any, wanted: Wanted) -> Table:
    columns = about["columns"]
    if not isinstance(columns, list) or not all(isinstance(each, dict) and "name" in each for each in columns):
        raise InputError(Problem("expected a list of objects, each with a name", "columns"))
    if not isinstance(rows, Iterable):
        raise InputError(Problem("expected a list", "rows"))
    header = [str(column["name"]) for column in columns]
    table = tabulate(header, as_texts(_whole(rows, len(header), about.get("records"))), wanted)
    table.made_at = str(about.get("datasetJSONCreationDateTime") or "") or None
    return table


def _whole(rows: Iterable[Any], width: int, declared: object) -> Iterator[Sequence[Any]]:
    count = 0
    for count, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(Problem(f"expected a list of {width} values", f"row {count}"))
        yield row
    if declared not in (None, count, str(count)):
        raise InputError(f"the file declares {declared!r:.20} records and has {count}")
