"""Outcomes in bulk. Each row stands or falls alone, and a correction is a new version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from pydantic import ValidationError
from sqlalchemy import BindParameter, bindparam, select

from app.conduct.allocations import allocations_of
from app.conduct.history import History, Record, changing, read_trial
from app.conduct.in_force import in_force
from app.conduct.inputs import Input, Name, Reason, Time, participant_key, problems
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.standing import Kind, end_of_follow_up, standing_events
from app.conduct.tables import allocations, events, outcomes
from app.design import Design
from app.errors import InputError, Problem

CHUNK = 500  # Rows to a transaction: allocations wait no longer than one takes.
CLOCK_SLACK = timedelta(days=1)

_IDS: BindParameter[list[str]] = bindparam("participants", expanding=True)
_KNOWN = (
    select(*allocations.c["participant_key", "participant", "site"])
    .filter_by(trial=bindparam("trial"))
    .where(allocations.c.participant_key.in_(_IDS))
)
_EVENTS = select(events).filter_by(trial=bindparam("trial")).where(events.c.participant.in_(_IDS))
_STORED = select(outcomes).filter_by(trial=bindparam("trial")).where(outcomes.c.participant.in_(_IDS))


class Outcome(Input):
    participant: Name
    endpoint: Name
    value: Any
    visit: Name | None = None
    observed_at: Time | None = None
    recorded_at: Time | None = None
    reason: Reason | None = None


@dataclass
class Receipt:
    """Each row sent is counted exactly once."""

    new: list[int] = field(default_factory=list)
    corrected: list[int] = field(default_factory=list)
    unchanged: int = 0
    rejected: dict[int, str] = field(default_factory=dict)

    @property
    def accepted(self) -> int:
        return len(self.new) + len(self.corrected)

    def reject(self, index: int, error: InputError) -> None:
        self.rejected[index] = "; ".join(map(str, error.problems))


@dataclass
class _Transfer:
    design: Design
    confirm: bool
    notes: dict[str, str]
    receipt: Receipt = field(default_factory=Receipt)
    latest: dict[tuple[str, str], Record] = field(default_factory=dict)
    """By participant and series."""

    def key(self, participant: str, endpoint: str, visit: str | None) -> tuple[str, str]:
        return participant, self.design.endpoints[endpoint].series_at(endpoint, visit)


def post_outcomes(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    rows: Sequence[object],
    dry_run: bool = False,
    source: str | None = None,
    confirm: bool = True,
) -> Receipt:
    """Commits in chunks. After an interruption, send everything again: what was stored counts as unchanged.

    `source` is noted in each audit entry. Without `confirm`, an unchanged value is not stored again for its later time.
    """
    with service.database.read() as connection:
        design = in_force(service, connection, read_trial(connection, trial)).design
    transfer = _Transfer(design, confirm, {"source": source} if source else {})
    for start in range(0, len(rows), CHUNK):
        chunk = {}
        for index, raw in enumerate(rows[start : start + CHUNK], start):
            try:
                chunk[index] = _read(design, raw)
            except InputError as error:
                transfer.receipt.reject(index, error)
        with (_rehearsing if dry_run else changing)(service, trial, actor) as history:
            _store_chunk(history, transfer, chunk)
        if not dry_run:
            transfer.latest.clear()
    return transfer.receipt


@contextmanager
def _rehearsing(service: Service, trial: str, actor: Actor) -> Iterator[History]:
    """A history that is never written."""
    with service.database.read() as connection:
        yield History(service, connection, read_trial(connection, trial), actor)


def _read(design: Design, raw: object) -> Outcome:
    try:
        outcome = Outcome.model_validate(raw)
    except ValidationError as error:
        raise InputError(*problems(error.errors())) from None
    value, endpoint = design.checked_outcome(outcome.endpoint, outcome.value), design.endpoints[outcome.endpoint]
    visit = endpoint.visit_of(endpoint.series_at(outcome.endpoint, outcome.visit)) or outcome.visit
    return outcome.model_copy(update={"value": value, "visit": visit})


def _store_chunk(history: History, transfer: _Transfer, chunk: dict[int, Outcome]) -> None:
    connection, receipt, latest = history.connection, transfer.receipt, transfer.latest
    trial, sent = history.trial["id"], {each.participant: participant_key(each.participant) for each in chunk.values()}
    with history.service.database.planned_afresh(connection):
        found = connection.execute(_KNOWN, {"trial": trial, "participants": list(sent.values())})
        known = {key: name for key, name, site in found if history.actor.site in (None, site)}
        keys = {"trial": trial, "participants": list(known.values())}
        standing = standing_events(connection.execute(_EVENTS, keys).mappings())
        stored = connection.execute(_STORED, keys).mappings().all()
    for row in sorted(stored, key=lambda row: -row["entry"]):
        if row["endpoint"] in transfer.design.endpoints:  # An amendment may have come between two chunks.
            latest.setdefault(transfer.key(row["participant"], row["endpoint"], row["visit"]), row)
    for index, as_sent in chunk.items():
        name = known.get(sent[as_sent.participant])
        outcome = as_sent if name in (None, as_sent.participant) else as_sent.model_copy(update={"participant": name})
        key = transfer.key(outcome.participant, outcome.endpoint, outcome.visit)
        old, own = latest.get(key), standing.get(outcome.participant, ())
        same = old is not None and old["value"] == outcome.value
        try:
            if name is None:
                raise InputError(Problem(f"{outcome.participant!r} has not been randomized", "participant"))
            _check_times(outcome, history.now)
            if own and not same:
                _check_consent(outcome, own, old)
                _check_days(history, outcome, own, old)
            if old is not None:
                _check_replaces(outcome, old, same)
        except InputError as error:
            receipt.reject(index, error)
            continue
        if same:
            receipt.unchanged += 1
        else:
            (receipt.new if old is None else receipt.corrected).append(index)
        # A later confirmation of the same value is kept, so that a message from in between cannot replace it.
        if not same or (transfer.confirm and old and outcome.recorded_at and outcome.recorded_at > _recorded(old)):
            latest[key] = _add_version(history, outcome, old, same, transfer.notes)


def _check_times(outcome: Outcome, now: datetime) -> None:
    for name, moment in (("observed_at", outcome.observed_at), ("recorded_at", outcome.recorded_at)):
        if moment and moment > now + CLOCK_SLACK:
            raise InputError(Problem("it is in the future", name))


def _check_consent(outcome: Outcome, own: Sequence[Record], old: Record | None) -> None:
    """After follow-up has ended, a value can still be corrected, or sent late if it was observed before."""
    if any(event["kind"] == Kind.WITHDREW_DATA for event in own):
        raise InputError(Problem("the participant has withdrawn the use of their data", "participant"))
    if (ended := end_of_follow_up(own)) is None or outcome.value is None:
        return
    if outcome.observed_at > ended["happened_at"] if outcome.observed_at else old is None:
        cause = f"follow-up ended at {ended['happened_at'].isoformat()}, so this must be given, and no later than that"
        raise InputError(Problem(cause, "observed_at"))


def _check_days(history: History, outcome: Outcome, own: Sequence[Record], old: Record | None) -> None:
    """A time to event dates itself, so a feed's next contact cannot pass as a correction. Days may be rounded."""

    def days(value: Any) -> float:
        return float(value.get("days", 0)) if isinstance(value, dict) else 0

    if (ended := end_of_follow_up(own)) and days(outcome.value) > days(old and old["value"]):
        first = allocations_of(history, outcome.participant)[0]
        if days(outcome.value) > (followed := (ended["happened_at"] - first["randomized_at"]) / timedelta(days=1)) + 1:
            raise InputError(Problem(f"follow-up ended at day {followed:.0f}, so it cannot be later", "value"))


def _check_replaces(outcome: Outcome, old: Record, same: bool) -> None:
    if outcome.visit and old["visit"] and outcome.visit != old["visit"]:
        cause = f"{outcome.endpoint} is measured once, and this participant has it at the visit {old['visit']!r}"
        raise InputError(Problem(cause, "visit"))
    if not same and outcome.recorded_at and outcome.recorded_at < _recorded(old):
        raise InputError(Problem(f"the stored value is newer, from {_recorded(old).isoformat()}", "recorded_at"))


def _recorded(row: Record) -> datetime:
    moment: datetime = row["recorded_at"] or row["received_at"]
    return moment


def _add_version(history: History, outcome: Outcome, old: Record | None, same: bool, notes: dict[str, str]) -> Record:
    if old is None:
        history.begin("outcome.recorded", reason=outcome.reason, **notes)
    else:
        action = "outcome.confirmed" if same else "outcome.corrected"
        history.begin(action, reason=outcome.reason, old=old["value"], **notes)
    history.keep(outcomes=history.trial["outcomes"] + 1)
    row = {
        "participant": outcome.participant,
        "endpoint": outcome.endpoint,
        "visit": outcome.visit or (old["visit"] if old else ""),
        "version": old["version"] + 1 if old else 1,
        "value": outcome.value,
        "observed_at": outcome.observed_at,
        "recorded_at": outcome.recorded_at,
        "received_at": history.now,
    }
    return history.add(outcomes, row)
