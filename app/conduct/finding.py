"""What searches would otherwise scan for. Each process reads a record once, and no write pays for an index."""

from typing import NamedTuple

from sqlalchemy import func, literal_column, select

from app.conduct.history import read_trial
from app.conduct.service import Service
from app.conduct.tables import allocations, audit

BLOCK = 512


class Stretch(NamedTuple):
    """Where, in one block of the audit log, an actor did one kind of thing."""

    action: str
    actor: str
    first: int
    last: int
    first_at: str
    last_at: str


def stretches(service: Service, trial: str) -> list[Stretch]:
    log, key = audit.c, f"{trial}/stretches"
    read_to, found = service.cache.get(key, (0, []))
    with service.database.read() as connection:
        if (counter := read_trial(connection, trial)["counter"]) > read_to:
            ends = (end(column) for column in (log.number, log.at) for end in (func.min, func.max))
            query = select(log.action, log.actor, *ends).where(
                log.trial == trial, log.number.between(read_to + 1, counter)
            )
            rows = connection.execute(query.group_by(literal_column(f"number / {BLOCK}"), log.action, log.actor))
            found = [*found, *(Stretch(*row) for row in rows)]
            service.cache[key] = counter, found
    return list(found)


def allocations_like(service: Service, trial: str, text: str, site: str | None) -> list[int]:
    """In order, the numbers of the allocations whose participant's id contains the text, in any letter case."""
    own, key, text = allocations.c, f"{trial}/ids", text.casefold()
    known: list[tuple[int, str, str]] = service.cache.get(key, [])
    query = select(own.number, own.participant, own.site).where(own.trial == trial).order_by(own.number)
    with service.database.read() as connection:
        new = connection.execute(query.where(own.number > (known[-1][0] if known else 0))).all()
    if new:
        known = service.cache[key] = [*known, *((number, name.casefold(), at) for number, name, at in new)]
    return [number for number, name, at in known if text in name and site in (None, at)]
