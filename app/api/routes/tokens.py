"""Granting and revoking a trial's tokens."""

from datetime import datetime
from typing import Annotated

from fastapi import Path, Response
from pydantic import BaseModel
from sqlalchemy import select

from app.api.calls import AfterId, Answer, Call, Limit, Page, allow, router
from app.conduct import access
from app.conduct.inputs import ID_PATTERN, Id, Input, Name, Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission, Role
from app.conduct.tables import tokens

routes = router("Tokens")
Admin = Annotated[Call, allow(Permission.ADMINISTER_TRIAL)]


class Grant(Input):
    name: Name
    role: Role
    site: Id | None = None


class Token(BaseModel):
    id: str
    name: str
    role: Role
    site: str | None
    created_at: datetime
    revoked_at: datetime | None


class GrantedToken(Token, Answer):
    token: str


class RevokedToken(Token, Answer):
    pass


@routes.post("/trials/{trial}/tokens", status_code=201, response_model=GrantedToken)
def grant_token(call: Admin, body: Grant) -> Response:
    """The token is shown this once."""
    token, row = access.grant(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(GrantedToken, row | {"token": token}, 201)


@routes.get("/trials/{trial}/tokens", response_model=Page[Token])
def list_tokens(call: Admin, after: AfterId = None, limit: Limit = 100) -> Response:
    query = select(tokens).filter_by(trial=call.trial)
    return call.answer(Page[Token], page(call.service, query, tokens.c.id, after, limit))


@routes.post("/trials/{trial}/tokens/{token}/revoke", response_model=RevokedToken)
def revoke_token(call: Admin, token: Annotated[str, Path(pattern=ID_PATTERN)], body: Reasoned) -> Response:
    """`token` is the token's id."""
    row = access.revoke(call.service, actor=call.actor, trial=call.trial, token=token, reason=body.reason)
    return call.answer(RevokedToken, row)
