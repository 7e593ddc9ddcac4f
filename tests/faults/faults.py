"""What can be done to a deployment. Signals go only to processes that were started here, by their ids. Needs Linux."""

import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import select

from app.conduct.tables import jobs
from tests.servers import program, wait_until

EMBEDDED = ("kill api", "kill worker", "kill beat", "kill all", "fill the store")
PRODUCTION = ("kill api", "kill worker", "kill beat", "kill redis", "freeze redis", "kill postgres", "fill the store")


class Faults:
    def __init__(self, deployment, database, servers, chance):
        """`servers` has `postgres` and `redis`, or is empty."""
        self.deployment, self.database, self.servers, self.chance = deployment, database, servers, chance
        self.kinds = PRODUCTION if servers else EMBEDDED
        self.jobs_cut_short = self.exits = 0

    def deck(self, size):
        """Every kind in turn, in a new order each time."""
        rounds = (self.chance.sample(self.kinds, len(self.kinds)) for _ in range(size))
        return [kind for each in rounds for kind in each][:size]

    def await_target(self, kind):
        """A worker or a scheduler that is still starting has nothing to lose."""
        filling = kind == "fill the store" and not self.servers  # They could not log that they are ready.
        for name in ("worker", "beat"):
            if filling or kind.endswith((name, "all")):
                wait_until(partial(self._is_ready, name), name, seconds=300, pause=0.3)

    @contextmanager
    def inflicted(self, kind):
        """The fault lasts for the length of the block."""
        verb, name = kind.split()[0], kind.split()[-1]
        with getattr(self, f"_{verb}")(name):
            yield

    def restart_exited(self):
        """As the restart policy of `docker-compose.yml` does."""
        for server in self.servers.values():
            if server.process.poll() is not None:
                self.exits += 1
                server.start()
        for name, process in list(self.deployment.processes.items()):
            if process.poll() is not None:
                self.exits += 1
                self.deployment.start(name)

    @contextmanager
    def _kill(self, name):
        if server := self.servers.get(name):
            server.process.kill()
            server.process.wait()
            yield
            server.start()
            return
        if name == "worker":
            with suppress(TimeoutError):
                self.jobs_cut_short += wait_until(self._job_is_running, "a job", seconds=2, pause=0.005)
        names = list(self.deployment.processes) if name == "all" else [name]  # As when `equipoise serve` is killed.
        self.deployment.kill(*names)
        yield
        self.deployment.start(*names)

    @contextmanager
    def _freeze(self, name):
        process = self.servers[name].process
        process.send_signal(signal.SIGSTOP)
        try:
            yield
            time.sleep(self.chance.uniform(0, 3))
        finally:
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def _fill(self, _):
        """No file of the store's writers may pass a size, so a write fails, or is cut short, as on a full disk."""
        self._limit_files(self.chance.randrange(2 ** self.chance.choice([16, 19, 21])))
        try:
            yield
        finally:
            self._limit_files("unlimited")

    def _limit_files(self, size):
        postgres = self.servers.get("postgres")
        writers = [postgres.process] if postgres else self.deployment.processes.values()
        for process in writers:
            if process.poll() is None:
                for each in _family(process.pid):
                    command = [program("prlimit"), "--pid", str(each), f"--fsize={size}:", "--core=0:"]
                    user = postgres and postgres.options["user"]
                    subprocess.run(command, user=user, stderr=subprocess.DEVNULL)  # It may have ended.

    def _is_ready(self, name):
        self.restart_exited()
        return self.deployment.is_ready(name)

    def _job_is_running(self):
        with suppress(Exception), self.database.read() as connection:
            return bool(connection.scalar(select(jobs.c.id).filter_by(status="running", attempt=1).limit(1)))


def _family(parent):
    """A process, and then its children: those born later inherit its limits."""
    yield parent
    with suppress(OSError):
        for children in list(Path(f"/proc/{parent}/task").glob("*/children")):
            yield from map(int, children.read_text().split())
