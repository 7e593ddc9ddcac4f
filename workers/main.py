"""The Celery app: `celery -A workers.main worker` and `celery -A workers.main beat`."""

import logging
import os
import threading
import time
from collections.abc import Callable
from functools import partial

from celery import signals
from celery.beat import Scheduler

from app.conduct import checkpoints, delivery, digests, expiry, health, jobs, looks
from app.conduct.service import open_service
from app.edc.redcap import connections
from app.infra.broker import RUN_JOB, TICK, TICK_EXPIRES_SECONDS, TRIALS_QUEUE, CeleryBroker, celery_app
from app.infra.logs import configure_logs
from app.infra.settings import read_settings
from workers.handlers import HANDLERS

log = logging.getLogger(__name__)
settings = read_settings()
broker = CeleryBroker(settings)
service = open_service(settings, broker=broker)
ticking = threading.Lock()
resting: dict[str, float] = {}

app = celery_app(settings)
app.conf.update(
    beat_scheduler=Scheduler,  # In memory: what is due is in the database.
    beat_schedule={"tick": {"task": TICK, "schedule": settings.tick_seconds}},
    task_annotations={TICK: {"expires": TICK_EXPIRES_SECONDS}},
    worker_pool="threads",
)


@app.task(name=RUN_JOB)
def run_job(job: int) -> None:
    try:
        jobs.run(service, job, HANDLERS)
    except Exception:  # Celery would log the error's text. The sweep sends the job again.
        log.exception("job not recorded")


@app.task(name=TICK)
def tick() -> None:
    if not ticking.acquire(blocking=False):  # Slow ticks must not take every thread.
        return
    try:
        jobs.sweep(service)
        looks.start_due_looks(service, resting)
        connections.start_due_pulls(service)
        broker.forget_consumed()
    except Exception:  # Celery would log the error's text.
        log.exception("tick failed")
    finally:
        ticking.release()


@signals.setup_logging.connect
def _configure_logs(**_: object) -> None:
    configure_logs(settings.log_level)
    logging.getLogger("celery").setLevel(logging.ERROR)  # It warns of every expired tick.


@signals.worker_ready.connect
def _worker_ready(**_: object) -> None:
    """A worker that only simulates gives way to everything else, and its life says nothing about the looks."""
    if TRIALS_QUEUE in app.amqp.queues.consume_from:
        _repeat("heartbeat", partial(health.beat, service, "worker"), health.HEARTBEAT.total_seconds())
        _repeat("delivery", partial(delivery.send_due, service), settings.tick_seconds)
        _repeat("expiry", partial(expiry.warn_of_expiry, service), expiry.SECONDS)
        _repeat("digests", partial(digests.catch_up_all, service), digests.SECONDS)
        if settings.checkpoints:
            _repeat("checkpoint", partial(checkpoints.append, service, settings.checkpoints, {}), checkpoints.SECONDS)
    else:
        os.nice(19)
    log.info("ready", extra={"fields": {"process": os.getpid()}})


@signals.beat_init.connect
def _scheduler_ready(**_: object) -> None:
    _repeat("heartbeat", partial(health.beat, service, "scheduler"), health.HEARTBEAT.total_seconds())
    log.info("ready", extra={"fields": {"process": os.getpid()}})


def _repeat(name: str, task: Callable[[], None], seconds: float) -> None:
    """In a thread of its own, so that it needs no broker and a slow mail server delays no look."""

    def loop() -> None:
        while True:
            try:
                task()
            except Exception:
                log.exception("%s failed", name)
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
