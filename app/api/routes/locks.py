"""Database lock, unlock and the final unblinding."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, Limit, Page, allow, router
from app.conduct import locks
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.signatures import Signature, SignedReason, with_signatures
from app.conduct.tables import access

routes = router("Locks")
Locker = Annotated[Call, allow(Permission.LOCK)]
ArmLocker = Annotated[Call, allow(Permission.LOCK_ARM)]


class Checks(BaseModel):
    participants: int
    reported: dict[str, int] = Field(description="By endpoint, the participants with a report")


class ListedStep(BaseModel):
    entry: int
    step: locks.Step
    at: datetime
    actor: str
    checks: Checks
    signatures: list[Signature]
    arm: str | None = Field(None, description="For the unblinded roles")
    reason: str | None = Field(None, description="For the unblinded roles")


class Step(ListedStep, Answer):
    pass


@routes.get("/trials/{trial}/locks", response_model=Page[ListedStep])
def list_locks(
    call: Annotated[Call, allow(Permission.VIEW_LOCKS)], after: After = None, limit: Limit = 100
) -> Response:
    found = page(call.service, locks.visible_to(call.actor, call.trial), access.locks.c.entry, after, limit)
    return call.answer(Page[ListedStep], found | {"items": with_signatures(call.service, call.trial, found["items"])})


@routes.post("/trials/{trial}/lock", response_model=Step)
def lock(call: Locker, body: SignedReason) -> Response:
    """From now on, refuse allocations and changes to the data."""
    return _take(locks.lock, call, body)


@routes.post("/trials/{trial}/request-unlock", response_model=Step)
def request_unlock(call: Locker, body: SignedReason) -> Response:
    return _take(locks.request_unlock, call, body)


@routes.post("/trials/{trial}/unlock", response_model=Step)
def unlock(call: Locker, body: SignedReason) -> Response:
    """Agree to another person's request."""
    return _take(locks.unlock, call, body)


@routes.post("/trials/{trial}/unblind", response_model=Step)
def unblind(call: Annotated[Call, allow(Permission.CONDUCT_TRIAL)], body: SignedReason) -> Response:
    """The final unblinding of a locked trial. It cannot be undone."""
    return _take(locks.unblind, call, body)


@routes.post("/trials/{trial}/arms/{arm}/lock", response_model=Step)
def lock_arm(call: ArmLocker, arm: str, body: SignedReason) -> Response:
    """Keep a closed arm's later outcomes out of every analysis."""
    return _take(locks.lock, call, body, arm=arm)


@routes.post("/trials/{trial}/arms/{arm}/request-unlock", response_model=Step)
def request_arm_unlock(call: ArmLocker, arm: str, body: SignedReason) -> Response:
    return _take(locks.request_unlock, call, body, arm=arm)


@routes.post("/trials/{trial}/arms/{arm}/unlock", response_model=Step)
def unlock_arm(call: ArmLocker, arm: str, body: SignedReason) -> Response:
    return _take(locks.unlock, call, body, arm=arm)


def _take(step: Callable[..., dict[str, Any]], call: Call, body: SignedReason, **arm: str) -> Response:
    row = step(call.service, actor=call.signer(body), trial=call.trial, reason=body.reason, **arm)
    return call.answer(Step, with_signatures(call.service, call.trial, [row])[0])
