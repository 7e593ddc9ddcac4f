"""Safety pauses, and arms that a site has run out of."""

from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, Key, Limit, Page, allow, router
from app.conduct import pauses, tables
from app.conduct.inputs import Id, Name, Reasoned, Time
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.signatures import SignedReason

routes = router("Pauses")
Handler = Annotated[Call, allow(Permission.HANDLE_KITS)]


class Order(Reasoned):
    site: Id | None = None
    arm: Name | None = None


class Shortage(Reasoned):
    site: Id
    arm: Name
    starts_at: Time | None = None
    ends_at: Time | None = None


class ListedPause(BaseModel):
    entry: int
    kind: str
    site: str | None
    starts_at: datetime
    ends_at: datetime | None
    lifted_at: datetime | None
    arm: str | None = Field(None, description="For the unblinded roles")
    actor: str | None = Field(None, description="For the unblinded roles")
    reason: str | None = Field(None, description="For the unblinded roles")


class Pause(ListedPause, Answer):
    pass


@routes.post("/trials/{trial}/pauses", status_code=201, response_model=Pause)
def pause(call: Annotated[Call, allow(Permission.PAUSE)], body: Order) -> Response:
    """Pause an arm, a site or the trial, at once."""
    return call.answer(Pause, pauses.pause(call.service, actor=call.actor, trial=call.trial, **dict(body)), 201)


@routes.get("/trials/{trial}/pauses", response_model=Page[ListedPause])
def list_pauses(
    call: Annotated[Call, allow(Permission.VIEW_ALLOCATIONS)], after: After = None, limit: Limit = 100
) -> Response:
    query = pauses.visible_to(call.actor, call.trial)
    return call.answer(Page[ListedPause], page(call.service, query, tables.pauses.c.entry, after, limit))


@routes.post("/trials/{trial}/pauses/{pause}/resume", response_model=Pause)
def resume(call: Annotated[Call, allow(Permission.REVIEW)], pause: Key, body: SignedReason) -> Response:
    actor = call.signer(body)
    row = pauses.lift(call.service, actor=actor, trial=call.trial, kind="safety", entry=pause, reason=body.reason)
    return call.answer(Pause, row)


@routes.post("/trials/{trial}/shortages", status_code=201, response_model=Pause)
def mark_unavailable(call: Handler, body: Shortage) -> Response:
    """An arm is unavailable at a site."""
    row = pauses.mark_unavailable(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Pause, row, 201)


@routes.post("/trials/{trial}/shortages/{shortage}/end", response_model=Pause)
def end_shortage(call: Handler, shortage: Key, body: Reasoned) -> Response:
    row = pauses.lift(
        call.service, actor=call.actor, trial=call.trial, kind="stock", entry=shortage, reason=body.reason
    )
    return call.answer(Pause, {name: row[name] for name in pauses.BLINDED_COLUMNS})
