"""Reports. A blinded reader is shown the open ones only."""

from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field, StrictBool

from app.api.calls import After, Answer, Call, JobStatus, Key, Limit, Page, allow, router
from app.api.routes.analyses import Queued
from app.conduct.inputs import Input, Number
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import reports
from app.reports import archive

routes = router("Reports")
Reader = Annotated[Call, allow(Permission.VIEW_OPEN_REPORTS)]


class ReportRequest(Input):
    kind: archive.Kind
    analysis: Number | None = Field(None, description="Whose data cut to report; by default the latest that has run")
    since: Number | None = Field(
        None, description="The analysis of the last meeting; by default the last closed report's"
    )
    coded: StrictBool = Field(False, description="Letters in place of the arms' ids, in a closed report")
    simulation: Number | None = Field(None, description="By default the latest that is done")


class ListedReport(BaseModel):
    id: int
    kind: archive.Kind
    at: datetime
    status: JobStatus
    cut_at: datetime | None
    hashes: dict[str, str] | None = Field(description="The SHA-256 of each file, once they are written")
    analysis: int | None = None
    since: int | None = None
    coded: bool = False
    simulation: int | None = None


class Report(ListedReport, Answer):
    pass


class Codes(Answer):
    codes: dict[str, str]


@routes.post("/trials/{trial}/reports", status_code=202, response_model=Queued)
def request_report(call: Annotated[Call, allow(Permission.WRITE_REPORTS)], body: ReportRequest) -> Response:
    report = archive.request(call.service, actor=call.actor, trial=call.trial, **body.model_dump())
    return call.answer(Queued, {"id": report}, 202)


@routes.get("/trials/{trial}/reports", response_model=Page[ListedReport])
def list_reports(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = archive.listing(call.trial, unblinded=call.actor.unblinded)
    return call.answer(Page[ListedReport], page(call.service, query, reports.c.id, after, limit))


@routes.get("/trials/{trial}/report-codes", response_model=Codes)
def get_report_codes(call: Annotated[Call, allow(Permission.VIEW_RESULTS)]) -> Response:
    """The key to the coded labels."""
    return call.answer(Codes, {"codes": archive.key(call.service, call.trial)})


@routes.get("/trials/{trial}/reports/{report}", response_model=Report)
def get_report(call: Reader, report: Key) -> Response:
    return call.answer(Report, archive.describe(call.service, actor=call.actor, trial=call.trial, report=report))


@routes.get(
    "/trials/{trial}/reports/{report}/html", response_class=Response, responses={200: {"content": {"text/html": {}}}}
)
def get_report_html(call: Reader, report: Key) -> Response:
    return report_file(call, report, "html")


@routes.get(
    "/trials/{trial}/reports/{report}/pdf",
    response_class=Response,
    responses={200: {"content": {"application/pdf": {}}}},
)
def get_report_pdf(call: Reader, report: Key) -> Response:
    return report_file(call, report, "pdf")


def report_file(call: Call, report: int, form: archive.Format) -> Response:
    name, content = archive.read(call.service, actor=call.actor, trial=call.trial, report=report, form=form)
    headers = {"Content-Disposition": f'inline; filename="{name}"', "Cache-Control": "no-store"}
    headers["X-Content-Type-Options"] = "nosniff"
    if form == "html":
        # The file states the hash of its own style, which a later version of the program may not share.
        headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
    return Response(content, 200, headers, archive.MEDIA_TYPES[form])
