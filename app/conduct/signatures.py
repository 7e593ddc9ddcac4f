"""Electronic signatures. `sessions.confirm` proves who the actor is, and an action then signs in its transaction."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any

import orjson
from pydantic import BaseModel, Field
from sqlalchemy import Select, Table, select

from app.conduct.access import require_approved
from app.conduct.credentials import Credentials
from app.conduct.errors import ForbiddenError
from app.conduct.history import History, Record
from app.conduct.inputs import Input, Reasoned
from app.conduct.records import TABLES, Records
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.access import signatures


class Meaning(StrEnum):
    ACTIVATION = "I approve this design and open the trial"
    RELEASE = "I have reviewed this analysis and approve its release"
    LOWER_DOSE = "I approve this dose in place of the design's"
    AMENDMENT = "I approve this version of the design"
    LOCK = "I lock the database"
    UNLOCK_REQUEST = "I ask for the database to be unlocked"
    UNLOCK = "I agree to unlock the database"
    UNBLINDING = "I unblind the trial"
    ARM_LOCK = "I lock this arm's outcomes"
    ARM_UNLOCK_REQUEST = "I ask for this arm's outcomes to be unlocked"
    ARM_UNLOCK = "I agree to unlock this arm's outcomes"


# Those that a blinded reader sees. That a release was approved, or an arm locked, is a result.
OPEN_MEANINGS = frozenset(
    {Meaning.ACTIVATION, Meaning.AMENDMENT, Meaning.LOCK, Meaning.UNLOCK_REQUEST, Meaning.UNLOCK, Meaning.UNBLINDING}
)


class Signed(Input):
    signature: Credentials | None = Field(None, description="Required in a live trial")


class SignedReason(Reasoned, Signed):
    pass


class Signature(BaseModel):
    entry: int
    name: str
    account: str
    role: str
    at: datetime
    meaning: str
    record_table: str
    record_entry: int
    record_hash: str


def require_confirmed(history: History) -> None:
    """In a live trial, refuse all but a person who has just given their password again."""
    actor = history.actor
    if history.trial["mode"] == "test":
        return
    if actor.account is None:
        raise ForbiddenError("In a live trial a token is not enough for this. Log in as a person.")
    if not actor.confirmed:
        raise ForbiddenError("In a live trial this needs your password again, as `signature`.")
    require_approved(actor)


def sign(history: History, meaning: Meaning, table: Table, row: Record) -> None:
    """Sign a whole row of an append-only table, in the open audit entry. A test trial may go unsigned."""
    require_confirmed(history)
    actor = history.actor
    if actor.confirmed:
        if not actor.may_sign:
            raise ForbiddenError("The first signature of a session needs a code too, as `signature.code`.")
        whole = {str(column.name): row.get(column.name) for column in table.c}
        signer = {"account": actor.account, "name": actor.name, "role": actor.role, "at": history.now}
        record = {"record_table": table.name, "record_entry": row["entry"], "record_hash": record_hash(whole)}
        history.add(signatures, signer | {"meaning": meaning.value} | record)


def record_hash(row: Record) -> str:
    """SHA-256 of the row as compact JSON with sorted keys."""
    return sha256(orjson.dumps(row, option=orjson.OPT_SORT_KEYS)).hexdigest()


def misplaced(records: Records) -> Iterator[int]:
    """The entries whose signature is not of the record that it names, as that record now stands."""
    signed = list(records("signatures"))
    wanted = {(each["record_table"], each["record_entry"]) for each in signed}
    hashes = {
        (table, row["entry"]): record_hash(row)
        for table in {table for table, _ in wanted} & TABLES.keys()
        for row in records(table)
        if (table, row["entry"]) in wanted
    }
    for each in signed:
        if hashes.get((each["record_table"], each["record_entry"])) != each["record_hash"]:
            yield each["entry"]


def visible_to(actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    query = select(signatures).filter_by(trial=trial)
    return query if actor.unblinded else query.where(signatures.c.meaning.in_(OPEN_MEANINGS))


def with_signatures(service: Service, trial: str, rows: Sequence[Record]) -> list[dict[str, Any]]:
    """Each row with its `signatures`, which every display of a signed record shows."""
    query = select(signatures).filter_by(trial=trial).order_by(signatures.c.entry)
    with service.database.read() as connection:
        found = connection.execute(query.where(signatures.c.record_entry.in_([row["entry"] for row in rows])))
        signed = list(map(dict, found.mappings()))
    return [{**row, "signatures": [each for each in signed if each["record_entry"] == row["entry"]]} for row in rows]
