import pytest

from app.infra.settings import Settings
from tests.api.fixtures import admin, http, new_trial, service, trial, work

__all__ = ["admin", "http", "new_trial", "service", "trial", "work"]


@pytest.fixture
def settings(request, tmp_path):
    if getattr(request, "param", "sqlite") == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(data_dir=tmp_path, database_url=request.getfixturevalue("postgres_url"), secret_key="k" * 32)
