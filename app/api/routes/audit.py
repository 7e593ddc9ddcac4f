"""The audit log and its verification."""

from typing import Annotated, Any

import orjson
from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.api.calls import After, Answer, Call, Limit, Page, allow, router
from app.conduct import verification
from app.conduct.chain import blinded
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import audit

routes = router("Audit")
Inspector = Annotated[Call, allow(Permission.VIEW_AUDIT)]


class Entry(BaseModel):
    number: int
    at: str
    actor: str | None
    action: str
    content: dict[str, Any] | None = Field(description="For the unblinded roles")
    hash: str


class Verification(Answer):
    intact: bool
    entries: int
    findings: list[verification.Finding]


@routes.get("/trials/{trial}/audit", response_model=Page[Entry])
def list_audit(call: Inspector, after: After = None, limit: Limit = 100) -> Response:
    found = page(call.service, select(audit).filter_by(trial=call.trial), audit.c.number, after, limit)
    items = [
        entry | {"content": orjson.loads(entry["content"])} if call.actor.unblinded else blinded(entry)
        for entry in found["items"]
    ]
    return call.answer(Page[Entry], found | {"items": items})


@routes.get("/trials/{trial}/audit/verification", response_model=Verification)
def verify(call: Inspector) -> Response:
    """Checks the chain, every stored row against it, and every draw against the trial's secret."""
    entries, findings = verification.verify(call.service, call.trial)
    return call.answer(Verification, {"intact": not findings, "entries": entries, "findings": findings})
