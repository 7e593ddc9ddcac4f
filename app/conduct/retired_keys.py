"""The server's earlier keys, for what cannot be made again under a new one: identity hashes and checkpoints."""

from cryptography.fernet import InvalidToken
from sqlalchemy import Connection, select

from app.conduct.errors import ConflictError
from app.conduct.service import Service
from app.conduct.tables import retired_keys
from app.infra.keys import ServerKey
from app.infra.prepared import Prepared

_RETIRED = Prepared(select(retired_keys.c.sealed).order_by(retired_keys.c.number))


def all_keys(service: Service, connection: Connection) -> list[ServerKey]:
    """Oldest first, ending with the one in use."""
    try:
        texts = [service.key.decrypt(row["sealed"]).decode() for row in _RETIRED.rows(connection, {})]
    except InvalidToken:
        raise ConflictError(
            "The server's key is not the one that its store was last given. Tell its operator."
        ) from None
    return [*map(ServerKey, texts), service.key]
