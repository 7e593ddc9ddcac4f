"""The server's key, which seals secrets and signs checkpoints, and is never in the database."""

import base64
import hashlib
import hmac
import os
import secrets
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from app.errors import InputError
from app.infra.settings import Settings

KEY_FILE = "secret.key"


class ServerKey(Fernet):
    """Seals as a Fernet key does. Each other use has a key of its own, derived from this one."""

    def __new__(cls, text: str) -> Self:
        key = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest())
        return super().__new__(cls, key)  # type: ignore[call-arg]  # Its stub says `__init__`.

    def __init__(self, text: str) -> None:
        self._root = hashlib.sha256(text.encode()).digest()
        self._signer = Ed25519PrivateKey.from_private_bytes(self.derive("signing"))
        self.public = self._signer.public_key().public_bytes_raw().hex()

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._root, purpose.encode(), "sha256")

    def sign(self, message: bytes) -> str:
        return self._signer.sign(message).hex()


def is_signed(message: bytes, signature: str, public: str) -> bool:
    """Whether an Ed25519 signature is good. It and the public key are in hexadecimal."""
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public)).verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def create_key(settings: Settings, text: str | None = None) -> None:
    """Give an embedded deployment a new key, or the one in `text`, unless it has one."""
    path = settings.data_dir / KEY_FILE
    if settings.secret_key or path.exists():
        return
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text or secrets.token_urlsafe(32))
        file.flush()
        os.fsync(file.fileno())


def read_key(settings: Settings) -> ServerKey:
    return ServerKey(key_text(settings))


def key_text(settings: Settings) -> str:
    path = settings.data_dir / KEY_FILE
    if settings.secret_key:
        key = settings.secret_key.get_secret_value()
    elif path.exists():
        key = path.read_text().strip()
    else:
        raise InputError(f"{path} is missing: run `equipoise init` for a new store, or restore the key of an old one")
    return key
