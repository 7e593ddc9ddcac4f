"""A file's participants, checked against a design and read into the engine's records."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import IO, NamedTuple

from app.design.document import Design
from app.edc import arms_given, values
from app.edc.cells import Absence
from app.edc.fields import Fields, Series
from app.edc.loading import is_long, load, strays
from app.edc.mapping import Mapping
from app.edc.mapping_checks import parts_of
from app.edc.roster import People
from app.engine.records import Participant, Report
from app.errors import InputError, Problem
from app.stats.factors import SITE
from app.stats.part import listed

DAY = timedelta(days=1)


class Cohort(NamedTuple):
    participants: list[Participant]
    day: float | None
    """Of the data cut, from the first randomization. None if the file has no dates."""
    notes: list[str]


def read_participants(design: Design, file: IO[bytes], mapping: Mapping | None, as_of: datetime | None) -> Cohort:
    """Raises InputError with the line, the column and the cause of the first faults."""
    fields = load(design, file, mapping)
    people, own = People(fields), fields.mapping
    _require_mapped(design, fields, mapping is not None)
    if not (mapping or is_long(fields) or fields.table.sparse):
        people.require_one_row_each()
    arms = arms_given.received(design, people)
    factors = {name: people.required(name, series) for name, series in values.factors(design, fields).items()}
    by_site = any(SITE in model.adjusts_for for model in design.models.values())
    sites = [name.casefold() for name in people.read(SITE, own.site, "text") if name] if by_site else [""] * len(arms)
    moments = people.read("randomized_at", own.randomized_at, "date") if own.randomized_at else []
    calendar = values.Calendar({name: at for name, at in zip(people.lines, moments, strict=False) if at}, as_of)
    outcomes = {
        design.endpoints[name].series_at(name, visit): series
        for (name, visit), series in values.outcomes(design, fields, calendar).items()
    }
    people.stop_at(*(series.values() for series in outcomes.values()), strays(fields, mapping))
    days, cut = _days(design, people, moments, as_of)
    offered = arms_given.offered(design, people, arms, factors)
    if cut is not None:
        _check_follow_up(design, people, outcomes, days, cut)
    people.stop_at()

    numbers = {name: index for index, name in enumerate(sorted(set(sites)))}
    participants = []
    for at, name in enumerate(people.lines):
        found = ((key, series[name].value) for key, series in outcomes.items() if name in series)
        reports = {key: (Report(value, days[at]),) for key, value in found if value is not Absence.CLEARED}
        own_factors = {factor: column[at] for factor, column in factors.items()}
        (arm, *others), site = arms[at], numbers[sites[at]]
        participants.append(Participant(arm, own_factors, reports, days[at], site, offered[at], others))
    return Cohort(participants, cut, list(fields.notes))


def _require_mapped(design: Design, fields: Fields, mapped: bool) -> None:
    mapping = fields.mapping
    for name in design.analysed_endpoints:
        if not {name, f"{name}.{design.endpoints[name].visit_of(name)}"} & mapping.endpoints.keys():
            if mapped:
                raise InputError(Problem("the mapping needs this for an analysis", f"endpoints.{name}"))
            raise fields.table.lacks(listed([f"{name}_{part}" for part in parts_of(design.endpoints[name])] or [name]))
    for name in design.factors.keys() - mapping.factors.keys():
        raise InputError(Problem("the mapping needs this for an analysis", f"factors.{name}"))


def _days(
    design: Design, people: People, moments: Sequence[datetime], as_of: datetime | None
) -> tuple[list[float], float | None]:
    """Each participant's day and the cut's, counted from the first randomization."""
    if not moments:
        for name, model in design.models.items():
            if getattr(getattr(model, "time", None), "every_days", None):
                raise InputError(f"the model {name} adjusts for time, so it needs the dates in a column randomized_at")
        if as_of:
            raise InputError("--as-of needs the dates of randomization, in a column randomized_at")
        return [0.0] * len(people.names), None
    if as_of is None:
        # Today would close the windows of an older file, in which only the early events have been reported.
        raise InputError("the file has dates of randomization, so give the day on which it was cut: --as-of DATE")
    for at, moment in enumerate(moments):
        if moment > as_of:
            people.fault(at, "randomized_at", f"{moment:%Y-%m-%d %H:%M} is after the data cut (--as-of)")
    first = min(moments)
    return [(moment - first) / DAY for moment in moments], (as_of - first) / DAY


def _check_follow_up(
    design: Design, people: People, outcomes: dict[str, Series], days: list[float], cut: float
) -> None:
    for series in (outcomes.get(name, {}) for name, endpoint in design.endpoints.items() if endpoint.accumulates):
        for found, day in zip(map(series.get, people.names), days, strict=True):
            # Some systems count the day of randomization as day 1.
            if found and isinstance(found.value, dict) and day + found.value["days"] > cut + 1:
                people.faults.append(found.refused(f"{found.value['days']:g} days end after the data cut (--as-of)"))
