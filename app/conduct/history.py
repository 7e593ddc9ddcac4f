"""One ordered history per trial: every change takes the trial's lock and the next number, and is audited."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import orjson
from sqlalchemy import Column, Connection, Table, bindparam, func, select

from app.conduct import notices
from app.conduct.chain import entry_hash
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import audit, trials
from app.infra.prepared import Prepared, Write, run_together

Record = Mapping[Any, Any]

# The actions that a database lock refuses. A code break in an emergency is never refused.
_DATA, _EMERGENCY = ("participant.", "outcome.", "design.", "envelope.sealed"), "participant.unblinded"

_TRIAL = select(trials).where(trials.c.id == bindparam("trial"))
_READ = Prepared(_TRIAL)
_LOCK = Prepared(_TRIAL.with_for_update(key_share=True))  # FOR NO KEY UPDATE; SQLite has locked the whole file.
_UPDATE = Prepared(trials.update().where(trials.c.id == bindparam("trial")))


def read_trial(connection: Connection, trial: str, *, lock: bool = False) -> Record:
    found = (_LOCK if lock else _READ).rows(connection, {"trial": trial})
    if not found:
        raise NotFoundError(f"There is no trial {trial!r}.")
    return found[0]


def trial_time(service: Service, trial: Record) -> datetime:
    """The time on the trial's clock. It never runs backwards, even if a server's does."""
    latest: datetime = trial["changed_at"]
    return max(latest, service.sources.now() + timedelta(days=trial["clock_days"]))


class History:
    """The changes of one transaction. `begin` opens an audit entry, which then vouches for each `add` and `change`.

    New rows are written when the transaction ends, so it cannot read them back.
    """

    def __init__(self, service: Service, connection: Connection, trial: Record, actor: Actor) -> None:
        self.service, self._connection, self.actor = service, connection, actor
        self.trial: dict[str, Any] = dict(trial)
        self.now = trial_time(service, trial)
        self.jobs: list[tuple[int, str]] = []
        self._entries: list[tuple[int, str, dict[str, Any]]] = []
        self._rows: dict[Table, list[dict[str, Any]]] = {}
        self._trial_changes: dict[str, Any] = {}
        self._deferred: list[Write] = []

    @property
    def connection(self) -> Connection:
        self._flush()
        return self._connection

    def _flush(self) -> None:
        if self._deferred:
            writes, self._deferred = self._deferred, []
            run_together(self._connection, writes)

    def defer(self, statement: Prepared, batch: Sequence[Record]) -> None:
        """Write this with the new rows, or before `connection` is next asked for. Never defer two writes of a row."""
        self._deferred.append((statement, batch))

    def begin(self, action: str, **notes: Any) -> None:
        if self.trial["locked_at"] and action.startswith(_DATA) and action != _EMERGENCY:
            raise ConflictError("The trial's database is locked.")
        self.keep(counter=self.trial["counter"] + 1, changed_at=self.now)
        # The salt stops a blinded reader from trying each arm against the hash.
        self._entries.append((self.trial["counter"], action, {"salt": secrets.token_hex(16), **notes}))

    def add(self, table: Table, row: dict[str, Any]) -> dict[str, Any]:
        """Add a row: one at most to a table in an entry."""
        number, _, content = self._entries[-1]
        row = {"trial": self.trial["id"], "entry": number, **row}
        self._rows.setdefault(table, []).append(row)
        content.setdefault("added", {})[str(table.name)] = row
        return row

    def added(self, table: Table) -> dict[str, Any] | None:
        """The row that the entry in hand adds to the table, which can still be altered."""
        row: dict[str, Any] | None = self._entries[-1][2].get("added", {}).get(table.name)
        return row

    def change(self, table: Table, row: Record, **values: Any) -> None:
        """Change a row that is stored already, in a table that is not append-only."""
        self._flush()
        self.defer_change(table, row, **values)
        self._flush()

    def defer_change(self, table: Table, row: Record, **values: Any) -> None:
        change = {"table": table.name, "entry": row["entry"], "old": {name: row[name] for name in values}}
        self._entries[-1][2].setdefault("changed", []).append(change | {"new": values})
        if table is trials:
            self.keep(**values)
        else:
            self.defer(_update(table), [values | {"of_trial": self.trial["id"], "of_entry": row["entry"]}])

    def next_number(self, column: Column[int]) -> int:
        """One more than the highest in the trial's stored rows."""
        highest = select(func.max(column)).where(column.table.c.trial == self.trial["id"])
        return (self.connection.scalar(highest) or 0) + 1

    def keep(self, **values: Any) -> None:
        """Set columns of the trial's row that need no entry of their own, such as running totals."""
        self.trial.update(values)
        self._trial_changes.update(values)

    def write(self) -> None:
        stamp = {"trial": self.trial["id"], "at": self.now.isoformat("T", "microseconds"), "actor": self.actor.label}
        for number, action, content in self._entries:
            entry = stamp | {"number": number, "action": action, "content": orjson.dumps(content).decode()}
            self.keep(head=entry_hash(self.trial["head"], entry))
            self._rows.setdefault(audit, []).append(entry | {"hash": self.trial["head"]})
            if action in notices.EVENTS:
                notices.announce(self.service, self.connection, self.trial, action, self.now)
        writes = [*self._deferred, *((_insert(table), rows) for table, rows in self._rows.items())]
        if self._trial_changes:
            writes.append((_UPDATE, [{"trial": self.trial["id"], **self._trial_changes}]))
        run_together(self._connection, writes)


@contextmanager
def changing(service: Service, trial: str, actor: Actor) -> Iterator[History]:
    """Lock the trial, commit what the block does, and only then tell the workers of its jobs."""
    with service.database.queue(trial), service.database.write() as connection:
        history = History(service, connection, read_trial(connection, trial, lock=True), actor)
        yield history
        history.write()
    for job, queue in history.jobs:
        service.broker.send(job, queue)


@cache
def _insert(table: Table) -> Prepared:
    return Prepared(table.insert())


@cache
def _update(table: Table) -> Prepared:
    return Prepared(table.update().filter_by(trial=bindparam("of_trial"), entry=bindparam("of_entry")))
