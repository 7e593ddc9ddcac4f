"""The log's verification as a job, for a reader who should not wait while every record is read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import orjson
from cryptography.fernet import InvalidToken
from sqlalchemy import select

from app.conduct import checkpoints, jobs, tables, verification
from app.conduct.checkpoints import Checkpoint
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import changing
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.digests import verifications

KIND = "verification"


def request(service: Service, *, actor: Actor, trial: str, kept: Sequence[Checkpoint] = ()) -> int:
    """With the checkpoints to compare. It adds nothing to the log, and the same request, if still waiting, will do."""
    arguments = {"checkpoints": [each.model_dump() for each in kept]}
    waiting = select(tables.jobs.c.id).filter_by(status="queued", trial=trial, kind=KIND, arguments=arguments)
    with changing(service, trial, actor) as history:
        return history.connection.scalar(waiting) or jobs.enqueue(history, KIND, **arguments)


def run(service: Service, job: jobs.Job) -> None:
    at, (entries, findings) = service.sources.now(), verification.verify(service, job.trial)
    kept = [Checkpoint(**each) for each in job.arguments["checkpoints"]]
    result = {"job": job.id, "at": at, "entries": entries, "findings": list(map(asdict, findings))}
    result |= {"compared": sorted(each.entries for each in kept), "differences": checkpoints.check(service, kept)}
    sealed = service.key.encrypt(orjson.dumps(result)).decode()
    with service.database.write() as connection:
        jobs.finish(connection, job)
        connection.execute(verifications.insert().values(trial=job.trial, job=job.id, result=sealed))


def describe(service: Service, trial: str, job: int) -> dict[str, Any]:
    """Its `status` and, once it is done, what `run` stored."""
    stored = select(verifications.c.result).filter_by(trial=trial, job=job).scalar_subquery().label("result")
    query = select(tables.jobs.c.status).filter_by(trial=trial, id=job, kind=KIND).add_columns(stored)
    with service.database.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        raise NotFoundError("There is no such verification.")
    if row.status != "done":
        return {"status": row.status}
    try:
        result: dict[str, Any] = orjson.loads(service.key.decrypt(row.result or ""))
    except InvalidToken:
        result = {}
    if result.get("job") != job:
        raise ConflictError("This result was changed. Verify the log again.")
    return result | {"status": row.status}
