"""What every action works with."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from app.engine.state import Look
from app.infra.broker import Broker, CeleryBroker
from app.infra.database import Database
from app.infra.keys import ServerKey, read_key
from app.infra.settings import Settings
from app.stats.posterior import LIVE, Precision


def hmac_draw(secret: bytes, number: int, domain: str, purpose: str) -> float:
    """Uniform on [0, 1): the first 53 bits of an HMAC-SHA-256."""
    digest = hmac.digest(secret, f"{number}:{domain}:{purpose}".encode(), "sha256")
    return (int.from_bytes(digest[:8]) >> 11) / 2**53


@dataclass(frozen=True)
class Sources:
    """Time and chance. Only code in the same process can replace them: no request or setting can."""

    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    draw: Callable[[bytes, int, str, str], float] = hmac_draw
    seed: Callable[[Look], int] = lambda _: secrets.randbits(53)
    precision: Precision = LIVE


@dataclass(frozen=True)
class Service:
    database: Database
    key: ServerKey
    broker: Broker
    sources: Sources
    settings: Settings
    cache: dict[str, Any] = field(default_factory=dict)
    """By trial, what `in_force` last read."""


def open_service(settings: Settings, *, broker: Broker | None = None, sources: Sources | None = None) -> Service:
    """Connects to nothing yet."""
    key = read_key(settings)
    return Service(Database(settings.database), key, broker or CeleryBroker(settings), sources or Sources(), settings)
