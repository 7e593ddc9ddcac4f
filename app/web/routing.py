"""What happens around every page: its headers, and refusals as pages."""

import logging
from collections.abc import Callable, Coroutine
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from app.api.problems import STATUS
from app.api.routing import StrictRequest, StrictRoute
from app.conduct.errors import RefusalError, UnauthenticatedError
from app.errors import InputError
from app.web import cookies
from app.web.rendering import render
from app.web.visits import SeveralSitesError

FORM = ["GET", "POST"]
"""The methods of a page that shows a form and receives it."""
POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
TITLES = {403: "You cannot do this", 404: "Not found", 409: "This cannot be done now", 413: "Too large"}
UNSURE = "What you sent may not have been saved. Try again: repeating a randomization never allocates twice."

log = logging.getLogger(__name__)


class PageRoute(StrictRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        handle = super(StrictRoute, self).get_route_handler()

        async def as_page(plain: Request) -> Response:
            request = StrictRequest(plain.scope, plain.receive)
            try:
                response = await handle(request)
            except UnauthenticatedError:
                response = await _ask_to_log_in(request)
            except Exception as error:
                response = refusal(request, error)
            return secured(response)

        return as_page


def router(prefix: str = "/trials/{trial}") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=PageRoute, include_in_schema=False)


def secured(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def status_of(error: RefusalError | InputError) -> int:
    return next((status for kind, status in STATUS.items() if isinstance(error, kind)), 422)


def refusal(request: Request, error: Exception) -> Response:
    match error:
        case SeveralSitesError():
            return RedirectResponse("/", 303)
        case RefusalError() | InputError():
            status, detail = status_of(error), str(error)
        case RequestValidationError() | HTTPException(status_code=404):
            status, detail = 404, "There is no page at this address."
        case HTTPException():
            status, detail = error.status_code, error.detail
        case OperationalError() | PoolTimeoutError():
            log.error("database unavailable", exc_info=error)
            status, detail = 503, f"The database is unavailable. {UNSURE}"
        case _:
            log.error("page failed", exc_info=error)
            status, detail = 500, f"The service failed, and its log says where. {UNSURE}"
    return render(request, "refusal", status, {"title": TITLES.get(status, "Something went wrong"), "detail": detail})


async def _ask_to_log_in(request: Request) -> Response:
    """A form that was sent after its session had ended is carried through the log-in, but for its secrets."""
    asked = {"next": request.url.path + f"?{request.url.query}" * bool(request.url.query)}
    log_in = "/log-in" + f"?{urlencode(asked)}" * (asked["next"] != "/")
    if request.headers.get("content-type") == "application/x-www-form-urlencoded" and asked["next"] != "/log-out":
        try:
            await request.body()
            typed = await request.form()
        except HTTPException as error:
            return refusal(request, error)
        if cookies.is_own_form(request, typed.get(cookies.TOKEN_FIELD)):
            kept = [(name, text) for name, text in typed.multi_items() if name[:1] != "_" and "password" not in name]
            return render(request, "ended", 200, {"log_in": log_in, "kept": urlencode(kept)})
    return RedirectResponse("/log-in" if asked["next"] == "/log-out" else log_in, 303)
