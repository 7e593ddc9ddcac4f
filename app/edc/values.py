"""A mapping's entries, derivations included, as checked values by participant."""

from collections.abc import Callable, Iterator, Sequence
from collections.abc import Mapping as Dictionary
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from app.design import Design
from app.edc.cells import Absence, Kind, matcher
from app.edc.fields import Fields, Series, Value
from app.edc.mapping import Dates, Entry, Formula, Parts, Source
from app.edc.mapping_checks import levels_of, parts_of, targets
from app.stats.endpoints import Endpoint

Given = dict[str, Any]
"""A participant's inputs to a derivation, without the empty ones."""


class Calendar(NamedTuple):
    """What dates are counted from, and cannot lie after."""

    randomized: Dictionary[str, datetime]
    now: datetime | None


def outcomes(design: Design, fields: Fields, calendar: Calendar) -> dict[tuple[str, str | None], Series]:
    """By endpoint and visit."""
    found, known = {}, targets(design)
    for key, entry in fields.mapping.endpoints.items():
        endpoint = design.endpoints[known[key][0]]
        if isinstance(entry, Dates):
            own = _derived(fields, entry, "date", _from_dates(entry, endpoint, fields, calendar))
        else:
            own = read(fields, entry, levels_of(endpoint))
        found[known[key]] = checked(own, endpoint.read)
    return found


def factors(design: Design, fields: Fields) -> dict[str, Series]:
    return {
        name: checked(read(fields, entry, levels_of(design.factors[name])), design.factors[name].read)
        for name, entry in fields.mapping.factors.items()
    }


def checked(series: Series, check: Callable[[Any], Any]) -> Series:
    """`check` gives a value's canonical form, or raises ValueError with the cause."""
    for name, found in series.items():
        if (value := found.value) is not None and not isinstance(value, Absence | ValueError):
            try:
                if (canonical := check(value)) is not value:
                    series[name] = found.becomes(canonical)
            except ValueError as error:
                series[name] = found.refused(error)
    return series


def read(fields: Fields, entry: Entry, levels: Sequence[str] = ()) -> Series:
    if isinstance(entry, Source):
        return fields.read(entry, levels)
    if isinstance(entry, Parts):
        return _derived(fields, entry, (), lambda _, given: _joined(given, len(entry.sources)))
    assert isinstance(entry, Formula)
    series = _derived(fields, entry, (), lambda _, given: _all_of(given, len(entry.of)))
    ready = {name: found for name, found in series.items() if isinstance(found.value, dict)}
    results = entry.formula.evaluate(lambda name: np.array([found.value[name] for found in ready.values()], float))
    level_of = matcher(levels)
    # Rounded, so that 0.3 - 0.1 is the 0.2 that another system would send.
    for (name, found), result in zip(ready.items(), np.broadcast_to(results, len(ready)).tolist(), strict=True):
        number = float(f"{result:.12g}")
        series[name] = found.becomes(level_of(f"{number:g}") or number if levels else number)
    return series


def _derived(fields: Fields, entry: Parts | Dates | Formula, kind: Kind, derive: Callable[[str, Given], Any]) -> Series:
    """A refused input refuses the result. `derive` raises ValueError, or gives CLEARED where there is no result yet."""
    inputs = {name: fields.read(source, kind, entry) for name, source in entry.sources.items()}
    column, series = " with ".join(source.column for source in entry.sources.values()), {}
    for participant, own in _by_participant(inputs):
        if refusal := next((each for each in own.values() if isinstance(each.value, ValueError)), None):
            series[participant] = refusal
            continue
        given = {name: each.value for name, each in own.items() if each.value is not Absence.CLEARED}
        recorded = max((each.recorded_at for each in own.values() if each.recorded_at), default=None)
        # Dates date themselves.
        dated = given.get("event_date") or given.get("last_contact") if isinstance(entry, Dates) else None
        observed = max((each.observed_at for each in own.values() if each.observed_at), default=dated)
        presumed = fields.table.changes_only and isinstance(entry, Dates) and "event_date" not in own
        found = Value(Absence.CLEARED, next(iter(own.values())).line, column, recorded, observed, presumed)
        try:
            found = found.becomes(derive(participant, given)) if given else found
        except ValueError as error:
            found = found.refused(error)
        # A file of changes may hold only some of the inputs. That takes nothing back.
        if found.value is not Absence.CLEARED or len(own) == len(inputs):
            series[participant] = found
    return series


def _by_participant(inputs: dict[str, Series]) -> Iterator[tuple[str, dict[str, Value]]]:
    for participant in dict.fromkeys(participant for series in inputs.values() for participant in series):
        yield participant, {name: series[participant] for name, series in inputs.items() if participant in series}


def _all_of(given: Given, count: int) -> Any:
    return None if None in given.values() else given if len(given) == count else Absence.CLEARED


def _joined(given: Given, count: int) -> Any:
    known = {name: value for name, value in given.items() if value is not None}
    if 0 < len(known) < count:
        raise ValueError("fill in both of these, or neither")
    if (code := known.pop("censored", None)) is not None:
        if code < 0 or code % 1:
            raise ValueError(f"a censoring code is 0 for an event, or a whole number above 0, not {code:g}")
        known["event"] = int(code == 0)
    return known or None


def _from_dates(entry: Dates, endpoint: Endpoint, fields: Fields, calendar: Calendar) -> Callable[[str, Given], Any]:
    zone, within = ZoneInfo(fields.mapping.time_zone), entry.within_days or endpoint.due_days or 0
    # Somewhere it is tomorrow already.
    latest = (calendar.now + timedelta(days=1)).date() if calendar.now else date.max
    timed = bool(parts_of(endpoint))

    def derive(participant: str, given: Given) -> Any:
        used = "event_date" if "event_date" in given else "last_contact"
        if used not in given:
            return Absence.CLEARED
        if given[used] is None:
            return None
        if (start := given.get("start") if entry.start else calendar.randomized.get(participant)) is None:
            raise ValueError("the start date is not given" if entry.start else "there is no date of randomization")
        first, last = start.astimezone(zone).date(), given[used].astimezone(zone).date()
        if not first <= last <= latest:
            fault = f"before the start, {first}" if last < first else "in the future"
            raise ValueError(f"the {used.replace('_', ' ')}, {last}, is {fault}")
        days, event = (last - first).days, used == "event_date"
        if timed:
            return {"days": days, "event": int(event)}
        return int(days <= within) if event else 0 if days >= within else Absence.CLEARED

    return derive
