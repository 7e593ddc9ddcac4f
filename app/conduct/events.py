"""What is learnt about a participant after randomization. The allocation stands: an event is only ever added."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Select, select

from app.conduct import envelopes
from app.conduct.allocations import allocations_of
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import History, Record, changing
from app.conduct.in_force import in_force
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.standing import Kind, standing_of
from app.conduct.tables import events
from app.errors import InputError, Problem


def flag_error(
    service: Service, *, actor: Actor, trial: str, participant: str, reason: str, duplicate_of: str | None = None
) -> dict[str, Any]:
    """Randomized in error. Of one person's two randomizations the first stands, and the second is the duplicate."""
    with changing(service, trial, actor) as history:
        first = find_participant(history, participant)[0]
        if duplicate_of is None:
            return add_event(history, first, Kind.IN_ERROR, reason)
        other = allocations_of(history, duplicate_of)
        if not other or actor.site not in (None, other[0]["site"]):
            cause = f"{duplicate_of!r} has not been randomized{' at this site' * bool(actor.site)}"
            raise InputError(Problem(cause, "duplicate_of"))
        if other[0]["randomized_at"] > first["randomized_at"] or other[0]["number"] == first["number"]:
            raise InputError(Problem("the first randomization stands, so flag the later one", "duplicate_of"))
        return add_event(history, first, Kind.DUPLICATE, reason, {"duplicate_of": other[0]["participant"]})


def correct_factors(
    service: Service, *, actor: Actor, trial: str, participant: str, factors: Mapping[str, object], reason: str
) -> dict[str, Any]:
    """Keep the true values beside those that the participant was randomized by."""
    with changing(service, trial, actor) as history:
        first, current = find_participant(history, participant)[0], in_force(service, history.connection, history.trial)
        old = {**current.earlier_factors, **first["factors"]}
        for event in standing_of(history, first):
            old |= event["details"].get("factors", {})
        new = current.design.checked_factors(old | dict(factors))
        if not (changed := {name: value for name, value in new.items() if value != old[name]}):
            raise ConflictError("The participant has these values already.")
        details = {"factors": changed, "old": {name: old[name] for name in changed}}
        return add_event(history, first, Kind.FACTORS_CORRECTED, reason, details)


def withdraw(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    participant: str,
    of: Literal["treatment", "follow_up", "data"],
    reason: str,
    happened_at: datetime | None = None,
) -> dict[str, Any]:
    """No kind of withdrawal becomes an outcome."""
    with changing(service, trial, actor) as history:
        first = find_participant(history, participant)[0]
        if happened_at and not first["randomized_at"] <= happened_at <= history.now:
            raise InputError(Problem("it must lie between the randomization and now", "happened_at"))
        return add_event(history, first, Kind(f"withdrew_{of}"), reason, happened_at=happened_at)


def retract(service: Service, *, actor: Actor, trial: str, participant: str, event: int, reason: str) -> dict[str, Any]:
    """A flag, a correction, a withdrawal or a further envelope was recorded by mistake. Both stay on the record."""
    with changing(service, trial, actor) as history:
        first = find_participant(history, participant)[0]
        own = standing_of(history, first)
        details = next((row["details"] for row in own if row["entry"] == event and Kind(row["kind"]).retractable), None)
        if details is None:
            raise ConflictError(f"The participant has no flag, correction or withdrawal {event} that stands.")
        if details.get("kit") and any(row["details"].get("after") == details["kit"] for row in own):
            raise ConflictError("A further kit has followed this envelope's, so it cannot be retracted.")
        retraction = add_event(history, first, Kind.RETRACTION, reason, {"event": event})
        if "envelope" in details:
            envelopes.take_back(history, details["envelope"])
        return retraction


def find_participant(history: History, participant: str) -> list[Record]:
    """Their allocations. To a site, another site's participant does not exist."""
    rows = allocations_of(history, participant)
    if not rows or history.actor.site not in (None, rows[0]["site"]):
        raise NotFoundError(f"There is no participant {participant!r}{' at this site' * bool(history.actor.site)}.")
    return rows


def add_event(
    history: History,
    allocation: Record,
    kind: Kind,
    reason: str,
    details: Mapping[str, Any] | None = None,
    happened_at: datetime | None = None,
    **notes: str,
) -> dict[str, Any]:
    participant = allocation["participant"]
    if kind.once and any(row["kind"] == kind for row in standing_of(history, allocation)):
        raise ConflictError(f"This is on participant {participant}'s record already.")
    history.begin(f"participant.{kind}", **notes)
    row = {"participant": participant, "site": allocation["site"], "kind": kind.value, "details": details or {}}
    row |= {"happened_at": happened_at or history.now, "at": history.now, "actor": history.actor.label}
    return history.add(events, row | {"reason": reason})


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    query = select(events).filter_by(trial=trial)
    return query.filter_by(site=actor.site) if actor.site else query
