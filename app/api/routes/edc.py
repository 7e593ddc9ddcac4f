"""Files in and out: mappings, imports, overdue outcomes and datasets."""

import tempfile
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.api.calls import MAX_KEY, After, Answer, Call, JobStatus, Key, Limit, Page, allow, router
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import edc
from app.edc import datasets, imports, overdue, readers, writers
from app.errors import InputError

routes = router("Files")
Sender = Annotated[Call, allow(Permission.IMPORT_OUTCOMES)]
Reader = Annotated[Call, allow(Permission.VIEW_IMPORTS)]
Format = Annotated[Literal["csv", "json"], Query(description="CSV or Dataset-JSON")]
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
DATASET: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, "application/json": {"schema": {}}}}}


class ListedMapping(BaseModel):
    id: int
    document: dict[str, Any]


class SavedMapping(ListedMapping, Answer):
    pass


class Counts(BaseModel):
    rows: int
    participants: int
    values: int = Field(description="The sum of the next four")
    new: int
    changed: int
    unchanged: int
    refused: int
    unmatched: int = Field(description="Stored values that the file lacks, if it was reconciled")


class Finding(BaseModel):
    row: int | None
    column: str | None
    participant: str | None
    endpoint: str | None
    visit: str | None
    value: Any = Field(None, description="For whoever sent the file, and the unblinded roles")
    cause: str | None = None


class Findings(BaseModel):
    new: list[Finding] = []
    changed: list[Finding] = []
    refused: list[Finding] = []
    unmatched: list[Finding] = []
    notes: list[str] = []


class ListedImport(BaseModel):
    id: int
    name: str
    sha256: str
    sender: str
    received_at: datetime
    dry_run: bool
    status: JobStatus
    error: str | None
    as_of: datetime | None
    counts: Counts | None


class Import(Findings, ListedImport, Answer):
    pass


class OverdueOutcome(BaseModel):
    site: str
    participant: str
    endpoint: str
    visit: str | None
    due_at: datetime
    days: int


class OverdueAtSite(BaseModel):
    site: str
    outcomes: int
    most_days: int


class Overdue(Page[OverdueOutcome]):
    sites: list[OverdueAtSite]


@routes.post("/trials/{trial}/mappings", status_code=201, response_model=SavedMapping)
def save_mapping(call: Sender, body: dict[str, Any]) -> Response:
    """The body is the mapping. `equipoise schema mapping` describes it."""
    row = imports.save_mapping(call.service, actor=call.actor, trial=call.trial, document=body)
    return call.answer(SavedMapping, row, 201)


@routes.get("/trials/{trial}/mappings", response_model=Page[ListedMapping])
def list_mappings(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = select(edc.mappings).filter_by(trial=call.trial)
    return call.answer(Page[ListedMapping], page(call.service, query, edc.mappings.c.id, after, limit))


@routes.post(
    "/trials/{trial}/imports",
    response_model=Import,
    responses={202: {"model": Import, "description": "A worker will read it"}},
    openapi_extra=FILE_BODY,
)
async def upload(call: Sender, request: Request, options: Annotated[imports.Options, Query()]) -> Response:
    """The body is the file itself. A value that is refused is listed, and the others are stored."""
    with tempfile.SpooledTemporaryFile(imports.AT_ONCE_BYTES) as file:
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("send the file itself as the body, not a form: with curl, --data-binary @FILE")
        _limit(int(request.headers.get("content-length", 0)))
        async for chunk in request.stream():
            file.write(chunk)
            _limit(file.tell())
        who: dict[str, Any] = {"actor": call.actor, "trial": call.trial}
        number = await run_in_threadpool(imports.receive, call.service, **who, file=file, options=options)
    found = await run_in_threadpool(imports.describe, call.service, **who, number=number)
    return call.answer(Import, found, 202 if found["status"] in ("queued", "running") else 200)


def _limit(size: int) -> None:
    if size > readers.MAX_BYTES:
        raise HTTPException(413, f"A file has at most {readers.MAX_BYTES // 1_000_000} MB.")


@routes.get("/trials/{trial}/imports", response_model=Page[ListedImport])
def list_imports(call: Reader, after: After = None, limit: Limit = 100) -> Response:
    query = imports.LISTED.where(edc.imports.c.trial == call.trial)
    return call.answer(Page[ListedImport], page(call.service, query, edc.imports.c.id, after, limit))


@routes.get("/trials/{trial}/imports/{number}", response_model=Import)
def get_import(call: Reader, number: Key) -> Response:
    return call.answer(Import, imports.describe(call.service, actor=call.actor, trial=call.trial, number=number))


@routes.get("/trials/{trial}/overdue", response_model=Overdue)
def list_overdue(
    call: Annotated[Call, allow(Permission.VIEW_OVERDUE)],
    site: str | None = None,
    after: After = None,
    limit: Limit = 100,
) -> Response:
    found = overdue.overdue(call.service, actor=call.actor, trial=call.trial, site=site, after=after, limit=limit)
    return call.answer(Overdue, found | {"sites": [each for each in found["sites"] if site in (None, each["site"])]})


@routes.get("/trials/{trial}/datasets/allocations", response_class=Response, responses=DATASET)
def download_allocations(call: Annotated[Call, allow(Permission.VIEW_ALLOCATIONS)], format: Format = "csv") -> Response:
    """The rows and columns that the role sees in the list of allocations."""
    return download(call, datasets.allocation_list(call.service, actor=call.actor, trial=call.trial), format)


@routes.get("/trials/{trial}/datasets/cut", response_class=Response, responses=DATASET)
def download_cut(
    call: Annotated[Call, allow(Permission.VIEW_RESULTS)],
    analysis: Annotated[int | None, Query(ge=1, le=MAX_KEY, description="By default, the data as they are now")] = None,
    format: Format = "csv",
) -> Response:
    return download(
        call, datasets.data_cut(call.service, actor=call.actor, trial=call.trial, analysis=analysis), format
    )


def download(call: Call, dataset: writers.Dataset, format: str) -> Response:
    study = f"{'TEST-' * call.test}{call.trial}"
    name = f"{study}-{dataset.name.lower()}.{format}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    if format == "csv":
        return Response(writers.as_csv(dataset), 200, headers, "text/csv; charset=utf-8")
    return Response(writers.as_dataset_json(dataset, study, datetime.now(UTC)), 200, headers, "application/json")
