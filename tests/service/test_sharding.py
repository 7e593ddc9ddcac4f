"""A simulation over real workers, one of which is killed in the middle of a shard."""

import signal

from sqlalchemy import select

from app.cli.init import initialise
from app.cli.serve import SIMULATOR
from app.conduct.tables import jobs
from app.infra.database import Database
from app.infra.settings import Settings
from app.simulation.local import simulate
from tests.api.client import Trial
from tests.api.test_simulations import DESIGN, SCENARIOS, start
from tests.servers import wait_until
from tests.service.deployments import deployed
from tests.simulation.worlds import plan

LONGER = DESIGN | {"max_participants": 2000}


def test_a_killed_worker_costs_only_its_shard(tmp_path, postgres_url, redis_url):
    settings = Settings(database_url=postgres_url, broker_url=redis_url, secret_key="k" * 32, tick_seconds=0.3)
    admin, database = initialise(settings, admin="Root"), Database(settings.database)

    def shard_jobs():
        with database.read() as connection:
            return connection.execute(select(jobs.c.status, jobs.c.attempt).filter_by(kind="simulation")).all()

    def frozen_in_a_later_shard():
        """Frozen first, so that the shard cannot end between the look and the kill."""
        worker = deployment.processes["doomed"]
        worker.send_signal(signal.SIGSTOP)
        if all({"done", "running"} <= {status for status, _ in shard_jobs()} for _ in range(20)):
            return True
        worker.send_signal(signal.SIGCONT)
        return False

    with deployed(settings, tmp_path) as deployment:
        deployment.commands |= dict.fromkeys(("doomed", "other"), ("celery", "-A", "workers.main", *SIMULATOR))
        deployment.start("api", "worker", "beat", "doomed")
        deployment.wait_for(status="ok")
        trial = Trial(deployment.http, admin, LONGER)
        path = f"/simulations/{start(trial, trials=5000)}"
        wait_until(frozen_in_a_later_shard, "a running shard", seconds=180)
        deployment.kill("doomed")

        # The shards that wait in their queue do not hold up a look.
        trial.play(60)
        wait_until(lambda: [each["review"] for each in trial.analyses()] == ["released"], "the look")
        assert trial.read(path)["status"] == "running"

        deployment.start("other")
        wait_until(lambda: trial.read(path)["status"] == "done", "the simulation", seconds=180)
        assert trial.read(path)["characteristics"] == simulate(plan(LONGER, SCENARIOS, 5000))["characteristics"]
        assert sorted(attempt for _, attempt in shard_jobs()) == [1] * 5 + [2]
    database.engine.dispose()
