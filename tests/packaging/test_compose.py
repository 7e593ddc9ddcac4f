"""The compose file, with no Docker engine: Compose checks it, and its commands run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from app.infra.settings import Settings
from tests.api.client import Trial, design
from tests.samples import unavailable
from tests.servers import wait_until
from tests.service.deployments import deployed

ROOT = Path(__file__).resolve().parents[2]
SECRETS = {"POSTGRES_PASSWORD": "a-password", "EQUIPOISE_SECRET_KEY": "k" * 32}
MODULES = {"equipoise": "app", "uvicorn": "uvicorn", "celery": "celery"}


def compose_config(**variables):
    if not (program := shutil.which("docker-compose")):
        unavailable("docker-compose is not installed")
    with tempfile.NamedTemporaryFile() as empty:  # In place of a developer's own .env.
        command = [program, "--env-file", empty.name, "config"]
        return subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath} | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(**SECRETS)
    assert done.returncode == 0, done.stderr
    return YAML(typ="safe").load(done.stdout)["services"]


@pytest.mark.parametrize("absent", SECRETS)
def test_no_secret_has_a_default(absent):
    done = compose_config(**{name: value for name, value in SECRETS.items() if name != absent})
    assert done.returncode != 0
    assert absent in done.stderr


def test_only_the_api_is_published_and_nothing_starts_before_the_migration(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    for name in services.keys() - {"postgres", "redis", "migrate"}:
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"


def test_the_image_runs_the_api_and_not_as_root(services):
    last = dict(line.split(" ", 1) for line in (ROOT / "Dockerfile").read_text().splitlines() if line)
    assert int(last["USER"]) > 0
    assert json.loads(last["CMD"]) == services["api"]["command"]


def test_the_commands_and_health_checks_run_a_trial(services, tmp_path, postgres_url, redis_url):
    given = {
        name.removeprefix("EQUIPOISE_").lower(): value for name, value in services["worker"]["environment"].items()
    }
    assert Path(given["checkpoint_file"]).parent.name in str(services["worker"]["volumes"])
    given |= {"database_url": postgres_url, "broker_url": redis_url, "checkpoint_file": tmp_path / "checkpoints"}
    settings = Settings(**{name: value for name, value in given.items() if value})
    lasting = sorted(services.keys() - {"postgres", "redis", "migrate"})
    with deployed(settings, tmp_path) as deployment:

        def local(words):
            here = {"0.0.0.0": "127.0.0.1", "8000": str(deployment.port)}
            return [
                f"{deployment.url}/health" if word.endswith(":8000/health") else here.get(word, word) for word in words
            ]

        def healthy(name):
            probe = local(services[name]["healthcheck"]["test"][2:])
            return subprocess.run([sys.executable, *probe], env={}, capture_output=True).returncode == 0

        for name in ("migrate", *lasting):
            program, *words = local(services[name]["command"])
            deployment.commands[name] = [MODULES[program], *words]
        deployment.commands["init"] = ["app", "init", "--admin", "Root", "--json"]
        for name in ("migrate", "init"):
            deployment.start(name)
            assert deployment.processes[name].wait(120) == 0, deployment.log.read_text()
        admin = json.loads(deployment.log.read_text().splitlines()[-1])["token"]

        deployment.start("api")
        deployment.wait_for(database=True)
        assert (healthy("api"), healthy("worker"), healthy("scheduler")) == (True, False, False)
        deployment.start(*set(lasting) - {"api"})
        deployment.wait_for(status="ok")
        assert all(map(healthy, lasting))
        trial = Trial(deployment.http, admin, design())
        trial.play(60)
        wait_until(lambda: trial.read("/probabilities")["release"] == 1, "a look to be released")
        assert [name for name in lasting if deployment.processes[name].poll() is not None] == []
