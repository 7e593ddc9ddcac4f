"""A line in the log for each request."""

import logging
import time
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)


class RequestLog:
    """Logs the route's name and not the path, the query or the body, any of which may name an arm."""

    def __init__(self, app: ASGIApp, observe: Callable[[str | None, int, float], None]) -> None:
        self.app, self.observe = app, observe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def logging_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route, seconds = getattr(scope.get("endpoint"), "__name__", None), time.perf_counter() - started
                fields = {"method": scope["method"], "route": route, "status": message["status"]}
                if scope.get("state", {}).get("unblinded"):  # A call to approve a look would be a result.
                    fields |= {"method": None, "route": "unblinded"}
                log.info("request", extra={"fields": fields | {"ms": round(1000 * seconds, 1)}})
                self.observe(route, message["status"], seconds)
            await send(message)

        await self.app(scope, receive, logging_send)
