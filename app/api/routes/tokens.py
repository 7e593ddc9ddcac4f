"""A trial's roles, held by tokens and by people."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Path, Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, Limit, Page, allow, router
from app.conduct import grants
from app.conduct.accounts import Email
from app.conduct.inputs import ID_PATTERN, Id, Input, Name, Reason, Reasoned, Time
from app.conduct.roles import Permission, Role
from app.conduct.signatures import Signed

routes = router("Roles")
Admin = Annotated[Call, allow(Permission.ADMINISTER_TRIAL)]
GrantId = Annotated[str, Path(pattern=ID_PATTERN)]


class Terms(Input):
    role: Role
    site: Id | None = None
    ends_at: Time | None = None


class NewToken(Terms):
    name: Name


class NewRole(Terms):
    account: Email


class Approval(Signed):
    check: Name | None = Field(None, description="For a person's role: the `check` that they see in `GET /me`")


class Training(Input):
    training: Reason = Field(description="What you were trained on, with its version")


class ListedGrant(BaseModel):
    id: str
    name: str
    account: str | None = Field(description="Null for a token")
    role: Role
    site: str | None
    status: Literal["pending", "active", "approved", "ended", "revoked"]
    created_at: datetime
    ends_at: datetime | None
    revoked_at: datetime | None
    approved_by: str | None
    approved_at: datetime | None
    training: str | None
    trained_at: datetime | None


class Grant(ListedGrant, Answer):
    token: str | None = Field(None, description="Shown this once")


@routes.post("/trials/{trial}/tokens", status_code=201, response_model=Grant, responses={202: {"model": Grant}})
def grant_token(call: Admin, body: NewToken) -> Response:
    """202, with no token, if a second person must approve it. They are given the token."""
    row = grants.grant_token(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Grant, row, 202 if row["needs_approval"] else 201)


@routes.get("/trials/{trial}/tokens", response_model=Page[ListedGrant])
def list_tokens(call: Admin, after: After = None, limit: Limit = 100) -> Response:
    return call.answer(Page[ListedGrant], grants.listed(call.service, call.trial, after, limit, tokens_only=True))


@routes.post("/trials/{trial}/roles", status_code=201, response_model=Grant, responses={202: {"model": Grant}})
def grant_role(call: Admin, body: NewRole) -> Response:
    """202 if a second person must approve it."""
    row = grants.grant_role(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Grant, row, 202 if row["needs_approval"] else 201)


@routes.get("/trials/{trial}/roles", response_model=Page[ListedGrant])
def list_roles(
    call: Annotated[Call, allow(Permission.VIEW_ROLES)], after: After = None, limit: Limit = 100
) -> Response:
    """Of people and of tokens."""
    return call.answer(Page[ListedGrant], grants.listed(call.service, call.trial, after, limit))


@routes.post("/trials/{trial}/roles/{grant}/approve", response_model=Grant)
def approve_role(call: Annotated[Call, allow(Permission.APPROVE_ROLES)], grant: GrantId, body: Approval) -> Response:
    row = grants.approve(call.service, actor=call.signer(body), trial=call.trial, grant=grant, check=body.check)
    return call.answer(Grant, row)


@routes.post("/trials/{trial}/tokens/{grant}/revoke", response_model=Grant)
@routes.post("/trials/{trial}/roles/{grant}/revoke", response_model=Grant)
def revoke(call: Admin, grant: GrantId, body: Reasoned) -> Response:
    row = grants.revoke(call.service, actor=call.actor, trial=call.trial, grant=grant, reason=body.reason)
    return call.answer(Grant, row)


@routes.post("/trials/{trial}/training", response_model=Grant)
def attest_training(call: Annotated[Call, allow(Permission.VIEW_TRIAL)], body: Training) -> Response:
    """State that you have been trained for your role."""
    row = grants.attest_training(call.service, actor=call.actor, trial=call.trial, training=body.training)
    return call.answer(Grant, row)
