"""A dose escalation: its toxicities by dose, and the safety committee's lower dose."""

from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from app.api.calls import Answer, Call, allow, router
from app.conduct import doses
from app.conduct.inputs import Name, Number
from app.conduct.roles import Permission
from app.conduct.signatures import SignedReason

routes = router("Dose escalation")


class Dose(BaseModel):
    arm: str
    dose: float
    status: str
    verdict: str | None
    participants: int = Field(description="Counted at the dose that they received")
    evaluable: int
    toxicities: int
    pending: int
    not_evaluable: int


class Doses(Answer):
    """A randomized or blinded trial has only an empty list of doses."""

    cohort: int | None = None
    arm: str | None = Field(None, description="The dose of the latest cohort that was released")
    places: int | None = None
    waiting: str | None = Field(None, description="Why there is no place")
    doses: list[Dose]
    history: str | None = Field(None, description="Those evaluable, as `equipoise pathways --history` takes them")


class LowerDose(SignedReason):
    arm: Name
    analysis: Number | None = Field(None, description="A look to approve in the same step")


@routes.get("/trials/{trial}/doses", response_model=Doses)
def get_doses(call: Annotated[Call, allow(Permission.VIEW_DOSES)]) -> Response:
    return call.answer(Doses, doses.overview(call.service, actor=call.actor, trial=call.trial))


@routes.post("/trials/{trial}/doses/lower", response_model=Doses)
def lower_dose(call: Annotated[Call, allow(Permission.REVIEW)], body: LowerDose) -> Response:
    """Give the cohort a lower dose than the design's."""
    actor = call.signer(body)
    doses.lower(call.service, actor=actor, trial=call.trial, arm=body.arm, reason=body.reason, analysis=body.analysis)
    return get_doses(call)
