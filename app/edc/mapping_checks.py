"""Whether a mapping fits a design, and the mapping of a file whose columns are named after the design."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from app.design import Design
from app.design.checks import checked_expression
from app.design.reading import MAX_PROBLEMS, read, validate, within
from app.edc.cells import meaning
from app.edc.mapping import Dates, Entry, Formula, Mapping, Parts, Source
from app.edc.table import Table, Wanted
from app.errors import InputError, Problem
from app.stats.endpoints import Endpoint
from app.stats.expressions import Kind
from app.stats.part import listed, unknown

DATE_COLUMNS = ("randomized_at", "randomised_at")


def read_mapping(text: str, design: Design) -> Mapping:
    return read(text, lambda raw: parse_mapping(raw, design))


def parse_mapping(raw: Any, design: Design) -> Mapping:
    mapping = validate(Mapping, raw)
    if problems := list(mapping_problems(mapping, design))[:MAX_PROBLEMS]:
        raise InputError(*problems)
    return mapping


def targets(design: Design) -> dict[str, tuple[str, str | None]]:
    """The endpoint and the visit that each key of `endpoints` may name. The endpoint alone is its last visit."""
    found: dict[str, tuple[str, str | None]] = {}
    for name, endpoint in design.endpoints.items():
        found[name] = (name, endpoint.visit_of(name))
        found |= {f"{name}.{visit}": (name, visit) for visit, _ in endpoint.schedule}
    return found


def parts_of(endpoint: Endpoint) -> list[str]:
    """The keys of a value that is an object, such as `days` and `event`."""
    return list(endpoint.written(0, 1)) if endpoint.has_exposure else []


def levels_of(part: object) -> Sequence[str]:
    return getattr(part, "levels", ())


def mapping_problems(mapping: Mapping, design: Design) -> Iterator[Problem]:
    known, seen = targets(design), dict[tuple[str, str | None], str]()
    for key, entry in mapping.endpoints.items():
        if key not in known:
            yield Problem(unknown("endpoint or visit", key, list(known)), f"endpoints.{key}")
        elif (earlier := seen.setdefault(known[key], key)) != key:
            yield Problem(f"this is the same visit as {earlier}", f"endpoints.{key}")
        else:
            yield from within(f"endpoints.{key}", _endpoint(entry, design.endpoints[known[key][0]]))
    for name, entry in mapping.factors.items():
        if name not in design.factors:
            yield Problem(unknown("factor", name, list(design.factors)), f"factors.{name}")
        elif isinstance(entry, Parts | Dates):
            yield Problem("a factor comes from a `field` or a `formula`", f"factors.{name}")
        else:
            factor = design.factors[name]
            yield from within(f"factors.{name}", single_problems(entry, levels_of(factor), factor.read))
    if mapping.arm:
        yield from within("arm", single_problems(mapping.arm, design.layout.arms, str))
    for name, source in mapping.domains.items():
        if name not in design.domains:
            yield Problem(unknown("domain", name, design.domains), f"domains.{name}")
        yield from within(f"domains.{name}", single_problems(source, design.layout.arms, str))


def _endpoint(entry: Entry, endpoint: Endpoint) -> Iterator[Problem]:
    parts = parts_of(endpoint)
    if isinstance(entry, Dates):
        if endpoint.type == "binary":
            if not (entry.within_days or endpoint.due_days):
                yield Problem("this is required, since the endpoint has no due_days", "within_days")
        elif "days" not in parts:
            yield Problem("dates give a binary endpoint or a time to event")
        elif entry.within_days:
            yield Problem("a time to event is followed for the endpoint's due_days", "within_days")
    elif isinstance(entry, Parts):
        if sorted(name.replace("censored", "event") for name in entry.sources) != sorted(parts):
            yield Problem(f"a {endpoint.type} endpoint takes {listed(parts or ['one field'])}")
    elif parts:
        yield Problem(f"a {endpoint.type} endpoint takes {listed(parts)}")
    else:
        yield from single_problems(entry, levels_of(endpoint), endpoint.read)
    for name, source in () if isinstance(entry, Source) else entry.sources.items():
        if source.pick == "all":
            yield Problem("this takes one value, not all", name)


def single_problems(entry: Source | Formula, levels: Sequence[str], check: Callable[[Any], Any]) -> Iterator[Problem]:
    if isinstance(entry, Formula):
        names: dict[str, Kind] = dict.fromkeys(entry.of, "number")
        kinds: tuple[Kind, ...] = ("number", "condition")
        faults = [list(checked_expression(entry.formula, names, kind, "formula")) for kind in kinds]
        yield from faults[0] if all(faults) else ()
        return
    for code, text in entry.codes.items():
        try:
            if isinstance(value := text and meaning(text, levels), ValueError):
                raise value
            if value is not None and entry.pick != "all":
                check(value)
        except ValueError as error:
            yield Problem(str(error), f"codes.{code}")


def named_columns(design: Design) -> Wanted:
    """All that a file with no mapping may use."""
    names = ["arm", "site", "recorded_at", "observed_at", *DATE_COLUMNS, "endpoint", "visit", "value", *design.factors]
    names += ["offered_arms", *design.domains]
    for key, (name, _) in targets(design).items():
        parts = parts_of(design.endpoints[name])
        names += [key, key.replace(".", "_", 1), *parts, *(f"{name}_{part}" for part in parts)]
    return Wanted(["participant"], names)


def named_mapping(design: Design, table: Table) -> Mapping:
    """Wide, with a column for each endpoint, or long, with the columns `endpoint`, `visit` and `value`."""

    def present(*names: str) -> str | None:
        return next((name for name in names if table.find(name) is not None), None)

    def source(column: str) -> dict[str, str | None]:
        return {"field": column, "observed_at": present("observed_at")}

    long, entries = present("endpoint") and "endpoint" not in design.endpoints, dict[str, Any]()
    for key, (name, visit) in targets(design).items():
        parts = parts_of(design.endpoints[name])
        if long:
            where = {"endpoint": name} | ({"visit": visit} if visit else {})
            if (key != name or not visit) and present(*parts or ["value"]):
                entries[key] = {"where": where} | ({part: source(part) for part in parts} or source("value"))
        elif parts and present(*(f"{name}_{part}" for part in parts)):
            entries[key] = {part: source(f"{name}_{part}") for part in parts}
        elif not parts and (column := present(key, key.replace(".", "_", 1))):
            entries[key] = source(column)
    own = {"arm": "arm", "site": "site", "randomized_at": present(*DATE_COLUMNS), "recorded_at": present("recorded_at")}
    own["offered_arms"] = present("offered_arms")
    named = {"factors": design.factors, "domains": design.domains if len(design.domains) > 1 else ()}
    columns = {kind: {name: name for name in names} for kind, names in named.items()}
    return parse_mapping({"format": 1, **own, **columns, "endpoints": entries}, design)
