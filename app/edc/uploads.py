"""A large file on its way to a worker. It waits in the database, which is all that the two are sure to share."""

import secrets
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import IO

from sqlalchemy import select

from app.conduct.service import Service
from app.conduct.tables.edc import uploads
from app.errors import InputError

PART_BYTES = 2**21
KEPT = timedelta(days=2)


def store(service: Service, file: IO[bytes]) -> str:
    """Each part is a transaction of its own, so that no allocation waits long."""
    upload, now = secrets.token_hex(16), datetime.now(UTC)
    with service.database.write() as connection:
        connection.execute(uploads.delete().where(uploads.c.at < now - KEPT))
    for part, content in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        sealed = service.key.encrypt(zlib.compress(content, 1))
        with service.database.write() as connection:
            connection.execute(uploads.insert(), {"id": upload, "part": part, "at": now, "content": sealed})
    return upload


@contextmanager
def fetched(service: Service, upload: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        for part in count():
            with service.database.read() as connection:
                sealed = connection.scalar(select(uploads.c.content).filter_by(id=upload, part=part))
            if sealed is None:
                break
            file.write(zlib.decompress(service.key.decrypt(sealed)))
        if not part:
            raise InputError(f"no worker took the file within {KEPT.days} days; send it again")
        yield file


def discard(service: Service, upload: str) -> None:
    with service.database.write() as connection:
        connection.execute(uploads.delete().filter_by(id=upload))
