"""CPU time of the figures and reports of a small and a large trial, in one process on SQLite.

python -m benchmarks.reports [--size N] [--looks N] [--keep FOLDER]
"""

import argparse
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from app.api.main import create_app
from app.cli.init import initialise
from app.conduct.allocations import add_allocation
from app.conduct.history import changing
from app.conduct.in_force import in_force
from app.conduct.roles import Actor, Role
from app.conduct.service import Sources, open_service
from app.infra.settings import Settings
from app.reports import stored
from tests.api.client import ARMS, INFERIOR, SUPERIOR, Clock, Trial, design
from tests.api.fixtures import Outbox, TestClient
from tests.reports.reading import write
from workers.handlers import work_until_idle

MODELS = {
    "conjugate": {"kind": "conjugate", "endpoint": "death", "time": "ignored"},
    "regression": {
        "kind": "regression",
        "endpoint": "death",
        "terms": ["severity", "site"],
        "time": {"every_days": 30},
    },
}
MISSING = 0.05
ENTERED = {"domain": "main", "line": 1, "design_version": 1, "origin": "migrated", "draws": {}, "kit": None}
ENTERED |= {"probabilities": dict.fromkeys(ARMS, 1 / 3), "confirmed": True, "no_kit": [], "identity": None}


def recruit(service, trial, numbers, rng):
    with changing(service, trial.name, Actor("Benchmark", Role.SITE, "north")) as history:
        current = in_force(service, history.connection, history.trial)
        for number in numbers:
            history.begin("participant.entered")
            own = {"participant": f"P{number}", "arm": rng.choice(ARMS), "site": rng.choice(["north", "south"])}
            own |= {"factors": {"severity": rng.choice(["moderate", "severe"])}, "randomized_at": history.now}
            add_allocation(history, current, ENTERED | own)
    values = (None if rng.random() < MISSING else int(rng.random() < 0.3) for _ in numbers)
    trial.report(*({"participant": f"P{each}", "value": value} for each, value in zip(numbers, values, strict=True)))


def timed(label, action):
    start = time.process_time()
    found = action()
    print(f"  {label}: {1000 * (time.process_time() - start):,.0f} ms", flush=True)
    return found


def measure(kind, size, looks, keep):
    print(f"{size:,} participants, {looks} looks, {kind} model")
    clock, rng = Clock(), random.Random(1)
    clock.time = datetime.now(UTC)
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder))
        admin, service = (
            initialise(settings, admin="Root"),
            open_service(settings, broker=Outbox(), sources=Sources(now=clock)),
        )
        with TestClient(create_app(service)) as http:
            document = design(
                models={"primary": MODELS[kind]}, looks={"count": "on_demand"}, rules=[INFERIOR, SUPERIOR]
            )
            trial = Trial(http, admin, document)
            for step in range(100):
                clock.time += timedelta(5)
                recruit(service, trial, range(step * size // 100, (step + 1) * size // 100), rng)
                if (step + 1) % (100 // looks) == 0:
                    last = trial.request(apply=step < 99, reason="Planned")
                    work_until_idle(service)
            timed("accrual figure", lambda: stored.accrual_figure(service, trial.name))
            timed("trial's figures, after a change", lambda: stored.trial_figures(service, trial.name))
            timed("trial's figures, again", lambda: stored.trial_figures(service, trial.name))
            timed("analysis's figures", lambda: stored.analysis_figures(service, trial.name, last))
            for report in ("closed", "open", "history"):
                path = timed(f"{report} report, HTML and PDF", lambda report=report: write(trial, report))
                if keep:
                    (keep / f"{kind}-{size}-{report}.pdf").write_bytes(trial.get("dsmb", f"{path}/pdf").content)
        service.database.engine.dispose()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=50_000)
    parser.add_argument("--looks", type=int, default=10, choices=(1, 2, 5, 10, 20, 50, 100))
    parser.add_argument("--keep", type=Path, help="a folder for the PDFs")
    arguments = parser.parse_args()
    for model in MODELS:
        for participants in (500, arguments.size):
            measure(model, participants, arguments.looks, arguments.keep)
