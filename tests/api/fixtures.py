"""The service in this process, on each database, with its jobs run by a direct call."""

import warnings

import pytest

from app.api.main import create_app
from app.cli.init import initialise
from app.conduct.service import Sources, hmac_draw, open_service
from app.infra.settings import Settings
from tests.api.client import Clock, Trial, design
from workers.handlers import work_until_idle

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Using `httpx` with")  # Starlette prefers httpx2; the product itself uses httpx.
    from fastapi.testclient import TestClient


class Outbox:
    """Stands in for the broker, and keeps what was sent."""

    def __init__(self):
        self.sent = []

    def send(self, job, queue):
        self.sent.append(job)

    def wake(self):
        pass

    def is_alive(self):
        return True


def repeatable_draw(_secret, *place):
    return hmac_draw(b"the same in every run", *place)


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(data_dir=tmp_path, database_url=request.getfixturevalue("postgres_url"), secret_key="k" * 32)


@pytest.fixture
def admin(settings):
    return initialise(settings, admin="Root")


@pytest.fixture
def service(settings, admin):
    service = open_service(settings, broker=Outbox(), sources=Sources(now=Clock(), draw=repeatable_draw))
    yield service
    service.database.engine.dispose()


@pytest.fixture
def http(service):
    with TestClient(create_app(service)) as client:
        yield client


@pytest.fixture
def new_trial(http, admin):
    return lambda document=None, **options: Trial(http, admin, document or design(), **options)


@pytest.fixture
def trial(new_trial):
    return new_trial()


@pytest.fixture
def work(service):
    return lambda: work_until_idle(service)


one_database = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
