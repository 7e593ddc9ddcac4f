"""The service as real processes: a look runs by itself, and allocation outlives the worker and the broker."""

import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from scipy.stats import chisquare

from app.cli.init import initialise
from app.cli.main import main
from app.conduct.allocations import allocate
from app.conduct.roles import Actor, Role
from app.conduct.service import open_service
from app.infra.settings import Settings
from tests.api.client import ARMS, GOOD, Trial, design, expect
from tests.servers import wait_until
from tests.service.deployments import deployed


def released(trial, looks):
    wait_until(lambda: [each["review"] for each in trial.analyses()] == ["released"] * looks, f"{looks} released looks")


def check_the_record(trial, deployment, tmp_path):
    assert trial.read("/audit/verification")["intact"]
    (tmp_path / "export.zip").write_bytes(trial.get("statistician", "/export").content)
    assert main(["verify", str(tmp_path / "export.zip")]) == 0
    log = deployment.log.read_text()
    assert not re.search(r"zzcontrol|zzgood|zzpoor|eq_|Traceback", log)
    assert {"request", "job done"} <= {json.loads(line)["event"] for line in log.splitlines() if line.startswith("{")}


def test_embedded(tmp_path):
    settings = Settings(data_dir=tmp_path / "store", tick_seconds=0.3)
    admin = initialise(settings, admin="Root")
    with deployed(settings, tmp_path) as deployment:
        # The API alone: no worker, and no scheduler.
        deployment.start("api")
        deployment.wait_for(status="degraded", database=True, worker=False, scheduler=False)
        trial = Trial(deployment.http, admin, design(looks={"count": "outcomes", "first": 90, "every": 90}))
        trial.play(90)
        trial.enrol(5)
        assert trial.analyses() == []
        deployment.kill("api")

        deployment.start("serve")
        deployment.wait_for(status="ok")
        released(trial, 1)
        assert trial.read("/analyses/1")["participants"] == 90
        trial.play(90)
        released(trial, 2)
        table = trial.table()
        assert table[GOOD] > 0.5
        trial.enrol(1)
        assert trial.read("/allocations", after=185)["items"][0]["probabilities"] == pytest.approx(table)
        check_the_record(trial, deployment, tmp_path)
        deployment.processes["serve"].terminate()
        assert deployment.processes["serve"].wait(20) == 0

    service, site = open_service(settings), Actor("A site", Role.SITE, "north")
    request = {"actor": site, "trial": "t1", "factors": {"severity": "severe"}}
    counts = Counter(allocate(service, participant=f"Q{each}", **request)[0]["arm"] for each in range(20_000))
    service.database.engine.dispose()
    observed = [counts[arm] for arm in ARMS]
    # The secret is new in each run, so a right randomizer fails once in a million.
    assert chisquare(observed, [20_000 * table[arm] for arm in ARMS]).pvalue > 1e-6


def test_production(tmp_path, postgres_url, redis_server):
    settings = Settings(database_url=postgres_url, broker_url=redis_server.url, secret_key="k" * 32, tick_seconds=0.3)
    admin = initialise(settings, admin="Root")
    with deployed(settings, tmp_path) as deployment:
        deployment.start("api", "worker", "beat")
        deployment.wait_for(status="ok")
        trial = Trial(deployment.http, admin, design())
        trial.play(60)
        released(trial, 1)
        assert trial.table()[GOOD] > 0.4

        deployment.kill("worker")
        redis_server.stop()
        deployment.wait_for(status="degraded", broker=False)
        trial.play(60)
        with ThreadPoolExecutor(20) as pool:
            answers = list(pool.map(trial.randomize, [f"Q{each}" for each in range(40)]))
        assert sorted(expect(answer, 201)["number"] for answer in answers) == list(range(121, 161))
        preview = trial.request()

        redis_server.start()
        deployment.start("worker")
        wait_until(lambda: [each["status"] for each in trial.analyses()] == ["done"] * 3, "the look and the preview")
        time.sleep(1)  # More ticks, which must start nothing.
        assert [each["review"] for each in trial.analyses()] == ["released", None, "released"]
        assert trial.read("/analyses/3")["participants"] == 120
        assert trial.read(f"/analyses/{preview}")["participants"] == 160
        check_the_record(trial, deployment, tmp_path)


def test_serving_a_folder_that_is_no_store_says_what_to_do(tmp_path):
    with deployed(Settings(data_dir=tmp_path / "empty"), tmp_path) as deployment:
        deployment.start("serve")
        assert deployment.processes["serve"].wait(60) == 2
        assert "equipoise init" in deployment.log.read_text()
