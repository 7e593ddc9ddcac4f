"""Each client's share of this process. A client is a token or a session, so nobody answers for another's excess."""

import asyncio
import math
import time
from collections import Counter
from dataclasses import dataclass, field

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.calls import bearer_token
from app.api.problems import problem
from app.conduct.access import SESSION_PREFIX, digest

MAX_AT_ONCE = 8
"""Well below the process's 20 database connections and 40 threads."""
MAX_WAITING = 500
MAX_A_MINUTE = 120_000


@dataclass
class Lane:
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_AT_ONCE))
    requests: int = 0


class TakeTurns:
    """Requests with no secret pass: `LimitStrangers` counts those."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.lanes: dict[str, Lane] = {}
        self.sent = Counter[str]()
        self.minute_ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (secret := secret_of(request := Request(scope))):
            return await self.app(scope, receive, send)
        client = digest(secret)
        if refusal := self._refusal(client):
            detail, seconds = refusal
            return await problem(request, 429, detail, headers={"Retry-After": str(seconds)})(scope, receive, send)
        lane = self.lanes.setdefault(client, Lane())
        lane.requests += 1
        try:
            async with lane.turns:
                return await self.app(scope, receive, send)
        finally:
            lane.requests -= 1
            if not lane.requests:
                del self.lanes[client]

    def _refusal(self, client: str) -> tuple[str, int] | None:
        """Why, and how many seconds to wait."""
        if (now := time.monotonic()) >= self.minute_ends:
            self.minute_ends = now + 60
            self.sent.clear()
        if self.sent[client] >= MAX_A_MINUTE:
            return f"A client may send {MAX_A_MINUTE:,} requests a minute.", math.ceil(self.minute_ends - now)
        if client in self.lanes and self.lanes[client].requests >= MAX_AT_ONCE + MAX_WAITING:
            return f"A client may have {MAX_WAITING:,} requests waiting for their turn.", 1
        self.sent[client] += 1
        return None


def secret_of(request: Request) -> str:
    if (token := bearer_token(request)) is not None:
        return token
    return next((each for each in request.cookies.values() if each.startswith(SESSION_PREFIX)), "")
