"""What an ODM file's transactions leave behind, as a table with a row for each instance of an item group."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from app.conduct.inputs import participant_key
from app.edc.table import ERASED, EVENT, FORM, INSTANCE, MAX_ROWS, Table, Wanted, plain
from app.errors import InputError

Place = tuple[str, ...]
"""The name and the repeat key of the event, of the form, and of each group, from the outside in."""


class Cell(NamedTuple):
    text: str
    line: int
    time: str


@dataclass(slots=True, eq=False)
class Subject:
    key: str
    name: str
    site: str = ""
    removed: bool = False
    rows: dict[Place, int] = field(default_factory=dict)


class Study:
    def __init__(self, wanted: Wanted) -> None:
        self.wanted, self.wants = wanted, cache(lambda name: bool(name) and name in wanted)
        self.subjects: dict[str, Subject] = {}
        self.owners: list[Subject] = []
        self.places: list[Place] = []
        self.lines: list[int] = []
        self.items: dict[str, dict[int, Cell]] = {}
        self.audit_times: dict[str, str] = {}
        self.made_at: str | None = None
        self.removals, self.transactional = 0, False
        self._shared: dict[Place, Place] = {}

    def subject(self, key: str, line: int) -> Subject:
        if key not in self.subjects:
            self.subjects[key] = Subject(key, key)
            self._row(self.subjects[key], (), line)
        return self.subjects[key]

    def put(self, subject: Subject, place: Place, item: str, cell: Cell) -> None:
        cell = Cell(sys.intern(cell.text), cell.line, sys.intern(cell.time))
        self.items.setdefault(item, {})[self._row(subject, place, cell.line)] = cell

    def remove(self, subject: Subject, place: Place, erased: Cell) -> None:
        subject.removed |= not place
        self.removals += 1
        for row in (row for own, row in subject.rows.items() if own[: len(place)] == place):
            for cells in (cells for cells in self.items.values() if row in cells):
                cells[row] = erased

    def _row(self, subject: Subject, place: Place, line: int) -> int:
        if (row := subject.rows.get(place)) is None:
            place = self._shared.setdefault(place, place)
            row = subject.rows[place] = len(self.lines)
            if row >= MAX_ROWS:
                raise InputError(f"a file has at most {MAX_ROWS:,} item groups")
            self.owners.append(subject)
            self.places.append(place)
            self.lines.append(line)
        return row

    def table(self) -> Table:
        return _ItemTable(self)


class _ItemTable(Table):
    """Columns are laid out only when asked for, since each item is in few of the rows."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.by_place: dict[str, Callable[[Place], str]] = {
            EVENT[0]: lambda place: "".join(place[:1]),
            FORM: lambda place: "".join(place[2:3]),
            "ItemGroupOID": lambda place: "".join(place[2:][-2:-1]),
            "StudyEventRepeatKey": lambda place: "".join(place[1:2]),
            "FormRepeatKey": lambda place: "".join(place[3:4]),
            "ItemGroupRepeatKey": lambda place: "".join(place[-1:]),
            INSTANCE[0]: lambda place: "/".join(place[1::2]),
        }
        self.by_subject: dict[str, Callable[[Subject], str]] = {
            "SubjectKey": lambda subject: subject.key,
            "LocationOID": lambda subject: subject.site,
        }
        own = set(map(plain, [*self.by_place, *self.by_subject]))
        keys = study.wanted.keys or ["participant"]
        self.by_subject |= {key: self._id(key) for key in keys if plain(key) not in own}
        own |= set(map(plain, keys))
        header = [*self.by_subject, *self.by_place, *(name for name in study.items if plain(name) not in own)]
        super().__init__(header, {}, study.lines, "line", sparse=True, made_at=study.made_at)
        self.changes_only = study.transactional
        if study.removals:
            self.notes.append(
                f"{study.removals} subjects, events, forms or groups are removed. That clears only the values that are "
                "in this file: reconcile with a snapshot to find those from earlier files"
            )

        parts = [part for name, part in self.by_subject.items() if plain(name) in set(map(plain, keys))]
        names = {subject: "-".join(part(subject) for part in parts) for subject in study.subjects.values()}
        living = Counter(participant_key(name) for subject, name in names.items() if not subject.removed)
        self.removed = {name for name in names.values() if participant_key(name) not in living}
        for subject, name in names.items():
            if name and (count := living[participant_key(name)]) > 1:
                cause = f"{count} subjects of the file have the id {name!r:.80}"
                self.faults |= dict.fromkeys(subject.rows.values(), cause)

    def _id(self, key: str) -> Callable[[Subject], str]:
        """An item's value, wherever the subject has it, or if there is no such item the id that people see."""
        cells = next((cells for name, cells in self.study.items.items() if plain(name) == plain(key)), None)
        if cells is None:
            return lambda subject: subject.name
        ids = {self.study.owners[row]: cell.text for row, cell in cells.items() if cell.text != ERASED}
        return lambda subject: ids.get(subject, "")

    def column(self, index: int) -> Sequence[str]:
        name = self.header[index]
        if name in self.by_subject:
            return list(map(self.by_subject[name], self.study.owners))
        if name in self.by_place:
            return list(map(cache(self.by_place[name]), self.study.places))
        texts = [""] * len(self.lines)
        for row, cell in self.study.items[name].items():
            texts[row] = cell.text
        return texts

    def origins(self, index: int) -> tuple[Sequence[int], Sequence[str] | None]:
        lines, times = list(self.lines), [""] * len(self.lines)
        for row, cell in self.study.items.get(self.header[index], {}).items():
            lines[row], times[row] = cell.line, self.study.audit_times.get(cell.time, "")
        return lines, times
