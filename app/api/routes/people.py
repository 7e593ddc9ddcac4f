"""Accounts, invitations and sessions."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field, SecretStr, StrictBool
from sqlalchemy import select

from app.api.calls import Answer, Call, Limit, Page, allow, logged_in, public, router
from app.api.routes.tokens import ListedGrant
from app.conduct import accounts, grants, sessions
from app.conduct.accounts import MAX_VALID_DAYS, Email, NewPassword
from app.conduct.inputs import Input, Name, Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import access

routes = router("People")
Admin = Annotated[Call, allow(Permission.ADMINISTER_SERVER)]
Person = Annotated[Call, logged_in()]
Invited = Annotated[Call, public("The invitation is the credential")]
Password = Annotated[SecretStr, Field(max_length=1024)]
Code = Annotated[str, Field(max_length=16, description="From the authenticator")]


class NewAccount(Input):
    email: Email
    name: Name
    administrator: StrictBool = Field(False, description="Of the server")
    valid_days: int = Field(MAX_VALID_DAYS, ge=1, le=MAX_VALID_DAYS, strict=True)


class Expiry(Reasoned):
    valid_days: int = Field(ge=0, le=MAX_VALID_DAYS, strict=True, description="From now; 0 disables the account")


class Invitation(Input):
    invitation: Name


class Acceptance(Invitation):
    password: NewPassword
    code: Code


class LogIn(Input):
    email: Email
    password: Password
    code: Code


class PasswordChange(Input):
    password: Password
    new_password: NewPassword


class ListedAccount(BaseModel):
    email: str
    name: str
    administrator: bool
    status: Literal["invited", "active", "locked", "expired"]
    expires_at: datetime


class Account(ListedAccount, Answer):
    invitation: str | None = Field(None, description="To hand over, if it could not go by e-mail")


class Authenticator(Answer):
    email: str
    name: str
    secret: str
    uri: str


class Session(Answer):
    token: str


class OwnRole(ListedGrant):
    trial: str


class Profile(ListedAccount, Answer):
    check: str = Field(description="Tell it to whoever approves your role, and to nobody else")
    roles: list[OwnRole]


@routes.post("/accounts", status_code=201, response_model=Account)
def invite(call: Admin, body: NewAccount) -> Response:
    return call.answer(Account, accounts.invite(call.service, actor=call.actor, **dict(body)), 201)


@routes.get("/accounts", response_model=Page[ListedAccount])
def list_accounts(call: Admin, after: Annotated[Email | None, Query()] = None, limit: Limit = 100) -> Response:
    found, now = (
        page(call.service, select(access.accounts), access.accounts.c.email, after, limit),
        call.service.sources.now(),
    )
    return call.answer(Page[ListedAccount], found | {"items": [accounts.described(row, now) for row in found["items"]]})


@routes.post("/accounts/{email}/reset", response_model=Account)
def reset_account(call: Admin, email: Email, body: Reasoned) -> Response:
    """Invite the person again. Their roles' approvals end."""
    return call.answer(Account, accounts.reset(call.service, actor=call.actor, email=email, reason=body.reason))


@routes.post("/accounts/{email}/expiry", response_model=Account)
def set_expiry(call: Admin, email: Email, body: Expiry) -> Response:
    return call.answer(Account, accounts.set_expiry(call.service, actor=call.actor, email=email, **dict(body)))


@routes.post("/invitations/open", response_model=Authenticator)
def open_invitation(call: Invited, body: Invitation) -> Response:
    """The secret to add to an authenticator."""
    return call.answer(Authenticator, accounts.open_invitation(call.service, invitation=body.invitation))


@routes.post("/invitations/accept", response_model=Account)
def accept_invitation(call: Invited, body: Acceptance) -> Response:
    return call.answer(Account, accounts.accept_invitation(call.service, **dict(body)))


@routes.post("/sessions", status_code=201, response_model=Session)
def log_in(call: Annotated[Call, public("It is the log-in")], body: LogIn) -> Response:
    """Send the session's token as any other."""
    return call.answer(Session, {"token": sessions.log_in(call.service, **dict(body))}, 201)


@routes.get("/me", response_model=Profile)
def get_profile(call: Person) -> Response:
    return call.answer(Profile, grants.profile(call.service, call.actor))


@routes.post("/me/password", response_model=Answer)
def change_password(call: Person, body: PasswordChange) -> Response:
    sessions.change_password(call.service, actor=call.actor, **dict(body))
    return call.answer(Answer, {})


@routes.post("/me/log-out", response_model=Answer)
def log_out(call: Person) -> Response:
    sessions.log_out(call.service, actor=call.actor)
    return call.answer(Answer, {})
