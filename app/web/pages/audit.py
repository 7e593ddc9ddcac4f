"""The audit log, its verification, who knew what, and the export. Each is as blinded as its reader."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated

import orjson
from fastapi import Response
from starlette.datastructures import FormData

from app.api.calls import After, Key
from app.api.routes.audit import Assessment
from app.api.routes.inspection import export
from app.conduct import checkpoints, knowledge, review, signatures, verification_job
from app.conduct.inputs import Input, Name, Time
from app.conduct.roles import Permission
from app.conduct.tables import access
from app.errors import InputError, Problem, inside
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router()
Inspector = Annotated[Visit, needs(Permission.VIEW_AUDIT)]
SEARCH = [
    Field("participant", "Participant ID"),
    Field("actor", "Person"),
    Field("action", "Action"),
    Field("since", "From", "date"),
    Field("until", "To", "date"),
]


class Asked(Input):
    participant: Name | None = None
    actor: Name | None = None
    action: Name | None = None
    since: Time | None = None
    until: Time | None = None


@routes.get("/audit")
def audit_page(visit: Inspector, after: After = None) -> Response:
    typed, fields = FormData(dict(visit.request.query_params)), list(map(forms.lenient, SEARCH))
    try:
        values = forms.read(fields, typed)
        days = {name: values[name] and datetime.combine(values[name], time(), UTC) for name in ("since", "until")}
        asked = forms.checked(Asked, values | days)
    except InputError as error:
        return forms.show(
            visit, Form("Audit log", "Search", fields, template="audit", context={"found": None}), typed, error
        )
    action = asked.action and asked.action.lower().replace(" ", ".", "." not in asked.action).replace(" ", "_")
    search = review.Search(action, asked.actor, asked.since, asked.until and asked.until + timedelta(days=1))
    found = review.audit_entries(
        visit.service, visit.actor, visit.trial, search, asked.participant, after, ROWS, newest_first=True
    )
    for row in found["items"]:
        content = row["content"] or {}
        parts = [content, *content.get("added", {}).values()]
        notes = (part.get(name) for name in ("participant", "reason") for part in parts)
        row["note"] = " · ".join(dict.fromkeys(filter(None, notes)))
        row["long"] = len(text := orjson.dumps(content, option=orjson.OPT_INDENT_2).decode()) > 4000
        row["text"] = content and text[:4000]
    return forms.show(visit, Form("Audit log", "Search", fields, template="audit", context={"found": found}), typed)


@routes.post("/audit/verification")
def verify(visit: Inspector) -> Response:
    return visit.go(f"audit/verifications/{verification_job.request(visit.service, **visit.who)}")


@routes.get("/audit/verifications/{job}")
def verification_page(visit: Inspector, job: Key) -> Response:
    return visit.show("verification", found=verification_job.describe(visit.service, visit.trial, job))


@routes.get("/audit/checkpoint")
def checkpoint_file(visit: Inspector) -> Response:
    [made] = checkpoints.make(visit.service, visit.trial)
    saved_as = {"Content-Disposition": f'attachment; filename="{visit.trial}-checkpoint-{made.entries}.jsonl"'}
    return Response(f"{made.model_dump_json()}\n", media_type="application/jsonl", headers=saved_as)


@routes.api_route("/audit/checkpoints", methods=FORM)
def checkpoints_page(visit: Inspector) -> Response:
    def act(values: Values) -> Response:
        with inside("file"):
            kept = [each for each in checkpoints.parse(values["file"].file.read(), "") if each.trial == visit.trial]
        if not kept:
            raise InputError(Problem("it holds no checkpoint of this trial", "file"))
        return visit.go(f"audit/verifications/{verification_job.request(visit.service, **visit.who, kept=kept)}")

    fields = [Field("file", "File", "file", "One that you downloaded here, or the one that the service writes.")]
    return forms.handle(visit, Form("Checkpoints", "Compare", fields, visit.url("audit"), template="checkpoints"), act)


@routes.get("/audit/signatures")
def signatures_page(visit: Inspector, after: After = None) -> Response:
    found = visit.newest(signatures.visible_to(visit.actor, visit.trial), access.signatures.c.entry, after)
    return visit.show("signatures", found=found)


@routes.get("/audit/who-knew")
def who_knew_page(visit: Inspector, after: After = None) -> Response:
    with visit.service.database.snapshot() as connection:
        items = knowledge.who_knew(connection, visit.trial, unblinded=visit.actor.unblinded)[::-1]
    items.sort(key=lambda row: row["how"] not in ("emergency", "accident", "final"))
    end = (after or 0) + ROWS
    return visit.show("who_knew", found={"items": items[after or 0 : end], "next": end if end < len(items) else None})


@routes.api_route("/audit/disclosures/{disclosure}", methods=FORM)
def assessment_page(visit: Annotated[Visit, needs(Permission.REVIEW)], disclosure: Key) -> Response:
    def act(values: Values) -> Response:
        impact = forms.checked(Assessment, values).impact
        knowledge.assess_disclosure(visit.service, **visit.who, disclosure=disclosure, impact=impact)
        return visit.go("audit/who-knew", "The assessment is on record.")

    row = visit.one(access.disclosures.select().filter_by(trial=visit.trial, entry=disclosure), "disclosure")
    facts, back = [("Who", row["who"]), ("What happened", row["circumstances"])], visit.url("audit/who-knew")
    fields = [Field("impact", "What is its impact on the trial?", "prose")]
    return forms.handle(visit, Form("Assess an accidental unblinding", "Save", fields, back, facts=facts), act)


@routes.get("/audit/export")
def export_file(visit: Annotated[Visit, needs(Permission.EXPORT)]) -> Response:
    return export(visit)
