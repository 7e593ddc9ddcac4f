"""`GET /metrics`, for Prometheus. Nothing in it depends on an arm or a result."""

import hmac
import logging
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from app.api.calls import Call, public
from app.conduct import health, monitoring
from app.conduct.errors import UnauthenticatedError
from app.conduct.service import Service

# By route's name. The others are counted together, since a call to approve a look would be a result.
KINDS = {"randomize": "allocation", "post_outcomes": "outcomes"}
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

log = logging.getLogger(__name__)
routes = APIRouter()


class Metrics(Collector):
    """This process's requests, and the state of the whole deployment as the database has it."""

    def __init__(self, service: Service) -> None:
        self._service, self.registry = service, CollectorRegistry()
        self._forecasts: monitoring.Forecasts = {}
        name, about = "equipoise_request_seconds", "Time until an answer begins"
        self._requests = Histogram(name, about, ["kind", "status"], buckets=BUCKETS, registry=self.registry)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, route: str | None, status: int, seconds: float) -> None:
        self._requests.labels(KINDS.get(route or "", "other"), f"{status // 100}xx").observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily("equipoise_up", "Whether a part is alive", labels=["part"])
        for part, alive in (parts := health.alive(self._service)).items():
            up.add_metric([part], alive)
        yield up
        try:
            yield from self._stored() if parts["database"] else ()
        except SQLAlchemyError:
            log.exception("metrics incomplete")

    def _stored(self) -> Iterator[GaugeMetricFamily]:
        by_trial = ["trial", "mode"]
        size = GaugeMetricFamily("equipoise_participants", "Randomized so far", labels=by_trial)
        late = GaugeMetricFamily(
            "equipoise_look_overdue_seconds", "Since a look not yet computed fell due", labels=by_trial
        )
        for each in monitoring.watched(self._service, self._forecasts):
            size.add_metric([each.trial, each.mode], each.participants)
            late.add_metric([each.trial, each.mode], each.overdue_seconds)
        jobs = GaugeMetricFamily("equipoise_jobs", "Background jobs", labels=["queue", "status"])
        for labels, count in monitoring.job_counts(self._service).items():
            jobs.add_metric(labels, count)
        failing = monitoring.failing_notices(self._service)
        yield from (size, late, jobs, GaugeMetricFamily("equipoise_notices_failing", "Being tried again", failing))


@routes.get("/metrics", include_in_schema=False)
def read_metrics(
    call: Annotated[Call, public("It has a token of its own, which opens nothing else.")],
    request: Request,
    authorization: Annotated[str, Header()] = "",
) -> Response:
    if not hmac.compare_digest(authorization.encode(), f"Bearer {monitoring.token(call.service)}".encode()):
        raise UnauthenticatedError("Send the token that `equipoise key metrics-token` prints.")
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
