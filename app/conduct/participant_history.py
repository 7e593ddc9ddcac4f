"""Everything on record about one participant, in order, as the reader may see it."""

from typing import Any

import orjson
from sqlalchemy import select

from app.conduct import allocations, events
from app.conduct.errors import NotFoundError
from app.conduct.roles import Actor
from app.conduct.screening import Screen
from app.conduct.service import Service
from app.conduct.tables import allocations as allocated
from app.conduct.tables import audit, outcomes


def history_of(service: Service, *, actor: Actor, trial: str, participant: str) -> list[dict[str, Any]]:
    """For each step: its audit entry's number, time, actor, action and reason, and the record that it made."""
    visible = allocations.visible_to(service, actor, trial).add_columns(allocated.c.entry.label("step"))
    others = (events.visible_to(actor, trial), select(outcomes).filter_by(trial=trial))
    with service.database.snapshot() as connection:
        rows = connection.execute(visible.where(allocations.are_of(participant))).mappings().all()
        if not rows:
            raise NotFoundError(f"There is no participant {participant!r}{' at this site' * bool(actor.site)}.")
        participant = rows[0]["participant"]
        records, screen = {row["step"]: row for row in rows}, Screen.of(connection, actor, trial)
        for query in others:
            records |= {
                row["entry"]: row for row in connection.execute(query.filter_by(participant=participant)).mappings()
            }
        entries = select(audit).filter_by(trial=trial).where(audit.c.number.in_(records)).order_by(audit.c.number)
        steps = []
        for entry in connection.execute(entries).mappings():
            record = {str(name): value for name, value in records[entry["number"]].items() if name not in _INTERNAL}
            if "endpoint" in record and not screen.shows(record):
                continue
            # The reason for entering an allocation may have been written by somebody unblinded.
            noted = orjson.loads(entry["content"]) if actor.unblinded or "origin" not in record else {}
            step = {name: entry[name] for name in ("at", "actor", "action")} | {"entry": entry["number"]}
            written = record.get("reason") or noted.get("reason")
            reason = screen.reason(written, participant=participant, entry=entry["number"], author=entry["actor"])
            steps.append(step | {"reason": reason, "record": record | ({"reason": reason} if "kind" in record else {})})
    return steps


_INTERNAL = {"trial", "entry", "step", "identity", "participant_key"}
