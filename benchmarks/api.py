"""Every read of the API with 500 and with 50,000 participants: `python -m benchmarks.api`.

The trial is that of the pages' benchmark. Lists are asked for 1,000 rows. Times are CPU milliseconds, client included.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from app.api.main import create_app
from app.cli.init import initialise
from app.conduct.service import open_service
from app.infra.settings import Settings
from benchmarks.pages import filled
from tests.api.fixtures import Outbox, TestClient
from tests.api.routes import routes
from workers.handlers import work_until_idle

ROLES = ("statistician", "coordinator", "admin")
REPEATS, LONG = 5, 300


def milliseconds(action, *arguments, **keywords):
    """The median of some calls, or the first if it is long."""
    times = []
    while len(times) < REPEATS and sum(times) < LONG:
        began = time.process_time()
        action(*arguments, **keywords)
        times.append(1000 * (time.process_time() - began))
    return statistics.median(times)


def measure(size):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), secret_key="k" * 32)
        admin, service = initialise(settings, admin="Root"), open_service(settings, broker=Outbox())
        with TestClient(create_app(service)) as http:
            trial = filled(http, admin, service, size)
            found = {"An analysis, with its job": milliseconds(lambda: (trial.request(), work_until_idle(service)))}
            for route in routes(http):
                role = next((each for each in ROLES if each in route.roles), None)
                if route.method == "GET" and not route.is_page and role:
                    headers, answers = {"Authorization": trial.headers(role)["Authorization"]}, []
                    spent = milliseconds(lambda: answers.append(route.call(http, headers, **trial.values)))  # noqa: B023
                    found[route.path.removeprefix("/api/v1")] = spent if answers[0].is_success else None
        return found


if __name__ == "__main__":
    small, large = map(measure, map(int, sys.argv[1:] or (500, 50_000)))
    print("This trial has nothing for:", ", ".join(name for name, spent in large.items() if spent is None))
    for name in sorted(filter(large.get, large), key=large.get):
        print(f"| `{name}` | {small[name]:,.1f} | {large[name]:,.1f} |")
