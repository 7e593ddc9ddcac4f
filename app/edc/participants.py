"""A file with a row per participant, checked against a design and read into the engine's records."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from app.design.document import Design
from app.edc.delimited import read_table
from app.edc.sheet import BLANK, Sheet
from app.edc.spellings import moments
from app.engine.records import Participant, Report
from app.errors import InputError
from app.stats.endpoints import Endpoint
from app.stats.factors import SITE

DATE = "randomized_at"
DAY = timedelta(days=1)

_Columns = Mapping[str, Sequence[Any]]


class Cohort(NamedTuple):
    participants: list[Participant]
    day: float | None
    """Of the data cut, from the first randomization. None if the file has no dates."""


def read_participants(design: Design, text: str, as_of: datetime | None = None) -> Cohort:
    """Raises InputError with the line, the column and the cause of the first faults."""
    sheet = Sheet(read_table(text, ("participant", "arm")))
    _check_ids(sheet)
    arms = sheet.read("arm", _required(str), design.layout.arms, what="arm")
    factors = {
        name: sheet.read(name, _required(factor.read), design.layout.levels(name))
        for name, factor in design.factors.items()
    }
    outcomes = {name: _outcomes(design, sheet, name) for name in design.endpoints}
    sites = _sites(design, sheet)
    days, cut = _days(design, sheet, as_of)
    sheet.stop_if_faulty()
    _check_eligibility(design, sheet, arms, factors)
    if cut is not None:
        _check_follow_up(design, sheet, outcomes, days, cut)
    sheet.stop_if_faulty()
    reports = {
        name: [() if value is BLANK else (Report(value, day),) for value, day in zip(values, days, strict=True)]
        for name, values in outcomes.items()
    }
    size = len(arms)
    return Cohort(list(map(Participant, arms, _by_row(factors, size), _by_row(reports, size), days, sites)), cut)


def _by_row(columns: _Columns, size: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(size)]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows


def _required(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def check(value: object) -> Any:
        if value is BLANK or value is None:
            raise ValueError("this is required")
        return read(value)

    return check


def _check_ids(sheet: Sheet) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(sheet.cells("participant")):
        if not name or not name.isprintable():
            cause = f"{name!r:.80} has a control or invisible character" if name else "this is required"
            sheet.fault(row, "participant", cause)
        elif (earlier := first.setdefault(name, row)) != row:
            sheet.fault(row, "participant", f"{name!r:.80} is also on line {sheet.table.lines[earlier]}")


def _parts(endpoint: Endpoint) -> list[str]:
    """The keys of a value that is an object, such as `days` and `event`. Each has a column."""
    return list(endpoint.written(0, 1)) if endpoint.has_exposure else []


def _outcomes(design: Design, sheet: Sheet, name: str) -> list[Any]:
    endpoint = design.endpoints[name]

    def check(value: object) -> Any:
        return BLANK if value is BLANK else design.checked_outcome(name, value)

    if not (parts := _parts(endpoint)):
        return sheet.read(name, check, getattr(endpoint, "levels", ()))

    def check_parts(values: Sequence[Any]) -> Any:
        given = {part: value for part, value in zip(parts, values, strict=True) if value not in (BLANK, None)}
        if 0 < len(given) < len(parts):
            raise ValueError("fill in all of these, or none")
        return check(given or (None if None in values else BLANK))

    columns = [f"{name}_{part}" for part in parts]
    faults = len(sheet.problems)
    rows = list(zip(*(sheet.read(column, lambda value: value, ()) for column in columns), strict=True))
    if len(sheet.problems) > faults:
        return []
    return sheet.checked(" with ".join(columns), rows, {row: row for row in rows}, check_parts)


def _sites(design: Design, sheet: Sheet) -> list[int]:
    users = [name for name, model in design.models.items() if SITE in model.adjusts_for]
    if not users:
        return [0] * len(sheet.table.lines)
    cells = [cell.casefold() for cell in sheet.cells(SITE, f", which the model {users[0]} adjusts for")]
    sites = {name: index if name else BLANK for index, name in enumerate(sorted(set(cells)))}
    return sheet.checked(SITE, cells, sites, _required(int))


def _days(design: Design, sheet: Sheet, as_of: datetime | None) -> tuple[list[float], float | None]:
    """Each participant's day and the cut's, counted from the first randomization."""
    cells = sheet.table.column(DATE, "randomised_at")
    if cells is None:
        for name, model in design.models.items():
            if getattr(getattr(model, "time", None), "every_days", None):
                raise sheet.lacks(DATE, f", which the model {name} needs to adjust for time")
        if as_of:
            raise sheet.lacks(DATE, ", which --as-of needs")
        return [0.0] * len(sheet.table.lines), None
    if as_of is None:
        # Today would close the windows of an older file, in which only the early events have been reported.
        raise InputError(f"the file has dates in {DATE}, so give the day on which its data were cut: --as-of DATE")

    def before_cut(moment: datetime) -> float:
        if moment > as_of:
            raise ValueError(f"{moment:%Y-%m-%d %H:%M} is after the data cut (--as-of)")
        return (as_of - moment) / DAY

    ages = sheet.checked(DATE, cells, {"": BLANK} | moments(set(cells) - {""}), _required(before_cut))
    sheet.stop_if_faulty()
    cut = max(ages)
    return [cut - age for age in ages], cut


def _check_eligibility(design: Design, sheet: Sheet, arms: Sequence[str], factors: _Columns) -> None:
    if (layout := design.layout).eligible.all():
        return
    codes = {name: list(map(layout.levels(name).index, factors[name])) for name in layout.splitting}
    indices = list(map(layout.arms.index, arms))
    for row in np.flatnonzero(~layout.eligible[layout.subtype(codes), indices]).tolist():
        sheet.fault(row, "arm", f"{arms[row]} is only for participants with {design.arms[indices[row]].eligible}")


def _check_follow_up(design: Design, sheet: Sheet, outcomes: _Columns, days: Sequence[float], cut: float) -> None:
    for name in (name for name, endpoint in design.endpoints.items() if endpoint.accumulates):
        for row, (value, day) in enumerate(zip(outcomes[name], days, strict=True)):
            # Some systems count the day of randomization as day 1.
            if isinstance(value, dict) and day + value["days"] > cut + 1:
                sheet.fault(row, f"{name}_days", f"{value['days']:g} days end after the data cut (--as-of)")
