"""What an operator may watch. Operators are blinded, so a look that waits for a person counts as one that is done."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select

from app.conduct import looks
from app.conduct.analyses import UNDER_WAY, Stage, open_looks
from app.conduct.history import Record, read_trial, trial_time
from app.conduct.in_force import in_force
from app.conduct.jobs import QUEUES
from app.conduct.service import Service
from app.conduct.tables import jobs, releases
from app.conduct.tables.access import notices

REREAD_SECONDS = 60  # Finding the next look may take all of a trial's data.

# By trial and release, until when an answer stands, and when the next look falls due.
Forecasts = dict[tuple[str, int], tuple[float, datetime | None]]


class Watched(NamedTuple):
    trial: str
    mode: str
    participants: int
    overdue_seconds: float


def token(service: Service) -> str:
    return f"eqm_{service.key.derive('metrics').hex()}"


def watched(service: Service, forecasts: Forecasts) -> Iterator[Watched]:
    """Each active trial. It does not rely on the scheduler, whose silence it must be able to show."""
    for name in looks.active_trials(service):
        with service.database.snapshot() as connection:
            trial, waiting = read_trial(connection, name), open_looks(connection, name)
            released = connection.scalars(select(releases.c.at).filter_by(trial=name, number=trial["release"])).one()
        look = next((each for each in waiting if each["stage"] in UNDER_WAY), waiting[0] if waiting else None)
        if look is None:
            due = _next_due(service, trial, forecasts)
        else:
            due = look["cut_at"] if look["stage"] in (Stage.WAITING, Stage.RUNNING) else None
        # Time spent behind an earlier look's review is not the service's, and would show that there was one.
        late = (trial_time(service, trial) - max(due, released)).total_seconds() if due else 0
        yield Watched(name, trial["mode"], trial["participants"], max(late, 0))


def job_counts(service: Service) -> Counter[tuple[str, str]]:
    """By queue and status, without those that are done."""
    counts = Counter({(queue, status): 0 for queue in QUEUES.values() for status in ("queued", "running", "failed")})
    query = select(jobs.c.kind, jobs.c.status, func.count()).where(jobs.c.status.in_({each for _, each in counts}))
    with service.database.read() as connection:
        for kind, status, count in connection.execute(query.group_by(jobs.c.kind, jobs.c.status)):
            counts[QUEUES[kind], status] += count
    return counts


def failing_notices(service: Service) -> int:
    query = select(func.count()).where(notices.c.due.is_not(None), notices.c.error.is_not(None))
    with service.database.read() as connection:
        return connection.scalars(query).one()


def _next_due(service: Service, trial: Record, forecasts: Forecasts) -> datetime | None:
    key = trial["id"], trial["release"]
    until, due = forecasts.get(key, (0, None))
    if time.monotonic() >= until:
        with service.database.read() as connection:
            current = in_force(service, connection, trial)
        due = looks.first_due(service, trial, current)
        forecasts[key] = time.monotonic() + REREAD_SECONDS, due
    return due
