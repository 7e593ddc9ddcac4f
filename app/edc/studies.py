"""Tables of published results: a row for each study or arm, in any format that a data file can have."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

from app.design.document import Design
from app.design.reading import validate
from app.edc.cells import MISSING, matcher
from app.edc.mapping import Mapping as FileMapping
from app.edc.participants import Cohort, read_participants
from app.edc.readers import read_table
from app.edc.spellings import numbers
from app.edc.table import Table, Wanted, plain
from app.engine.counts import Counts, participants_of
from app.errors import InputError, Problem, inside
from app.stats.part import listed
from app.stats.synthesis.studies import refuse

MAX_ROWS = 5000
WHOLE = ("participants", "events", "year")
NUMBERS = (*WHOLE, "exposure", "mean", "sd", "estimate", "se")
ALIASES = {
    "study": ("trial",),
    "arm": ("treatment",),
    "participants": ("n", "patients", "total"),
    "events": ("r", "responders"),
}


@dataclass(frozen=True)
class Published:
    rows: list[dict[str, Any]]
    table: Table
    notes: list[str]

    @contextmanager
    def placed(self, field: str) -> Iterator[None]:
        """Name a problem of `field[index]` by its place in the file."""

        def place(problem: Problem) -> Problem:
            if not (found := re.fullmatch(rf"{field}(?:\[(\d+)\](?:\.(?:factors\.)?(.+))?)?", problem.field)):
                return problem
            row = found[1] and f"{self.table.unit} {self.table.lines[int(found[1])]}"
            return Problem(problem.cause, ": ".join(filter(None, [row, found[2] and f"column {found[2]}"])))

        try:
            yield
        except InputError as error:
            raise InputError(*map(place, error.problems)) from None


def read_studies(file: IO[bytes], names: Collection[str]) -> Published:
    """Of the columns, those that have one of the names."""
    table = read_table(file, Wanted())
    if _column(table, "study") is None:
        raise table.lacks("study")
    return _published(table, dict.fromkeys(names, ()))


def participants_or_counts(
    design: Design, file: IO[bytes], mapping: FileMapping | None, as_of: datetime | None
) -> Cohort:
    """Counts are looked for second, so that a large file of participants is read only once."""
    try:
        return read_participants(design, file, mapping, as_of)
    except InputError:
        if mapping or (cohort := read_counts(design, file)) is None:
            raise
    if as_of:
        raise InputError("--as-of needs the dates of randomization, and counts by arm have none")
    return cohort


def read_counts(design: Design, file: IO[bytes]) -> Cohort | None:
    """The participants of a file that has totals by arm, or None if it is another kind of file."""
    try:
        table = read_table(file, Wanted())
    except InputError:
        return None
    if table.find("participant") is not None or None in (_column(table, "arm"), _column(table, "participants")):
        return None
    levels = [level for endpoint in design.endpoints.values() for level in getattr(endpoint, "levels", ())]
    names: dict[str, Sequence[str]] = dict.fromkeys(Counts.model_fields, ())
    names |= {"arm": design.layout.arms, "endpoint": list(design.endpoints), "value": levels}
    names |= {name: design.layout.levels(name) for name in design.factors}
    found = _published(table, names, [name for name in design.factors if not names[name]])
    with found.placed("counts"):
        rows = []
        for index, row in enumerate(found.rows):
            factors = {name: row.pop(name) for name in design.factors if name in row}
            with inside(f"counts[{index}]"):
                rows.append(validate(Counts, row | {"factors": factors}))
        return Cohort(participants_of(design, rows), None, found.notes)


def _column(table: Table, name: str) -> int | None:
    if (own := table.find(name)) is not None:
        return own
    found = [at for alias in ALIASES.get(name, ()) if (at := table.find(alias)) is not None]
    if len(found) > 1:
        raise InputError(f"the columns {listed(table.header[at] for at in found)} could each be {name}; name one so")
    return found[0] if found else None


def _published(table: Table, names: Mapping[str, Sequence[str]], numeric: Collection[str] = ()) -> Published:
    """`names` gives each column's known labels, if it has any."""
    if not 0 < len(table.lines) <= MAX_ROWS:
        raise InputError(f"the table has {len(table.lines):,} rows, and needs from 1 to {MAX_ROWS:,}")
    rows: list[dict[str, Any]] = [{} for _ in table.lines]
    places = {name: at for name in names if (at := _column(table, name)) is not None}
    for name, at in places.items():
        cells = table.column(at)
        if name in NUMBERS or name in numeric:
            texts = [text for text in dict.fromkeys(cells) if text and text.casefold() not in MISSING]
            meanings = (
                _whole(texts, table.hidden_commas) if name in WHOLE else numbers(texts, None, table.hidden_commas)
            )
        else:
            meanings = _labels([text for text in dict.fromkeys(cells) if text], names[name])
        for row, text in zip(rows, cells, strict=True):
            row |= {name: meanings[text]} if text in meanings else {}
    refuse(
        Problem(str(value), f"{table.unit} {line}: column {name}")
        for line, row in zip(table.lines, rows, strict=True)
        for name, value in row.items()
        if isinstance(value, ValueError)
    )
    unused = [f"{name!r:.40}" for at, name in enumerate(table.header) if name and at not in places.values()]
    return Published(rows, table, [f"these columns are not used: {listed(unused[:20])}"] if unused else [])


def _whole(texts: Sequence[str], hidden_commas: bool) -> dict[str, Any]:
    """A count has no decimals, so 1,234 and 1.234 are both a thousand and more."""
    bare = {
        text: re.sub(r"[.,]", "", text) if re.fullmatch(r"[1-9]\d{0,2}[.,](?!000)\d{3}", text) else text
        for text in texts
    }
    found = numbers(set(bare.values()), None, hidden_commas)
    return {
        text: int(value) if isinstance(value := found[own], float) and value.is_integer() else value
        for text, own in bare.items()
    }


def _labels(texts: Sequence[str], known: Sequence[str]) -> dict[str, Any]:
    """A label that differs only in letter case from a known or an earlier one is that one."""
    match, first = matcher(known), {plain(text): text for text in reversed(texts)}
    return {text: (match(text) or text) if known else first[plain(text)] for text in texts}
