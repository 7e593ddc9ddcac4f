"""What is in force, the analyses, and their review. All of it is unblinded."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Response
from sqlalchemy import select

from app.api.calls import After, Key
from app.api.routes.analyses import Remark
from app.conduct import analyses, pauses, releases, tables
from app.conduct.errors import ConflictError
from app.conduct.in_force import design_of
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.conduct.signatures import Meaning
from app.design import Design
from app.errors import InputError, Problem
from app.reports import stored
from app.reports.sections.decisions import ENDINGS
from app.web import forms, results
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Reader = Annotated[Visit, needs(Permission.VIEW_RESULTS)]
Analyst = Annotated[Visit, needs(Permission.ANALYSE)]
Reviewer = Annotated[Visit, needs(Permission.REVIEW)]
ALERTS = 5
PREVIEW = {"preview": "A preview of all data so far. It changes nothing"}
LOOKS = {
    "look": "A look. If unplanned, it updates the allocation and runs the safety rules only",
    "deviation": "A look that runs the efficacy rules too, recorded as a deviation",
    "final": "The final analysis. Ahead of the design's schedule, it is recorded as a deviation",
}


@routes.get("/results")
def results_page(visit: Reader) -> Response:
    standing, own = releases.probabilities(visit.service, visit.trial), tables.analyses.c
    with visit.service.database.read() as connection:
        open_looks = [dict(row) for row in analyses.open_looks(connection, visit.trial)]
    done = analyses.WITH_STATUS.where(own.trial == visit.trial, tables.jobs.c.status == "done")
    latest = visit.rows(done.order_by(own.id.desc()).limit(1))
    drawn = stored.analysis_figures(visit.service, visit.trial, latest[0]["id"]) if latest else []
    alerts = select(tables.alerts).filter_by(trial=visit.trial).order_by(tables.alerts.c.entry.desc())
    return visit.show(
        "results",
        standing=standing,
        ending=ENDINGS.get(standing["ending"], standing["ending"]),
        arms=results.arms_in_force(standing),
        open_looks=list(map(_titled, open_looks)),
        latest=list(map(_titled, latest)),
        effects=[each for each in drawn if each.kind in ("forest", "dose")],
        figures=stored.trial_figures(visit.service, visit.trial),
        pauses=visit.rows(pauses.visible_to(visit.actor, visit.trial).filter_by(lifted=None, kind="safety")),
        alerts=visit.rows(alerts.limit(ALERTS)),
    )


@routes.get("/analyses")
def analyses_page(visit: Reader, after: After = None) -> Response:
    found = visit.newest(
        analyses.WITH_STATUS.where(tables.analyses.c.trial == visit.trial), tables.analyses.c.id, after
    )
    return visit.show("analyses", found={**found, "items": list(map(_titled, found["items"]))})


@routes.api_route("/analyses/new", methods=FORM)
def new_analysis_page(visit: Analyst) -> Response:
    def act(values: Values) -> Response:
        kind, why = values["kind"], forms.checked(Remark, values).reason
        if kind == "preview":
            return visit.go(f"analyses/{analyses.request_preview(visit.service, **visit.who, reason=why)}")
        if why is None:
            raise InputError(Problem("a look needs one", "reason"))
        early = kind == "final" and visit.design.looks.count != "on_demand" and visit.summary["status"] != "closed"
        terms = {"final": kind == "final", "deviation": kind == "deviation" or early}
        return visit.go(f"analyses/{analyses.request_look(visit.service, **visit.who, reason=why, **terms)}")

    options = PREVIEW | ({} if releases.probabilities(visit.service, visit.trial)["finished"] else LOOKS)
    fields = [
        Field("kind", "What kind of analysis?", "choice", options=options, value="preview"),
        forms.reason(hint="A look needs one.", optional=True),
    ]
    return forms.handle(visit, Form("Run an analysis", "Run", fields, visit.url("analyses")), act)


@routes.get("/analyses/{analysis}")
def analysis_page(visit: Reader, analysis: Key) -> Response:
    found = _titled(analyses.describe(visit.service, visit.trial, analysis))
    shown: dict[str, Any] = {"found": found, "ran": "runs" in found}
    if shown["ran"]:
        design = _design(visit, found)
        shown |= {"conclusions": results.conclusions(design, found), "checks": results.checks(found)}
        shown |= {"proposal": results.proposal(found), "tables": list(results.tables(design, found))}
        shown |= {"figures": stored.analysis_figures(visit.service, visit.trial, analysis)}
    return visit.show("analysis", **shown, escalates=bool(visit.design.cohorts and visit.design.cohorts.exclusive))


@routes.api_route("/analyses/{analysis}/approve", methods=FORM)
def approve_page(visit: Reviewer, analysis: Key) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Remark, values).reason
        releases.approve(visit.service, actor=values["signer"], trial=visit.trial, analysis=analysis, reason=why)
        return visit.go(f"analyses/{analysis}", "The release is in force.")

    terms = {"warning": "It takes effect at every site at once.", "proof": "signature", "meaning": Meaning.RELEASE}
    remark = forms.reason("Remark", optional=True)
    return forms.handle(visit, _review(visit, analysis, "Sign the release", "Sign and release", remark, **terms), act)


@routes.api_route("/analyses/{analysis}/reject", methods=FORM)
def reject_page(visit: Reviewer, analysis: Key) -> Response:
    intro = "The look counts as done. The present probabilities stay, and so does any safety pause."
    form = _review(visit, analysis, "Reject the release", "Reject", forms.reason(), intro=intro, danger=True)
    return forms.handle(visit, form, _with_reason(visit, analysis, releases.reject, "The release is rejected."))


@routes.api_route("/analyses/{analysis}/clear", methods=FORM)
def clear_page(visit: Analyst, analysis: Key) -> Response:
    intro = "The look then goes on as the design says, which may release it at once."
    form = _review(visit, analysis, "Clear the hold", "Clear", forms.reason("What did you find?"), intro=intro)
    return forms.handle(visit, form, _with_reason(visit, analysis, releases.clear, "The hold is cleared."))


@routes.post("/analyses/{analysis}/rerun")
def rerun_page(visit: Analyst, analysis: Key) -> Response:
    analyses.request_rerun(visit.service, **visit.who, analysis=analysis)
    return visit.go(f"analyses/{analysis}")


@routes.api_route("/arms/{arm}/resume", methods=FORM)
def resume_arm_page(visit: Annotated[Visit, needs(Permission.CONDUCT_TRIAL)], arm: str) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Reasoned, values).reason
        releases.resume_arm(visit.service, actor=values["signer"], trial=visit.trial, arm=arm, reason=why)
        return visit.go("results", "The arm is open again.")

    back, facts = visit.url("results"), [("Arm", arm)]
    form = Form("Reopen an arm that a rule paused", "Reopen", [forms.reason()], back, facts=facts, proof="password")
    return forms.handle(visit, form, act)


def _titled(row: dict[str, Any]) -> dict[str, Any]:
    state = row["stage"] if row["stage"] and row["status"] != "failed" else row["status"]
    live = row["status"] in ("queued", "running") and row["stage"] != analyses.Stage.SUPERSEDED
    label = results.STAGES.get(state, state.capitalize())
    return row | {"title": results.title(row), "state": state, "label": label, "live": live}


def _design(visit: Visit, found: dict[str, Any]) -> Design:
    with visit.service.database.read() as connection:
        return design_of(connection, visit.trial, found["design_version"])


def _review(visit: Visit, analysis: int, title: str, button: str, field: Field, **more: Any) -> Form:
    found = analyses.describe(visit.service, visit.trial, analysis)
    if "runs" not in found:
        raise ConflictError(f"Analysis {analysis} has no results yet.")
    facts = [
        ("Analysis", f"{results.title(found)}, with {found['participants']:,} participants"),
        ("Decisions", " ".join(results.conclusions(_design(visit, found), found)) or "No rule acts."),
        ("Probabilities", found["checks"]["summary"]),
        *(("Doubt", hold) for hold in found["checks"]["holds"]),
    ]
    return Form(title, button, [field], visit.url(f"analyses/{analysis}"), facts=facts, **more)


def _with_reason(visit: Visit, analysis: int, action: Callable[..., None], news: str) -> Callable[[Values], Response]:
    def act(values: Values) -> Response:
        action(visit.service, **visit.who, analysis=analysis, reason=forms.checked(Reasoned, values).reason)
        return visit.go(f"analyses/{analysis}", news)

    return act
