"""Each page's server time with 500 and with 50,000 participants: `python -m benchmarks.pages [--postgresql]`.

Each page gets a new process, which first opens /account, so that the imports and the pages' frame are loaded. `first`
is that process's first request for the page, and `later` the least of those that follow. Times are CPU milliseconds,
with PostgreSQL's own. The workers have caught up, and just before each page a site randomizes one more.
"""

import argparse
import gc
import multiprocessing
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from app.api.calls import Public
from app.api.main import create_app
from app.cli.init import initialise
from app.conduct import allocations, outcomes
from app.conduct.history import changing
from app.conduct.roles import Actor, Role
from app.conduct.service import Sources, open_service
from app.infra.settings import Settings
from tests.api.client import POOR, Clock, Trial, design, expect
from tests.api.fixtures import Outbox, TestClient
from tests.api.people import Person
from tests.api.routes import routes
from tests.servers import Postgres, running
from workers.handlers import work_until_idle

REPEATS = 5
UNREPORTED = 50  # One outcome in so many is overdue, and so are all of the last fifth.
NURSE = Actor("nurse", Role.SITE, "north")
WHY = {"reason": "A reason"}
ROLES = ("site", "south", "investigator", "coordinator", "auditor", "statistician", "admin")  # South is a tiny site.
SEARCHES = [
    "participants?find=p",
    "participants?find=49",
    "participants?find=nobody",
    "participants?find=né",
    "simulations/comparison?of=1&of=2",
    "kits?find=nothing",
    "overdue?site=north&after=100",
    "audit?participant=P0",
    "audit?participant=nobody",
    "audit?action=trial",
    "audit?action=participant",
    "audit?action=nothing",
    "audit?actor=statistician",
    "audit?actor=nobody",
    "audit?actor=nurse&action=outcome",
    "audit?until=2001-01-01",
    "audit?since=2099-01-01",
]
WARM_UP = "/account"
OWN_PAGES = ("/", "/account", "/account/password")
DOWNLOADS = ("participants.csv", "packing.csv", "audit/export")  # They hold every record.


def filled(http, admin, service, size):
    """Double-blind, with a kit for each participant, five looks, and one of all else that has a page."""
    endpoints = {"death": {"type": "binary", "better": "lower", "due_days": 28}}
    document = design(
        blinding="double", endpoints=endpoints, looks={"count": "on_demand"}, allocation={"kind": "fixed"}
    )
    trial = Trial(http, admin, document, activate=False)
    for _ in range(20):
        trial.supply(size // 59 + 16, "north")
    trial.supply(4, "south")
    trial.post("statistician", "/activate")
    expect(trial.randomize("S0", role="south"), 201)
    for look in range(5):
        numbers = range(look * size // 5, (look + 1) * size // 5)
        for start in range(0, len(numbers), 100):
            with changing(service, "t1", NURSE) as history:
                for number in numbers[start : start + 100]:
                    allocations.randomize(history, participant=f"P{number}", factors={"severity": "severe"})
        rows = [
            {"participant": f"P{n}", "endpoint": "death", "value": int(n % 3 == 0)} for n in numbers if n % UNREPORTED
        ]
        outcomes.post_outcomes(service, actor=Actor("edc"), trial="t1", rows=rows if look < 4 else [])
        trial.post("statistician", "/clock", {"advance_days": 30})
        trial.request(apply=True, reason="A look")
        work_until_idle(service)
    service.sources.now.time = datetime.now(UTC)
    person = Person(http, service, admin, "person")
    expect(trial.post("admin", "/roles", {"account": person.email, "role": "auditor"}), 201)
    trial.tokens["person"] = person.token
    trial.values = one_of_each(trial)
    work_until_idle(service)
    return trial


def one_of_each(trial):
    """Gives the values that the pages' addresses need."""

    def made(role, path, body):
        return trial.post(role, path, body).raise_for_status().json()

    def sent(role, path, **data):
        headers = {"Authorization": trial.headers(role)["Authorization"]}
        return trial.http.post(f"/trials/t1/{path}", headers=headers, **data).raise_for_status().url

    truth = {"death": dict.fromkeys(trial.table(), 0.3)}
    scenarios = {"accrual": {"per_day": 5}, "scenarios": {"null": {"truth": truth}}}
    for most in (120, 180):
        made(
            "statistician",
            "/simulations",
            {"scenarios": scenarios, "trials": 5, "design": design(max_participants=most)},
        )
    made("statistician", "/reports", {"kind": "open"})
    made("statistician", "/envelopes", {"site": "south", "count": 2})
    # An allocation entered after the fact takes accrual off its shortest path.
    at = trial.read("/allocations", limit=1)["items"][0]["randomized_at"]
    paper = {"participant": "S1", "site": "south", "factors": {"severity": "severe"}, "envelope": 1}
    made("coordinator", "/allocations/entries", paper | WHY | {"randomized_at": at})
    sent("coordinator", "imports/new", data={"mode": "try"}, files={"file": ("a.csv", b"participant,death\nP0,1\n")})
    values = {
        "event": made("site", "/withdrawals", WHY | {"participant": "P0", "of": "treatment"})["entry"],
        "pause": made("statistician", "/pauses", WHY | {"site": "south"})["entry"],
        "shortage": made("statistician", "/shortages", WHY | {"site": "south", "arm": POOR})["entry"],
        "disclosure": made("site", "/disclosures", {"who": "A nurse", "circumstances": "A label"})["entry"],
        "grant": trial.grant("auditor")["id"],
        "job": sent("auditor", "audit/verification").path.rpartition("/")[2],
    }
    begun = sent("site", "randomize", data={"participant": "New", "factors.severity": "severe"}).params["draft"]
    ticks = dict.fromkeys(("eligible", "consent", "no_envelope"), "yes")
    values["draft"] = sent("site", "randomize/eligibility", params={"draft": begun}, data=ticks).params["draft"]
    values |= {"series": "death", "lot": "L0", "arm": POOR, "step": "lock", "name": "pages.js"}
    return {name: str(value) for name, value in values.items()}


def calls(trial):
    """By page and role. Only the first role that may opens a form, or what is open to all."""
    for page in routes(trial.http):
        if page.is_page and page.method == "GET" and not page.path.endswith(DOWNLOADS):
            for role in ROLES:
                if ("site" if role == "south" else role) in page.roles:
                    answer = page.call(trial.http, trial.headers(role), **trial.values)
                    yield page.path, role, answer
                    if answer.status_code == 200 and ('class="narrow"' in answer.text or isinstance(page.rule, Public)):
                        break
    for path in OWN_PAGES:
        yield path, "person", trial.http.get(path, headers=trial.headers("person"))
    for path in SEARCHES:
        for role in ROLES:
            yield path, role, trial.http.get(f"/trials/t1/{path}", headers=trial.headers(role))


def cpu(postgres):
    """Seconds, of this process and of the database's connections."""
    spent = time.process_time()
    for pid in postgres:
        spent += int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    return spent


def each_in_a_new_process(settings, person, requests):
    """To be called in a process that has served nothing. It loads what all pages need, and forks for each."""
    service = open_service(settings, broker=Outbox())
    http, context = TestClient(create_app(service)), multiprocessing.get_context("fork")
    http.get(WARM_UP, headers=person).raise_for_status()
    service.database.engine.dispose()
    gc.freeze()  # Or each child's first collection would copy all of the parent's memory.
    results, found = context.SimpleQueue(), []
    for url, headers in requests:
        child = context.Process(
            target=lambda *asked: results.put(timed(service, http, person, *asked)), args=(url, headers)
        )
        child.start()
        child.join()
        assert child.exitcode == 0, url
        found.append(results.get())
    return found


def timed(service, http, person, url, headers):
    with changing(service, "t1", NURSE) as history:
        allocations.randomize(history, participant=f"N{history.trial['counter']}", factors={"severity": "severe"})
    service.cache.clear()
    with http:
        http.get(WARM_UP, headers=person).raise_for_status()
        times, postgres = [], []
        if not service.database.is_sqlite:
            with service.database.read() as connection:
                postgres = [connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()]
        for _ in range(1 + REPEATS):
            started = cpu(postgres)
            http.get(url, headers=headers).raise_for_status()
            times.append(1000 * (cpu(postgres) - started))
    return times[0], min(times[1:])


def measure(size, server, only):
    with tempfile.TemporaryDirectory() as folder:
        # With no parallel workers, all of a query's time is its connection's.
        url = server and f"{server.create_database()}?options=-cmax_parallel_workers_per_gather=0"
        settings = Settings(data_dir=Path(folder), database_url=url, secret_key="k" * 32)
        clock = Clock()
        clock.time = datetime.now(UTC)
        admin, service = (
            initialise(settings, admin="Root"),
            open_service(settings, broker=Outbox(), sources=Sources(now=clock)),
        )
        with TestClient(create_app(service)) as http:
            trial = filled(http, admin, service, size)
            asked = list(calls(trial))
        if server:
            with service.database.read() as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")  # As autovacuum would have, in a trial of this age.
        requests = {
            (name.removeprefix("/trials/{trial}/"), role): (str(answer.url), trial.headers(role))
            for name, role, answer in asked
            if answer.status_code == 200 and re.search(only, name)
        }
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times = pool.submit(
                each_in_a_new_process, settings, trial.headers("person"), list(requests.values())
            ).result()
        shown = {name for name, _, answer in asked if answer.status_code == 200}
        print(f"Not opened with {size}:", *sorted({name for name, _, _ in asked} - shown))
        return dict(zip(requests, times, strict=True))


def report(small, large):
    print(f"{'page':44}{'role':14} first: small  large  ratio   later: small  large  ratio")
    ratios = {
        key: [many / few for few, many in zip(small[key], large[key], strict=True)] for key in small if key in large
    }
    for key in sorted(ratios, key=lambda key: max(ratios[key])):
        both = zip((13, 15), small[key], large[key], ratios[key], strict=True)
        print(f"{key[0]:44}{key[1]:14}", *(f"{a:{width}.1f}{b:7.1f}{c:7.1f}" for width, a, b, c in both), sep="")
    for kind, name in enumerate(("first", "later")):
        times = [each[kind] for each in large.values()]
        print(f"{name}: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms,", end=" ")
        print(f"greatest ratio {max(each[kind] for each in ratios.values()):.1f}, of {len(ratios)} by page and role")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 50_000])
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--only", default="", help="a pattern of the pages' names")
    options = parser.parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(running(Postgres)) if options.postgresql else None
        report(*(measure(size, server, options.only) for size in options.sizes))
