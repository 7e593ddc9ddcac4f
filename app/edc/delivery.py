"""A table's outcomes, handed to the one outcome action, with an account of what became of each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from app.conduct.history import read_trial, trial_time
from app.conduct.in_force import in_force
from app.conduct.inputs import participant_key
from app.conduct.outcomes import Receipt, post_outcomes
from app.conduct.roles import Actor
from app.conduct.screening import Screen
from app.conduct.service import Service
from app.conduct.tables import allocations, audit, outcomes
from app.design import Design
from app.edc import values
from app.edc.cells import Absence
from app.edc.fields import Fields, Series, Value

MAX_LISTED = {"new": 1000, "changed": 10_000, "refused": 10_000, "unmatched": 10_000}
BATCH_VALUES, BATCH_PARTICIPANTS = 5000, 500
STALE = "a newer file has been imported, so this one corrects nothing; if it is the newer, say when it was exported"
PRESUMED = "an event is stored, and this file of changes does not say that its date was removed"
TWIN = "another record's id differs only in letter case or Unicode form, so this one is not read; correct it"
WITHHELD = "the cause may name the treatment, so only the sender and the unblinded roles see it"

Target = tuple[str, str | None]
"""An endpoint and a visit."""


class Trial(NamedTuple):
    """What reading needs to know of a live trial."""

    id: str
    design: Design
    calendar: values.Calendar
    now: datetime
    test: bool
    ids: dict[str, str]
    """By `participant_key`."""

    @classmethod
    def read(cls, service: Service, trial: str) -> "Trial":
        latest_first = select(*allocations.c["participant", "randomized_at"]).order_by(allocations.c.number.desc())
        with service.database.read() as connection:
            row = read_trial(connection, trial)
            design, now = in_force(service, connection, row).design, trial_time(service, row)
            randomized: dict[str, datetime] = dict(connection.execute(latest_first.filter_by(trial=trial)).all())
        ids = {participant_key(name): name for name in randomized}
        return cls(trial, design, values.Calendar(randomized, now), now, row["mode"] == "test", ids)

    def twins(self, ids: Iterable[str]) -> dict[str, None]:
        """Two spellings in one source may be two people, so only the trial's own spelling is trusted."""
        keys = {name: participant_key(name) for name in dict.fromkeys(ids)}
        counts = Counter(keys.values())
        return {name: None for name, key in keys.items() if counts[key] > 1 and name not in self.calendar.randomized}

    def spelled(self, participant: str) -> str:
        """As the trial has the id, if it does."""
        return self.ids.get(participant_key(participant), participant)


class Sent(NamedTuple):
    participant: str
    target: Target
    found: Value


@dataclass
class Account:
    """Each value is counted once: as new, changed, unchanged or refused."""

    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(["unchanged", *MAX_LISTED], 0))
    lists: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: {name: [] for name in MAX_LISTED})

    def add(self, result: str, sent: Sent, cause: object = None) -> None:
        self.counts[result] += 1
        if self.counts[result] <= MAX_LISTED.get(result, 0):
            (endpoint, visit), found = sent.target, sent.found
            who = {"participant": sent.participant[:128] or None, "endpoint": endpoint or None, "visit": visit}
            what = {"cause": str(cause)} if cause else {"value": found.value}
            self.lists[result].append({"row": found.line or None, "column": found.column or None, **who, **what})


@dataclass(frozen=True)
class Delivery:
    service: Service
    actor: Actor
    trial: Trial
    source: str
    """For the audit log."""
    as_of: datetime
    """When the values were current, for those that have no time of their own."""
    dry_run: bool = False
    stale: bool = False
    """Whether a newer file has come before it."""
    reconcile: bool = False
    """Whether to list the stored values that the table lacks."""
    clear_blanks: bool = False
    """Whether a participant's empty cell takes a stored value back."""
    only_own: bool = False
    """Whether nothing is taken back that another sender stored."""

    def deliver(self, fields: Fields, found: dict[Target, Series], strays: Sequence[Value]) -> dict[str, Any]:
        """The report: `counts`, and the lists as `details`."""
        account, roster = Account(), fields.roster()
        for stray in strays:
            account.add("refused", Sent("", ("", None), stray), stray.value)
        given = (name for series in found.values() for name in series)
        names = list(dict.fromkeys([*roster, *given, *(self.trial.calendar.randomized if self.reconcile else ())]))
        # A look may fall due midway. It must not see only the deaths, because a file happens to list them first.
        names.sort(key=lambda name: self.trial.calendar.randomized.get(name, self.trial.now))
        # By participant, because the action reads all that is stored about those in each of its chunks.
        size = min(BATCH_PARTICIPANTS, BATCH_VALUES // (len(found) or 1) + 1)
        for start in range(0, len(names), size):
            self._post(list(self._sendable(names[start : start + size], roster, found, account)), account)
        total = sum(account.counts.values()) - account.counts["unmatched"]
        for rows in account.lists.values():
            rows.sort(key=lambda row: row["row"] or 0)
        counts = {"rows": len(fields.table.lines), "participants": len(roster), "values": total, **account.counts}
        return {"counts": counts, "details": account.lists | {"notes": list(fields.notes)}}

    def _sendable(
        self, names: list[str], roster: dict[str, int], found: dict[Target, Series], account: Account
    ) -> Iterator[Sent]:
        cells = [(name, target, series.get(name)) for name in names for target, series in found.items()]
        compares = self.reconcile or self.clear_blanks
        doubtful = {n for n, _, each in cells if (each.presumed or each.value is Absence.CLEARED if each else compares)}
        stored = self._stored(doubtful) if doubtful else {}
        for name, target, cell in cells:
            old, sender = stored.get((name, target), (None, None))
            if cell is None or cell.value is Absence.CLEARED:
                taken_back = Sent(name, target, (cell or Value(None, roster.get(name, 0), "")).becomes(None))
                may = not self.only_own or sender == self.actor.label
                if old is not None and may and (cell or (self.clear_blanks and name in roster)):
                    yield taken_back
                elif old is not None and self.reconcile:
                    lacking = "its cell is empty" if name in roster else "the participant is absent"
                    account.add("unmatched", taken_back, f"a value is stored, but {lacking}")
            elif isinstance(cell.value, ValueError):
                account.add("refused", Sent(name, target, cell), cell.value)
            elif cell.presumed and (old["event"] if isinstance(old, dict) else old):
                account.add("refused", Sent(name, target, cell), PRESUMED)
            else:
                yield Sent(name, target, cell)

    def _stored(self, names: set[str]) -> dict[tuple[str, Target], tuple[Any, str]]:
        """The latest values, each with its sender."""
        its_entry = (audit.c.trial == outcomes.c.trial) & (audit.c.number == outcomes.c.entry)
        query = select(*outcomes.c["entry", "participant", "endpoint", "visit", "value"], audit.c.actor)
        query = query.join_from(outcomes, audit, its_entry).where(outcomes.c.trial == self.trial.id)
        with self.service.database.read() as connection:
            rows: list[Any] = sorted(connection.execute(query.where(outcomes.c.participant.in_(names))))
        with_visits = {name for name, endpoint in self.trial.design.endpoints.items() if endpoint.visits}
        return {
            (who, (name, visit if name in with_visits else None)): (value, sender)
            for _, who, name, visit, value, sender in rows
        }

    def _post(self, batch: list[Sent], account: Account) -> None:
        if self.stale:
            barred = {index for index in self._receipt(batch, True).corrected if not batch[index].found.recorded_at}
            for index in barred:
                account.add("refused", batch[index], STALE)
            batch = [sent for index, sent in enumerate(batch) if index not in barred]
        receipt = self._receipt(batch, self.dry_run)
        account.counts["unchanged"] += receipt.unchanged
        for result, indices in (("new", receipt.new), ("changed", receipt.corrected)):
            for index in indices:
                account.add(result, batch[index])
        for index, cause in receipt.rejected.items():
            account.add("refused", batch[index], cause)

    def _receipt(self, batch: list[Sent], dry_run: bool) -> Receipt:
        rows = [
            {
                "participant": name,
                "endpoint": endpoint,
                "visit": visit,
                "value": found.value,
                "observed_at": found.observed_at,
                "recorded_at": found.recorded_at or self.as_of,
            }
            for name, (endpoint, visit), found in batch
        ]
        # A file's own date says nothing new about a value, and a daily export would otherwise store each one again.
        confirm = all(sent.found.recorded_at for sent in batch)
        options: dict[str, Any] = {"dry_run": dry_run, "source": self.source, "confirm": confirm}
        return post_outcomes(self.service, actor=self.actor, trial=self.trial.id, rows=rows, **options)


def without_values(details: dict[str, Any], screen: Screen) -> dict[str, Any]:
    """For a blinded reader who did not send the file. A dose received, for one, would tell the arm."""

    def screened(row: dict[str, Any]) -> dict[str, Any]:
        quotes_an_arm = "cause" in row and not screen.shows(row)
        return {key: row[key] for key in row.keys() - {"value"}} | ({"cause": WITHHELD} if quotes_an_arm else {})

    return details | {name: list(map(screened, details[name])) for name in MAX_LISTED}
