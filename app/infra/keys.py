"""The server's key, which seals each trial's secret and is never in the database."""

import base64
import hashlib
import os
import secrets

from cryptography.fernet import Fernet

from app.errors import InputError
from app.infra.settings import Settings

KEY_FILE = "secret.key"


def create_key(settings: Settings) -> None:
    """Give an embedded deployment its key, unless it has one."""
    path = settings.data_dir / KEY_FILE
    if settings.secret_key or path.exists():
        return
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(secrets.token_urlsafe(32))
        file.flush()
        os.fsync(file.fileno())


def read_key(settings: Settings) -> Fernet:
    path = settings.data_dir / KEY_FILE
    if settings.secret_key:
        key = settings.secret_key.get_secret_value()
    elif path.exists():
        key = path.read_text().strip()
    else:
        raise InputError(f"{path} is missing: run `equipoise init` for a new store, or restore the key of an old one")
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
