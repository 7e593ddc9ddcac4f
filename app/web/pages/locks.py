"""The database lock, and the final unblinding."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from fastapi import Response

from app.conduct import locks
from app.conduct.errors import NotFoundError
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.conduct.signatures import Meaning, with_signatures
from app.conduct.tables import access
from app.web import forms
from app.web.forms import Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()


class Step(NamedTuple):
    take: Callable[..., object]
    title: str
    meaning: Meaning
    warning: str


STEPS = {
    "lock": Step(locks.lock, "Lock the database", Meaning.LOCK, "Allocations and changes to the data will be refused."),
    "request": Step(locks.request_unlock, "Ask to unlock", Meaning.UNLOCK_REQUEST, "Another person must agree."),
    "unlock": Step(locks.unlock, "Agree to unlock", Meaning.UNLOCK, "The data can then be changed again."),
    "unblind": Step(
        locks.unblind,
        "Unblind the trial",
        Meaning.UNBLINDING,
        "It cannot be undone. The lock becomes final, auditors see the results, and the export reveals every arm.",
    ),
}
ARM_STEPS = {
    "lock": Step(
        locks.lock,
        "Lock the arm",
        Meaning.ARM_LOCK,
        "Its later outcomes will be stored, and left out of every analysis.",
    ),
    "request": STEPS["request"]._replace(meaning=Meaning.ARM_UNLOCK_REQUEST),
    "unlock": Step(locks.unlock, "Agree to unlock", Meaning.ARM_UNLOCK, "Its later outcomes will then be analysed."),
}
StepName = Literal["lock", "request", "unlock"]


@routes.get("/locks")
def locks_page(visit: Annotated[Visit, needs(Permission.VIEW_LOCKS)]) -> Response:
    rows = visit.rows(locks.visible_to(visit.actor, visit.trial).order_by(access.locks.c.entry.desc()))
    latest = {row.get("arm"): row["step"] for row in reversed(rows)}
    arms = visit.design.layout.arms if visit.may(Permission.LOCK_ARM) and visit.summary["status"] != "unblinded" else ()
    steps = {"last": latest.get(None, "unlocked"), "arms": [(arm, latest.get(arm, "unlocked")) for arm in arms]}
    return visit.show("locks", rows=with_signatures(visit.service, visit.trial, rows), **steps)


@routes.api_route("/locks/unblind", methods=FORM)
def unblind_page(visit: Annotated[Visit, needs(Permission.CONDUCT_TRIAL)]) -> Response:
    return _take(visit, STEPS["unblind"])


@routes.api_route("/locks/step/{step}", methods=FORM)
def lock_step_page(visit: Annotated[Visit, needs(Permission.LOCK)], step: StepName) -> Response:
    return _take(visit, STEPS[step])


@routes.api_route("/locks/arms/{arm}/{step}", methods=FORM)
def arm_lock_page(visit: Annotated[Visit, needs(Permission.LOCK_ARM)], arm: str, step: StepName) -> Response:
    if arm not in visit.design.layout.arms:
        raise NotFoundError("There is no such arm.")
    return _take(visit, ARM_STEPS[step], arm=arm)


def _take(visit: Visit, step: Step, **of: str) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Reasoned, values).reason
        step.take(visit.service, actor=values["signer"], trial=visit.trial, reason=why, **of)
        return visit.go("locks", "It is on record.")

    terms: Values = {"warning": step.warning, "meaning": step.meaning, "facts": [("Arm", arm) for arm in of.values()]}
    form = Form(step.title, step.title, [forms.reason()], visit.url("locks"), danger=True, proof="signature", **terms)
    return forms.handle(visit, form, act)
