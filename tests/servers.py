"""PostgreSQL and Redis servers that the tests and benchmarks start for themselves, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis


class MissingProgramError(Exception):
    """A server's program is not installed."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, *, seconds=60, ignoring=(), pause=0.05):
    """Poll `condition` and return its first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        time.sleep(pause)
    raise TimeoutError(f"waited {seconds} s for {what}")


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))  # Debian keeps these off the PATH.
    found = shutil.which(name) or (debian and debian[-1])
    if not found:
        raise MissingProgramError(f"{name} is not installed")
    return str(found)


class Postgres:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": folder, "stdout": subprocess.DEVNULL, "user": "nobody" if os.geteuid() == 0 else None}
        if self.options["user"]:
            shutil.chown(folder, "nobody")
        command = [program("initdb"), "-D", "data", "-U", "equipoise", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(command, check=True, **self.options)

    def start(self):
        """After a kill, a new server exits until the old one's children have."""
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

        def answers():
            if self.process is None or self.process.poll() is not None:
                self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.options)
            return self._execute("SELECT 1")

        wait_until(answers, "PostgreSQL", seconds=180, ignoring=psycopg.OperationalError)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://equipoise@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        with psycopg.connect(f"postgresql://equipoise@127.0.0.1:{self.port}/postgres", autocommit=True) as connection:
            return connection.execute(statement).statusmessage


class Redis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            wait_until(client.ping, "Redis", ignoring=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(kind):
    """A `Postgres` or a `Redis`, in a temporary folder, for the length of the block."""
    with tempfile.TemporaryDirectory(prefix="equipoise-") as folder:
        server = kind(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
