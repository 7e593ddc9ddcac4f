"""Reports. A blinded reader is shown the open ones only."""

from typing import Annotated

from fastapi import Response

from app.api.calls import After, Key
from app.api.routes.reports import ReportRequest, report_file
from app.conduct import tables
from app.conduct.roles import Permission
from app.reports import archive
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Reader = Annotated[Visit, needs(Permission.VIEW_OPEN_REPORTS)]
KINDS = {
    "closed": "Closed report for the DSMB, by arm",
    "open": "Open report, pooled over the arms",
    "simulation": "Simulation report of the design",
    "history": "History of adaptations, for a paper",
}


@routes.get("/reports")
def reports_page(visit: Reader, after: After = None) -> Response:
    found = visit.newest(archive.listing(visit.trial, unblinded=visit.actor.unblinded), tables.reports.c.id, after)
    coded = any(row.get("coded") for row in found["items"])
    return visit.show("reports", found=found, kinds=KINDS, coded=coded)


@routes.api_route("/reports/new", methods=FORM)
def new_report_page(
    visit: Annotated[Visit, needs(Permission.WRITE_REPORTS)],
    kind: str = "closed",
    analysis: str = "",
    simulation: str = "",
) -> Response:
    def act(values: Values) -> Response:
        archive.request(visit.service, **visit.who, **forms.checked(ReportRequest, values).model_dump())
        return visit.go("reports")

    latest = "Leave it empty for the latest."
    fields = [
        Field("kind", "Which report?", "choice", options=KINDS, value=kind),
        Field(
            "analysis",
            "Analysis number",
            "whole",
            f"For an open or closed report. {latest}",
            optional=True,
            value=analysis,
        ),
        Field(
            "simulation",
            "Simulation number",
            "whole",
            f"For a simulation report. {latest}",
            optional=True,
            value=simulation,
        ),
        Field("coded", "In a closed report, show letters in place of the arms' names", "tick", optional=True),
    ]
    intro = "A report comes from one data cut. It is stored as HTML and as PDF, and never changed."
    return forms.handle(visit, Form("Write a report", "Write report", fields, visit.url("reports"), intro), act)


@routes.get("/reports/codes")
def report_codes_page(visit: Annotated[Visit, needs(Permission.VIEW_RESULTS)]) -> Response:
    return visit.show(
        "codes", codes=sorted((code, arm) for arm, code in archive.key(visit.service, visit.trial).items())
    )


@routes.get("/reports/{report}/html")
def report_page(visit: Reader, report: Key) -> Response:
    return report_file(visit, report, "html")


@routes.get("/reports/{report}/pdf")
def report_pdf(visit: Reader, report: Key) -> Response:
    return report_file(visit, report, "pdf")
