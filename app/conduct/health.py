"""Which parts of the deployment are alive."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from app.conduct.service import Service
from app.conduct.tables import heartbeats

HEARTBEAT = timedelta(seconds=2)
SILENCE = 5 * HEARTBEAT


def beat(service: Service, process: str) -> None:
    now = datetime.now(UTC)
    with service.database.write() as connection:
        connection.execute(service.database.upsert(heartbeats), {"process": process, "at": now})


def heard_from(service: Service) -> set[str]:
    recent = select(heartbeats.c.process).where(heartbeats.c.at > datetime.now(UTC) - SILENCE)
    with service.database.read() as connection:
        return set(connection.scalars(recent))


def alive(service: Service) -> dict[str, bool]:
    try:
        seen = {"database", *heard_from(service)}
    except SQLAlchemyError:
        seen = set()
    parts = {part: part in seen for part in ("database", "worker", "scheduler")}
    return parts | {"broker": service.broker.is_alive()}
