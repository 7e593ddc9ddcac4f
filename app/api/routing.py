"""What happens around every route: a bounded body, and strict JSON."""

import json
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

MAX_BODY_BYTES = 16 * 2**20
MAX_VALUES = 250_000
"""In a JSON body, unless its route's `openapi_extra` gives another number under `OWN_MAX_VALUES`."""
OWN_MAX_VALUES = "x-max-values"
MAX_KEYS = 10_000


class StrictRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            _limit(int(self.headers.get("content-length", 0)))
            body = bytearray()
            async for chunk in self.stream():
                body += chunk
                _limit(len(body))
            self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        """NaN is read, so that the field or the row that holds it can be named."""
        body, most = await self.body(), (self.scope["route"].openapi_extra or {}).get(OWN_MAX_VALUES, MAX_VALUES)
        # Parsed, `{},` takes over 20 times its size, and each bad value becomes an error.
        if sum(map(body.count, b",[{")) > most:
            raise HTTPException(413, f"The body has more than the limit of {most:,} values.")
        try:
            return json.loads(body, object_pairs_hook=_without_repeats)
        except ValueError as error:
            raise HTTPException(422, f"The body is not valid JSON: {error}") from None
        except RecursionError:
            raise HTTPException(422, "The body is nested too deeply.") from None


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(StrictRequest(request.scope, request.receive))

        return strictly


def _limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"The body is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MAX_KEYS:
        raise HTTPException(413, f"An object has more than the limit of {MAX_KEYS:,} keys.")
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is repeated")
    return mapping
