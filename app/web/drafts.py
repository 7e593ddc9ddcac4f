"""A randomization's answers between its steps. They travel sealed in the address, so Back and reload always work."""

from base64 import urlsafe_b64encode
from typing import Any

import orjson
from cryptography.fernet import Fernet, InvalidToken

from app.conduct.errors import ConflictError
from app.web.visits import Visit

GOOD_FOR_SECONDS = 2 * 3600


def seal(visit: Visit, answers: dict[str, Any]) -> str:
    return _key(visit).encrypt(orjson.dumps([int(visit.service.sources.now().timestamp()), answers])).decode()


def unseal(visit: Visit, draft: str) -> dict[str, Any]:
    try:
        made, answers = orjson.loads(_key(visit).decrypt(draft))
        if visit.service.sources.now().timestamp() - made < GOOD_FOR_SECONDS:
            return dict(answers)
    except (InvalidToken, ValueError):
        pass
    raise ConflictError("These answers are too old, or are not yours. Look the participant up, or start again.")


def _key(visit: Visit) -> Fernet:
    whose = f"draft:{visit.trial}:{visit.actor.site}:{visit.actor.identity}"
    return Fernet(urlsafe_b64encode(visit.service.key.derive(whose)))
