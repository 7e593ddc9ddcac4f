"""What every role may know of a trial, pausing it, and what anybody in it may put on record."""

from typing import Annotated

from fastapi import Response

from app.api.calls import Key
from app.api.routes.audit import NewDisclosure
from app.api.routes.pauses import Order
from app.api.routes.tokens import Training
from app.conduct import grants, knowledge, pauses, tables
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.reports.stored import accrual_figure
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Member = Annotated[Visit, needs(Permission.VIEW_TRIAL)]


@routes.get("")
def overview_page(visit: Member) -> Response:
    """It is not logged as a view, so even an unblinded reader is shown no arm's pause and no reason."""
    standing = tables.pauses.c.arm.is_(None) & tables.pauses.c.lifted.is_(None)
    found = visit.rows(pauses.visible_to(visit.actor, visit.trial).where(standing))
    figure = accrual_figure(visit.service, visit.trial) if visit.summary["participants"] else None
    return visit.show("overview", figure=figure, pauses=found, planned=visit.design.max_participants)


@routes.api_route("/pause", methods=FORM)
def pause_page(visit: Annotated[Visit, needs(Permission.PAUSE)]) -> Response:
    def act(values: Values) -> Response:
        kind, _, name = values["what"].partition(":")
        order = forms.checked(Order, values | {kind: name})
        pauses.pause(visit.service, **visit.who, **dict(order))
        return visit.go("results" if visit.actor.unblinded else "", "The pause is in force.")

    options = {f"arm:{arm}": f"The arm {arm}" for arm in visit.design.layout.arms if visit.actor.unblinded}
    options |= {} if visit.actor.site else {"trial:": "The whole trial"}
    options |= {f"site:{site}": f"Only {site}" for site in visit.sites}
    only = next(iter(options)) if len(options) == 1 else ""
    fields = [Field("what", "What do you want to pause?", "choice", options=options, value=only), forms.reason()]
    warning = "Randomization to it stops at once. Only the statistician or the DSMB can end the pause."
    return forms.handle(visit, Form("Pause for safety", "Pause now", fields, warning=warning, danger=True), act)


@routes.api_route("/pauses/{pause}/resume", methods=FORM)
def resume_page(visit: Annotated[Visit, needs(Permission.REVIEW)], pause: Key) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Reasoned, values).reason
        pauses.lift(visit.service, actor=values["signer"], trial=visit.trial, kind="safety", entry=pause, reason=why)
        return visit.go("results", "The pause has ended.")

    row = visit.one(pauses.visible_to(visit.actor, visit.trial).filter_by(entry=pause), "pause")
    facts = [("Arm", row["arm"] or "All"), ("Site", row["site"] or "All"), ("Paused by", row["actor"])]
    facts.append(("Because", row["reason"]))
    form = Form("End the pause", "Resume", [forms.reason()], visit.url("results"), facts=facts, proof="password")
    return forms.handle(visit, form, act)


@routes.api_route("/disclosure", methods=FORM)
def disclosure_page(visit: Annotated[Visit, needs(Permission.REPORT_DISCLOSURE)]) -> Response:
    def act(values: Values) -> Response:
        knowledge.report_disclosure(visit.service, **visit.who, **dict(forms.checked(NewDisclosure, values)))
        return visit.go("", "It is on record, for the statistician and the DSMB to assess.")

    fields = [
        Field("who", "Who was unblinded?"),
        Field("participant", "Participant ID", hint="Leave it empty if they saw results.", optional=True),
        Field("circumstances", "What happened?", "prose", "Only the statistician and the DSMB read this."),
    ]
    return forms.handle(visit, Form("Report an accidental unblinding", "Send report", fields), act)


@routes.api_route("/training", methods=FORM)
def training_page(visit: Member) -> Response:
    def act(values: Values) -> Response:
        grants.attest_training(visit.service, **visit.who, training=forms.checked(Training, values).training)
        return visit.go("", "Your training is on record.")

    fields = [Field("training", "What were you trained on?", "prose", "Name the manual or course, and its version.")]
    return forms.handle(visit, Form("Record your training", "Record", fields), act)
