"""How long an allocation takes while a simulation runs, beside its idle time. It needs an otherwise quiet machine.

python -m benchmarks.latency [embedded] [production] [--rounds N]
"""

import argparse
import http.client
import json
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import numpy as np

from app.cli.init import initialise
from app.infra.settings import Settings
from tests.api.client import ARMS, Trial, design, expect
from tests.servers import Postgres, Redis, running, wait_until
from tests.service.deployments import deployed

REQUESTS, GAP = 300, 0.01
SIMULATED = design(max_participants=2000)
SCENARIOS = {"accrual": {"per_day": 5}, "scenarios": {"null": {"truth": {"death": dict.fromkeys(ARMS, 0.3)}}}}
numbers = count()


def timed(port, trial, requests):
    """Milliseconds of wall time for each of a run of allocations."""
    spent = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(requests):
            body = json.dumps({"participant": f"P{next(numbers)}", "factors": {"severity": "severe"}}).encode()
            began = time.perf_counter()
            connection.request("POST", f"{trial.path}/allocations", body, trial.headers("site"))
            response = connection.getresponse()
            assert (response.read(), response.status)[1] == 201
            spent.append(1000 * (time.perf_counter() - began))
            time.sleep(GAP)
    return spent


def beside_a_simulation(port, trial, planned):
    body = {"scenarios": SCENARIOS, "trials": 100_000, "seed": next(numbers)}
    path = f"/simulations/{expect(planned.post('statistician', '/simulations', body), 202)['id']}"
    wait_until(lambda: planned.read(path)["status"] == "running", "the simulation", seconds=300, pause=0.3)
    spent = timed(port, trial, REQUESTS)
    assert planned.read(path)["status"] == "running", "The simulation ended too soon."
    expect(planned.post("statistician", f"{path}/cancel"), 200)
    return spent


def wait_for_quiet(process):
    """A cancelled simulation finishes the shard in hand."""

    def ticks():
        own = [
            process.pid,
            *(
                each
                for path in Path(f"/proc/{process.pid}/task").glob("*/children")
                for each in path.read_text().split()
            ),
        ]
        return sum(
            int(part)
            for each in own
            for part in Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:13]
        )

    def is_quiet():
        before = ticks()
        time.sleep(1)
        return ticks() - before < 15

    wait_until(is_quiet, "the simulation's end", seconds=300)


def measure(production, rounds):
    """Rounds take turns, so that both see the same machine."""
    with ExitStack() as stack:
        folder, urls = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if production:
            urls["database_url"] = stack.enter_context(running(Postgres)).create_database()
            urls["broker_url"] = stack.enter_context(running(Redis)).url
        settings = Settings(data_dir=folder, secret_key="k" * 32, **urls)
        admin, deployment = initialise(settings, admin="Root"), stack.enter_context(deployed(settings, folder))
        deployment.start(*["api", "worker", "beat", "simulator"] if production else ["serve"])
        deployment.wait_for(status="ok")
        trial = Trial(deployment.http, admin, design())
        planned = Trial(deployment.http, admin, SIMULATED, name="planned", activate=False)
        timed(deployment.port, trial, 50)
        idle, busy = [], []
        for _ in range(rounds):
            wait_for_quiet(deployment.processes["simulator" if production else "serve"])
            idle += timed(deployment.port, trial, REQUESTS)
            busy += beside_a_simulation(deployment.port, trial, planned)
        return idle, busy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deployments", nargs="*", default=["embedded", "production"])
    parser.add_argument("--rounds", type=int, default=5, help=f"of {REQUESTS} allocations each way")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for name in arguments.deployments:
        idle, busy = measure({"embedded": False, "production": True}[name], arguments.rounds)
        for label, share in (("median", 50), ("p99", 99)):
            alone, beside = np.percentile(idle, share), np.percentile(busy, share)
            print(f"{name}, {label}: {alone:.1f} ms idle, {beside:.1f} ms while simulating, {beside / alone:.2f} times")


if __name__ == "__main__":
    main()
