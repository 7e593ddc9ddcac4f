"""Both deployments as real processes, for the tests and the benchmark."""

import os
import subprocess
import sys
from contextlib import contextmanager

import httpx

from app.cli.serve import SCHEDULER, SIMULATOR, WORKER
from tests.servers import free_port, wait_until


class Deployment:
    """Processes by name, which share one log."""

    def __init__(self, settings, folder):
        self.settings, self.port, self.log, self.processes = settings, free_port(), folder / "service.log", {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | settings.environment()
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.commands = {
            "serve": ["app", "serve", "--port", str(self.port)],
            "api": [
                "uvicorn",
                "--factory",
                "app.api.main:from_environment",
                "--port",
                str(self.port),
                "--no-access-log",
            ],
            "worker": ["celery", "-A", "workers.main", *WORKER],
            "simulator": ["celery", "-A", "workers.main", *SIMULATOR],
            "beat": ["celery", "-A", "workers.main", *SCHEDULER],
        }

    def start(self, *names):
        for name in names:
            with self.log.open("a") as log:
                command = [sys.executable, "-m", *self.commands[name]]
                self.processes[name] = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def kill(self, *names):
        for name in names:
            process = self.processes.pop(name)
            process.kill()
            process.wait()

    def is_ready(self, name):
        """Whether a worker or the scheduler has logged its start."""
        return f'"event":"ready","process":{self.processes[name].pid}}}'.encode() in self.log.read_bytes()

    def wait_for(self, **wanted):
        def holds():
            return wanted.items() <= self.http.get("/health").json().items()

        wait_until(holds, f"the health {wanted}", seconds=300, ignoring=httpx.TransportError)


@contextmanager
def deployed(settings, folder, kind=Deployment):
    deployment = kind(settings, folder)
    try:
        yield deployment
    finally:
        deployment.http.close()
        deployment.kill(*deployment.processes)
