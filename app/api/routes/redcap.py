"""A trial's connection to REDCap."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.api.calls import Answer, Call, allow, public, router, trial_of
from app.api.routes.edc import Counts, Findings
from app.conduct.inputs import Input, Reasoned
from app.conduct.roles import Permission
from app.edc.redcap import connections

routes = router("REDCap")
Owner = Annotated[Call, allow(Permission.CONNECT_EDC)]


class NewConnection(Input):
    """Beside `token`, the settings that `equipoise schema redcap` describes."""

    model_config = ConfigDict(extra="allow")
    token: str = Field(pattern=r"^[!-~]{8,256}$", repr=False)


class Connected(Answer):
    trigger: str = Field(description="The path to give REDCap as its Data Entry Trigger. It is shown this once.")


class PullRequest(Input):
    full: StrictBool = Field(False, description="Reconcile every record, not only those that changed lately.")


class RecordProblem(BaseModel):
    participant: str
    cause: str


class Pull(Findings):
    at: datetime
    counts: Counts
    randomized: int = 0
    written: int = 0
    unwritten: int = 0
    problems: list[RecordProblem] = Field([])


class Connection(Answer):
    settings: dict[str, Any]
    pulling: bool
    pulled_at: datetime | None
    reconciled_at: datetime | None
    next_pull: datetime
    error: str | None = Field(description="Why the latest pull failed")
    last_pull: Pull | None = Field(description="The latest that found any records")
    reconciliation: Pull | None


@routes.post("/trials/{trial}/redcap", status_code=201, response_model=Connected)
def connect_redcap(call: Owner, body: NewConnection) -> Response:
    who: dict[str, Any] = {"actor": call.actor, "trial": call.trial}
    secret = connections.connect(call.service, **who, document=body.model_extra, token=body.token)
    return call.answer(Connected, {"trigger": f"/api/v1/trials/{call.trial}/redcap/trigger/{secret}"}, 201)


@routes.get("/trials/{trial}/redcap", response_model=Connection)
def get_redcap(call: Annotated[Call, allow(Permission.VIEW_IMPORTS)]) -> Response:
    return call.answer(Connection, connections.status(call.service, actor=call.actor, trial=call.trial))


@routes.post("/trials/{trial}/redcap/pull", status_code=202, response_model=Connection)
def pull_redcap(call: Annotated[Call, allow(Permission.VIEW_IMPORTS)], body: PullRequest) -> Response:
    connections.request_pull(call.service, call.trial, full=body.full)
    return call.answer(Connection, connections.status(call.service, actor=call.actor, trial=call.trial), 202)


@routes.post("/trials/{trial}/redcap/disconnect", response_model=Answer)
def disconnect_redcap(call: Owner, body: Reasoned) -> Response:
    """Forgets the token."""
    connections.disconnect(call.service, actor=call.actor, trial=call.trial, reason=body.reason)
    return call.answer(Answer, {})


@routes.post(
    "/trials/{trial}/redcap/trigger/{secret}",
    status_code=204,
    dependencies=[
        public("REDCap's trigger can carry no token, only a secret in its address, and it only starts a pull")
    ],
)
def redcap_trigger(request: Request, secret: str) -> None:
    connections.notice(request.app.state.service, trial_of(request) or "", secret)
