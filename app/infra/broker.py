"""The Celery client. A message carries a job's id at most, and losing one loses nothing."""

import logging
from typing import Protocol

from celery import Celery
from kombu.transport.sqlalchemy import Transport as SqlTransport
from sqlalchemy import NullPool, create_engine, text

from app.infra.settings import Settings

RUN_JOB, TICK = "equipoise.run_job", "equipoise.tick"
TRIALS_QUEUE, SIMULATIONS_QUEUE = "trials", "simulations"
TICK_EXPIRES_SECONDS = 10

log = logging.getLogger(__name__)

SqlTransport.polling_interval = 0.1  # As a transport option, this would be handed on to SQLAlchemy and crash it.


class Broker(Protocol):
    def send(self, job: int, queue: str) -> None:
        """Ask a worker to run a job. Never raises."""

    def wake(self) -> None:
        """Ask for a scheduler tick now. Never raises."""

    def is_alive(self) -> bool: ...


def celery_app(settings: Settings) -> Celery:
    celery = Celery("equipoise", broker=settings.broker, set_as_current=False)
    celery.conf.update(
        task_default_queue=TRIALS_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return celery


class CeleryBroker:
    """Gives up quickly on a dead or frozen broker: the sweep sends again."""

    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker
        self._celery = celery_app(settings)
        if self._url.startswith("redis"):
            options = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5, "max_retries": 0}
            self._celery.conf.broker_transport_options = options

    def send(self, job: int, queue: str) -> None:
        self._publish(RUN_JOB, (job,), queue, None)

    def wake(self) -> None:
        self._publish(TICK, (), TRIALS_QUEUE, TICK_EXPIRES_SECONDS)

    def is_alive(self) -> bool:
        """Also declares the queues, which the embedded broker needs before two processes race to do so."""
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                for queue in (TRIALS_QUEUE, SIMULATIONS_QUEUE):
                    self._celery.amqp.queues[queue](connection.default_channel).declare()
        except Exception:
            return False
        return True

    def forget_consumed(self) -> None:
        """The embedded broker only hides a message that was consumed."""
        if self._url.startswith("sqla+"):
            with create_engine(self._url.removeprefix("sqla+"), poolclass=NullPool).begin() as connection:
                connection.execute(text("DELETE FROM kombu_message WHERE NOT visible"))

    def _publish(self, task: str, arguments: tuple[int, ...], queue: str, expires: int | None) -> None:
        try:
            self._celery.send_task(task, arguments, queue=queue, expires=expires, ignore_result=True)
        except Exception as error:
            log.warning("broker unreachable", extra={"fields": {"error": type(error).__name__}})
