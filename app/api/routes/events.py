"""What happens to a participant after randomization. The id travels in the body, since it may hold any character."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, Limit, Page, allow, router
from app.conduct import events, tables, treatment
from app.conduct.inputs import Id, Name, Number, Reasoned, Time
from app.conduct.listings import page
from app.conduct.participant_history import history_of
from app.conduct.roles import Permission
from app.conduct.screening import Screen
from app.conduct.signatures import Signed
from app.conduct.standing import Kind

routes = router("Participants")
Recorder = Annotated[Call, allow(Permission.RECORD_EVENTS)]
Reader = Annotated[Call, allow(Permission.VIEW_ALLOCATIONS)]


class About(Reasoned):
    participant: Name


class Error(About):
    duplicate_of: Name | None = Field(None, description="The id under which this person was first randomized")


class FactorCorrection(About):
    factors: dict[str, Any] = Field(min_length=1)


class Withdrawal(About):
    of: Literal["treatment", "follow_up", "data"]
    happened_at: Time | None = None


class Retraction(About):
    event: Number = Field(description="The event's `entry`")


class FurtherKit(About):
    after: Id | None = Field(description="The kit that this one replaces or follows")


class CodeBreak(About, Signed):
    pass


class Event(BaseModel):
    entry: int
    participant: str
    site: str
    kind: Kind
    happened_at: datetime
    at: datetime
    actor: str
    reason: str
    details: dict[str, Any]


class Recorded(Event, Answer):
    pass


class Issued(Answer):
    participant: str
    kit: str
    at: datetime


class Revealed(Answer):
    participant: str
    arm: str
    assignments: list[dict[str, Any]]
    envelopes: list[dict[str, Any]] = Field(description="Any that were opened besides, whose arms they may have had")
    at: datetime


class Step(BaseModel):
    entry: int
    at: str
    actor: str
    action: str
    reason: str | None
    record: dict[str, Any]


class Steps(Answer):
    participant: str
    steps: list[Step]


@routes.post("/trials/{trial}/errors", status_code=201, response_model=Recorded)
def flag_error(call: Recorder, body: Error) -> Response:
    """Randomized in error."""
    return call.answer(Recorded, events.flag_error(call.service, actor=call.actor, trial=call.trial, **dict(body)), 201)


@routes.post("/trials/{trial}/factor-corrections", status_code=201, response_model=Recorded)
def correct_factors(call: Recorder, body: FactorCorrection) -> Response:
    row = events.correct_factors(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Recorded, row, 201)


@routes.post("/trials/{trial}/withdrawals", status_code=201, response_model=Recorded)
def withdraw(call: Recorder, body: Withdrawal) -> Response:
    return call.answer(Recorded, events.withdraw(call.service, actor=call.actor, trial=call.trial, **dict(body)), 201)


@routes.post("/trials/{trial}/retractions", status_code=201, response_model=Recorded)
def retract(call: Recorder, body: Retraction) -> Response:
    """An event was recorded by mistake."""
    return call.answer(Recorded, events.retract(call.service, actor=call.actor, trial=call.trial, **dict(body)), 201)


@routes.post(
    "/trials/{trial}/kits/replacements",
    status_code=201,
    response_model=Issued,
    responses={200: {"model": Issued, "description": "A repeat"}},
)
def issue_kit(call: Annotated[Call, allow(Permission.REPLACE_KIT)], body: FurtherKit) -> Response:
    row, new = treatment.issue_kit(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Issued, row | row["details"], 201 if new else 200)


@routes.post("/trials/{trial}/emergency-unblindings", status_code=201, response_model=Revealed)
def break_code(call: Annotated[Call, allow(Permission.BREAK_CODE)], body: CodeBreak) -> Response:
    about = {"participant": body.participant, "reason": body.reason}
    return call.answer(
        Revealed, treatment.break_code(call.service, actor=call.signer(body), trial=call.trial, **about), 201
    )


@routes.get("/trials/{trial}/events", response_model=Page[Event])
def list_events(call: Reader, kind: Kind | None = None, after: After = None, limit: Limit = 100) -> Response:
    query = events.visible_to(call.actor, call.trial)
    query = query.filter_by(kind=kind.value) if kind else query
    found = page(call.service, query, tables.events.c.entry, after, limit)
    with call.service.database.read() as connection:
        screen = Screen.of(connection, call.actor, call.trial)
    return call.answer(Page[Event], found | {"items": list(map(screen.event, found["items"]))})


@routes.get("/trials/{trial}/history", response_model=Steps)
def get_history(call: Reader, participant: Annotated[Name, Query()]) -> Response:
    """One participant's allocations, outcomes and events, with who recorded each, when and why."""
    steps = history_of(call.service, actor=call.actor, trial=call.trial, participant=participant)
    return call.answer(Steps, {"participant": steps[0]["record"]["participant"], "steps": steps})
