"""An arm that a site has run out of."""

from datetime import datetime, time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Response
from sqlalchemy import Select, select

from app.api.calls import Key
from app.api.routes.pauses import Shortage
from app.conduct import pauses, tables
from app.conduct.errors import ForbiddenError
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.web import forms, records
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Handler = Annotated[Visit, needs(Permission.HANDLE_KITS)]


@routes.get("/shortages")
def shortages_page(visit: Handler) -> Response:
    own = tables.pauses.c
    standing = _shortages(visit).where(own.ends_at.is_(None) | (own.ends_at > visit.summary["now"]))
    return visit.show("shortages", rows=visit.rows(standing.order_by(own.site, own.entry)))


@routes.api_route("/shortages/new", methods=FORM)
def new_shortage_page(visit: Handler) -> Response:
    def act(values: Values) -> Response:
        site = visit.actor.site or values["site"]
        zone = ZoneInfo(visit.sites[site]["time_zone"])
        ends = (("starts_at", time.min), ("ends_at", time.max))
        moments = {name: values[name] and datetime.combine(values[name], at, zone) for name, at in ends}
        body = forms.checked(Shortage, values | moments | {"site": site})
        pauses.mark_unavailable(visit.service, **visit.who, **dict(body))
        return visit.go("shortages", "The shortage is on record.")

    _shortages(visit)
    # A list would tell a site of arms that it has never been given.
    arm = Field("arm", "Treatment", hint="Exactly as a confirmation shows it.")
    if visit.actor.unblinded:
        arm = Field("arm", "Arm", "choice", options=forms.as_they_are(visit.design.layout.arms))
    fields = [
        *records.site_field(visit),
        arm,
        Field("starts_at", "First day without it", "date", "Leave it empty if it has run out already.", optional=True),
        Field("ends_at", "Last day without it", "date", "Leave it empty if nobody knows.", optional=True),
        forms.reason(),
    ]
    return forms.handle(visit, Form("Record a shortage", "Record shortage", fields, visit.url("shortages")), act)


@routes.api_route("/shortages/{shortage}/end", methods=FORM)
def end_shortage_page(visit: Handler, shortage: Key) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Reasoned, values).reason
        pauses.lift(visit.service, **visit.who, kind="stock", entry=shortage, reason=why)
        return visit.go("shortages", "The shortage has ended.")

    row = visit.one(_shortages(visit).filter_by(entry=shortage), "shortage")
    facts = [("Site", row["site"]), ("Treatment", row["arm"])]
    form = Form("End the shortage", "It is in stock again", [forms.reason()], visit.url("shortages"), facts=facts)
    return forms.handle(visit, form, act)


def _shortages(visit: Visit) -> Select[*tuple[Any, ...]]:
    """Those that the reader could end. A site is not shown the reason, which somebody unblinded may have written."""
    if not visit.knows_arms:
        raise ForbiddenError("A shortage names an arm, so ask the statistician or, in an open trial, the pharmacist.")
    own = tables.pauses.c
    query = select(*own["entry", "site", "arm", "starts_at", "ends_at"])
    query = query.filter_by(trial=visit.trial, kind="stock", lifted=None)
    return query.add_columns(own.reason) if visit.actor.unblinded else query.filter_by(site=visit.actor.site)
