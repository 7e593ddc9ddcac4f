"""A participant's allocations across domains and lines of therapy.

Each domain of each line is an allocation of its own. The engine has one row for each line, which holds all its domains.

Entering a nested domain tells the earlier arm. So whoever stays out of it gets a blank allocation, with no arm, and
rows, numbers, totals and audit entries look the same to a blinded reader either way.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import select

from app.conduct.errors import ConflictError
from app.conduct.history import History, Record
from app.conduct.in_force import InForce, Version
from app.conduct.standing import WITHDRAWALS, Kind, standing_events, standing_of
from app.conduct.tables import outcomes
from app.design import Design
from app.design.checks import known
from app.engine import single
from app.errors import InputError, Problem
from app.stats.part import listed

BLANK: Record = {"arm": None, "kit": None, "probabilities": {}, "draws": {}, "no_kit": []}


def by_line(rows: Iterable[Record]) -> list[list[Record]]:
    """Allocations, grouped into the engine's rows, in the order of the first of each."""
    groups: dict[tuple[str, int], list[Record]] = {}
    for row in rows:
        groups.setdefault((row["participant"], row["line"]), []).append(row)
    return list(groups.values())


def arms_of(rows: Iterable[Record]) -> tuple[str, ...]:
    return tuple(row["arm"] for row in rows if row["arm"])


def ruled_out(design: Design, before: Sequence[Record], recorded: Iterable[Record]) -> tuple[str, ...]:
    """The backbones that an earlier line's `previous` named, as it was stated or in a correction that stands."""
    if not design.lines:
        return ()
    corrected = (event["details"].get("factors", {}) for own in standing_events(recorded).values() for event in own)
    named = {factors.get(design.lines.previous) for factors in (*(row["factors"] for row in before), *corrected)}
    return tuple(arm.id for arm in design.arms if arm.control and arm.id in named)


def given_to(history: History, design: Design, before: Sequence[Record]) -> tuple[str, ...]:
    """What `InForce` takes as `given`, for the participant with these allocations."""
    if not (design.lines and before):
        return arms_of(before)
    return (*ruled_out(design, before, standing_of(history, before[0])), *arms_of(before))


def parents(design: Design, domain: str) -> set[str | None]:
    """The domains whose arms lead into this one. There are none unless it is nested."""
    return {arm.domain for arm in design.arms if arm.id in design.nested.get(domain, ())}


def require_with_parents(design: Design, domains: Sequence[str]) -> None:
    """A site that asked for a nested domain afterwards would do so knowing the arm, and so tell it."""
    for domain in domains:
        if (needed := parents(design, domain)) and needed.isdisjoint(domains):
            names = listed([name for name in design.domains if name in needed], "or")
            raise ConflictError(f"The domain {domain} is nested, so it is entered only together with {names}.")


def counts_of(version: Version, rows: Iterable[Record]) -> dict[str, int]:
    """The running totals by arm, and by population where this version limits an arm in one."""
    counts, given = Counter[str](), dict[str, tuple[str, ...]]()
    for row in (row for row in rows if row["arm"]):
        before = given.get(row["participant"], ())
        counts.update(single.count_keys(version.design, row["arm"], version.factors(row["factors"], before)))
        given[row["participant"]] = (*before, row["arm"])
    return dict(counts)


def line_of(design: Design, factors: Mapping[str, object], line: int | None) -> tuple[int, Mapping[str, object]]:
    """The line, from `line` or from its factor, and the factors with it."""
    if not design.lines:
        if line not in (None, 1):
            raise InputError(Problem("the design has only line 1", "line"))
        return 1, factors
    name = design.lines.factor
    levels = design.layout.levels(name)
    if line is not None and not 1 <= line <= len(levels):
        raise InputError(Problem(f"the design has the lines 1 to {len(levels)}", "line"))
    stated = {name: factors.get(name, levels[(line or 1) - 1])}
    level = design.changed(factors={name: design.factors[name]}).checked_factors(stated)[name]
    if line not in (None, number := levels.index(str(level)) + 1):
        raise InputError(Problem(f"the factor {name} is {level!r}, which is line {number}", "line"))
    return number, {**factors, name: level}


def domains_of(design: Design, named: Sequence[str] | None, field: str = "domains") -> list[str]:
    """In the design's order, which puts a nested domain after the one that it needs."""
    if named and (problems := list(known("domain", named, design.domains, field))):
        raise InputError(*problems)
    return [domain for domain in design.domains if not named or domain in named]


def at_site(site: Record, domains: Sequence[str], named: bool) -> list[str]:
    """Those that the site takes part in."""
    absent = [domain for domain in domains if domain not in (site["domains"] or domains)]
    if absent and named:
        raise ConflictError(f"This site does not take part in the domain {listed(absent, 'or')}.")
    return [domain for domain in domains if domain not in absent]


def stated_factors(
    design: Design, factors: Mapping[str, object], line: int, before: Sequence[Record]
) -> dict[str, Any]:
    """What an allocation stores. A further domain need not repeat them.

    The backbone of an earlier line follows from its arm, so it is never taken from the site nor stored.
    """
    if len(design.domains) > 1:
        factors = {**{name: value for row in before for name, value in row["factors"].items()}, **factors}
    if design.lines and design.layout.controls.any() and any(row["line"] < line for row in before):
        previous, layout = design.lines.previous, design.layout
        had = {layout.arms[layout.references[layout.arms.index(arm)]] for arm in arms_of(before)}
        if any(arm.control and arm.id == factors.get(previous) and arm.id not in had for arm in design.arms):
            cause = "that was not the first line's backbone; to bar it, correct that line's factor and leave this out"
            raise InputError(Problem(cause, f"factors.{previous}"))
        design = design.changed(factors={name: each for name, each in design.factors.items() if name != previous})
        factors = {name: value for name, value in factors.items() if name != previous}
    return design.checked_factors(factors)


def of_line(current: InForce, request: Record, factors: Mapping[str, object], before: Sequence[Record]) -> list[Record]:
    """The allocations that the request's line has, each judged by the version of the design that it was made under."""
    who, line = f"Participant {request['participant']} has been randomized already", request["line"]
    if before and before[0]["site"] != request["site"]:
        raise ConflictError(f"{who}, at another site.")
    own = [row for row in before if row["line"] == line]
    for row in own:
        if row["identity"] and request.get("identity") not in (None, row["identity"]):
            raise ConflictError(f"{who}, with another `identity`.")
        design = current.design_at(row["design_version"])
        added = current.design.factors.keys() - design.factors.keys()
        asked = {name: value for name, value in factors.items() if name not in added}
        if len(current.design.domains) > 1:
            asked = {**row["factors"], **asked}
        given = stated_factors(design, asked, line, before[: before.index(row)])
        if differing := [name for name, value in given.items() if row["factors"][name] != value]:
            raise ConflictError(f"{who}, with another value of {', '.join(differing)}.")
    if not own and before and before[-1]["line"] > line:
        raise ConflictError(f"{who}, at line {before[-1]['line']}.")
    return own


def require_in_follow_up(history: History, design: Design, first: Record) -> None:
    """Nobody is randomized further once their outcome can be known, or after they have left."""
    keys = {"trial": history.trial["id"], "participant": first["participant"]}
    own = standing_of(history, first)
    if any(event["kind"] in (*WITHDRAWALS, Kind.DUPLICATE) or event["details"].get("came_first") for event in own):
        raise ConflictError(f"Participant {first['participant']} has withdrawn, or is a duplicate.")
    name = design.primary_endpoint
    endpoint = design.endpoints[name]
    reports = select(outcomes).filter_by(**keys, endpoint=name).order_by(outcomes.c.entry)
    values = [
        row.value for row in history.connection.execute(reports) if endpoint.series_at(name, row.visit or None) == name
    ]
    reported = values and values[-1] is not None and endpoint.complete(*endpoint.numbers(values[-1]))
    if reported or (endpoint.due_days and history.now >= first["randomized_at"] + timedelta(days=endpoint.due_days)):
        raise ConflictError(f"The {name} of participant {first['participant']} is reported or due, so it is too late.")
