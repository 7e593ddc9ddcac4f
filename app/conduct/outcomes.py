"""Outcomes in bulk. Each row stands or falls alone, and a correction is a new version."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, ValidationError
from sqlalchemy import BindParameter, bindparam, select

from app.conduct.history import History, Record, changing, read_trial
from app.conduct.in_force import in_force
from app.conduct.inputs import Input, Name, Reason, problems
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import allocations, outcomes
from app.design import Design
from app.errors import InputError, Problem

CHUNK = 500  # Rows to a transaction: allocations wait no longer than one takes.
CLOCK_SLACK = timedelta(days=1)

_IDS: BindParameter[list[str]] = bindparam("participants", expanding=True)
_KNOWN = (
    select(allocations.c.participant).filter_by(trial=bindparam("trial")).where(allocations.c.participant.in_(_IDS))
)
_STORED = select(outcomes).filter_by(trial=bindparam("trial")).where(outcomes.c.participant.in_(_IDS))


def _plausible(moment: datetime) -> datetime:
    if not 1900 < moment.year < 9000:
        raise ValueError(f"the year {moment.year} is not plausible")
    return moment.astimezone(UTC)


Time = Annotated[AwareDatetime, AfterValidator(_plausible)]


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

    accepted: int = 0
    unchanged: int = 0
    rejected: dict[int, str] = field(default_factory=dict)

    def reject(self, index: int, error: InputError) -> None:
        self.rejected[index] = "; ".join(map(str, error.problems))


def post_outcomes(service: Service, *, actor: Actor, trial: str, rows: Sequence[object]) -> Receipt:
    """Commits in chunks. After an interruption, send everything again: what was stored counts as unchanged."""
    with service.database.read() as connection:
        design = in_force(service, connection, read_trial(connection, trial)).design
    receipt = Receipt()
    for start in range(0, len(rows), CHUNK):
        chunk = {}
        for index, raw in enumerate(rows[start : start + CHUNK], start):
            try:
                chunk[index] = _read(design, raw)
            except InputError as error:
                receipt.reject(index, error)
        with changing(service, trial, actor) as history:
            _store_chunk(history, chunk, receipt)
    return receipt


def _read(design: Design, raw: object) -> Outcome:
    try:
        outcome = Outcome.model_validate(raw)
    except ValidationError as error:
        raise InputError(*problems(error.errors())) from None
    return outcome.model_copy(update={"value": design.checked_outcome(outcome.endpoint, outcome.value)})


def _store_chunk(history: History, chunk: dict[int, Outcome], receipt: Receipt) -> None:
    keys = {"trial": history.trial["id"], "participants": list({each.participant for each in chunk.values()})}
    known = set(history.connection.scalars(_KNOWN, keys))
    stored = sorted(history.connection.execute(_STORED, keys).mappings(), key=lambda row: row["entry"])
    latest: dict[tuple[str, str], Record] = {(row["participant"], row["endpoint"]): row for row in stored}
    for index, outcome in chunk.items():
        key = (outcome.participant, outcome.endpoint)
        old = latest.get(key)
        same = old is not None and old["value"] == outcome.value
        try:
            if outcome.participant not in known:
                raise InputError(Problem(f"{outcome.participant!r} has not been randomized", "participant"))
            _check_times(outcome, history.now)
            if old is not None:
                _check_replaces(outcome, old, same)
        except InputError as error:
            receipt.reject(index, error)
            continue
        receipt.unchanged += same
        receipt.accepted += not same
        # A later confirmation of the same value is kept, so that a message from in between cannot replace it.
        confirms = old is not None and outcome.recorded_at is not None and outcome.recorded_at > _recorded(old)
        if not same or confirms:
            latest[key] = _add_version(history, outcome, old, same)


def _check_times(outcome: Outcome, now: datetime) -> None:
    for name, moment in (("observed_at", outcome.observed_at), ("recorded_at", outcome.recorded_at)):
        if moment and moment > now + CLOCK_SLACK:
            raise InputError(Problem("it is in the future", name))


def _check_replaces(outcome: Outcome, old: Record, same: bool) -> None:
    if outcome.visit and old["visit"] and outcome.visit != old["visit"]:
        cause = f"{outcome.endpoint} is measured once, and this participant has it at the visit {old['visit']!r}"
        raise InputError(Problem(cause, "visit"))
    if not same and outcome.recorded_at and outcome.recorded_at < _recorded(old):
        raise InputError(Problem(f"the stored value is newer, from {_recorded(old).isoformat()}", "recorded_at"))


def _recorded(row: Record) -> datetime:
    moment: datetime = row["recorded_at"] or row["received_at"]
    return moment


def _add_version(history: History, outcome: Outcome, old: Record | None, same: bool) -> Record:
    if old is None:
        history.begin("outcome.recorded", reason=outcome.reason)
    else:
        history.begin("outcome.confirmed" if same else "outcome.corrected", reason=outcome.reason, old=old["value"])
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
