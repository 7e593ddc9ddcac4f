"""Kit lists, stock, and sealed envelopes."""

from datetime import date
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from app.api.calls import After, AfterId, Answer, Call, Limit, Page, allow, router
from app.conduct import envelopes, kits, tables
from app.conduct.inputs import Id, Input, Name, Number, Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission

routes = router("Kits and envelopes")
Statistician = Annotated[Call, allow(Permission.CONDUCT_TRIAL)]
Handler = Annotated[Call, allow(Permission.HANDLE_KITS)]
Reader = Annotated[Call, allow(Permission.VIEW_ALLOCATIONS)]
Codes = Annotated[list[Id], Field(min_length=1, max_length=kits.MAX_CODES)]


class OwnKit(Input):
    code: Id
    arm: Name


class KitList(Input):
    lot: Name
    expires_on: date
    counts: dict[Name, Number] | None = Field(None, min_length=1, description="By arm, how many kits to make codes for")
    kits: list[OwnKit] | None = Field(None, min_length=1, max_length=kits.MAX_LIST, description="A packer's own codes")
    site: Id | None = Field(None, description="Where the kits are already")


class Kit(BaseModel):
    code: str
    lot: str
    expires_on: date
    status: str
    site: str | None
    participant: str | None
    arm: str | None = Field(None, description="For the unblinded roles")


class Kits(Answer):
    kits: list[Kit]


class Delivery(Input):
    site: Id
    codes: Codes


class Removal(Reasoned):
    codes: Codes


class Changed(Answer):
    changed: int


class SiteStock(BaseModel):
    site: str
    usable: int
    expired: int
    arm: str | None = Field(None, description="For the unblinded roles")


class Stock(Answer):
    stock: list[SiteStock]


class Pack(Input):
    site: Id
    count: Number = Field(le=200)
    domain: Name | None = Field(None, description="Required where the design has several")


class Recall(Reasoned):
    site: Id


class Envelope(BaseModel):
    number: int
    site: str
    domain: str
    status: str
    participant: str | None
    skipped: bool = False
    arm: str | None = Field(None, description="For the unblinded roles")
    kit: str | None = Field(None, description="For the unblinded roles")


class Envelopes(Answer):
    envelopes: list[Envelope]


@routes.post("/trials/{trial}/kits", status_code=201, response_model=Kits)
def list_a_lot(call: Statistician, body: KitList) -> Response:
    """The answer is the packer's list."""
    own_codes = None if body.kits is None else [(kit.code, kit.arm) for kit in body.kits]
    lot = body.model_dump(exclude={"kits"})
    rows = kits.add_list(call.service, actor=call.actor, trial=call.trial, own_codes=own_codes, **lot)
    return call.answer(Kits, {"kits": rows}, 201)


@routes.get("/trials/{trial}/kits", response_model=Page[Kit])
def list_kits(
    call: Reader, site: Annotated[Id | None, Query()] = None, after: AfterId = None, limit: Limit = 100
) -> Response:
    query = kits.visible_to(call.actor, call.trial)
    query = query.filter_by(site=site) if site else query
    return call.answer(Page[Kit], page(call.service, query, tables.kits.c.code, after, limit))


@routes.post("/trials/{trial}/kits/receipts", response_model=Changed)
def receive_kits(call: Handler, body: Delivery) -> Response:
    changed = kits.receive(call.service, actor=call.actor, trial=call.trial, site=body.site, codes=body.codes)
    return call.answer(Changed, {"changed": changed})


@routes.post("/trials/{trial}/kits/removals", response_model=Changed)
def remove_kits(call: Handler, body: Removal) -> Response:
    changed = kits.remove(call.service, actor=call.actor, trial=call.trial, codes=body.codes, reason=body.reason)
    return call.answer(Changed, {"changed": changed})


@routes.get("/trials/{trial}/stock", response_model=Stock)
def get_stock(call: Reader) -> Response:
    return call.answer(Stock, {"stock": kits.stock(call.service, actor=call.actor, trial=call.trial)})


@routes.post("/trials/{trial}/envelopes", status_code=201, response_model=Envelopes)
def seal_envelopes(call: Statistician, body: Pack) -> Response:
    """Seal each `arm`, or in a double-blind trial each `kit` alone, in an opaque envelope that bears its number."""
    rows = envelopes.seal(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Envelopes, {"envelopes": rows}, 201)


@routes.get("/trials/{trial}/envelopes", response_model=Page[Envelope])
def list_envelopes(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = envelopes.visible_to(call.actor, call.trial)
    return call.answer(Page[Envelope], page(call.service, query, tables.envelopes.c.number, after, limit))


@routes.post("/trials/{trial}/envelopes/recall", response_model=Changed)
def recall_envelopes(call: Statistician, body: Recall) -> Response:
    changed = envelopes.recall(call.service, actor=call.actor, trial=call.trial, site=body.site, reason=body.reason)
    return call.answer(Changed, {"changed": changed})
