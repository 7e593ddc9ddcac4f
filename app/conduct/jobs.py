"""Background jobs. The table is the truth: a message may be lost or come twice, and a worker may die at any point."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Update, case, select
from sqlalchemy.exc import SQLAlchemyError

from app.conduct.history import History
from app.conduct.service import Service
from app.conduct.tables import jobs
from app.infra.broker import SIMULATIONS_QUEUE, TRIALS_QUEUE

# By kind of job. What may take long keeps out of the way of the looks.
QUEUES = dict.fromkeys(["analysis", "recheck", "import", "redcap"], TRIALS_QUEUE)
QUEUES |= dict.fromkeys(["simulation", "calculation", "report", "verification"], SIMULATIONS_QUEUE)
MAX_ATTEMPTS = 5
LEASE = timedelta(seconds=20)
RESEND_AFTER = timedelta(seconds=5)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    trial: str
    arguments: dict[str, Any]
    attempt: int


# A handler ends by calling `finish` in the transaction that stores its result.
Handler = Callable[[Service, Job], None]


class LeaseLostError(Exception):
    """The job was given to another worker."""


def enqueue(history: History, kind: str, **arguments: Any) -> int:
    row = {"kind": kind, "trial": history.trial["id"], "arguments": arguments, "status": "queued", "attempt": 0}
    insert = jobs.insert().values(**row, deadline=_in(RESEND_AFTER)).returning(jobs.c.id)
    job: int = history.connection.execute(insert).scalar_one()
    history.jobs.append((job, QUEUES[kind]))
    return job


def run(service: Service, job_id: int, handlers: Mapping[str, Handler]) -> None:
    """Run the job, unless somebody has or does."""
    job = claim(service, job_id)
    if job is None:
        return
    fields = {"fields": {"job": job.id, "kind": job.kind, "trial": job.trial, "attempt": job.attempt}}
    try:
        with _leased(service, job):
            handlers[job.kind](service, job)
        log.info("job done", extra=fields)
    except LeaseLostError:
        log.warning("job taken over", extra=fields)
    except Exception as error:
        log.exception("job failed", extra=fields)
        # Only the database's faults pass; any other would just happen again.
        again = isinstance(error, SQLAlchemyError) and job.attempt < MAX_ATTEMPTS
        values = {"status": "queued" if again else "failed", "error": type(error).__name__}
        with service.database.write() as connection:
            connection.execute(_own(job).values(**values, deadline=_in(RESEND_AFTER)))


def claim(service: Service, job_id: int) -> Job | None:
    take = jobs.update().filter_by(id=job_id, status="queued")
    take = take.values(status="running", attempt=jobs.c.attempt + 1, deadline=_in(LEASE))
    with service.database.write() as connection:
        row = connection.execute(take.returning(*jobs.c["id", "kind", "trial", "arguments", "attempt"])).first()
    return Job(*row) if row else None


def finish(connection: Connection, job: Job) -> None:
    if not connection.execute(_own(job).values(status="done", error=None)).rowcount:
        raise LeaseLostError


def sweep(service: Service) -> None:
    """Send again the jobs that nobody took, and those whose worker fell silent."""
    overdue = (jobs.c.status.in_(["queued", "running"]), jobs.c.deadline <= datetime.now(UTC))
    with service.database.read() as connection:
        if not connection.scalar(select(jobs.c.id).where(*overdue).limit(1)):
            return
    reset = jobs.update().where(*overdue)
    reset = reset.values(
        status=case((jobs.c.attempt >= MAX_ATTEMPTS, "failed"), else_="queued"),
        error=case((jobs.c.status == "running", "WorkerLost"), else_=jobs.c.error),
        deadline=_in(RESEND_AFTER),
    )
    with service.database.write() as connection:
        rows = connection.execute(reset.returning(jobs.c.id, jobs.c.kind, jobs.c.status)).all()
    for job, kind, status in rows:
        if status == "queued":
            service.broker.send(job, QUEUES[kind])


@contextmanager
def _leased(service: Service, job: Job) -> Iterator[None]:
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE.total_seconds() / 4):
            try:
                with service.database.write() as connection:
                    connection.execute(_own(job).values(deadline=_in(LEASE)))
            except SQLAlchemyError:
                log.exception("lease not renewed")

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _own(job: Job) -> Update:
    """The attempt number fences off a worker that has lost its lease."""
    return jobs.update().filter_by(id=job.id, attempt=job.attempt, status="running")


def _in(delay: timedelta) -> datetime:
    return datetime.now(UTC) + delay
