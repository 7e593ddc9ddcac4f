"""Files of outcomes, and the outcomes that are overdue."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import Response
from sqlalchemy import select

from app.api.calls import After, Key
from app.conduct.roles import Permission
from app.conduct.tables import edc
from app.edc import imports, overdue
from app.errors import inside
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router()
Reader = Annotated[Visit, needs(Permission.VIEW_IMPORTS)]
MOST_SHOWN = 200
MODES = {"try": "Show what would change, and store nothing", "store": "Store the outcomes"}


@routes.get("/imports")
def imports_page(visit: Reader, after: After = None) -> Response:
    found = visit.newest(imports.LISTED.where(edc.imports.c.trial == visit.trial), edc.imports.c.id, after)
    return visit.show("imports", found=found)


@routes.api_route("/imports/new", methods=FORM)
def upload_page(visit: Annotated[Visit, needs(Permission.IMPORT_OUTCOMES)]) -> Response:
    def act(values: Values) -> Response:
        name = PureWindowsPath(values["file"].filename).name[-128:]
        options = forms.checked(imports.Options, values | {"name": name, "dry_run": values["mode"] == "try"})
        with inside("file"):
            number = imports.receive(visit.service, **visit.who, file=values["file"].file, options=options)
        return visit.go(f"imports/{number}")

    saved = visit.rows(select(edc.mappings.c.id).filter_by(trial=visit.trial).order_by(edc.mappings.c.id.desc()))
    mappings = {str(row["id"]): f"Mapping {row['id']}" for row in saved}
    hint = f"CSV, Excel, ODM, SAS or JSON. Its columns are participant and {', '.join(visit.design.endpoints)}"
    fields = [
        Field("file", "File", "file", hint + ", unless a mapping says otherwise." if saved else f"{hint}."),
        *([Field("mapping", "Mapping", "choice", options=mappings, optional=True)] if saved else []),
        Field("mode", "What should happen?", "choice", options=MODES, value="try"),
        Field("reconcile", "List the stored values that the file lacks", "tick", optional=True),
    ]
    return forms.handle(visit, Form("Import outcomes", "Upload", fields, visit.url("imports")), act)


@routes.get("/imports/{number}")
def import_page(visit: Reader, number: Key) -> Response:
    return visit.show("import", found=imports.describe(visit.service, **visit.who, number=number), most=MOST_SHOWN)


@routes.get("/overdue")
def overdue_page(
    visit: Annotated[Visit, needs(Permission.VIEW_OVERDUE)], site: str | None = None, after: After = None
) -> Response:
    found = overdue.overdue(visit.service, **visit.who, site=site, after=after, limit=ROWS)
    total = sum(each["outcomes"] for each in found["sites"] if site in (None, each["site"]))
    return visit.show("overdue", found=found, sites=found["sites"], site=site, total=total)
