"""A participant's blinded treatment: another kit of it, and breaking its code in an emergency."""

from typing import Any

from sqlalchemy import select

from app.conduct import stock
from app.conduct.errors import ConflictError
from app.conduct.events import add_event, find_participant
from app.conduct.history import changing
from app.conduct.in_force import in_force
from app.conduct.kits import find_kits
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import require_confirmed
from app.conduct.standing import WITHDRAWALS, Kind, standing_of
from app.conduct.tables import envelopes


def issue_kit(
    service: Service, *, actor: Actor, trial: str, participant: str, after: str | None, reason: str
) -> tuple[dict[str, Any], bool]:
    """A kit of the same arm as the kit `after`, which is damaged, lost or used up, and whether it is new.

    Naming the old kit makes a retry harmless. `after` is None for a participant who came here without a kit.
    """
    with changing(service, trial, actor) as history:
        rows, current = find_participant(history, participant), in_force(service, history.connection, history.trial)
        if current.design.blinding != "double":
            raise ConflictError("Only a double-blind trial has kits.")
        participant, own = rows[0]["participant"], standing_of(history, rows[0])
        for event in own:
            if event["kind"] == Kind.KIT_ISSUED and event["details"]["after"] == after:
                return dict(event), False
        if any(event["kind"] in WITHDRAWALS for event in own):
            raise ConflictError(f"Participant {participant} has withdrawn.")
        held = find_kits(history, [after], "after") if after else [row for row in rows if row["arm"] and not row["kit"]]
        if not held or held[0]["participant"] != participant:
            raise ConflictError(f"Name in `after` the kit of participant {participant} that this one follows.")
        shelf = stock.next_kits(history, current.design, current.sites[rows[0]["site"]])[held[0]["arm"]]
        if not shelf:
            raise ConflictError("No kit can be given out at present. Ask the trial's coordinator.")
        event = add_event(history, rows[0], Kind.KIT_ISSUED, reason, {"after": after, "kit": shelf[0]["code"]})
        stock.dispense(history, shelf[0], participant)
        stock.warn_if_low(history, current.design, rows[0]["site"], shelf)
        return event, True


def break_code(service: Service, *, actor: Actor, trial: str, participant: str, reason: str) -> dict[str, Any]:
    """One participant's arms, at once and with nobody's approval. They are answered only once this is on record."""
    with changing(service, trial, actor) as history:
        require_confirmed(history)
        rows = [row for row in find_participant(history, participant) if row["arm"]]
        opened = [event["details"].get("envelope", 0) for event in standing_of(history, rows[0])]
        query = select(*envelopes.c["domain", "number", "arm"]).filter_by(trial=trial).order_by(envelopes.c.number)
        besides = history.connection.execute(query.where(envelopes.c.number.in_(opened))).mappings().all()
        add_event(history, rows[0], Kind.UNBLINDED, reason)
    assignments = [{name: row[name] for name in ("domain", "line", "number", "arm")} for row in rows]
    found = {"participant": rows[0]["participant"], "arm": rows[-1]["arm"], "at": history.now}
    return found | {"assignments": assignments, "envelopes": list(map(dict, besides))}
