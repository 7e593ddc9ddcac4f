"""Paged reading. A page starts after a key, so its cost does not grow with its depth."""

from typing import Any

from sqlalchemy import ColumnElement, Select

from app.conduct.service import Service


def page(
    service: Service,
    query: Select[*tuple[Any, ...]],
    key: ColumnElement[Any],
    after: int | str | None,
    limit: int,
    *,
    newest_first: bool = False,
) -> dict[str, Any]:
    """Up to `limit` rows as `items`, and as `next` the key to pass as `after` for more, if there are any."""
    if after is not None:
        query = query.where(key < after if newest_first else key > after)
    with service.database.read() as connection:
        rows = connection.execute(query.order_by(key.desc() if newest_first else key).limit(limit + 1)).mappings().all()
    return {"items": [dict(row) for row in rows[:limit]], "next": rows[limit - 1][key] if len(rows) > limit else None}
