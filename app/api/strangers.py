"""A limit, by address, on the requests that prove no identity.

Behind a proxy, or in one hospital, many have one address. So a token or a session that was issued is never refused
here, and a program that keeps sending a revoked token does not use up the log-ins.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem
from app.api.turns import secret_of
from app.conduct.access import digest

MAX_A_MINUTE = 600
COUNTED_APART = ("/log-in", "/api/v1/sessions", "/metrics")
UNCOUNTED = "/health"  # A load balancer would take a refusal for a failure.
LOOK_UPS_AT_ONCE = 2


class LimitStrangers:
    def __init__(self, app: ASGIApp, is_issued: Callable[[str], bool]) -> None:
        self.app, self.is_issued = app, is_issued
        self.look_ups = asyncio.Semaphore(LOOK_UPS_AT_ONCE)
        self.sent = Counter[tuple[str, str]]()
        self.issued: set[str] = set()
        self.minute_ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == UNCOUNTED:
            return await self.app(scope, receive, send)
        if (now := time.monotonic()) >= self.minute_ends:
            self.minute_ends, self.sent, self.issued = now + 60, Counter(), set()
        address = scope["client"][0] if scope.get("client") else ""
        sent, source = self.sent, (address, scope["path"] if scope["path"] in COUNTED_APART else "")
        if sent[source] >= MAX_A_MINUTE and not await self._has_issued_secret(request := Request(scope)):
            detail = f"An address may send {MAX_A_MINUTE:,} requests a minute without a valid token or session."
            wait = {"Retry-After": str(math.ceil(self.minute_ends - now))}
            return await problem(request, 429, detail, headers=wait)(scope, receive, send)
        sent[source] += 1  # In advance, or requests that are sent together would all pass.
        state = scope.setdefault("state", {})
        try:
            return await self.app(scope, receive, send)
        finally:
            sent[source] -= state.get("identified", False)

    async def _has_issued_secret(self, request: Request) -> bool:
        if not (secret := secret_of(request)):
            return False
        if digest(secret) in self.issued:
            return True
        try:
            async with self.look_ups:
                found = await run_in_threadpool(self.is_issued, secret)
        except SQLAlchemyError:  # Nobody can prove who they are, and the route will say that the database is down.
            return True
        if found:
            self.issued.add(digest(secret))
        return found
