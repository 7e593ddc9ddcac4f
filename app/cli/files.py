"""Files named on the command line."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from app.errors import InputError

MAX_BYTES = 200_000_000

_Parsed = TypeVar("_Parsed")


def read_file(path: Path, parse: Callable[[str], _Parsed]) -> _Parsed:
    """Parse a UTF-8 file, and name it in each problem."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a file has at most {MAX_BYTES // 1_000_000} MB")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}: line {line}: this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)"
        ) from None
    try:
        return parse(text)
    except InputError as error:
        raise InputError(*(f"{path}: {problem}" for problem in error.problems)) from None
