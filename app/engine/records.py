"""One trial's participants, from plain records into the engine's arrays."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from app.design.document import Design
from app.engine.treatment import as_treated
from app.stats.arrays import pack
from app.stats.data import Assignments, Data, Outcomes
from app.stats.endpoints import Endpoint
from app.stats.endpoints.base import all_series
from app.stats.factors import SITE
from app.stats.layout import NO_ARM


class Report(NamedTuple):
    value: Any
    """As `Design.checked_outcome` gives it."""
    day: float = 0.0


class Participant(NamedTuple):
    arm: str
    factors: Mapping[str, str | float]
    """As `Design.checked_factors` gives them."""
    outcomes: Mapping[str, Sequence[Report]]
    """By the keys of the endpoints' `series`: every version so far, oldest first."""
    day: float = 0.0
    site: int = 0
    offered: Collection[str] | None = None
    """The arms that they could have received; by default, all that they are eligible for."""
    others: Sequence[str] = ()
    """Their arms in further domains."""
    later: Collection[str] = ()
    """Those of them that were given after the first randomization."""
    origin: float | None = None
    """At a later line of therapy, the day of the first randomization, from which their reports count days."""


def data_of(design: Design, participants: Sequence[Participant]) -> Data:
    layout, size = design.layout, len(participants)
    ordered = sorted(participants, key=lambda each: each.day)

    def column(values: list[Any], padding: Any) -> Any:
        """[1, N], with one participant who never arrives, so that no array is empty."""
        return np.array([[*values, padding]])

    day = column([each.day for each in ordered], np.inf)
    factors = {SITE: column([each.site for each in ordered], 0)}
    for name, factor in design.factors.items():
        factors[name] = column([factor.code(each.factors[name]) for each in ordered], 0)
    subtype = np.broadcast_to(layout.subtype(factors), day.shape)

    index = {arm: number for number, arm in enumerate(layout.arms)}
    offered = layout.eligible[subtype[0]]
    stated = [None if each.offered is None else tuple(each.offered) for each in ordered]
    masks = {names: np.isin(layout.arms, names) for names in set(stated) if names is not None}
    for number, names in enumerate(stated):
        if names is not None:
            offered[number] = masks[names]
    main = Assignments(day, len(index), len(layout.domains))
    given = np.array([(who, index[arm]) for who, each in enumerate(ordered) for arm in (each.arm, *each.others)], int)
    people, arms = given.reshape(-1, 2).T
    main.regimen[:, 0, :size] = NO_ARM
    main.regimen[layout.domain_of[arms], 0, people], main.assigned[0] = arms, size
    if main.later is not None:
        for who, each in enumerate(ordered):
            main.later[layout.domain_of[[index[arm] for arm in each.later]], 0, who] = True
    _, first, kind = np.unique(np.stack([subtype[0], pack(offered)]), axis=1, return_index=True, return_inverse=True)
    main.group[0] = main.group_of(np.zeros(1, int), subtype[0, first], offered[None, first])[0, kind]

    outcomes = {}
    for name, endpoint in all_series(design.endpoints).items():
        by_events = design.looks.count in ("events", "cohorts") and name == design.primary_endpoint
        rows = [_latest(endpoint, each.outcomes.get(name, ()), by_events) for each in ordered]
        value, exposure, reported = np.ascontiguousarray(column(rows, _ABSENT).transpose(2, 0, 1))
        if design.lines:
            exposure -= column([0 if each.origin is None else each.day - each.origin for each in ordered], 0)
            stale = exposure < 0  # The last contact was before this randomization.
            value[stale], exposure[stale], reported[stale] = _ABSENT
        outcomes[name] = Outcomes(value, reported, exposure if endpoint.has_exposure else None)
    data = Data(day, factors, subtype, main, outcomes)
    return as_treated(design, data, [each.outcomes for each in ordered])


_ABSENT = (np.nan, np.nan, np.inf)


def _latest(endpoint: Endpoint, reports: Sequence[Report], by_events: bool) -> tuple[float, float, float]:
    """The value, the exposure and the day. A correction keeps the day since which a look has counted it the same."""
    if not reports:
        return _ABSENT
    *earlier, (value, day) = reports
    if value is None:
        return np.nan, np.nan, day
    latest = endpoint.numbers(value)
    for report in reversed(earlier):
        if report.value is None:
            break
        numbers = endpoint.numbers(report.value)
        if endpoint.complete(*numbers) != endpoint.complete(*latest) or (by_events and numbers[0] != latest[0]):
            break
        day = report.day
    return *latest, day
