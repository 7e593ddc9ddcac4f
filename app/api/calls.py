"""Who is calling, and the answer. A route gets its `Call` only from `allow`, `logged_in` or `public`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Path, Query, Request, Response, Security
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from pydantic import BaseModel, Field

from app.api.problems import MEDIA_TYPE, ProblemDetails
from app.api.routing import StrictRoute
from app.conduct import access, sessions, signatures
from app.conduct.errors import NotFoundError, UnauthenticatedError
from app.conduct.inputs import ID_PATTERN
from app.conduct.roles import HOLDERS, Actor, Permission
from app.conduct.service import Service

MAX_KEY = 2**31 - 1
Item = TypeVar("Item")

JobStatus = Literal["queued", "running", "done", "failed"]
Key = Annotated[int, Path(ge=1, le=MAX_KEY)]
After = Annotated[int | None, Query(ge=0, le=MAX_KEY, description="The `next` of the page before")]
AfterId = Annotated[str | None, Query(pattern=ID_PATTERN, description="The `next` of the page before")]
Limit = Annotated[int, Query(ge=1, le=1000)]


class Answer(BaseModel):
    """An answer holds its model's fields and no others, whatever the row it was made from."""

    test: bool = Field(False, description="Whether this is a test trial")


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: int | str | None


@dataclass(frozen=True, slots=True)
class Call:
    service: Service
    actor: Actor
    trial: str
    test: bool

    def signer(self, body: signatures.Signed) -> Actor:
        """The actor for an action that signs or re-authenticates."""
        return sessions.confirm(self.service, self.actor, body.signature)

    def answer(self, model: type[Answer], values: Mapping[Any, Any], status: int = 200) -> Response:
        body = model.model_validate({"test": self.test, **values}).model_dump_json(exclude_unset=True)
        return Response(body, status, {"Cache-Control": "no-store"}, "application/json")


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def trial_of(request: Request) -> str | None:
    trial: str | None = request.path_params.get("trial")
    if trial is not None and not re.fullmatch(ID_PATTERN, trial):
        raise NotFoundError("That is not a trial's id.")
    return trial


class Guard(SecurityBase):
    model, scheme_name = HTTPBearer(), "token"

    def __init__(self, permission: Permission | None) -> None:
        self.permission = permission

    def __call__(self, request: Request) -> Call:
        service, secret = request.app.state.service, self.secret(request)
        if self.permission is None:
            person = access.person(service, secret)
            request.state.identified = True
            return Call(service, person, "", False)
        trial = trial_of(request)
        actor, test = access.identify(service, secret, trial, self.permission, self.role(request))
        request.state.identified, request.state.test = True, test
        access.require(actor, self.permission)
        if actor.unblinded:
            request.state.unblinded = True
            asked = [(name, value) for name, value in request.path_params.items() if name != "trial"]
            what = urlencode(asked + request.query_params.multi_items())
            access.note_view(service, actor, trial or "", self.permission, request.scope["endpoint"].__name__, what)
        return Call(service, actor, trial or "", test)

    def secret(self, request: Request) -> str:
        if (token := bearer_token(request)) is None:
            raise UnauthenticatedError("Send a token in the header `Authorization: Bearer ...`.")
        return token

    def role(self, request: Request) -> str | None:
        return request.headers.get("equipoise-role")


@dataclass(frozen=True)
class Public:
    why: str

    async def __call__(self, request: Request) -> Call:
        return Call(request.app.state.service, Actor("unknown"), "", False)


def allow(permission: Permission) -> Any:
    """The OpenAPI document lists the permission's roles as the route's security requirement."""
    return Security(Guard(permission), scopes=sorted(HOLDERS[permission]))


def logged_in() -> Any:
    """For what a person does to their own account."""
    return Security(Guard(None))


def public(why: str) -> Any:
    """For a route that needs no token."""
    return Depends(Public(why))


def router(tag: str) -> APIRouter:
    content = {MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{ProblemDetails.__name__}"}}}
    refused: dict[int | str, dict[str, Any]] = {"default": {"description": "Refused", "content": content}}
    return APIRouter(prefix="/api/v1", tags=[tag], route_class=StrictRoute, responses=refused)
