"""The audit log, signatures, checkpoints, and who knew what."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Response
from pydantic import BaseModel, Field

from app.api.calls import After, Answer, Call, Key, Limit, Page, allow, router
from app.conduct import checkpoints, knowledge, review, signatures, verification
from app.conduct.checkpoints import Checkpoint
from app.conduct.inputs import Input, Name, Reason, Time
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.signatures import Signature
from app.conduct.tables import access
from app.errors import InputError, Problem

routes = router("Audit")
Inspector = Annotated[Call, allow(Permission.VIEW_AUDIT)]


async def _search(
    action: Annotated[Name | None, Query(description="Such as `role.approved`, or `role` for all of its kind")] = None,
    actor: Annotated[Name | None, Query(description="Part of the name")] = None,
    since: Time | None = None,
    until: Time | None = None,
) -> review.Search:
    return review.Search(action, actor, since, until)


Search = Annotated[review.Search, Depends(_search)]


class Entry(BaseModel):
    number: int
    at: str
    actor: str | None
    action: str
    content: dict[str, Any] | None = Field(description="For the unblinded roles")
    hash: str
    hidden: str | None = Field(None, description="For the blinded roles: the hash of what they do not see")


class AccessEntry(BaseModel):
    number: int
    at: str
    actor: str
    action: str
    content: str


class Verification(Answer):
    intact: bool
    entries: int
    findings: list[verification.Finding]


class Checkpoints(Input):
    checkpoints: list[Checkpoint] = Field(min_length=1, max_length=10_000)


class Made(Answer):
    checkpoint: Checkpoint


class Agreement(Answer):
    intact: bool
    findings: list[str]


class NewDisclosure(Input):
    who: Name = Field(description="Who was unblinded")
    at: Time | None = None
    participant: Name | None = Field(None, description="Whose arm they learnt. Leave it out if they saw results.")
    circumstances: Reason = Field(description="Only the unblinded roles read it")


class Assessment(Input):
    impact: Reason


class Disclosure(Answer):
    entry: int
    who: str
    at: datetime
    participant: str | None


class Knowing(BaseModel):
    how: Literal["role", "open_label", "view", "emergency", "accident", "final"]
    who: str
    at: datetime
    until: datetime | None = None
    participant: str | None = None
    site: str | None = None
    entry: int | None = None
    assessed: bool | None = None
    what: str | None = Field(None, description="This and the rest are for the unblinded roles")
    times: int | None = None
    last: datetime | None = None
    reason: str | None = None
    impact: str | None = None


class WhoKnew(Answer):
    items: list[Knowing]


@routes.get("/trials/{trial}/audit", response_model=Page[Entry])
def list_audit(
    call: Inspector, search: Search, participant: Name | None = None, after: After = None, limit: Limit = 100
) -> Response:
    found = review.audit_entries(call.service, call.actor, call.trial, search, participant, after, limit)
    return call.answer(Page[Entry], found)


@routes.get("/trials/{trial}/audit/verification", response_model=Verification)
def verify(call: Inspector) -> Response:
    """Checks the chain, every stored row and signature against it, and every draw against the trial's secret."""
    entries, findings = verification.verify(call.service, call.trial)
    return call.answer(Verification, {"intact": not findings, "entries": entries, "findings": findings})


@routes.get("/trials/{trial}/audit/checkpoint", response_model=Made)
def get_checkpoint(call: Inspector) -> Response:
    """Keep it where the server's operator cannot change it."""
    return call.answer(Made, {"checkpoint": checkpoints.make(call.service, call.trial)[0]})


@routes.post("/trials/{trial}/audit/comparison", response_model=Agreement)
def compare_checkpoints(call: Inspector, body: Checkpoints) -> Response:
    """Whether the history still holds all that these checkpoints saw. It changes nothing."""
    for index, each in enumerate(body.checkpoints):
        if each.trial != call.trial:
            raise InputError(Problem("it is not of this trial", f"checkpoints.{index}"))
    findings = checkpoints.check(call.service, body.checkpoints)
    return call.answer(Agreement, {"intact": not findings, "findings": findings})


@routes.get("/trials/{trial}/signatures", response_model=Page[Signature])
def list_signatures(call: Inspector, after: After = None, limit: Limit = 100) -> Response:
    query = signatures.visible_to(call.actor, call.trial)
    return call.answer(Page[Signature], page(call.service, query, access.signatures.c.entry, after, limit))


@routes.get("/trials/{trial}/views", response_model=Page[AccessEntry])
def list_views(
    call: Annotated[Call, allow(Permission.VIEW_RESULTS)], search: Search, after: After = None, limit: Limit = 100
) -> Response:
    """Each call that may have shown unblinded data."""
    return call.answer(Page[AccessEntry], review.access_entries(call.service, call.trial, search, after, limit))


@routes.get("/access-log", response_model=Page[AccessEntry])
def list_account_events(
    call: Annotated[Call, allow(Permission.ADMINISTER_SERVER)], search: Search, after: After = None, limit: Limit = 100
) -> Response:
    """Invitations, log-ins, failures, lock-outs, resets and renewals."""
    return call.answer(Page[AccessEntry], review.access_entries(call.service, "", search, after, limit))


@routes.get("/trials/{trial}/who-knew", response_model=WhoKnew)
def who_knew(call: Inspector) -> Response:
    with call.service.database.snapshot() as connection:
        items = knowledge.who_knew(connection, call.trial, unblinded=call.actor.unblinded)
    return call.answer(WhoKnew, {"items": items})


@routes.post("/trials/{trial}/disclosures", status_code=201, response_model=Disclosure)
def report_disclosure(call: Annotated[Call, allow(Permission.REPORT_DISCLOSURE)], body: NewDisclosure) -> Response:
    """Somebody was unblinded by accident."""
    row = knowledge.report_disclosure(call.service, actor=call.actor, trial=call.trial, **dict(body))
    return call.answer(Disclosure, row, 201)


@routes.post("/trials/{trial}/disclosures/{disclosure}/assessment", response_model=Disclosure)
def assess_disclosure(
    call: Annotated[Call, allow(Permission.REVIEW)],
    disclosure: Key,
    body: Assessment,
) -> Response:
    row = knowledge.assess_disclosure(
        call.service, actor=call.actor, trial=call.trial, disclosure=disclosure, impact=body.impact
    )
    return call.answer(Disclosure, row)
