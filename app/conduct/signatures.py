"""Electronic signatures. The caller `confirm`s who the actor is, and the action then `sign`s in its transaction."""

from enum import StrEnum
from hashlib import sha256

import orjson
from pydantic import Field, SecretStr
from sqlalchemy import Table

from app.conduct.errors import ForbiddenError
from app.conduct.history import History, Record
from app.conduct.inputs import Input
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.access import signatures


class Meaning(StrEnum):
    ACTIVATION = "I approve this design and open the trial"
    RELEASE = "I have reviewed this analysis and approve its release"
    AMENDMENT = "I approve this version of the design"
    LOCK = "I lock these data"
    UNLOCK_REQUEST = "I ask for these data to be unlocked"
    UNLOCK = "I agree to unlock these data"
    UNBLINDING = "I unblind the trial"


class Credentials(Input):
    password: SecretStr = Field(max_length=1024)
    code: str | None = Field(None, max_length=16, description="From the authenticator, the first time in a session")


class Signed(Input):
    signature: Credentials | None = Field(None, description="Required in a live trial")


def confirm(service: Service, actor: Actor, credentials: Credentials | None) -> Actor:
    """Check the credentials, if any. Not under the trial's lock: hashing is slow, and a failure must be committed."""
    if credentials is not None:
        raise ForbiddenError("A token cannot sign. Log in as a person.")
    return actor


def require_confirmed(history: History) -> None:
    """In a live trial, refuse all but a person who has just given their password again."""
    actor = history.actor
    if history.trial["mode"] == "test":
        return
    if actor.account is None:
        raise ForbiddenError("In a live trial a token is not enough for this. Log in as a person.")
    if not actor.confirmed:
        raise ForbiddenError("In a live trial this needs your password again, as `signature`.")
    if not actor.approved:
        raise ForbiddenError("This needs a role that a second person has approved.")


def sign(history: History, meaning: Meaning, table: Table, row: Record) -> None:
    """Sign a whole row of an append-only table, in the open audit entry. A test trial may go unsigned."""
    require_confirmed(history)
    actor = history.actor
    if actor.confirmed:
        signer = {"account": actor.account, "name": actor.name, "role": actor.role, "at": history.now}
        record = {"record_table": table.name, "record_entry": row["entry"], "record_hash": record_hash(table, row)}
        history.add(signatures, signer | {"meaning": meaning.value} | record)


def record_hash(table: Table, row: Record) -> str:
    """SHA-256 of the row as compact JSON with sorted keys."""
    values = {str(name): row.get(name) for name in table.c.keys()}  # noqa: SIM118
    return sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()
