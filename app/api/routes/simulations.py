"""Simulations of a trial's design."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field, StrictBool, StrictInt
from sqlalchemy import select

from app.api.calls import After, Answer, Call, Key, Limit, Page, allow, router
from app.api.routes.analyses import Queued, Reader, Rows
from app.conduct import simulations, tables
from app.conduct.inputs import Input
from app.conduct.listings import page
from app.conduct.roles import Permission

routes = router("Simulations")
Simulator = Annotated[Call, allow(Permission.SIMULATE)]


class SimulationRequest(Input):
    scenarios: dict[str, Any] = Field(description="A scenarios document")
    trials: StrictInt = Field(10_000, description="For each scenario")
    seed: StrictInt = 1
    examples: StrictInt = Field(0, description="How many trials of each scenario to show look by look")
    design: dict[str, Any] | None = Field(None, description="A design to try in place of the trial's own")
    observed: StrictBool = Field(False, description="Simulate at the accrual and control rates seen so far")


class ListedSimulation(BaseModel):
    id: int
    at: datetime
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    design_hash: str
    trials: int
    seed: int
    observed: bool


class Simulation(ListedSimulation, Answer):
    """The results appear once it is done."""

    scenarios: dict[str, Any]
    versions: dict[str, str] = {}
    characteristics: Rows = []
    worst_type_i_error: Rows = []
    example_trials: Rows = []


@routes.post("/trials/{trial}/simulations", status_code=202, response_model=Queued)
def request_simulation(call: Simulator, body: SimulationRequest) -> Response:
    simulation = simulations.request(call.service, actor=call.actor, trial=call.trial, **body.model_dump())
    return call.answer(Queued, {"id": simulation}, 202)


@routes.get("/trials/{trial}/simulations", response_model=Page[ListedSimulation])
def list_simulations(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = select(tables.simulations).filter_by(trial=call.trial)
    found = page(call.service, query, tables.simulations.c.id, after, limit)
    with call.service.database.snapshot() as connection:
        items = [simulations.status(connection, row) for row in found["items"]]
    return call.answer(Page[ListedSimulation], found | {"items": items})


@routes.get("/trials/{trial}/simulations/{simulation}", response_model=Simulation)
def get_simulation(call: Reader, simulation: Key) -> Response:
    return call.answer(Simulation, simulations.describe(call.service, call.trial, simulation))


@routes.post("/trials/{trial}/simulations/{simulation}/cancel", response_model=Simulation)
def cancel_simulation(call: Simulator, simulation: Key) -> Response:
    simulations.cancel(call.service, actor=call.actor, trial=call.trial, simulation=simulation)
    return get_simulation(call, simulation)
