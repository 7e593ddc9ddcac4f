"""What the sites have recorded about participants, as a blinded reader away from the sites may see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from app.conduct.history import Record, read_trial
from app.conduct.in_force import design_of
from app.conduct.roles import Actor
from app.conduct.standing import Kind
from app.conduct.tables import events
from app.stats.endpoints.treatment import Treatment

WITHHELD = "Withheld, since its author may know the arm."


@dataclass(frozen=True)
class Screen:
    """By default it hides nothing."""

    reader: str = ""
    treatments: frozenset[str] = frozenset()
    """The endpoints that record what a participant was given."""
    open_label: bool = False
    code_breaks: Mapping[str, int] = field(default_factory=dict)
    """By participant, the entry of the first."""

    @classmethod
    def of(cls, connection: Connection, actor: Actor, trial: str) -> "Screen":
        if actor.unblinded or actor.site:
            return cls()
        design = design_of(connection, trial, read_trial(connection, trial)["design_version"])
        treatments = frozenset(name for name, endpoint in design.endpoints.items() if isinstance(endpoint, Treatment))
        query = select(events.c.participant, func.min(events.c.entry)).filter_by(trial=trial, kind=Kind.UNBLINDED)
        breaks = dict(connection.execute(query.group_by(events.c.participant)).all())
        return cls(actor.label, treatments, design.blinding == "open", breaks)

    def reason(self, text: str | None, *, participant: str, entry: int, author: str) -> str | None:
        """Somebody who knows the arm names it as a matter of course, as in "rash from the drug"."""
        knows = self.open_label or self.code_breaks.get(participant, entry) < entry
        return WITHHELD if text and knows and author != self.reader else text

    def event(self, row: Record) -> Record:
        reason = self.reason(row["reason"], participant=row["participant"], entry=row["entry"], author=row["actor"])
        return {**row, "reason": reason}

    def shows(self, outcome: Record) -> bool:
        return outcome["endpoint"] not in self.treatments
