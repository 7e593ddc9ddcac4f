"""Errors as RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy.exc import InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from app.conduct.errors import ConflictError, ForbiddenError, NotFoundError, RefusalError, UnauthenticatedError
from app.conduct.inputs import problems
from app.errors import InputError

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 50
STATUS = {UnauthenticatedError: 401, ForbiddenError: 403, NotFoundError: 404, ConflictError: 409}

log = logging.getLogger(__name__)


class FieldError(BaseModel):
    field: str
    detail: str


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] | None = None
    test: bool | None = None


def problem(
    request: Request,
    status: int,
    detail: str,
    errors: list[FieldError] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    test = getattr(request.state, "test", None)
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors, test=test)
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(RefusalError)
    async def refused(request: Request, error: RefusalError) -> Response:
        challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, UnauthenticatedError) else None
        status = next(status for kind, status in STATUS.items() if isinstance(error, kind))
        return problem(request, status, str(error), headers=challenge)

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        shown = error.problems[:MAX_ERRORS]
        errors = [FieldError(field=_encodable(each.field), detail=_encodable(each.cause)) for each in shown]
        return problem(request, 422, _encodable("; ".join(map(str, shown))), errors)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):  # As from `curl -d`, which labels it a form.
            return problem(request, 422, "Send the body as JSON, with the header `Content-Type: application/json`.")
        places = [each | {"loc": each["loc"][1:] or each["loc"]} for each in error.errors()]  # Without "body".
        return await bad_input(request, InputError(*problems(places)))

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> Response:
        return problem(request, error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(OperationalError)
    @app.exception_handler(InternalError)  # As when PostgreSQL cannot write its log at a commit.
    @app.exception_handler(PoolTimeoutError)
    async def unavailable(request: Request, error: Exception) -> Response:
        log.error("database unavailable", exc_info=error)
        return problem(request, 503, "The database is unavailable. Send the same request again.")

    @app.exception_handler(Exception)
    async def crashed(request: Request, _: Exception) -> Response:
        return problem(request, 500, "The service failed. Its log says where.")


def _encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
