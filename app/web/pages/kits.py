"""Kits: stock, arrival at a site, removal, and new lots."""

import re
from typing import Annotated, Any

from fastapi import Query, Response
from sqlalchemy import Select, select

from app.api.calls import AfterId
from app.api.routes import kits as api
from app.api.routes.edc import download
from app.conduct import kits, tables
from app.conduct.inputs import Name
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.edc.writers import Dataset
from app.web import forms, records
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router()
Handler = Annotated[Visit, needs(Permission.HANDLE_KITS)]
Statistician = Annotated[Visit, needs(Permission.CONDUCT_TRIAL)]
MOST_PRINTED = 300
_CODES = Field("codes", "Kit codes", "prose", "Type or scan them, one to a line.")


@routes.get("/kits")
def kits_page(
    visit: Annotated[Visit, needs(Permission.VIEW_ALLOCATIONS)],
    find: Annotated[str, Query(max_length=64, pattern=r"^[^\x00]*$")] = "",
    after: AfterId = None,
) -> Response:
    query = kits.visible_to(visit.actor, visit.trial)
    if find := find.strip():
        query = query.where(tables.kits.c.code.in_([find, find.upper()]))
    found = page(visit.service, query, tables.kits.c.code, after, ROWS)
    return visit.show("kits", found=found, find=find, stock=kits.stock(visit.service, **visit.who))


@routes.api_route("/kits/receive", methods=FORM)
def receive_kits_page(visit: Handler) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(api.Delivery, {"site": visit.actor.site} | _with_codes(values))
        changed = kits.receive(visit.service, **visit.who, **dict(body))
        return visit.go("kits", f"Kits added to the stock: {changed}.")

    fields = [*records.site_field(visit), _CODES]
    return forms.handle(visit, Form("Receive kits", "Add to stock", fields, visit.url("kits")), act)


@routes.api_route("/kits/remove", methods=FORM)
def remove_kits_page(visit: Handler) -> Response:
    def act(values: Values) -> Response:
        changed = kits.remove(visit.service, **visit.who, **dict(forms.checked(api.Removal, _with_codes(values))))
        return visit.go("kits", f"Kits removed: {changed}.")

    intro = "For kits that are damaged, lost or recalled before use. They can never be given out."
    return forms.handle(visit, Form("Remove kits", "Remove", [_CODES, forms.reason()], visit.url("kits"), intro), act)


@routes.api_route("/kits/lot", methods=FORM)
def new_lot_page(visit: Statistician) -> Response:
    def act(values: Values) -> Response:
        counts = {arm: count for arm, count in records.group(values, "counts").items() if count}
        body = forms.checked(api.KitList, values | {"counts": counts})
        kits.add_list(visit.service, **visit.who, **body.model_dump(exclude={"kits"}))
        return visit.go("kits/packing", lot=body.lot)

    sites = forms.as_they_are(visit.sites)
    fields = [
        Field("lot", "Lot"),
        Field("expires_on", "Last day of use", "date"),
        *(Field(f"counts.{arm}", f"Kits of {arm}", "whole", value="0") for arm in visit.design.layout.arms),
        Field("site", "Where they are", "choice", "Only if they are at a site already.", sites, optional=True),
    ]
    return forms.handle(visit, Form("List a new lot", "Make the codes", fields, visit.url("kits")), act)


@routes.get("/kits/packing")
def packing_list_page(visit: Statistician, lot: Name) -> Response:
    rows = visit.rows(_packed(visit, lot).limit(MOST_PRINTED + 1))
    return visit.show("packing", lot=lot, rows=rows[:MOST_PRINTED], whole=len(rows) <= MOST_PRINTED)


@routes.get("/kits/packing.csv")
def packing_list_file(visit: Statistician, lot: Name) -> Response:
    columns = dict.fromkeys(("lot", "arm", "code"), "string")
    return download(visit, Dataset("PACKING", "Packing list", columns, visit.rows(_packed(visit, lot))), "csv")


def _packed(visit: Visit, lot: str) -> Select[*tuple[Any, ...]]:
    own = tables.kits.c
    return select(*own["lot", "arm", "code"]).filter_by(trial=visit.trial, lot=lot).order_by(own.arm, own.code)


def _with_codes(values: Values) -> Values:
    return values | {"codes": re.findall(r"[^\s,;]+", values["codes"])}
