"""Trials and their sites."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.api.calls import After, AfterId, Answer, Call, Limit, Page, allow, router
from app.conduct import amendments, sites, tables, trials
from app.conduct.inputs import Id, Input, Name, Number, Reasoned, Time
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.signatures import Signature, Signed, SignedReason, with_signatures

routes = router("Trials")
Domains = Annotated[list[Name] | None, Field(min_length=1, max_length=100)]


class NewTrial(Input):
    id: Id
    mode: Literal["test", "live"]
    design: dict[str, Any]


class ListedTrial(BaseModel):
    id: str
    mode: Literal["test", "live"]
    activated_at: datetime | None
    participants: int


class Trial(ListedTrial, Answer):
    status: Literal["draft", "open", "paused", "closed", "locked", "unblinded"]
    now: datetime
    title: str
    blinding: str
    design_version: int
    design_hash: str
    factors: dict[str, list[str] | dict[str, float]]
    endpoints: dict[str, str]
    domains: list[str]
    lines: dict[str, str] | None = Field(description="The names of the factors for the line and the previous backbone")
    announced: list[str] = Field(description="A platform's arms that have closed and ended their follow-up")


class DesignVersion(BaseModel):
    version: int
    hash: str
    document: dict[str, Any]
    at: datetime
    reason: str | None
    closed: list[str]
    earlier_factors: dict[str, str | float]
    signatures: list[Signature]


class Amendment(SignedReason):
    design: dict[str, Any]
    close: list[Name] = Field([], max_length=100, description="Arms that get no more participants")
    earlier_factors: dict[str, Any] = Field({}, description="Each new factor's value for those randomized without it")


class Amended(DesignVersion, Answer):
    pass


class Activation(Signed):
    began_at: Time | None = Field(None, description="For a trial that moves here: when it really began")


class NewSite(Input):
    id: Id
    time_zone: Name
    domains: Domains = Field(None, description="Those that it takes part in; by default all")


class Site(BaseModel):
    id: str
    time_zone: str
    status: Literal["open", "closed"]
    design_version: int
    max_participants: int | None
    domains: list[str] | None


class OneSite(Site, Answer):
    pass


class Recruitment(Reasoned):
    status: Literal["open", "closed"]
    max_participants: Number | None = Field(None, description="By default as it is; null removes the limit")
    domains: Domains = Field(None, description="By default as they are")


class SiteVersion(Reasoned):
    version: Number


class Advance(Input):
    advance_days: float = Field(gt=0, strict=True)


class Clock(Answer):
    now: datetime


@routes.post("/trials", status_code=201, response_model=Trial)
def create_trial(call: Annotated[Call, allow(Permission.ADMINISTER_SERVER)], body: NewTrial) -> Response:
    trials.create_trial(call.service, actor=call.actor, trial=body.id, mode=body.mode, document=body.design)
    return call.answer(Trial, trials.summary(call.service, body.id) | {"test": body.mode == "test"}, 201)


@routes.get("/trials", response_model=Page[ListedTrial])
def list_trials(
    call: Annotated[Call, allow(Permission.ADMINISTER_SERVER)], after: AfterId = None, limit: Limit = 100
) -> Response:
    return call.answer(Page[ListedTrial], page(call.service, select(tables.trials), tables.trials.c.id, after, limit))


@routes.get("/trials/{trial}", response_model=Trial)
def get_trial(call: Annotated[Call, allow(Permission.VIEW_TRIAL)]) -> Response:
    return call.answer(Trial, trials.summary(call.service, call.trial, call.actor.site))


@routes.get("/trials/{trial}/designs", response_model=Page[DesignVersion])
def list_designs(
    call: Annotated[Call, allow(Permission.VIEW_RESULTS)], after: After = None, limit: Limit = 100
) -> Response:
    query = select(tables.designs).filter_by(trial=call.trial)
    found = page(call.service, query, tables.designs.c.version, after, limit)
    return call.answer(
        Page[DesignVersion], found | {"items": with_signatures(call.service, call.trial, found["items"])}
    )


@routes.post("/trials/{trial}/amendments", status_code=201, response_model=Amended)
def amend(call: Annotated[Call, allow(Permission.AMEND)], body: Amendment) -> Response:
    """Sign a new version of the design. Each site stays on its own until the new one is released to it."""
    terms = body.model_dump(include={"reason", "close", "earlier_factors"})
    row = amendments.amend(call.service, actor=call.signer(body), trial=call.trial, document=body.design, **terms)
    return call.answer(Amended, with_signatures(call.service, call.trial, [row])[0], 201)


@routes.post("/trials/{trial}/sites", status_code=201, response_model=OneSite)
def add_site(call: Annotated[Call, allow(Permission.ADMINISTER_TRIAL)], body: NewSite) -> Response:
    site = sites.add_site(
        call.service, actor=call.actor, trial=call.trial, site=body.id, **body.model_dump(exclude={"id"})
    )
    return call.answer(OneSite, site, 201)


@routes.post("/trials/{trial}/sites/{site}/recruitment", response_model=OneSite)
def set_recruitment(call: Annotated[Call, allow(Permission.MANAGE_SITES)], site: Id, body: Recruitment) -> Response:
    terms = body.model_dump(exclude_unset=True)
    row = sites.set_recruitment(call.service, actor=call.actor, trial=call.trial, site=site, **terms)
    return call.answer(OneSite, row)


@routes.post("/trials/{trial}/sites/{site}/version", response_model=OneSite)
def release_version(call: Annotated[Call, allow(Permission.MANAGE_SITES)], site: Id, body: SiteVersion) -> Response:
    """Release a version of the design to a site that has its approvals for it."""
    row = sites.release_version(call.service, actor=call.actor, trial=call.trial, site=site, **dict(body))
    return call.answer(OneSite, row)


@routes.get("/trials/{trial}/sites", response_model=Page[Site])
def list_sites(
    call: Annotated[Call, allow(Permission.VIEW_TRIAL)], after: AfterId = None, limit: Limit = 100
) -> Response:
    query = select(tables.sites).filter_by(trial=call.trial)
    if call.actor.site:
        query = query.filter_by(id=call.actor.site)
    return call.answer(Page[Site], page(call.service, query, tables.sites.c.id, after, limit))


@routes.post("/trials/{trial}/activate", response_model=Trial)
def activate(call: Annotated[Call, allow(Permission.CONDUCT_TRIAL)], body: Activation | None = None) -> Response:
    body = body or Activation()
    trials.activate(call.service, actor=call.signer(body), trial=call.trial, began_at=body.began_at)
    return call.answer(Trial, trials.summary(call.service, call.trial))


@routes.post("/trials/{trial}/clock", response_model=Clock)
def advance_clock(call: Annotated[Call, allow(Permission.CONDUCT_TRIAL)], body: Advance) -> Response:
    """Move a test trial's clock forward."""
    now = trials.advance_clock(call.service, actor=call.actor, trial=call.trial, days=body.advance_days)
    return call.answer(Clock, {"now": now})
