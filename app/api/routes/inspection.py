"""The inspection export, and the report on corrections."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Annotated, Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.api.calls import Answer, Call, JobStatus, Key, allow, router
from app.api.routes.analyses import Queued
from app.conduct import exports, rechecks
from app.conduct.roles import Permission

routes = router("Audit")


class Recheck(Answer):
    id: int
    status: JobStatus
    at: datetime | None = None
    cut_counter: int | None = None
    changed: bool | None = Field(None, description="Whether any look would have decided otherwise")
    looks: list[dict[str, Any]] = Field([])


@routes.get("/trials/{trial}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export(call: Annotated[Call, allow(Permission.EXPORT)]) -> Response:
    """All of the trial's records that the reader may see, as JSON and CSV, for `equipoise verify`."""
    name = f"{'TEST-' * call.test}{call.trial}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    file = exports.export(call.service, actor=call.actor, trial=call.trial)
    return StreamingResponse(_blocks(file), 200, headers, "application/zip")


@routes.post("/trials/{trial}/rechecks", status_code=202, response_model=Queued)
def request_recheck(call: Annotated[Call, allow(Permission.ANALYSE)]) -> Response:
    """Run the past looks again on corrected data. It changes nothing in the trial."""
    return call.answer(Queued, {"id": rechecks.request_recheck(call.service, actor=call.actor, trial=call.trial)}, 202)


@routes.get("/trials/{trial}/rechecks/{recheck}", response_model=Recheck)
def get_recheck(call: Annotated[Call, allow(Permission.VIEW_RESULTS)], recheck: Key) -> Response:
    return call.answer(Recheck, rechecks.describe(call.service, call.trial, recheck))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while block := file.read(2**20):
            yield block
