"""CPU time of a backup and a restore, against SQLite's own copy of the same file.

python -m benchmarks.backups [PARTICIPANTS]
"""

import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.init import initialise
from app.conduct import backups, checkpoints, sites, trials
from app.conduct.allocations import allocate
from app.conduct.roles import Actor, Role
from app.conduct.service import open_service
from app.infra.settings import Settings
from tests.api.client import design


def timed(name: str, task: Callable[[], object]) -> None:
    started = time.process_time()
    task()
    print(f"{name:<28}{time.process_time() - started:8.2f} s")


def main(count: int) -> None:
    with TemporaryDirectory() as name:
        folder, nurse = Path(name), Actor("A nurse", Role.SITE, "north")
        settings, restored = (Settings(data_dir=folder / each, database_url=None) for each in ("old", "new"))
        initialise(settings, admin="Root")
        service = open_service(settings)
        trials.create_trial(service, actor=nurse, trial="t", mode="test", document=design(factors={}))
        sites.add_site(service, actor=nurse, trial="t", site="north", time_zone="UTC")
        trials.activate(service, actor=nurse, trial="t")
        for number in range(count):
            allocate(service, actor=nurse, trial="t", participant=f"P{number}", factors={})

        def copy() -> None:
            with (
                closing(sqlite3.connect(settings.database_file)) as old,
                closing(sqlite3.connect(folder / "db")) as new,
            ):
                old.backup(new)

        timed("SQLite's copy, unencrypted", copy)
        timed("backup", lambda: backups.back_up(service.database, service.key, folder / "backup"))
        timed("restore, before verifying", lambda: backups.restore(restored, service.key, folder / "backup"))
        timed("checkpoint check", lambda: checkpoints.check(service, checkpoints.make(service)))
        print(*(f"{each}: {(folder / each).stat().st_size / 1e6:.1f} MB" for each in ("db", "backup")))
        service.database.engine.dispose()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
