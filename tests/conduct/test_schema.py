from concurrent.futures import ThreadPoolExecutor
from subprocess import run
from sys import executable

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy.exc import DBAPIError

from app.cli.main import main
from app.conduct.tables import metadata
from app.infra.settings import Settings
from tests.api.client import design


def test_the_migration_builds_the_declared_tables(service):
    with service.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_database_refuses_to_change_history(new_trial, service, work):
    trial = new_trial(design(review="all"))
    trial.play(60)
    work()
    for table in ("audit", "designs", "releases", "allocations", "outcomes", "runs", "alerts"):
        overwrite = f"REPLACE INTO {table} SELECT * FROM {table}"
        wholesale = overwrite if service.database.is_sqlite else f"TRUNCATE {table}"
        for statement in (f"UPDATE {table} SET trial = trial", f"DELETE FROM {table}", wholesale):
            with pytest.raises(DBAPIError, match="append-only"), service.database.write() as connection:
                connection.exec_driver_sql(statement)


def test_simultaneous_migrations_all_succeed(postgres_url):
    environment = Settings(database_url=postgres_url, secret_key="k" * 32).environment()
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda _: run([executable, "-m", "app", "migrate"], env=environment), range(3))
    assert [result.returncode for result in results] == [0, 0, 0]


def test_a_store_is_initialised_once_and_never_given_a_second_key(tmp_path, capsys):
    store = ["--data-dir", str(tmp_path / "store")]
    assert main(["init", *store, "--admin", "Root", "--json"]) == 0
    key = tmp_path / "store" / "secret.key"
    assert key.stat().st_mode & 0o077 == key.parent.stat().st_mode & 0o077 == 0
    key.unlink()
    assert main(["init", *store, "--admin", "Root"]) == 2
    assert "already" in capsys.readouterr().err
    assert not key.exists()


def test_production_has_no_default_key(monkeypatch, capsys):
    monkeypatch.setenv("EQUIPOISE_DATABASE_URL", "sqlite://")
    assert main(["migrate"]) == 2
    assert "EQUIPOISE_SECRET_KEY is required" in capsys.readouterr().err
