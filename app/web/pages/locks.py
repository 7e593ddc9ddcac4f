"""The database lock, and the final unblinding."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from fastapi import Response

from app.conduct import locks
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
    "unblind": Step(locks.unblind, "Unblind the trial", Meaning.UNBLINDING, "It makes the lock final, for ever."),
}


@routes.get("/locks")
def locks_page(visit: Annotated[Visit, needs(Permission.VIEW_LOCKS)]) -> Response:
    rows = visit.rows(locks.visible_to(visit.actor, visit.trial).order_by(access.locks.c.entry.desc()))
    last = next((row["step"] for row in rows if not row.get("arm")), "unlocked")
    return visit.show("locks", rows=with_signatures(visit.service, visit.trial, rows), last=last)


@routes.api_route("/locks/unblind", methods=FORM)
def unblind_page(visit: Annotated[Visit, needs(Permission.CONDUCT_TRIAL)]) -> Response:
    return _take(visit, STEPS["unblind"])


@routes.api_route("/locks/step/{step}", methods=FORM)
def lock_step_page(
    visit: Annotated[Visit, needs(Permission.LOCK)], step: Literal["lock", "request", "unlock"]
) -> Response:
    return _take(visit, STEPS[step])


def _take(visit: Visit, step: Step) -> Response:
    def act(values: Values) -> Response:
        step.take(
            visit.service, actor=values["signer"], trial=visit.trial, reason=forms.checked(Reasoned, values).reason
        )
        return visit.go("locks", "It is on record.")

    terms: Values = {"warning": step.warning, "meaning": step.meaning}
    form = Form(step.title, step.title, [forms.reason()], visit.url("locks"), danger=True, proof="signature", **terms)
    return forms.handle(visit, form, act)
