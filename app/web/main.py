"""Adding the pages to the app."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from app.web import pages
from app.web.routing import refusal, secured


def add_pages(app: FastAPI) -> None:
    for module in iter_modules(pages.__path__):
        app.include_router(import_module(f"{pages.__name__}.{module.name}").routes)
    as_problem: Any = app.exception_handlers[HTTPException]

    @app.exception_handler(HTTPException)
    async def no_such_page(request: Request, error: HTTPException) -> Response:
        if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
            # A button's address, reached by logging in again or from the browser's history.
            return secured(RedirectResponse("/", 303) if error.status_code == 405 else refusal(request, error))
        response: Response = await as_problem(request, error)
        return response
