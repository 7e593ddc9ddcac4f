"""Sealed envelopes for an outage, and entering afterwards what was allocated on paper."""

import re
from dataclasses import replace
from datetime import date, datetime, time
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Response

from app.api.calls import After
from app.api.routes.kits import Pack, Recall
from app.conduct import entries, envelopes, tables
from app.conduct.inputs import Id
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.errors import InputError, Problem
from app.web import forms, records
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router()
Statistician = Annotated[Visit, needs(Permission.CONDUCT_TRIAL)]
_CLOCK = re.compile(r"([01]?\d|2[0-3])[:.h]?([0-5]\d)(?::([0-5]\d))?(?: ?([A-Za-z]+|[+-]\d+))?")


@routes.get("/envelopes")
def envelopes_page(visit: Annotated[Visit, needs(Permission.VIEW_ALLOCATIONS)], after: After = None) -> Response:
    query = envelopes.visible_to(visit.actor, visit.trial)
    return visit.show("envelopes", found=page(visit.service, query, tables.envelopes.c.number, after, ROWS))


@routes.api_route("/envelopes/new", methods=FORM)
def new_envelopes_page(visit: Statistician) -> Response:
    def act(values: Values) -> Response:
        sealed = envelopes.seal(visit.service, **visit.who, **dict(forms.checked(Pack, values)))
        return visit.go("envelopes/contents", site=sealed[0]["site"], after=sealed[0]["number"] - 1)

    fields = [*records.site_field(visit), Field("count", "How many?", "whole", "At most 200.")]
    if len(domains := visit.design.domains) > 1:
        fields.append(Field("domain", "Domain", "choice", options=forms.labelled(domains)))
    intro = "They follow the arms' ratios, so they say nothing of the results."
    intro += " A kit is set aside for each." * (visit.design.blinding == "double")
    return forms.handle(visit, Form("Make envelopes", "Draw them", fields, visit.url("envelopes"), intro), act)


@routes.get("/envelopes/contents")
def envelope_contents_page(visit: Statistician, site: Id, after: After = None) -> Response:
    query, number = envelopes.visible_to(visit.actor, visit.trial), tables.envelopes.c.number
    query = query.filter_by(site=site, status=envelopes.SEALED).where(number > (after or 0))
    return visit.show("envelope_contents", site=site, rows=visit.rows(query.order_by(number)))


@routes.api_route("/envelopes/recall", methods=FORM)
def recall_envelopes_page(visit: Statistician) -> Response:
    def act(values: Values) -> Response:
        count = envelopes.recall(visit.service, **visit.who, **dict(forms.checked(Recall, values)))
        return visit.go("envelopes", f"Envelopes recalled: {count}.")

    warning = "First record each opened envelope. The others must not be opened, and their kits leave the stock."
    fields = [*records.site_field(visit), forms.reason()]
    return forms.handle(visit, Form("Recall envelopes", "Recall", fields, visit.url("envelopes"), warning=warning), act)


@routes.api_route("/envelopes/entry", methods=FORM)
def paper_allocation_page(visit: Annotated[Visit, needs(Permission.ENTER_ALLOCATIONS)]) -> Response:
    def act(values: Values) -> Response:
        if sum(values[each.name] is not None for each in given) != 1:
            other = f", or else {given[1].label.lower()}, and not both" if given[1:] else ""
            raise InputError(Problem(f"enter it{other}", "envelope"))
        site = visit.actor.site or values["site"]
        moment = _moment(values["randomized_at"], values["time"], ZoneInfo(visit.sites[site]["time_zone"]))
        if not (visit.summary["activated_at"] or moment) <= moment <= visit.summary["now"]:
            raise InputError(Problem("the date and time must lie between the trial's opening and now", "randomized_at"))
        more = {"site": site, "randomized_at": moment, "factors": records.group(values, "factors")}
        row, _ = entries.enter(visit.service, **visit.who, entry=forms.checked(entries.Entry, values | more))
        twice = "The envelope is on record, but this participant was randomized here too. Tell the coordinator."
        news = twice if row.get("randomized_twice") else "The allocation is on record."
        return visit.go("participant", news, participant=row["participant"])

    given = [Field("envelope", "Envelope number", "whole")]
    if visit.design.blinding == "double":
        given.append(Field("kit", "The kit's code", hint="Only if a kit was given without an envelope."))
    elif visit.actor.unblinded:
        arms = forms.as_they_are(visit.design.layout.arms)
        given.append(Field("arm", "The arm", "choice", "Only if there was no envelope.", arms))
    fields = [
        *records.entry_fields(visit),
        *records.site_field(visit),
        Field("randomized_at", "Date of the allocation", "date"),
        Field("time", "Time", "clock", "On the site's 24-hour clock, such as 14:05."),
        forms.lenient(given[0]),
        *(replace(each, optional=True) for each in given[1:]),
        Field("eligible", "The participant was eligible", "tick", missing="Confirm that they were eligible"),
        Field("consent", "Informed consent had been given", "tick", missing="Confirm that consent had been given"),
        Field("randomized_twice", "They were randomized here too, and the ID is right", "tick", optional=True),
        forms.reason("Why was it made on paper?"),
    ]
    intro = "For one that was made while this service could not be reached. Enter the earliest first."
    form = Form("Record a paper allocation", "Record allocation", fields, visit.url("envelopes"), intro)
    return forms.handle(visit, replace(form, warning="Check each answer against the paper. It cannot be undone."), act)


def _moment(day: date, typed: str, zone: ZoneInfo) -> datetime:
    """When the clocks go back an hour comes twice, and the zone's abbreviation tells which is meant."""
    if not (found := _CLOCK.fullmatch(typed)) or not 1900 < day.year < 9999:
        raise InputError(Problem("enter it on the 24-hour clock, such as 14:05", "time"))
    hour, minute, second = (int(each or 0) for each in found.groups()[:3])
    both = (datetime.combine(day, time(hour, minute, second, fold=fold), zone) for fold in (1, 0))
    readings = {str(each.tzname()).upper(): each for each in both}
    if (name := (found[4] or "").upper()) in readings:
        return readings[name]
    if name:
        raise InputError(Problem("enter it on the 24-hour clock, such as 14:05", "time"))
    if len(readings) > 1:
        raise InputError(Problem(f"the clocks changed in that hour, so add {' or '.join(readings)}", "time"))
    return readings.popitem()[1]
