"""The outcomes that are due and have not come, by site."""

from collections import Counter
from datetime import timedelta
from typing import Any

from app.conduct.cuts import read_rows
from app.conduct.history import read_trial, trial_time
from app.conduct.in_force import in_force
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.standing import end_of_follow_up, exclusion, standing_events
from app.stats.endpoints import Endpoint


def overdue(service: Service, *, actor: Actor, trial: str) -> list[dict[str, Any]]:
    """By site, the oldest first. Somebody at a site sees only their own. Nothing here depends on an arm."""
    with service.database.read() as connection:
        row = read_trial(connection, trial)
        design, now = in_force(service, connection, row).design, trial_time(service, row)
        rows = read_rows(connection, trial, row["counter"])
    latest = {}
    for each in (each for each in rows.reported if each["endpoint"] in design.endpoints):
        series = design.endpoints[each["endpoint"]].series_at(each["endpoint"], each["visit"] or None)
        latest[each["participant"], series] = each["value"]
    standing = standing_events(rows.events)
    released = {name for name, own in standing.items() if exclusion(design, own) or end_of_follow_up(own)}
    first = {each["participant"]: each for each in reversed(rows.allocated)}
    followed = [each for name, each in first.items() if name not in released and actor.site in (None, each["site"])]
    found = []
    for name, endpoint in design.endpoints.items():
        for series, part in endpoint.series(name).items():
            for each in followed if part.due_days is not None else ():
                due, key = each["randomized_at"] + timedelta(days=part.due_days or 0), (each["participant"], series)
                if due < now and not (key in latest and _is_final(part, latest[key])):
                    what = {"participant": each["participant"], "endpoint": name, "visit": endpoint.visit_of(series)}
                    found.append({"site": each["site"], **what, "due_at": due, "days": (now - due).days})
    return sorted(found, key=lambda each: (each["site"], each["due_at"], each["participant"]))


def by_site(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    counts, oldest = Counter(each["site"] for each in items), {each["site"]: each["days"] for each in reversed(items)}
    return [{"site": site, "outcomes": count, "most_days": oldest[site]} for site, count in counts.items()]


def _is_final(endpoint: Endpoint, value: Any) -> bool:
    """A value that is reported as missing is not waited for. A time to event is, until its follow-up is whole."""
    return value is None or bool(endpoint.complete(*endpoint.numbers(value)))
