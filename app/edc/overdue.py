"""The outcomes that are due and have not come, by site."""

from typing import Any

from sqlalchemy import func, select

from app.conduct.digests import caught_up, due_series
from app.conduct.history import read_trial, trial_time
from app.conduct.in_force import design_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.digests import awaited


def overdue(
    service: Service, *, actor: Actor, trial: str, site: str | None, after: int | None, limit: int
) -> dict[str, Any]:
    """A page of them, by site and the oldest first, and as `sites` each site's count.

    Somebody at a site sees only their own. Nothing here depends on an arm.
    """
    own, start = awaited.c, after or 0
    with caught_up(service, trial) as (connection, digest):
        now = trial_time(service, read_trial(connection, trial))
        due = due_series(design_of(connection, trial, digest["design_version"]))
        late = [own.trial == trial, own.due_at < now, *([own.site == actor.site] if actor.site else [])]
        counts = select(own.site, func.count(), func.min(own.due_at)).where(*late).group_by(own.site).order_by(own.site)
        sites = [
            {"site": name, "outcomes": count, "most_days": (now - oldest).days}
            for name, count, oldest in connection.execute(counts)
        ]
        chosen = [each["site"] for each in sites if site in (None, each["site"])]
        columns = own["site", "due_at", "participant", "series"]
        query = select(*columns).where(*late, own.site.in_(chosen)).order_by(*columns)
        rows = connection.execute(query.offset(start).limit(limit + 1)).all()
    items = [
        {"site": at, "participant": participant, "endpoint": due[series][0], "visit": due[series][1]}
        | {"due_at": due_at, "days": (now - due_at).days}
        for at, due_at, participant, series in rows[:limit]
    ]
    return {"items": items, "next": start + limit if len(rows) > limit else None, "sites": sites}
