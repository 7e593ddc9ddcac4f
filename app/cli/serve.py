"""`equipoise serve`: the API in this process, and the workers and the scheduler as its children."""

import argparse
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import uvicorn
from fastapi import FastAPI

from app.api.main import create_app
from app.cli import migrate as migrate_command
from app.conduct.service import Service, open_service
from app.errors import InputError
from app.infra.broker import SIMULATIONS_QUEUE
from app.infra.logs import configure_logs
from app.infra.schema import migrate
from app.infra.settings import Settings, read_settings

_ALONE = ("--without-mingle", "--without-gossip", "--without-heartbeat")
WORKER = ("worker", "--concurrency", "2", *_ALONE)
SIMULATOR = ("worker", "--queues", SIMULATIONS_QUEUE, "--concurrency", "1", *_ALONE)
SCHEDULER = ("beat",)
RESTART_SECONDS = 2

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    migrate_command.configure(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with embedded(read_settings(data_dir=arguments.data_dir), host=arguments.host, port=arguments.port) as url:
        print(f"Equipoise is serving at {url}", flush=True)
        stop.wait()
    return 0


@contextmanager
def embedded(
    settings: Settings, *, host: str = "127.0.0.1", port: int = 0, build: Callable[[Service], FastAPI] = create_app
) -> Iterator[str]:
    """Run the whole service for the length of the block, and yield its address."""
    configure_logs(settings.log_level)
    service = open_service(settings)
    with ExitStack() as stack:
        stack.callback(service.database.engine.dispose)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = stack.enter_context(socket.create_server((host, port), family=family))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {host} at --port {port}: {error}") from None
        address = f"[{host}]" if family == socket.AF_INET6 else host
        migrate(settings)
        service.broker.is_alive()
        for role in (WORKER, SCHEDULER, SIMULATOR):
            stack.enter_context(_supervised(role, settings))
        server = uvicorn.Server(uvicorn.Config(build(service), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        url = f"http://{address}:{listener.getsockname()[1]}"
        thread.start()
        try:
            while not server.started and thread.is_alive():
                time.sleep(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _supervised(role: Sequence[str], settings: Settings) -> Iterator[None]:
    """Keep a Celery process running, and start it again if it dies."""
    command = [sys.executable, "-P", "-m", "workers.child", *role]  # -P: a user's own app/ must not shadow ours.
    environment = os.environ | settings.environment()
    ended = threading.Event()

    def supervise() -> None:
        while not ended.is_set():
            # In a group of its own, a child does not get the terminal's Ctrl-C. Closing its pipe ends it. It stays
            # in our session, since Linux shares the CPU among sessions first, and only then heeds `nice`.
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0) as child:
                while not ended.wait(RESTART_SECONDS):
                    if child.poll() is not None:
                        log.error("child died", extra={"fields": {"role": role[0], "code": child.returncode}})
                        break

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
