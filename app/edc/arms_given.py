"""The arms that a file's participants received, and those that they could have."""

from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from app.design import Design
from app.edc.roster import People
from app.errors import InputError, Problem
from app.stats.part import listed, unknown

Arms = tuple[str, ...]


def received(design: Design, people: People) -> list[Arms]:
    """One for each domain. An empty cell is a domain in which the participant was not randomized."""
    mapping, layout = people.fields.mapping, design.layout
    if len(layout.domains) == 1:
        return [(arm,) for arm in people.read("arm", mapping.arm, layout.arms)]
    found: dict[str, Arms] = dict.fromkeys(people.names, ())
    for domain, within in zip(layout.domains, layout.in_domain, strict=True):
        if domain not in mapping.domains:
            raise InputError(Problem("the mapping needs this for an analysis", f"domains.{domain}"))
        for name, cell in people.fields.read(mapping.domains[domain], list(compress(layout.arms, within))).items():
            if isinstance(cell.value, ValueError):
                people.faults.append(cell)
            elif isinstance(cell.value, str) and name in found:
                found[name] += (cell.value,)
    columns = listed((source.column for source in mapping.domains.values()), "or")
    for at, arms in enumerate(found.values()):
        if not arms:
            people.fault(at, columns, "the participant has no arm in any domain")
    return list(found.values())


def offered(design: Design, people: People, arms: list[Arms], factors: dict[str, list[Any]]) -> list[Arms | None]:
    """As the file says, or else the arms of their domains for which they were eligible. Notes each impossible arm."""
    layout, source = design.layout, people.fields.mapping.offered_arms
    if layout.eligible.all() and len(layout.domains) == 1 and not source:
        return [None] * len(arms)
    codes = {name: list(map(layout.levels(name).index, factors[name])) for name in layout.splitting}
    subtypes = np.broadcast_to(layout.subtype(codes), len(arms)).tolist()
    stated = people.fields.read(source, "text") if source else {}

    @cache
    def judged(own: Arms, subtype: int, text: str | None) -> Arms | Problem:
        indices = list(map(layout.arms.index, own))
        for arm, at in zip(own, indices, strict=True):
            if not layout.eligible[subtype, at]:
                return Problem(f"{arm} is only for participants with {design.arms[at].eligible}", "arm")
            if (needed := design.nested.get(layout.domains[layout.domain_of[at]])) and set(needed).isdisjoint(own):
                return Problem(f"{arm} is only for participants on {listed(needed, 'or')}", "arm")
        if text is None:
            entered = np.isin(layout.domain_of, layout.domain_of[indices])
            return tuple(compress(layout.arms, layout.eligible[subtype] & entered))
        named = tuple(each.strip() for each in text.split("|"))
        if strangers := [each for each in named if each not in layout.arms]:
            return Problem(unknown("arm", strangers[0], layout.arms), "offered_arms")
        return named if set(own) <= set(named) else Problem("it lacks the participant's own arm", "offered_arms")

    found: list[Arms | None] = []
    for at, name in enumerate(people.names):
        text = stated[name].value if name in stated else None
        result = judged(arms[at], subtypes[at], text if isinstance(text, str) else None)
        if isinstance(result, Problem):
            people.fault(at, result.field, result.cause)
        found.append(None if isinstance(result, Problem) else result)
    return found
