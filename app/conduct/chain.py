"""The audit log's hash chain."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

GENESIS = "0" * 64
OPEN_SUBJECTS = frozenset({"trial", "site", "token", "clock", "participant", "outcome"})


def entry_hash(previous: str, entry: Mapping[str, Any]) -> str:
    """The content enters by its own hash, so that the chain can be checked by a reader who may not see it."""
    content = sha256(entry["content"].encode()).hexdigest()
    lines = (previous, entry["trial"], str(entry["number"]), entry["at"], entry["actor"], entry["action"], content)
    return sha256("\n".join(lines).encode()).hexdigest()


def blinded(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry as a blinded reader sees it. That somebody approved a look or resumed an arm is itself a result."""
    is_open = entry["action"].partition(".")[0] in OPEN_SUBJECTS
    return {**entry, "content": None, **({} if is_open else {"actor": None, "action": "confidential"})}
