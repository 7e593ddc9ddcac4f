"""The app factory."""

from functools import partial
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules
from typing import Any, Literal

from fastapi import FastAPI, Response
from pydantic import BaseModel

from app.api import metrics, routes
from app.api.problems import ProblemDetails, handle_errors
from app.api.request_log import RequestLog
from app.api.strangers import LimitStrangers
from app.api.turns import TakeTurns
from app.conduct import access
from app.conduct.health import alive
from app.conduct.service import Service, open_service
from app.infra.logs import configure_logs
from app.infra.settings import read_settings
from app.web.main import add_pages

TRIAL_PARAMETER = {"name": "trial", "in": "path", "required": True, "schema": {"type": "string"}}


class Health(BaseModel):
    status: Literal["ok", "degraded", "down"]
    database: bool
    broker: bool
    worker: bool
    scheduler: bool


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what no handler's signature shows: the guard reads the trial, and the error handlers make problems."""
        document = super().openapi()
        schema = ProblemDetails.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {ProblemDetails.__name__: schema}
        for path, item in document["paths"].items():
            if "{trial}" in path:
                item["parameters"] = [TRIAL_PARAMETER]
        return document


def create_app(service: Service) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from other hosts.
    app = Api(title="Equipoise", version=version("equipoise"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.add_middleware(TakeTurns)
    app.add_middleware(LimitStrangers, is_issued=partial(access.is_issued, service))
    app.state.metrics = metrics.Metrics(service)
    app.add_middleware(RequestLog, observe=app.state.metrics.observe)
    handle_errors(app)
    # Routes are tried in order, so the busiest go first.
    for module in sorted(iter_modules(routes.__path__), key=lambda each: each.name != "participants"):
        app.include_router(import_module(f"{routes.__name__}.{module.name}").routes)

    @app.get("/health", responses={503: {"model": Health}})
    def health(response: Response) -> Health:
        """Sites can randomize while the status is `degraded`: only looks wait."""
        parts = alive(service)
        if not parts["database"]:
            response.status_code = 503
            return Health(status="down", **parts)
        return Health(status="ok" if all(parts.values()) else "degraded", **parts)

    app.include_router(metrics.routes)
    add_pages(app)
    return app


def from_environment() -> FastAPI:
    """For `uvicorn --factory app.api.main:from_environment`."""
    settings = read_settings()
    configure_logs(settings.log_level)
    return create_app(open_service(settings))
