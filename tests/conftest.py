"""Fixtures for real servers. A missing program skips its tests, or fails them when EQUIPOISE_TEST_STRICT=1."""

import os
from contextlib import ExitStack

import pytest

from tests.servers import MissingProgramError, Postgres, Redis, running


def serve(kind):
    with ExitStack() as stack:
        try:
            server = stack.enter_context(running(kind))
        except MissingProgramError as error:
            (pytest.fail if os.environ.get("EQUIPOISE_TEST_STRICT") == "1" else pytest.skip)(str(error))
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from serve(Postgres)


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.create_database()


@pytest.fixture
def redis_server():
    """A server for this test alone, which may `stop()` it and `start()` it again."""
    yield from serve(Redis)


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url
