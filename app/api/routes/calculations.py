"""Priors from earlier evidence, meta-analyses, and analyses under other priors."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, JobStatus, Key, Limit, Page, allow, router
from app.api.routes.analyses import Queued, Reader
from app.conduct import calculations, tables
from app.conduct.listings import page
from app.conduct.roles import Permission

routes = router("Priors")


class ListedCalculation(BaseModel):
    id: int
    at: datetime
    method: str
    status: JobStatus


class CalculationResult(ListedCalculation, Answer):
    request: dict[str, Any] = Field(description="With its defaults written out")
    result: dict[str, Any] | None = Field(description="What the command line prints with `--json`")
    error: str | None = Field(description="Why the job failed")


@routes.post("/trials/{trial}/calculations", status_code=202, response_model=Queued)
def request_calculation(
    call: Annotated[Call, allow(Permission.SYNTHESIZE)], body: calculations.Calculation
) -> Response:
    number = calculations.request(call.service, actor=call.actor, trial=call.trial, calculation=body)
    return call.answer(Queued, {"id": number}, 202)


@routes.get("/trials/{trial}/calculations", response_model=Page[ListedCalculation])
def list_calculations(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    table = tables.calculations
    query = calculations.WITH_STATUS.with_only_columns(*table.c["id", "at", "method"], tables.jobs.c.status)
    found = page(call.service, query.where(table.c.trial == call.trial), table.c.id, after, limit)
    return call.answer(Page[ListedCalculation], found)


@routes.get("/trials/{trial}/calculations/{calculation}", response_model=CalculationResult)
def get_calculation(call: Reader, calculation: Key) -> Response:
    with call.service.database.read() as connection:
        return call.answer(CalculationResult, calculations.find(connection, call.trial, calculation))
