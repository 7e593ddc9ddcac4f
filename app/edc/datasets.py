"""A trial's allocations and data cuts, with a row for each participant."""

from typing import Any

from app.conduct import allocations, analyses, cuts
from app.conduct.history import changing
from app.conduct.in_force import design_of, require_active, sites_of, version_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.design import Design
from app.edc.mapping_checks import levels_of, parts_of
from app.edc.writers import Dataset
from app.stats.endpoints import Endpoint

_WHO = {"participant": "string", "site": "string", "randomized_at": "datetime"}
_ALLOCATION = {"number": "integer", **_WHO, "domain": "string", "line": "integer", "design_version": "integer"}
_ALLOCATION |= {"origin": "string", "kit": "string", "arm": "string", "release": "integer"}


def allocation_list(service: Service, *, actor: Actor, trial: str) -> Dataset:
    """The rows and the columns that the actor's role may see."""
    query = allocations.visible_to(service, actor, trial)
    with changing(service, trial, actor) as history:
        design = design_of(history.connection, trial, history.trial["design_version"])
        history.begin("trial.exported", dataset="allocations")
    columns = {name: kind for name, kind in _ALLOCATION.items() if name in query.selected_columns}
    factors = _factor_columns(design, columns)
    chances = {arm: f"probability_{arm}" for arm in design.layout.arms if "probabilities" in query.selected_columns}
    with service.database.read() as connection:
        rows = [
            dict(row)
            | {column: row["factors"].get(name) for name, column in factors.items()}
            | {column: row["probabilities"].get(arm, 0.0) for arm, column in chances.items()}
            for row in connection.execute(query.order_by("number")).mappings()
        ]
    columns |= _factor_kinds(design, factors) | dict.fromkeys(chances.values(), "double")
    return Dataset("ALLOCATIONS", "Allocations", columns, rows)


def data_cut(service: Service, *, actor: Actor, trial: str, analysis: int | None) -> Dataset:
    """What an analysis was given, or what one would be given now. It is unblinded."""
    with changing(service, trial, actor) as history:
        require_active(row := history.trial)
        cut = analyses.find(history.connection, trial, analysis) if analysis else None
        counter, moment = (cut["cut_counter"], cut["cut_at"]) if cut else (row["counter"], history.now)
        history.begin("trial.exported", dataset="cut", counter=counter)
    with service.database.read() as connection:
        version = version_of(connection, trial, (cut or row)["design_version"])
        records = cuts.read_rows(connection, trial, counter)
        people = cuts.participants(row, version, sites_of(connection, trial), records)
    design, several = version.design, len(version.design.domains) > 1
    column_of = {arm.id: _unused(arm.in_domain, _WHO) if several else "arm" for arm in design.arms}
    columns = _WHO | {"cut_at": "datetime"} | dict.fromkeys([*column_of.values(), "offered_arms"], "string")
    factors = _factor_columns(design, columns)
    columns |= _factor_kinds(design, factors)
    rows = [
        {name: allocated[name] for name in _WHO}
        | {"cut_at": moment, "offered_arms": "|".join(person.offered or ())}
        | {column_of[arm]: arm for arm in (person.arm, *person.others)}
        | {column: person.factors.get(name) for name, column in factors.items()}
        for allocated, person in zip(records.firsts, people, strict=True)
    ]
    for name, endpoint in design.endpoints.items():
        for series in endpoint.series(name):
            stem = _unused(series.replace(".", "_", 1), columns)
            kinds = {f"{stem}_{part}": "double" for part in parts_of(endpoint)} or {stem: _kind(endpoint)}
            columns |= kinds | {f"{stem}_status": "string"}
            for own, person in zip(rows, people, strict=True):
                reports = person.outcomes.get(series)
                value = reports[-1].value if reports else None
                own |= _spread(stem, value)
                own[f"{stem}_status"] = "pending" if not reports else "missing" if value is None else "reported"
    return Dataset("CUT", f"Data cut at entry {counter}", columns, rows)


def _unused(name: str, columns: dict[str, str]) -> str:
    return f"{name}_" if name in columns else name


def _factor_columns(design: Design, columns: dict[str, str]) -> dict[str, str]:
    return {name: _unused(name, columns) for name in design.factors}


def _factor_kinds(design: Design, factors: dict[str, str]) -> dict[str, str]:
    return {column: "string" if levels_of(design.factors[name]) else "double" for name, column in factors.items()}


def _kind(endpoint: Endpoint) -> str:
    if levels_of(endpoint) or endpoint.type == "administrations":
        return "string"
    return "integer" if endpoint.type == "binary" else "double"


def _spread(stem: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {f"{stem}_{part}": number for part, number in value.items()}
    return {stem: "|".join(f"{day:g}" for day in value) if isinstance(value, list) else value}
