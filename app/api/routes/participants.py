"""Allocations and outcomes."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import BaseModel, Field, SkipValidation, StrictBool
from sqlalchemy import select

from app.api.calls import After, Answer, Call, Limit, Page, allow, router
from app.api.routing import OWN_MAX_VALUES
from app.conduct import allocations, entries, outcomes, tables
from app.conduct.inputs import Identity, Input, Name, Reason
from app.conduct.listings import page
from app.conduct.outcomes import Outcome
from app.conduct.roles import Permission

routes = router("Participants")
MAX_OUTCOMES = 100_000


class Randomization(Input):
    participant: Name
    factors: dict[str, Any] = Field({})
    domains: list[Name] | None = Field(None, min_length=1, max_length=100)
    line: int | None = Field(None, strict=True)
    eligible: StrictBool | None = Field(None, description="Must be true in a live trial")
    consent: StrictBool | None = Field(None, description="Must be true in a live trial")
    no_envelope: StrictBool | None = Field(
        None, description="None was opened for this participant. Must be true at a live site that has sealed envelopes"
    )
    identity: Identity | None = None
    not_a_duplicate: Reason | None = Field(None, description="After a warning: how you know that it is another person")


class Assignment(BaseModel):
    domain: str
    line: int
    number: int
    arm: str | None = None
    kit: str | None = None


class Allocation(Answer):
    participant: str
    number: int
    randomized_at: datetime
    local_time: datetime = Field(description="In the site's time zone")
    arm: str | None = Field(None, description="In an open trial")
    kit: str | None = Field(None, description="In a double-blind trial")
    assignments: list[Assignment] = Field([], description="With several domains, or if `domains` or `line` is named")


class Entered(Answer):
    participant: str
    number: int
    randomized_at: datetime
    randomized_twice: bool = Field(False, description="The service had randomized them too, and this is its allocation")


class ListedAllocation(BaseModel):
    number: int
    participant: str
    domain: str
    line: int
    site: str
    factors: dict[str, str | float]
    randomized_at: datetime
    design_version: int
    origin: str
    confirmed: bool
    kit: str | None
    arm: str | None = Field(
        None, description="For the unblinded roles, and in an open trial for the site's own. Null if it is blank"
    )
    release: int | None = Field(None, description="For the unblinded roles")
    probabilities: dict[str, float] | None = Field(None, description="For the unblinded roles")
    draws: dict[str, float] | None = Field(None, description="For the unblinded roles")


class Outcomes(Input):
    outcomes: list[SkipValidation[Outcome]] = Field(max_length=MAX_OUTCOMES)


class Rejection(BaseModel):
    index: int
    detail: str


class Receipt(Answer):
    accepted: int
    unchanged: int
    rejected: list[Rejection]


class ListedOutcome(BaseModel):
    entry: int
    participant: str
    endpoint: str
    visit: str
    version: int
    value: Any
    observed_at: datetime | None
    recorded_at: datetime | None
    received_at: datetime


@routes.post(
    "/trials/{trial}/allocations",
    status_code=201,
    response_model=Allocation,
    responses={200: {"model": Allocation, "description": "A repeat"}},
)
def randomize(call: Annotated[Call, allow(Permission.RANDOMIZE)], body: Randomization) -> Response:
    row, new = allocations.allocate(call.service, actor=call.actor, trial=call.trial, **body.__dict__)
    if not (body.domains or body.line or row["several"]):
        del row["assignments"]
    return call.answer(Allocation, row, 201 if new else 200)


@routes.post(
    "/trials/{trial}/allocations/entries",
    status_code=201,
    response_model=Entered,
    responses={200: {"model": Entered, "description": "A repeat"}},
)
def enter_allocation(call: Annotated[Call, allow(Permission.ENTER_ALLOCATIONS)], body: entries.Entry) -> Response:
    """One that was made on paper, or before the trial moved here."""
    row, new = entries.enter(call.service, actor=call.actor, trial=call.trial, entry=body)
    return call.answer(Entered, row, 201 if new else 200)


@routes.get("/trials/{trial}/allocations", response_model=Page[ListedAllocation])
def list_allocations(
    call: Annotated[Call, allow(Permission.VIEW_ALLOCATIONS)], after: After = None, limit: Limit = 100
) -> Response:
    query = allocations.visible_to(call.service, call.actor, call.trial)
    return call.answer(Page[ListedAllocation], page(call.service, query, tables.allocations.c.number, after, limit))


@routes.post("/trials/{trial}/outcomes", response_model=Receipt, openapi_extra={OWN_MAX_VALUES: 20 * MAX_OUTCOMES})
def post_outcomes(call: Annotated[Call, allow(Permission.POST_OUTCOMES)], body: Outcomes) -> Response:
    """A bad row is listed in `rejected`, and the others are stored."""
    receipt = outcomes.post_outcomes(call.service, actor=call.actor, trial=call.trial, rows=body.outcomes)
    rejected = [{"index": index, "detail": detail} for index, detail in sorted(receipt.rejected.items())]
    return call.answer(Receipt, vars(receipt) | {"accepted": receipt.accepted, "rejected": rejected})


@routes.get("/trials/{trial}/outcomes", response_model=Page[ListedOutcome])
def list_outcomes(
    call: Annotated[Call, allow(Permission.VIEW_OUTCOMES)],
    participant: Annotated[Name | None, Query()] = None,
    after: After = None,
    limit: Limit = 100,
) -> Response:
    """Every version, oldest first."""
    query = select(tables.outcomes).filter_by(trial=call.trial)
    if participant:
        query = query.filter_by(participant=allocations.spelling(call.trial, participant))
    return call.answer(Page[ListedOutcome], page(call.service, query, tables.outcomes.c.entry, after, limit))
