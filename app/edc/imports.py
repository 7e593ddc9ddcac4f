"""Uploading a file of outcomes. A small one is read at once, and a large one by a worker."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import file_digest
from typing import IO, Any
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import Connection, case, func, select

from app.conduct import jobs, tables
from app.conduct.errors import NotFoundError, RefusalError
from app.conduct.history import Record, changing
from app.conduct.in_force import design_of
from app.conduct.inputs import Input, Name, Time
from app.conduct.roles import Actor
from app.conduct.screening import Screen
from app.conduct.service import Service
from app.conduct.tables.edc import imports, mappings
from app.edc import uploads, values
from app.edc.delivery import TWIN, Delivery, Trial, without_values
from app.edc.fields import Fields
from app.edc.loading import load, strays
from app.edc.mapping import Mapping
from app.edc.mapping_checks import parse_mapping
from app.edc.readers import is_packed
from app.edc.readers.workbook import unpacked_size
from app.edc.spellings import moments
from app.errors import InputError, Problem, inside
from app.stats.part import listed

AT_ONCE_BYTES = 100_000

_STATUS = case(
    (imports.c.error.is_not(None), "failed"),
    (imports.c.as_of.is_not(None), "done"),
    else_=func.coalesce(tables.jobs.c.status, "running"),
)
LISTED = select(
    *imports.c["id", "name", "sha256", "sender", "received_at", "dry_run", "as_of", "counts"],
    _STATUS.label("status"),
    func.coalesce(imports.c.error, tables.jobs.c.error).label("error"),
).outerjoin_from(imports, tables.jobs)


class Options(Input):
    name: Name = "upload"
    mapping: int | None = Field(None, ge=1, le=2**31 - 1, description="Without one, columns are named after endpoints")
    exported_at: Time | None = Field(None, description="By default the file's own date, or when it was first sent")
    dry_run: bool = Field(False, description="Store nothing")
    reconcile: bool = Field(False, description="List the stored values that the file lacks")
    clear_blanks: bool = Field(False, description="An empty cell makes a stored value missing")


def save_mapping(service: Service, *, actor: Actor, trial: str, document: object) -> Record:
    """A mapping never changes, and the same one again keeps its id."""
    with changing(service, trial, actor) as history:
        design = design_of(history.connection, trial, history.trial["design_version"])
        checked = parse_mapping(document, design).document
        same = select(mappings).filter_by(trial=trial, document=checked)
        if earlier := history.connection.execute(same).mappings().first():
            return earlier
        history.begin("outcome.mapping_saved")
        return history.add(mappings, {"id": history.next_number(mappings.c.id), "document": checked})


def receive(service: Service, *, actor: Actor, trial: str, file: IO[bytes], options: Options) -> int:
    """The import's id. Raises InputError if a small file cannot be read."""
    known = Trial.read(service, trial)
    _mapping(service, known, options)
    if options.exported_at and options.exported_at > known.now:
        raise InputError(Problem("it is in the future", "exported_at"))
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    packed = is_packed(file.read(8))
    small = size <= AT_ONCE_BYTES and (not packed or 0 < (unpacked_size(file) or 0) <= 10 * AT_ONCE_BYTES)
    file.seek(0)
    digest = file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    upload = None if small else uploads.store(service, file)
    with changing(service, trial, actor) as history:
        number = history.next_number(imports.c.id)
        row = {"id": number, "name": options.name, "sha256": digest, "options": options.model_dump(mode="json")}
        if not options.dry_run:
            history.begin("outcome.import_received", **row)
        job = jobs.enqueue(history, "import", number=number, upload=upload) if upload else None
        row |= {"trial": trial, "sender": actor.label, "received_at": history.now, "dry_run": options.dry_run}
        history.connection.execute(imports.insert(), row | {"job": job})
    if small:
        with _noting_failure(service, trial, number, None):
            _import(service, trial, number, file, None)
    return number


def run_import(service: Service, job: jobs.Job) -> None:
    number, upload = job.arguments["number"], job.arguments["upload"]
    with (
        suppress(InputError, RefusalError),
        _noting_failure(service, job.trial, number, job),
        uploads.fetched(service, upload) as file,
    ):
        _import(service, job.trial, number, file, job)
    uploads.discard(service, upload)


def describe(service: Service, *, actor: Actor, trial: str, number: int) -> dict[str, Any]:
    query = LISTED.add_columns(imports.c.details).where(imports.c.trial == trial, imports.c.id == number)
    with service.database.read() as connection:
        row, screen = connection.execute(query).mappings().first(), Screen.of(connection, actor, trial)
    if row is None:
        raise NotFoundError(f"The trial has no import {number}.")
    details = row["details"] or {}
    hidden = details and not actor.unblinded and actor.label != row["sender"]
    return dict(row) | (without_values(details, screen) if hidden else details)


def _mapping(service: Service, trial: Trial, options: Options) -> Mapping | None:
    """Checked again, since the design may have been amended."""
    if options.mapping is None:
        return None
    with service.database.read() as connection:
        document = connection.scalar(select(mappings.c.document).filter_by(trial=trial.id, id=options.mapping))
    with inside("mapping"):
        if document is None:
            raise InputError(f"the trial has no mapping {options.mapping}")
        return parse_mapping(document, trial.design).for_outcomes


@contextmanager
def _noting_failure(service: Service, trial: str, number: int, job: jobs.Job | None) -> Iterator[None]:
    try:
        yield
    except (InputError, RefusalError) as error:
        with service.database.write() as connection:
            _end(connection, trial, number, job, error=str(error))
        raise


def _end(connection: Connection, trial: str, number: int, job: jobs.Job | None, **columns: Any) -> None:
    connection.execute(imports.update().filter_by(trial=trial, id=number), columns)
    if job:
        jobs.finish(connection, job)


def _import(service: Service, trial: str, number: int, file: IO[bytes], job: jobs.Job | None) -> None:
    known, others = Trial.read(service, trial), select(*imports.c["id", "sha256", "received_at", "as_of", "endpoints"])
    with service.database.read() as connection:
        row = connection.execute(select(imports).filter_by(trial=trial, id=number)).mappings().one()
        earlier = connection.execute(others.filter_by(trial=trial, dry_run=False)).all()
    options, actor = Options.model_validate(row["options"]), Actor(row["sender"])
    mapping = _mapping(service, known, options)
    fields = load(known.design, file, mapping)
    if not fields.mapping.endpoints:
        if mapping:
            raise InputError(Problem("it has no endpoints", "mapping"))
        raise fields.table.lacks(listed(known.design.endpoints, "or"))
    if twins := known.twins(fields.ids):
        fields.table.faults |= {at: TWIN for at, name in enumerate(fields.ids) if name in twins}
    fields.respell(lambda name: name if name in twins else known.spelled(name))
    found = values.outcomes(known.design, fields, known.calendar)
    # A file that is sent again is as old as it was the first time.
    first_seen = min([row["received_at"], *(each.received_at for each in earlier if each.sha256 == row["sha256"])])
    as_of = options.exported_at or min(_made_at(fields) or first_seen, first_seen)
    endpoints = sorted({name for (name, _), series in found.items() if series})
    stale = any(each.as_of and each.as_of > as_of and set(endpoints) & set(each.endpoints) for each in earlier)
    flags = options.model_dump(include={"dry_run", "reconcile", "clear_blanks"})
    delivery = Delivery(service, actor, known, f"import {number}", as_of, stale=stale, **flags)
    report = delivery.deliver(fields, found, strays(fields, mapping))
    with changing(service, trial, actor) as history:
        if not options.dry_run:
            history.begin("outcome.import_ended", id=number, counts=report["counts"])
        _end(history.connection, trial, number, job, as_of=as_of, endpoints=endpoints, **report)


def _made_at(fields: Fields) -> datetime | None:
    text = fields.table.made_at
    moment = moments([text], "ymd", ZoneInfo(fields.mapping.time_zone))[text] if text else None
    return moment if isinstance(moment, datetime) else None
