"""One field of a table, as a value for each participant."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from app.edc.cells import Absence, Kind, loose, meanings
from app.edc.mapping import Mapping, Selection, Source
from app.edc.table import ERASED, EVENT, FORM, INSTANCE, LABELLED_STATUS, Table, plain
from app.stats.part import listed

COMPLETE, SAVED = {"2", "complete"}, {"1", "2", "unverified", "complete"}
_UNTICKED = {"0", "unchecked"}


class Value(NamedTuple):
    value: Any
    """None if missing, CLEARED, or a ValueError if refused."""
    line: int
    column: str
    recorded_at: datetime | None = None
    observed_at: datetime | None = None
    presumed: bool = False
    """Whether it only presumes that there was no event: an earlier file may have given its date."""

    def becomes(self, value: Any) -> "Value":
        return Value(value, *self[1:])

    def refused(self, cause: object) -> "Value":
        return self.becomes(ValueError(str(cause)))


Series = dict[str, Value]
"""By participant. One whose cell is empty is left out."""


def _dated(value: Value, recorded: object, observed: object) -> Value:
    for what, moment in (("the time of entry", recorded), ("the date of the observation", observed)):
        if isinstance(moment, ValueError):
            return value.refused(f"{what}: {moment}")
    entered, seen = (each if isinstance(each, datetime) else None for each in (recorded, observed))
    return Value(*value[:3], entered, seen)


class Fields:
    """A table, seen through a mapping."""

    def __init__(self, table: Table, mapping: Mapping) -> None:
        self.table, self.mapping = table, mapping
        self._index = cache(self._rows_by_value)
        self.notes = dict.fromkeys(table.notes)
        self.unnamed: list[Value] = []
        """The values in rows that name no participant."""
        self.selected = bytearray(len(table.lines))
        """The rows that some `where` has chosen."""
        keys = [table.column(self._needed(name)) for name in mapping.participant]
        self.ids = keys[0] if len(keys) == 1 else ["-".join(key) if all(key) else "" for key in zip(*keys, strict=True)]
        self.rows = self._select(range(len(table.lines)), mapping)

    def respell(self, spelled: Callable[[str], str]) -> None:
        """From now on, give each participant under this spelling of their id."""
        self.ids = list(map(cache(spelled), self.ids))
        self.table.removed = set(map(spelled, self.table.removed))

    def roster(self) -> dict[str, int]:
        """Each participant, with the line that first names them."""
        lines: dict[str, int] = {}
        for row in self.rows:
            lines.setdefault(self.ids[row], self.table.lines[row])
        return {name: line for name, line in lines.items() if name and name not in self.table.removed}

    def read(self, source: Source, kind: Kind, outer: Selection | None = None) -> Series:
        table, rows = self.table, self._rows_of(source, outer)
        if table.sparse and table.find(source.column) is None:
            self.notes[f"the file has no value of {source.column}"] = None
            return {}
        at = self._needed(source.column)
        texts, (lines, times) = table.column(at), self._origins(at)
        rows = self._on_finished_forms([row for row in rows if texts[row]], source, at, texts)
        values = self._meanings({texts[row] for row in rows}, kind, source.codes)
        seen = self._column_if_any(source.observed_at)
        recorded, observed = (self._moments(each, rows) for each in (times, seen))
        series: Series = {}
        repeats: dict[str, list[tuple[int, Value]]] = {}
        first_rows: dict[str, int] = {}
        ids, faults, column = self.ids, table.faults, source.column
        for row in rows:
            name, value = ids[row], Value(values[texts[row]], lines[row], column)
            if times or seen:
                value = _dated(value, times and recorded.get(times[row]), seen and observed.get(seen[row]))
            if faults and row in faults:
                value = value.refused(faults[row])
            if not name:
                if value.value is not Absence.CLEARED:
                    self.unnamed.append(value.refused(f"the row has no {listed(self.mapping.participant)}"))
            elif name in series or source.pick == "all":
                earlier = [(first_rows[name], series[name])] if name in series else []
                repeats.setdefault(name, earlier).append((row, value))
            else:
                series[name], first_rows[name] = value, row
        ordered = repeats and source.pick in ("first", "last")
        instances = table.column(self._needed(*INSTANCE, why=", which `pick` needs")) if ordered else ()
        return series | {name: self._pick(source, kind, values, instances) for name, values in repeats.items()}

    def _meanings(self, texts: set[str], kind: Kind, codes: dict[str, str | None]) -> dict[str, Any]:
        return meanings(texts, kind, codes, self.mapping, self.table.hidden_commas)

    def _moments(self, texts: Sequence[str] | None, rows: Sequence[int]) -> dict[str, Any]:
        return self._meanings({texts[row] for row in rows} - {""}, "date", {}) if texts else {}

    def _column_if_any(self, name: str | None) -> Sequence[str] | None:
        absent = not name or (self.table.sparse and self.table.find(name) is None)
        return None if absent else self.table.column(self._needed(str(name)))

    def _needed(self, *names: str, why: str = "") -> int:
        for name in names:
            if (at := self.table.find(name)) is not None:
                return at
        raise self.table.lacks(names[0], why)

    def _origins(self, at: int) -> tuple[Sequence[int], Sequence[str] | None]:
        lines, times = self.table.origins(at)
        return lines, self._column_if_any(self.mapping.recorded_at) or times

    def _rows_by_value(self, at: int) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        key = cache(loose)
        for row, text in enumerate(self.table.column(at)):
            rows.setdefault(key(text), []).append(row)
        return rows

    def _having(self, rows: Sequence[int], at: int, values: Sequence[str]) -> Sequence[int]:
        index = self._index(at)
        found = sorted(row for key in set(map(loose, values)) for row in index.get(key, ()))
        if not found and self.table.lines:
            known = listed(repr(key)[:40] for key in list(filter(None, index))[:10])
            self.notes[f"no row has {self.table.header[at]} {listed(values, 'or')}; the file has {known}"] = None
        return found if isinstance(rows, range) else list(filter(set(rows).__contains__, found))

    def _select(self, rows: Sequence[int], selection: Selection) -> Sequence[int]:
        for name, values in selection.where.items():
            absent = self.table.sparse and self.table.find(name) is None
            rows = [] if absent else self._having(rows, self._needed(name), values)
        return rows

    def _rows_of(self, source: Source, outer: Selection | None) -> Sequence[int]:
        rows = self._select(self._select(self.rows, outer) if outer else self.rows, source)
        if source.event:
            rows = self._having(rows, self._needed(*EVENT, why=", which `event` needs"), [source.event])
        if source.form and (at := self.table.find(FORM)) is not None:
            versions = re.compile(rf"(form\.)?{re.escape(plain(source.form))}(_v\d+)?")
            rows = self._having(rows, at, [source.form, *filter(versions.fullmatch, self._index(at))])
        for row in () if rows is self.rows else rows:
            self.selected[row] = True
        return rows

    def _on_finished_forms(self, rows: list[int], source: Source, at: int, texts: Sequence[str]) -> list[int]:
        """REDCap exports 0 for a checkbox on a form that nobody opened, so 0 means no only once a status is given."""
        if not (source.complete or source.is_checkbox):
            return rows
        header = self.table.header
        labelled = next((index for index in range(at, len(header)) if header[index] == LABELLED_STATUS), None)
        status = self.table.column(
            labelled or self._needed(source.status or LABELLED_STATUS, why=", the form's status")
        )
        enough, key = COMPLETE if source.complete else SAVED, cache(loose)
        sure = cache(lambda text: text == ERASED or not (source.complete or loose(text) in _UNTICKED))
        return list(compress(rows, (sure(texts[row]) or key(status[row]) in enough for row in rows)))

    def _pick(self, source: Source, kind: Kind, found: list[tuple[int, Value]], instances: Sequence[str]) -> Value:
        if refusal := next((value for _, value in found if isinstance(value.value, ValueError)), None):
            return refusal
        found = [each for each in found if each[1].value is not Absence.CLEARED] or found[-1:]
        if instances:
            order = [tuple(map(int, re.findall(r"\d{1,9}", instances[row]))) for row, _ in found]
            found = list(compress(found, map((min(order) if source.pick == "first" else max(order)).__eq__, order)))
        values = [value for _, value in found]
        if source.pick in ("lowest", "highest", "all") and (
            known := [each for each in values if each.value is not None]
        ):
            if source.pick == "all" and known[0].value is not Absence.CLEARED:
                return known[-1].becomes([each.value for each in known])
            ranks = {level: rank for rank, level in enumerate(kind)} if not isinstance(kind, str) else {}
            return (min if source.pick == "lowest" else max)(known, key=lambda each: ranks.get(each.value, each.value))
        times = [value.recorded_at for value in values if value.recorded_at]
        if self.mapping.recorded_at and len(times) == len(values):
            values = list(compress(values, map(max(times).__eq__, times)))
        if other := next((value for value in values if value.value != values[0].value), None):
            return other.refused(f"the participant has another value in {self.table.unit} {values[0].line}")
        return values[0]
