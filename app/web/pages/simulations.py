"""Simulations: their progress, their operating characteristics, and several side by side."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field
from sqlalchemy import select

from app.api.calls import MAX_KEY, After, Key
from app.conduct import simulations, tables
from app.conduct.roles import Permission
from app.design import parse_design
from app.errors import InputError
from app.reports.meeting import Origin
from app.reports.plots.characteristics import compared
from app.reports.simulation import simulation_report
from app.web import documents
from app.web.routing import router
from app.web.visits import Visit, needs

routes = router()
Reader = Annotated[Visit, needs(Permission.VIEW_RESULTS)]
From = Annotated[int | None, Query(ge=1, le=MAX_KEY)]
MOST_COMPARED = 8


@routes.get("/simulations")
def simulations_page(visit: Reader, after: After = None) -> Response:
    found = visit.newest(select(tables.simulations).filter_by(trial=visit.trial), tables.simulations.c.id, after)
    with visit.service.database.snapshot() as connection:
        items = [simulations.status(connection, row) for row in found["items"]]
    return visit.show("simulations", found={**found, "items": items})


@routes.get("/simulations/comparison")
def comparison_page(
    visit: Reader, of: Annotated[list[Annotated[int, Field(ge=1, le=MAX_KEY)]] | None, Query()] = None
) -> Response:
    if not 2 <= len(chosen := sorted(set(of or ()))) <= MOST_COMPARED:
        return visit.go("simulations", f"Tick from 2 to {MOST_COMPARED} simulations to compare.")
    found: list[dict[str, Any]] = [simulations.describe(visit.service, visit.trial, number) for number in chosen]
    if waiting := [row["id"] for row in found if row["status"] != "done"]:
        raise InputError(f"Simulation {waiting[0]} has no results.")
    first = parse_design(found[0]["design"])
    changes = {row["id"]: documents.changes(first, parse_design(row["design"])) for row in found[1:]}
    figures = list(compared({f"Simulation {row['id']}": row for row in found}))
    return visit.show("comparison", first=chosen[0], changes=changes, figures=figures)


@routes.get("/simulations/{simulation}")
def simulation_page(visit: Reader, simulation: Key) -> Response:
    found, sections = simulations.describe(visit.service, visit.trial, simulation), []
    if found["status"] == "done":
        sections = list(simulation_report(parse_design(found["design"]), found, Origin()).sections)
    return visit.show("simulation", found=found, sections=sections)


@routes.post("/simulations/{simulation}/cancel")
def cancel_simulation_page(visit: Annotated[Visit, needs(Permission.SIMULATE)], simulation: Key) -> Response:
    simulations.cancel(visit.service, **visit.who, simulation=simulation)
    return visit.go(f"simulations/{simulation}")
