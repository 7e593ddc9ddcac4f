"""The error for input that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Problem:
    """One fault in an input: what is wrong, and where."""

    cause: str
    field: str = ""
    line: int | None = None

    def __str__(self) -> str:
        place = [f"line {self.line}" if self.line else "", self.field]
        return ": ".join([*filter(None, place), self.cause])


class InputError(ValueError):
    """Bad input. The command line exits with 2, and the API answers 422."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(each) if isinstance(each, str) else each for each in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


@contextmanager
def inside(field: str) -> Iterator[None]:
    """Name the fields of a document's problems from the top of the request that holds it."""
    try:
        yield
    except InputError as error:
        raise InputError(
            *(replace(each, field=f"{field}.{each.field}".rstrip(".")) for each in error.problems)
        ) from None
