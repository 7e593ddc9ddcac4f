"""What a participant's events mean for their data, under the design's `conduct`."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto

from sqlalchemy import select

from app.conduct.history import History, Record
from app.conduct.tables import events
from app.design import Design


class Kind(StrEnum):
    IN_ERROR = auto()
    DUPLICATE = auto()
    ENVELOPE_OPENED = auto()  # Beside an allocation that is on record.
    FACTORS_CORRECTED = auto()
    WITHDREW_TREATMENT = auto()
    WITHDREW_FOLLOW_UP = auto()
    WITHDREW_DATA = auto()
    RETRACTION = auto()
    KIT_ISSUED = auto()
    UNBLINDED = auto()

    @property
    def retractable(self) -> bool:
        return self.once or self in (Kind.FACTORS_CORRECTED, Kind.ENVELOPE_OPENED)

    @property
    def once(self) -> bool:
        return self in (Kind.IN_ERROR, Kind.DUPLICATE, *WITHDRAWALS)


WITHDRAWALS = (Kind.WITHDREW_TREATMENT, Kind.WITHDREW_FOLLOW_UP, Kind.WITHDREW_DATA)


def standing_events(rows: Iterable[Record]) -> dict[str, list[Record]]:
    """By participant, oldest first, the events that have not been retracted."""
    standing: dict[str, list[Record]] = {}
    for row in sorted(rows, key=lambda row: row["entry"]):
        own = standing.setdefault(row["participant"], [])
        if row["kind"] == Kind.RETRACTION:
            own[:] = [each for each in own if each["entry"] != row["details"]["event"]]
        else:
            own.append(row)
    return standing


def standing_of(history: History, allocation: Record) -> list[Record]:
    """The standing events of the participant who has this allocation."""
    participant = allocation["participant"]
    query = select(events).filter_by(trial=history.trial["id"], participant=participant)
    return standing_events(history.connection.execute(query).mappings()).get(participant, [])


def exclusion(design: Design, own: Sequence[Record]) -> Record | None:
    """The event that keeps the participant's outcomes out of analyses, if there is one."""
    excluding = {
        Kind.DUPLICATE: True,
        Kind.IN_ERROR: design.conduct.randomized_in_error == "excluded",
        Kind.WITHDREW_DATA: design.conduct.withdrawn_data == "excluded",
    }
    # Where an envelope came first, the allocation on record is the duplicate.
    return next((row for row in own if excluding.get(row["kind"]) or row["details"].get("came_first")), None)


def end_of_follow_up(own: Sequence[Record]) -> Record | None:
    ends = [row for row in own if row["kind"] in (Kind.WITHDREW_FOLLOW_UP, Kind.WITHDREW_DATA)]
    return min(ends, key=lambda row: row["happened_at"], default=None)
