"""The audit log's hash chain. It is hashed in layers, so that a reader who may not see an entry can still check it."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

GENESIS = "0" * 64
OPEN_SUBJECTS = frozenset(
    {"trial", "site", "token", "clock", "participant", "outcome", "kit", "envelope", "design"}
    | {"role", "lock", "blind", "webhook"}
)


def entry_hash(previous: str, entry: Mapping[str, Any]) -> str:
    """Of a whole entry, or of one as `blinded` gives it."""
    return _hash(previous, entry["trial"], str(entry["number"]), entry["at"], _seal(entry))


def blinded(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry as a blinded reader sees it. That somebody approved a look or resumed an arm is itself a result."""
    if entry["action"].partition(".")[0] in OPEN_SUBJECTS:
        return {**entry, "content": None, "hidden": _hash(entry["content"])}
    return {**entry, "actor": None, "action": "confidential", "content": None, "hidden": _seal(entry)}


def _seal(entry: Mapping[str, Any]) -> str:
    if entry["content"] is not None:
        return _hash(entry["actor"], entry["action"], _hash(entry["content"]))
    if (entry["actor"], entry["action"]) == (None, "confidential"):
        return str(entry["hidden"])
    return _hash(entry["actor"], entry["action"], entry["hidden"])


def _hash(*lines: str) -> str:
    return sha256("\n".join(lines).encode()).hexdigest()
