"""Whether time and memory grow faster than the job: a trial ten times as large, and ten times as many. Needs Linux.

python -m benchmarks.scale [participants] [trials] [--database sqlite|postgresql] [--size N]
"""

import argparse
import io
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from multiprocessing import get_context
from pathlib import Path

from app.cli.init import initialise
from app.cli.main import main as equipoise
from app.conduct import allocations, exports, looks, monitoring, tables
from app.conduct.history import changing
from app.conduct.outcomes import post_outcomes
from app.conduct.roles import Actor, Role
from app.conduct.service import open_service
from app.infra.settings import Settings
from benchmarks.service import EDC, SITE, factors
from tests.api.client import Trial, design
from tests.api.fixtures import Outbox, TestClient, create_app
from tests.servers import Postgres, running
from workers.handlers import work_until_idle

READER = Actor("Benchmark", Role.DSMB)
BATCH, TICKS, EACH_TRIAL = 1000, 50, 240


def randomize(service, names, size):
    """The service's own action, but many to a transaction."""
    for name in names:
        for start in range(0, size, BATCH):
            with changing(service, name, SITE) as history:
                for number in range(start, min(start + BATCH, size)):
                    allocations.randomize(history, participant=f"P{number}", factors=factors(number))


def store_outcomes(service, names, size):
    for name in names:
        for start in range(0, size, BATCH):
            numbers = range(start, min(start + BATCH, size))
            rows = [{"participant": f"P{each}", "endpoint": "death", "value": each % 2} for each in numbers]
            assert post_outcomes(service, actor=EDC, trial=name, rows=rows).accepted == len(rows)


def run_the_look(service, names, _):
    work_until_idle(service)
    with service.database.read() as connection:
        assert len(connection.execute(tables.runs.select()).all()) == len(names)


def tick_50_times(service, *_):
    for _ in range(TICKS):
        looks.start_due_looks(service)


def gather_metrics_50_times(service, names, _):
    for _ in range(TICKS):
        assert len(list(monitoring.watched(service, {}))) == len(names)


def export(service, names, _):
    for name in names:
        with exports.export(service, actor=READER, trial=name) as file, _zip(service, name).open("wb") as target:
            shutil.copyfileobj(file, target)


def verify(service, names, size):
    for name in names:
        with redirect_stdout(io.StringIO()) as printed:
            equipoise(["verify", str(_zip(service, name))])
        assert f"{size} allocations and 1 analysis runs replay" in printed.getvalue(), printed.getvalue()


STEPS = (randomize, store_outcomes, run_the_look, tick_50_times, gather_metrics_50_times, export, verify)


def _zip(service, name):
    return service.settings.data_dir / f"{name}.zip"


def measured(step, settings, names, size):
    """CPU seconds and peak megabytes."""
    service, began = open_service(settings, broker=Outbox()), time.process_time()
    step(service, names, size)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return time.process_time() - began, peak / 1024


def in_a_new_process(*arguments):
    """So that the peak is the step's own."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(measured, *arguments).result()


@contextmanager
def store(database, trials, size):
    """Trials whose first look falls due with the last of `size` outcomes."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(running(Postgres)).create_database() if database == "postgresql" else None
        settings = Settings(data_dir=folder, database_url=url, secret_key="k" * 32)
        admin, service = initialise(settings, admin="Root"), open_service(settings, broker=Outbox())
        document = design(looks={"count": "outcomes", "every": size}, max_participants=2 * size)
        with TestClient(create_app(service)) as http:
            names = [Trial(http, admin, document, name=f"t{each}").name for each in range(trials)]
        service.database.engine.dispose()
        yield settings, names


def compare(database, small, large):
    """Each is a number of trials and their size."""
    with store(database, *small) as one, store(database, *large) as other:
        for step in STEPS:
            seconds, peak = in_a_new_process(step, *one, small[1])
            more, higher = in_a_new_process(step, *other, large[1])
            print(
                f"  {step.__name__.replace('_', ' ')}: {seconds:.2f} and {more:.2f} CPU s, {more / seconds:.1f} times; "
                f"{peak:.0f} and {higher:.0f} MB"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["participants", "trials"])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--size", type=int, help="the larger number of participants (240,000) or of trials (100)")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for part in arguments.parts:
        size = arguments.size or {"participants": 240_000, "trials": 100}[part]
        print(f"{size // 10:,} and {size:,} {part}, on {arguments.database}")
        shapes = ((1, each) if part == "participants" else (each, EACH_TRIAL) for each in (size // 10, size))
        compare(arguments.database, *shapes)


if __name__ == "__main__":
    main()
