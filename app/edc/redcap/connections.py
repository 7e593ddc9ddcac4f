"""Setting a connection up, hearing its trigger, and deciding when to pull."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import select

from app.conduct import jobs, tables
from app.conduct.access import digest, mint
from app.conduct.errors import NotFoundError
from app.conduct.history import changing
from app.conduct.in_force import design_of
from app.conduct.roles import SCHEDULER, Actor
from app.conduct.screening import Screen
from app.conduct.service import Service
from app.conduct.tables.edc import redcap
from app.edc.delivery import without_values
from app.edc.redcap.settings import parse_settings

LEAST_GAP = timedelta(seconds=3)
"""Between the starts of two pulls. Triggers that come meanwhile merge into one."""


def connect(service: Service, *, actor: Actor, trial: str, document: object, token: str) -> str:
    """Replaces any earlier connection, so that its token goes to no new address. Returns the trigger's secret."""
    secret, hashed = mint("")
    with changing(service, trial, actor) as history:
        design = design_of(history.connection, trial, history.trial["design_version"])
        settings = parse_settings(document, design, test=history.trial["mode"] == "test").document
        history.begin("trial.redcap_connected", settings=settings)
        # A pull that is under way keeps its place, so that two never run at once.
        job = history.connection.scalar(select(redcap.c.job).filter_by(trial=trial))
        row = dict.fromkeys(redcap.c.keys()) | {"trial": trial, "settings": settings, "noticed": False, "job": job}
        row |= {"token": service.key.encrypt(token.encode()).decode(), "trigger_hash": hashed}
        history.connection.execute(service.database.upsert(redcap), row | {"next_pull": datetime.now(UTC)})
    service.broker.wake()
    return secret


def disconnect(service: Service, *, actor: Actor, trial: str, reason: str) -> None:
    with changing(service, trial, actor) as history:
        if not history.connection.execute(redcap.delete().filter_by(trial=trial)).rowcount:
            raise _none()
        history.begin("trial.redcap_disconnected", reason=reason)


def status(service: Service, *, actor: Actor, trial: str) -> dict[str, Any]:
    with service.database.read() as connection:
        query = select(redcap, tables.jobs.c.status).outerjoin_from(redcap, tables.jobs).where(redcap.c.trial == trial)
        row, screen = connection.execute(query).mappings().first(), Screen.of(connection, actor, trial)
    if row is None:
        raise _none()
    found = {name: row[name] for name in ("settings", "pulled_at", "reconciled_at", "next_pull", "error")}
    if row["status"] == "failed":
        found["error"] = "The last pull failed in the service. Its log says where."
    for name in ("last_pull", "reconciliation"):
        found[name] = row[name] and (row[name] if actor.unblinded else without_values(row[name], screen))
    return found | {"pulling": row["noticed"] or row["status"] in ("queued", "running")}


def notice(service: Service, trial: str, secret: str) -> None:
    """REDCap says that a form was saved. Nothing else in the notice is read, since anybody could have written it."""
    with service.database.read() as connection:
        noticed = connection.scalar(select(redcap.c.noticed).filter_by(trial=trial, trigger_hash=digest(secret)))
    if noticed is None:
        raise NotFoundError("There is no such trigger.")
    if not noticed:
        request_pull(service, trial)


def request_pull(service: Service, trial: str, *, full: bool = False) -> None:
    changes = {"noticed": True} | ({"reconciled_at": None} if full else {})
    with service.database.write() as connection:
        if not connection.execute(redcap.update().filter_by(trial=trial), changes).rowcount:
            raise _none()
    service.broker.wake()


def start_due_pulls(service: Service) -> None:
    """At most one pull at a time for each trial."""
    now = datetime.now(UTC)
    due = (
        select(redcap.c.trial)
        .outerjoin_from(redcap, tables.jobs)
        .join(tables.trials, tables.trials.c.id == redcap.c.trial)
    )
    due = due.where(
        tables.trials.c.activated_at.is_not(None),
        redcap.c.noticed | (redcap.c.next_pull <= now),
        redcap.c.began_at.is_(None) | (redcap.c.began_at <= now - LEAST_GAP),
        redcap.c.job.is_(None) | tables.jobs.c.status.in_(["done", "failed"]),
    )
    with service.database.read() as connection:
        trials = connection.scalars(due).all()
    for trial in trials:
        with changing(service, trial, SCHEDULER) as history:
            if history.connection.scalar(due.where(redcap.c.trial == trial)):
                history.connection.execute(
                    redcap.update().filter_by(trial=trial), {"job": jobs.enqueue(history, "redcap")}
                )


def _none() -> NotFoundError:
    return NotFoundError("The trial has no connection to REDCap.")
