"""The live service's speed, through real servers. Needs Linux, for the CPU time of other processes.

python -m benchmarks.service [allocation] [outcomes] [verify] [--database sqlite|postgresql] [--size N]
"""

import argparse
import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import httpx
from sqlalchemy import Text, cast, literal, select, true

from app.cli.init import initialise
from app.conduct import allocations, tables
from app.conduct.history import changing
from app.conduct.outcomes import post_outcomes
from app.conduct.roles import Actor, Role
from app.conduct.service import open_service
from app.infra.settings import Settings
from tests.api.client import ARMS, Trial, design, expect
from tests.api.fixtures import Outbox
from tests.servers import Postgres, free_port, running, wait_until
from tests.service.deployments import deployed
from workers.handlers import work_until_idle

CLIENTS, WARM_UP, REQUESTS = 32, 64, 320
DRAWN = 100  # Of the participants that a trial starts with. The others are copies.
POLICIES = {
    "fixed": {"allocation": {"kind": "fixed"}},
    "adaptive": {},
    "blocks": {"allocation": {"kind": "blocks", "strata": ["site", "severity"]}},
    "minimization": {"allocation": {"kind": "minimization", "factors": ["site", "severity"]}},
    "blocks, with kits": {"blinding": "double", "allocation": {"kind": "blocks", "strata": ["site", "severity"]}},
}
SITE, EDC = Actor("Benchmark", Role.SITE, "north"), Actor("Benchmark", Role.EDC)
# It reports its own peak of memory, since the one that `wait4` gives includes this process's.
VERIFY = """
import sys
from app.cli.main import main
assert main(["verify", sys.argv[1]]) == 0
print(open("/proc/self/status").read())
"""
numbers = count()


class Bench:
    """The API and the floor as processes of their own, on one database."""

    def __init__(self, settings, deployment, postgres):
        self.admin, self.deployment, self.postgres = initialise(settings, admin="Root"), deployment, postgres
        self.service, self.floor_port = open_service(settings, broker=Outbox()), free_port()
        floor = ["uvicorn", "--factory", "benchmarks.floor:create_app", "--port", str(self.floor_port)]
        deployment.commands["floor"] = [*floor, "--no-access-log"]
        deployment.http.timeout = None
        deployment.start("api", "floor")
        deployment.wait_for(database=True)
        url = f"http://127.0.0.1:{self.floor_port}/floor"
        wait_until(
            lambda: deployment.http.get(url).status_code, "the floor", seconds=300, ignoring=httpx.TransportError
        )

    def trial(self, size, room, **changes):
        """One with `size` participants, and kits for `room`."""
        document = design(**{"max_participants": 1_000_000} | changes)
        trial = Trial(self.deployment.http, self.admin, document, name=f"t{next(numbers)}", activate=False)
        needed = int(room * 1.1) + 300
        for start in range(0, needed, 9999) if document["blinding"] == "double" else ():
            trial.supply(min(needed - start + 2, 9999) // len(ARMS), "north")
        expect(trial.post("statistician", "/activate"), 200)
        self.fill(trial, min(size, DRAWN))
        if size > DRAWN:
            self.multiply(trial, size // DRAWN)
        return trial

    def multiply(self, trial, times):
        """Copy the allocations, with their kits and audit entries. The copies take room, but would not verify."""
        with changing(self.service, trial.name, SITE) as history:
            row, copies = history.trial, select(literal(1).label("copy")).cte(recursive=True)
            copies = copies.union_all(select(copies.c.copy + 1).where(copies.c.copy < times - 1))
            shift, suffix = copies.c.copy * row["counter"], "-" + cast(copies.c.copy, Text)
            renamed = dict.fromkeys(["participant", "participant_key"], suffix)
            for table, wanted, changes in (
                (tables.allocations, true(), {"entry": shift, "number": copies.c.copy * DRAWN, **renamed}),
                (tables.kits, tables.kits.c.status == "dispensed", {"entry": shift, "code": suffix}),
                (tables.audit, tables.audit.c.action == "participant.randomized", {"number": shift}),
            ):
                columns = [each + changes[each.name] if each.name in changes else each for each in table.c]
                rows = select(*columns).join_from(copies, table, wanted).where(table.c.trial == trial.name)
                history.connection.execute(table.insert().from_select(list(table.c), rows))
            totals = {name: row[name] * times for name in ("counter", "allocations", "participants")}
            history.keep(**totals, by_arm={arm: count * times for arm, count in row["by_arm"].items()})

    def fill(self, trial, size):
        """The service's own action, but many to a transaction."""
        for start in range(0, size, 1000):
            with changing(self.service, trial.name, SITE) as history:
                for _ in range(min(1000, size - start)):
                    who = f"F{history.trial['participants']}"
                    allocations.randomize(history, participant=who, factors=factors(history.trial["participants"]))

    def cpu(self, process):
        """Seconds that the process and the database server have used."""
        ids = [self.deployment.processes[process].pid]
        if self.postgres:
            parent = self.postgres.process.pid
            ids += [parent, *map(int, Path(f"/proc/{parent}/task/{parent}/children").read_text().split())]
        total = 0
        for each in ids:
            fields = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
            total += sum(map(int, fields[11:15]))  # Its own time, and that of children that have ended.
        return total / os.sysconf("SC_CLK_TCK")

    def cost(self, trial, requests):
        """CPU seconds for one round of requests: to a trial, or with None to the floor."""
        port, path = (self.deployment.port, f"{trial.path}/allocations") if trial else (self.floor_port, "/floor")
        headers = trial.headers("site") if trial else {"Content-Type": "application/json"}

        def client(_):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            for _ in range(requests // CLIENTS):
                number = next(numbers)
                body = {"participant": f"P{number}", "factors": factors(number), "eligible": True, "consent": True}
                connection.request("POST", path, json.dumps(body).encode(), headers)
                response = connection.getresponse()
                assert (response.read(), response.status)[1] == 201
            connection.close()

        before = self.cpu("api" if trial else "floor")
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, range(CLIENTS)))
        return self.cpu("api" if trial else "floor") - before

    def side_by_side(self, trials, rounds):
        """Milliseconds of CPU a request, in rounds that take turns, after a short one to warm up."""
        for trial in trials:
            self.cost(trial, WARM_UP)
        spent = [[self.cost(trial, REQUESTS) for trial in trials] for _ in range(rounds)]
        return [1000 * sum(each) / (rounds * REQUESTS) for each in zip(*spent, strict=True)]


def factors(number):
    return {"severity": "severe" if number % 3 else "moderate"}


def allocation(bench, size, rounds):
    """The timed requests of each small trial lie around its 1,000th."""
    size, room = size or 100_000, WARM_UP + rounds * REQUESTS
    sizes = max(1000 - room // 2, 0) // DRAWN * DRAWN, size
    trials = [bench.trial(each, DRAWN + room, **changes) for changes in POLICIES.values() for each in sizes]
    floor, *costs = bench.side_by_side([None, *trials], rounds)
    print(f"  one durable insert: {floor:.2f} ms")
    for name, small, large in zip(POLICIES, costs[::2], costs[1::2], strict=True):
        growth = f"at {size:,}: {large:.2f} ms, {large / small:.2f} times that"
        print(f"  {name}: {small:.2f} ms, {small / floor:.2f} times the floor; {growth}")


def outcomes(bench, size, _):
    size = size or 10_000
    trial = bench.trial(size, 0)
    with bench.service.database.read() as connection:
        names = connection.scalars(select(tables.allocations.c.participant).filter_by(trial=trial.name)).all()
    for kind, value in (("new", 0), ("unchanged", 0), ("corrected", 1)):
        rows = [{"participant": name, "endpoint": "death", "value": value} for name in names]
        began, before = time.perf_counter(), bench.cpu("api")
        assert not expect(trial.post("edc", "/outcomes", {"outcomes": rows}), 200)["rejected"]
        wall, cpu = time.perf_counter() - began, bench.cpu("api") - before
        print(f"  {len(rows):,} {kind}: {len(rows) / wall:,.0f} rows a second, {len(rows) / cpu:,.0f} a CPU second")


def verify(bench, size, _):
    """A double-blind trial with an outcome for everybody and five looks, at two sizes."""
    for each in ((size or 50_000) // 5, size or 50_000):
        step, policy = each // 5, {"kind": "adaptive", "weight": "p_best ** 0.5", "floor": 0.33}
        looks = {"count": "outcomes", "every": step}
        trial = bench.trial(0, each, blinding="double", looks=looks, allocation=policy)
        for start in range(0, each, step):
            bench.fill(trial, step)
            rows = [{"participant": f"F{n}", "endpoint": "death", "value": n % 2} for n in range(start, start + step)]
            post_outcomes(bench.service, actor=EDC, trial=trial.name, rows=rows)
            work_until_idle(bench.service)
        path, before = bench.deployment.log.with_name("export.zip"), bench.cpu("api")
        path.write_bytes(trial.http.get(f"{trial.path}/export", headers=trial.headers("dsmb")).content)
        exporting = bench.cpu("api") - before
        with subprocess.Popen([sys.executable, "-c", VERIFY, path], stdout=subprocess.PIPE) as process:
            printed, (_, status, usage) = process.stdout.read().decode(), os.wait4(process.pid, 0)
        assert status == 0 and f"{each} allocations and 5 analysis runs replay" in printed, printed  # noqa: PT018
        peak = int(printed.partition("VmHWM:")[2].split()[0]) / 1024
        print(
            f"  {each:,} participants: exported in {exporting:.1f} CPU s; verified in "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU s and {peak:.0f} MB"
        )


@contextmanager
def bench_on(database):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(running(Postgres)) if database == "postgresql" else None
        url = postgres and postgres.create_database()
        settings = Settings(data_dir=folder, database_url=url, secret_key="k" * 32)
        bench = Bench(settings, stack.enter_context(deployed(settings, folder)), postgres)
        stack.callback(bench.service.database.engine.dispose)
        yield bench


def main():
    parts = {part.__name__: part for part in (allocation, outcomes, verify)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--database", action="append", choices=["sqlite", "postgresql"])
    parser.add_argument("--size", type=int, help="participants, in place of each part's own number")
    parser.add_argument("--rounds", type=int, default=5, help=f"of {REQUESTS} allocations to each trial")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for database in arguments.database or ["sqlite", "postgresql"]:
        with bench_on(database) as bench:
            for name in arguments.parts:
                print(f"{name}, on {database}")
                parts[name](bench, arguments.size, arguments.rounds)


if __name__ == "__main__":
    main()
