"""The participants whom a file names, for an analysis that takes all of them or none."""

from collections.abc import Iterable
from heapq import nsmallest
from typing import Any

from app.conduct.inputs import participant_key
from app.edc.cells import Absence
from app.edc.fields import Fields, Series, Value
from app.edc.mapping import Source
from app.errors import InputError, Problem
from app.stats.part import listed

MAX_PROBLEMS = 20


class People:
    """The participants in the file's order, with the faults found so far."""

    def __init__(self, fields: Fields) -> None:
        self.fields, self.lines, self.faults = fields, fields.roster(), list[Value]()
        self.names = list(self.lines)
        if not self.lines:
            raise InputError("the file has no participants", *fields.notes)
        column, unit, first = listed(fields.mapping.participant), fields.table.unit, dict[str, int]()
        for at, name in enumerate(self.names):
            if not name.isprintable():
                self.fault(at, column, f"{name!r:.80} has a control or invisible character")
            elif (other := self.names[first.setdefault(participant_key(name), at)]) != name:
                self.fault(at, column, f"{name!r:.80} is spelled {other!r:.80} in {unit} {self.lines[other]}")

    def fault(self, at: int, column: str, cause: str) -> None:
        self.faults.append(Value(ValueError(cause), self.lines[self.names[at]], column))

    def require_one_row_each(self) -> None:
        for name, line in zip(self.fields.ids, self.fields.table.lines, strict=True):
            if (first := self.lines.get(name, line)) != line:
                cause = ValueError(f"{name!r:.80} is also in {self.fields.table.unit} {first}")
                self.faults.append(Value(cause, line, "participant"))

    def read(self, name: str, source: Source | None, kind: Any) -> list[Any]:
        if source is None:
            raise InputError(Problem("the mapping needs this for an analysis", name))
        return self.required(source.column, self.fields.read(source, kind))

    def required(self, column: str, series: Series) -> list[Any]:
        found = [series[name].value if name in series else None for name in self.names]
        for at, value in enumerate(found):
            if value is None or value is Absence.CLEARED:
                self.fault(at, column, f"this is required, and the participant {self.names[at]!r:.80} has none")
            elif isinstance(value, ValueError):
                self.faults.append(series[self.names[at]])
            else:
                continue
            found[at] = None
        return found

    def stop_at(self, *more: Iterable[Value]) -> None:
        faults = self.faults + [each for found in more for each in found if isinstance(each.value, ValueError)]
        if shown := nsmallest(MAX_PROBLEMS, faults, key=lambda each: each.line):
            unit = self.fields.table.unit
            problems = (Problem(str(each.value), f"{unit} {each.line}: column {each.column}") for each in shown)
            raise InputError(*problems, *[f"there are {len(faults):,} faults in all"] * (len(faults) > len(shown)))
