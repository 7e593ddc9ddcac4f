"""Telling that one person has come under two ids, from details such as initials and date of birth."""

import hmac
import unicodedata
from collections.abc import Mapping

import orjson
from sqlalchemy import bindparam, select

from app.conduct.errors import LikelyDuplicateError
from app.conduct.history import History, Record
from app.conduct.retired_keys import all_keys
from app.conduct.tables import allocations
from app.infra.prepared import Prepared

_ALIKE = Prepared(select(allocations).filter_by(trial=bindparam("trial"), identity=bindparam("identity")).limit(1))


def identity_hash(history: History, identity: Mapping[str, str] | None) -> str | None:
    """The details are not stored. Case, accents, spaces and punctuation do not count, and the key is never exported."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))

    if not identity:
        return None
    details = sorted((plain(name), plain(value)) for name, value in identity.items())
    key = all_keys(history.service, history.connection)[0].derive(f"identity:{history.trial['id']}")
    return hmac.digest(key, orjson.dumps(details), "sha256")[:16].hex()


def alike(history: History, identity: str | None) -> Record | None:
    """An allocation with this hash."""
    found = identity and _ALIKE.rows(history.connection, {"trial": history.trial["id"], "identity": identity})
    return found[0] if found else None


def warn_of_duplicate(history: History, request: Record) -> None:
    if other := alike(history, request["identity"]):
        where = f"here, as {other['participant']}" if other["site"] == request["site"] else "at another site"
        raise LikelyDuplicateError(
            f"Somebody with the same details has been randomized {where}. "
            "If this is another person, send the request again and say in `not_a_duplicate` how you know."
        )
