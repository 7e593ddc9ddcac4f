"""A dose escalation: its toxicities by dose, and the safety committee's lower dose."""

from typing import Annotated

from fastapi import Query, Response

from app.api.calls import MAX_KEY
from app.conduct import doses
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.conduct.signatures import Meaning
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()


@routes.get("/doses")
def doses_page(visit: Annotated[Visit, needs(Permission.VIEW_DOSES)]) -> Response:
    return visit.show("doses", found=doses.overview(visit.service, **visit.who))


@routes.api_route("/doses/lower", methods=FORM)
def lower_dose_page(
    visit: Annotated[Visit, needs(Permission.REVIEW)], analysis: Annotated[int | None, Query(ge=1, le=MAX_KEY)] = None
) -> Response:
    def act(values: Values) -> Response:
        terms = {"arm": values["arm"], "reason": forms.checked(Reasoned, values).reason, "analysis": analysis}
        doses.lower(visit.service, actor=values["signer"], trial=visit.trial, **terms)
        return visit.go("doses", "The cohort gets the lower dose.")

    # An analysis that waits for approval may propose a dose above the present one.
    arms, present = visit.design.layout.arms, doses.overview(visit.service, **visit.who).get("arm")
    below = arms[: arms.index(present)] if present and not analysis else arms[:-1]
    fields = [Field("arm", "Lower dose", "choice", options=forms.as_they_are(below or arms)), forms.reason()]
    terms: Values = {"facts": [("Present dose", present)] if present else [], "meaning": Meaning.LOWER_DOSE}
    intro = f"Analysis {analysis} is approved in the same step." if analysis else ""
    form = Form("Give a lower dose", "Sign", fields, visit.url("doses"), intro, proof="signature", **terms)
    return forms.handle(visit, form, act)
