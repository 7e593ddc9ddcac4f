"""Whether a past look would have decided otherwise, had later corrections been known at its cut."""

from collections.abc import Sequence
from typing import Any

from app.design.document import Design
from app.engine.records import Participant, Report
from app.stats.endpoints import Endpoint

Row = dict[str, Any]


def corrected(design: Design, then: Sequence[Participant], now: Sequence[Participant], day: float) -> list[Participant]:
    """The participants of the cut on `day`, with today's factors and values in place of those that it held.

    Both lists are in order of allocation. What first arrived after the cut is no correction, and stays out.
    """
    return [
        old._replace(
            factors=new.factors,
            outcomes={
                name: _revised(design.endpoints[name], reports, new.outcomes.get(name, ()), day - old.day)
                for name, reports in old.outcomes.items()
            },
        )
        for old, new in zip(then, now[: len(then)], strict=True)
    ]


def _revised(endpoint: Endpoint, then: Sequence[Report], now: Sequence[Report], elapsed: float) -> Sequence[Report]:
    if not then or not now:
        return now[: len(then)]
    old, new = then[-1].value, now[-1].value
    if endpoint.accumulates and new is not None and new != old:
        # Longer follow-up is no correction, and nothing after the cut could have been known at it.
        days = endpoint.numbers(new)[1]
        if old is not None and not endpoint.numbers(old)[0] and days > endpoint.numbers(old)[1]:
            return then
        new = endpoint.written(0, max(elapsed, 0)) if days > elapsed else new
    return [*then[:-1], then[-1]._replace(value=new)]


def differences(stored: Row, again: Row) -> Row:
    """Compare a look's results with those of the same look, state and seed on corrected data."""

    def only(these: Row, those: Row) -> list[Row]:
        return [row for row in these["decisions"] if row not in those["decisions"]]

    def moves(rows: str, keys: tuple[str, ...], column: str) -> list[Row]:
        old, new = ({tuple(row[key] for key in keys): row[column] for row in each[rows]} for each in (stored, again))
        return [
            dict(zip(keys, place, strict=True)) | {"stored": old.get(place), "corrected": new.get(place)}
            for place in old | new
            if old.get(place) != new.get(place)
        ]

    lost, gained = only(stored, again), only(again, stored)
    return {
        "changed": bool(lost or gained or stored["ending"] != again["ending"]),
        "lost": lost,
        "gained": gained,
        "ending": {"stored": stored["ending"], "corrected": again["ending"]},
        "quantities": moves("quantities", ("name", "arm", "population"), "value"),
        "allocation": moves("allocation", ("arm", "population"), "probability"),
        "failure": again["failure"],
    }
