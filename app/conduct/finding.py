"""Finding participants by a part of their id."""

from sqlalchemy import select

from app.conduct.inputs import participant_key
from app.conduct.service import Service
from app.conduct.tables import allocations


def allocations_like(
    service: Service, trial: str, text: str, site: str | None, after: int | None, limit: int
) -> list[int]:
    """The numbers of the newest allocations whose participant's id contains the text, in any letter case."""
    own = allocations.c
    like = own.participant_key.contains(participant_key(text), autoescape=True)
    query = select(own.number).where(own.trial == trial, like)
    query = query if site is None else query.where(own.site == site)
    order = own.number if site else own.number + 0  # The sum makes it scan the narrow index, not the rows by number.
    query = query if after is None else query.where(order < after)
    with service.database.read() as connection:
        return list(connection.scalars(query.order_by(order.desc()).limit(limit)))
