"""Files and dates named on the command line."""

import argparse
import io
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import IO, TypeVar

from app.errors import InputError

MAX_BYTES = 200_000_000

_Parsed = TypeVar("_Parsed")


def read_data(path: Path, read: Callable[[IO[bytes]], _Parsed]) -> _Parsed:
    """Read a file, which may be a pipe, and name it in each problem."""
    with path.open("rb") as file:
        try:
            return read(file if file.seekable() else io.BytesIO(file.read(MAX_BYTES + 1)))
        except InputError as error:
            raise InputError(*(f"{path}: {problem}" for problem in error.problems)) from None


def read_file(path: Path, parse: Callable[[str], _Parsed]) -> _Parsed:
    """Parse a UTF-8 document."""
    return read_data(path, lambda file: parse(_text(file.read(MAX_BYTES + 1))))


def target(text: str) -> Path:
    """A file to write, checked before the work begins, which may be long."""
    path = Path(text)
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path


def moment(text: str) -> datetime:
    """A date stands for its end."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time(23, 59, 59), UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a date such as 2024-03-31, not {text!r}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _text(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise InputError(f"a file has at most {MAX_BYTES // 1_000_000} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text; save it as UTF-8") from None
