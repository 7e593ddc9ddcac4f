"""Each page's server time with 500 and with 50,000 participants: `python -m benchmarks.pages [SMALL LARGE]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from app.api.main import create_app
from app.cli.init import initialise
from app.conduct import allocations, outcomes
from app.conduct.history import changing
from app.conduct.roles import Actor, Role
from app.conduct.service import open_service
from app.infra.settings import Settings
from tests.api.client import Trial, design
from tests.api.fixtures import Outbox, TestClient
from tests.api.routes import routes
from workers.handlers import work_until_idle

REPEATS = 7
UNREPORTED = 50  # One outcome in so many is overdue.
SEARCHES = [
    "participants?find=P49",
    "participants?find=nobody",
    "outcome?participant=P0&series=death",
    "audit?participant=P0",
    "audit?action=trial",
    "audit?actor=statistician",
    "audit?until=2001-01-01",
    "design/edit",
]
DOWNLOADS = ("participants.csv", "audit/export")


def filled(http, admin, service, size):
    """Double-blind, with a kit for each participant, five looks, a report and a simulation."""
    endpoints = {"death": {"type": "binary", "better": "lower", "due_days": 28}}
    document = design(
        blinding="double", endpoints=endpoints, looks={"count": "on_demand"}, allocation={"kind": "fixed"}
    )
    trial = Trial(http, admin, document, activate=False)
    for _ in range(20):
        trial.supply(size // 59 + 8, "north")
    trial.post("statistician", "/activate")
    nurse = Actor("nurse", Role.SITE, "north")
    for look in range(5):
        numbers = range(look * size // 5, (look + 1) * size // 5)
        with changing(service, "t1", nurse) as history:
            for number in numbers:
                allocations.randomize(history, participant=f"P{number}", factors={"severity": "severe"})
        rows = [
            {"participant": f"P{n}", "endpoint": "death", "value": int(n % 3 == 0)} for n in numbers if n % UNREPORTED
        ]
        outcomes.post_outcomes(service, actor=Actor("edc"), trial="t1", rows=rows)
        trial.post("statistician", "/clock", {"advance_days": 30})
        trial.request(apply=True, reason="A look")
        work_until_idle(service)
    truth = {"death": dict.fromkeys(trial.table(), 0.3)}
    scenarios = {"accrual": {"per_day": 5}, "scenarios": {"null": {"truth": truth}}}
    trial.post(
        "statistician", "/simulations", {"scenarios": scenarios, "trials": 5, "design": design(max_participants=120)}
    )
    trial.post("statistician", "/reports", {"kind": "open"})
    work_until_idle(service)
    return trial


def timings(trial):
    """By page and role, the CPU milliseconds of the first request, and the median of those that follow."""
    pages = [each for each in routes(trial.http) if each.is_page and each.method == "GET"]
    found = {}
    for role in ("site", "investigator", "coordinator", "auditor", "statistician", "admin"):
        headers = trial.headers(role)
        calls = {
            page.path.removeprefix("/trials/{trial}/"): lambda page=page: page.call(trial.http, headers)  # noqa: B023
            for page in pages
            if role in page.roles and not page.path.endswith(DOWNLOADS)
        }
        for path in SEARCHES:
            calls[path] = lambda path=path: trial.http.get(f"/trials/t1/{path}", headers=headers)  # noqa: B023
        for name, call in calls.items():
            if (first := timed(call)) is not None:
                found[name, role] = first, statistics.median(timed(call) for _ in range(REPEATS))
    return found


def timed(call):
    started = time.process_time()
    return 1000 * (time.process_time() - started) if call().status_code == 200 else None


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder))
        admin, service = initialise(settings, admin="Root"), open_service(settings, broker=Outbox())
        with TestClient(create_app(service)) as http:
            return timings(filled(http, admin, service, size))


def report(small, large):
    print(f"{'page':44}{'role':14}{'small':>8}{'large':>8}{'ratio':>7}{'first':>8}")
    for key in sorted(small.keys() & large.keys(), key=lambda key: large[key][1] / small[key][1]):
        (_, few), (first, many) = small[key], large[key]
        print(f"{key[0]:44}{key[1]:14}{few:8.1f}{many:8.1f}{many / few:7.1f}{first:8.0f}")


if __name__ == "__main__":
    report(*(measure(int(size)) for size in sys.argv[1:] or (500, 50_000)))
