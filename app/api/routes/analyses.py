"""Analyses, their review, and what is in force. All of it is unblinded."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field, StrictBool
from sqlalchemy import select

from app.api.calls import After, Answer, Call, JobStatus, Key, Limit, Page, allow, router
from app.conduct import analyses, releases, tables
from app.conduct.inputs import Input, Reason, Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.signatures import Signature, Signed, SignedReason
from app.errors import InputError, Problem

routes = router("Analyses")
Analyst = Annotated[Call, allow(Permission.ANALYSE)]
Reader = Annotated[Call, allow(Permission.VIEW_RESULTS)]
Reviewer = Annotated[Call, allow(Permission.REVIEW)]
Rows = list[dict[str, Any]]


class Remark(Input):
    reason: Reason | None = None


class Approval(Remark, Signed):
    pass


class AnalysisRequest(Remark):
    apply: StrictBool = Field(False, description="Make it a look, whose result is released. Needs a reason.")
    final: StrictBool = Field(False, description="Make the look the final analysis.")
    deviation: StrictBool = Field(False, description="Let an unplanned look run the efficacy rules too.")


class Queued(Answer):
    id: int


class ListedAnalysis(BaseModel):
    id: int
    kind: Literal["preview", "follow_up", "planned", "final", "unplanned", "deviation"]
    status: JobStatus
    review: analyses.Stage | None
    reason: str | None
    cut_counter: int
    cut_at: datetime
    look: int | None


class Run(BaseModel):
    number: int
    at: datetime
    seed: str
    failure: str | None
    reproduced: bool | None


class Standing(BaseModel):
    allocation: Rows = []
    arms: Rows = []
    verdicts: Rows = []
    ending: str | None = None


class Analysis(ListedAnalysis, Standing, Answer):
    """The results appear once it has run. `allocation`, `arms`, `verdicts` and `ending` are as it proposes them."""

    design_version: int
    design_hash: str
    cut_hash: str = Field(description="Of the audit entry at the cut, which covers all before it")
    error: str | None = Field(description="Why the job failed")
    failure: str | None = Field(None, description="Why the numbers cannot be trusted")
    merged_looks: list[int] = []
    final: bool = False
    participants: int = 0
    quantities: Rows = []
    safety_quantities: Rows = []
    recomputed: Rows = []
    decisions: Rows = []
    counts: Rows = []
    estimates: Rows = []
    effects: Rows = []
    priors: Rows = []
    posteriors: Rows = []
    sensitivity: dict[str, Any] | None = None
    flow: Rows = []
    checks: dict[str, Any] = {}
    diagnostics: dict[str, Any] = {}
    seed: str = ""
    precision: dict[str, float] = {}
    versions: dict[str, str] = {}
    runs: list[Run] = []
    signatures: list[Signature] = []


class Probabilities(Standing, Answer):
    release: int
    finished: bool


class Alert(BaseModel):
    entry: int
    at: datetime
    kind: Literal["decision", "review", "query", "failure", "stock", "envelopes", "duplicate"]
    analysis: int | None
    detail: str


@routes.post("/trials/{trial}/analyses", status_code=202, response_model=Queued)
def request_analysis(call: Analyst, body: AnalysisRequest) -> Response:
    who: dict[str, Any] = {"actor": call.actor, "trial": call.trial}
    if body.apply and body.reason:
        analysis = analyses.request_look(call.service, **who, **body.model_dump(exclude={"apply"}))
    elif body.apply:
        raise InputError(Problem("a look needs a reason", "reason"))
    elif body.final or body.deviation:
        raise InputError(Problem("`final` and `deviation` describe a look, so this must be true", "apply"))
    else:
        analysis = analyses.request_preview(call.service, **who, reason=body.reason)
    return call.answer(Queued, {"id": analysis}, 202)


@routes.get("/trials/{trial}/analyses", response_model=Page[ListedAnalysis])
def list_analyses(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = analyses.WITH_STATUS.where(tables.analyses.c.trial == call.trial)
    found = page(call.service, query, tables.analyses.c.id, after, limit)
    items = [row | {"look": row["look"] and row["look"]["number"]} for row in found["items"]]
    return call.answer(Page[ListedAnalysis], found | {"items": items})


@routes.get("/trials/{trial}/analyses/{analysis}", response_model=Analysis)
def get_analysis(call: Reader, analysis: Key) -> Response:
    return call.answer(Analysis, analyses.describe(call.service, call.trial, analysis))


@routes.post("/trials/{trial}/analyses/{analysis}/rerun", status_code=202, response_model=Queued)
def rerun_analysis(call: Analyst, analysis: Key) -> Response:
    """Run it again on the same cut. A look that is held goes on if the new run passes; nothing else changes."""
    analyses.request_rerun(call.service, actor=call.actor, trial=call.trial, analysis=analysis)
    return call.answer(Queued, {"id": analysis}, 202)


@routes.post("/trials/{trial}/analyses/{analysis}/approve", response_model=Analysis)
def approve_analysis(call: Reviewer, analysis: Key, body: Approval) -> Response:
    releases.approve(call.service, actor=call.signer(body), trial=call.trial, analysis=analysis, reason=body.reason)
    return get_analysis(call, analysis)


@routes.post("/trials/{trial}/analyses/{analysis}/clear", response_model=Analysis)
def clear_analysis(call: Analyst, analysis: Key, body: Reasoned) -> Response:
    """Lift a plausibility hold."""
    releases.clear(call.service, actor=call.actor, trial=call.trial, analysis=analysis, reason=body.reason)
    return get_analysis(call, analysis)


@routes.post("/trials/{trial}/analyses/{analysis}/reject", response_model=Analysis)
def reject_analysis(call: Reviewer, analysis: Key, body: Reasoned) -> Response:
    releases.reject(call.service, actor=call.actor, trial=call.trial, analysis=analysis, reason=body.reason)
    return get_analysis(call, analysis)


@routes.get("/trials/{trial}/probabilities", response_model=Probabilities)
def get_probabilities(call: Reader) -> Response:
    return call.answer(Probabilities, releases.probabilities(call.service, call.trial))


@routes.post("/trials/{trial}/arms/{arm}/resume", response_model=Probabilities)
def resume_arm(call: Annotated[Call, allow(Permission.CONDUCT_TRIAL)], arm: str, body: SignedReason) -> Response:
    """Reopen an arm that a rule has paused."""
    releases.resume_arm(call.service, actor=call.signer(body), trial=call.trial, arm=arm, reason=body.reason)
    return get_probabilities(call)


@routes.get("/trials/{trial}/alerts", response_model=Page[Alert])
def list_alerts(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = select(tables.alerts).filter_by(trial=call.trial)
    return call.answer(Page[Alert], page(call.service, query, tables.alerts.c.entry, after, limit))
