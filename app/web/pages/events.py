"""What a site records about a participant after randomization, and breaking the code in an emergency."""

from datetime import datetime, time
from typing import Annotated, Any

from fastapi import Query, Response

from app.api.calls import MAX_KEY
from app.api.routes import events as api
from app.conduct import events, tables, treatment
from app.conduct.allocations import spelling
from app.conduct.roles import Permission
from app.conduct.standing import standing_events
from app.web import forms, records
from app.web.forms import Field, Form, Values
from app.web.pages.participants import EVENTS
from app.web.records import ParticipantId
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Recorder = Annotated[Visit, needs(Permission.RECORD_EVENTS)]
Breaker = Annotated[Visit, needs(Permission.BREAK_CODE)]
WITHDRAWALS = {
    "treatment": "The treatment only. Follow-up goes on",
    "follow_up": "Treatment and follow-up. Data held so far may be used",
    "data": "Everything, with the use of their data",
}


@routes.api_route("/withdrawal", methods=FORM)
def withdrawal_page(visit: Recorder, participant: ParticipantId) -> Response:
    def act(values: Values) -> Response:
        day, now = values["happened_at"], visit.summary["now"]
        moment = day and day != now.astimezone(visit.zone).date() and datetime.combine(day, time.max, visit.zone)
        body = forms.checked(api.Withdrawal, values | {"participant": participant, "happened_at": moment or None})
        events.withdraw(visit.service, **visit.who, **dict(body))
        return visit.go("participant", "The withdrawal is on record.", participant=participant)

    fields = [
        Field("of", "What have they withdrawn from?", "choice", options=WITHDRAWALS),
        Field("happened_at", "Date of the withdrawal", "date", "Leave it empty for today.", optional=True),
        forms.reason(),
    ]
    return forms.handle(visit, _form(visit, participant, "Record a withdrawal", "Record withdrawal", fields), act)


@routes.api_route("/in-error", methods=FORM)
def in_error_page(visit: Recorder, participant: ParticipantId) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(api.Error, values | {"participant": participant})
        events.flag_error(visit.service, **visit.who, **dict(body))
        return visit.go("participant", "The error is on record.", participant=participant)

    first = Field("duplicate_of", "Their first ID", hint="Only if this person was randomized twice.", optional=True)
    intro = "The allocation stands, and is marked. Do not use the ID or the treatment for anybody else."
    form = _form(visit, participant, "Randomized in error", "Record error", [forms.reason(), first], intro=intro)
    return forms.handle(visit, form, act)


@routes.api_route("/correction", methods=FORM)
def correction_page(visit: Recorder, participant: ParticipantId) -> Response:
    def act(values: Values) -> Response:
        more = {"participant": participant, "factors": records.group(values, "factors")}
        events.correct_factors(visit.service, **visit.who, **dict(forms.checked(api.FactorCorrection, values | more)))
        return visit.go("participant", "The correction is on record.", participant=participant)

    first = records.allocations_of(visit, participant)[0]
    known = dict(first["factors"])
    for event in standing_events(_events(visit, participant)).get(first["participant"], []):
        known |= event["details"].get("factors", {})
    factors = {name: factor for name, factor in visit.design.factors.items() if name in known}
    fields = [*(records.factor_field(name, factor, known[name]) for name, factor in factors.items()), forms.reason()]
    intro = "The treatment does not change. The true values are kept beside those given at randomization."
    return forms.handle(visit, _form(visit, participant, "Correct the details", "Save", fields, intro=intro), act)


@routes.api_route("/retraction", methods=FORM)
def retraction_page(
    visit: Recorder, participant: ParticipantId, event: Annotated[int, Query(ge=1, le=MAX_KEY)]
) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(api.Retraction, values | {"participant": participant, "event": event})
        events.retract(visit.service, **visit.who, **dict(body))
        return visit.go("participant", "The entry is retracted.", participant=participant)

    row = visit.one(
        events.visible_to(visit.actor, visit.trial).filter_by(participant=participant, entry=event), "entry"
    )
    intro = f"“{EVENTS[row['kind']]}” was recorded by mistake. It stays in the history, and no longer counts."
    form = _form(visit, participant, "Retract an entry", "Retract", [forms.reason()], intro=intro)
    return forms.handle(visit, form, act)


@routes.api_route("/further-kit", methods=FORM)
def further_kit_page(visit: Annotated[Visit, needs(Permission.REPLACE_KIT)], participant: ParticipantId) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(api.About, values | {"participant": participant})
        event, _ = treatment.issue_kit(visit.service, **visit.who, **dict(why), after=values.get("after"))
        return visit.go("participant", f"Give the participant kit {event['details']['kit']}.", participant=participant)

    issued = [each["details"] for each in _events(visit, participant) if "after" in each["details"]]
    held = [each["kit"] for each in (*records.allocations_of(visit, participant), *issued) if each.get("kit")]
    # A kit that has been followed stays a choice for a form that is sent again, which then gets the same answer.
    spent = {each["after"] for each in issued} - {visit.typed.get("after")}
    options = forms.as_they_are(code for code in held if code not in spent)
    fields = [Field("after", "Which kit is damaged, lost or used up?", "choice", options=options)] if options else []
    form = _form(visit, participant, "Issue another kit", "Issue kit", [*fields, forms.reason()])
    return forms.handle(visit, form, act)


@routes.api_route("/emergency", methods=FORM)
def emergency_page(visit: Breaker, participant: str = "") -> Response:
    def act(values: Values) -> Response:
        about = forms.checked(api.About, values)
        found = treatment.break_code(visit.service, actor=values["signer"], trial=visit.trial, **dict(about))
        return visit.show("revealed", **found)

    fields = [
        Field("participant", "Participant ID", value=participant),
        forms.reason("Why is it needed?", "Blinded colleagues can read this, so do not guess at the treatment."),
    ]
    warning = (
        "Unblind only if knowing the treatment changes this participant's care. It needs nobody's approval and cannot "
        "be undone. The coordinator and the DSMB are told that it happened."
    )
    form = Form("Emergency unblinding", "Reveal the treatment", fields, warning=warning, danger=True, proof="password")
    return forms.handle(visit, form, act)


def _events(visit: Visit, participant: str) -> list[dict[str, Any]]:
    query = events.visible_to(visit.actor, visit.trial).filter_by(participant=spelling(visit.trial, participant))
    return visit.rows(query.order_by(tables.events.c.entry))


def _form(visit: Visit, participant: str, title: str, button: str, fields: list[Field], intro: str = "") -> Form:
    records.allocations_of(visit, participant)
    back = visit.url("participant", participant=participant)
    return Form(title, button, fields, back, intro, facts=[("Participant ID", participant)])
