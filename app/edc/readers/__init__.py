"""One reader for each format. A file is known by how it begins, whatever its name."""

import os
import re
from typing import IO

from app.edc.readers import delimited, json_data, odm, transport, workbook
from app.edc.table import Table, Wanted
from app.errors import InputError

MAX_BYTES = 200_000_000

_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_PACKED = {rb"PK\x03\x04|\xd0\xcf\x11\xe0": workbook.read, rb"\x1f\x8b|\x78[\x01\x9c\xda]": json_data.read_packed}
_READERS = _PACKED | {
    rb"HEADER RECORD\*{7}LIB": transport.read,
    _TEXT_START + rb"<(?:[?!]|[\w:]+[\s>])": odm.read,
    _TEXT_START + rb'(?:\{\s*"|\[\s*[{\]])': json_data.read,
}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"a file has at most {MAX_BYTES // 1_000_000} MB")


def is_packed(start: bytes) -> bool:
    """Whether a small file could hold a great deal."""
    return any(re.match(pattern, start) for pattern in _PACKED)


def read_table(file: IO[bytes], wanted: Wanted) -> Table:
    check_size(file.seek(0, os.SEEK_END))
    file.seek(0)
    start = file.read(1024)
    file.seek(0)
    if not start:
        raise InputError("the file is empty")
    return next((read for pattern, read in _READERS.items() if re.match(pattern, start)), delimited.read)(file, wanted)
