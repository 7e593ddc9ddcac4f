"""The operator's commands: backup, restore, checkpoints, and the first approval."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from sqlalchemy import MetaData, select

from app.conduct import checkpoints
from app.conduct.chain import GENESIS, entry_hash
from app.conduct.roles import Actor
from app.conduct.service import Sources, open_service
from app.conduct.tables import audit, trials
from app.conduct.webhooks import add_webhook
from app.infra.settings import Settings
from tests.api.client import design, expect
from tests.api.fixtures import Outbox, TestClient, create_app, one_database
from tests.api.people import bearer
from tests.api.receivers import webhook_server
from tests.cli.commands import equipoise
from tests.conduct.exports import download
from tests.servers import wait_until
from tests.service.deployments import deployed

__all__ = ["equipoise"]


@pytest.fixture
def service(settings, admin):
    """With the true clock and draws, which the commands use too."""
    service = open_service(settings, broker=Outbox(), sources=Sources())
    yield service
    service.database.engine.dispose()


@pytest.fixture
def operator(equipoise, monkeypatch, settings):
    def call(*words, store=settings):
        for name, value in store.environment().items():
            monkeypatch.setenv(name, value)
        return equipoise(*words)

    return call


def contents(service):
    """Of the tables that the database has, whatever the code declares."""
    found = MetaData()
    with service.database.read() as connection:
        found.reflect(connection)
        return {name: len(connection.execute(select(table)).all()) for name, table in found.tables.items()}


def test_a_backup_restores_into_the_other_deployment_and_the_trial_goes_on(
    trial, service, settings, work, operator, postgres_url, tmp_path
):
    trial.play(60)
    work()
    sent = trial.http.post(f"{trial.path}/imports", content="participant,death\nP0,0\n", headers=trial.headers("edc"))
    expect(sent, 200)
    table, backup, kept = trial.table(), tmp_path / "backup", tmp_path / "kept.jsonl"
    # In a process of its own, which has imported only what the command does.
    command = [sys.executable, "-m", "app", "backup", backup]
    subprocess.run(command, env=os.environ | settings.environment(), check=True, capture_output=True)
    assert operator("checkpoint", kept).code == 0
    assert b"zzgood" not in backup.read_bytes()

    if service.database.is_sqlite:
        other = Settings(database_url=postgres_url, secret_key=(tmp_path / "secret.key").read_text())
    else:
        other = Settings(data_dir=tmp_path / "new", database_url=None, secret_key=settings.secret_key)
    done = operator("restore", backup, "--checkpoints", kept, store=other)
    assert (done.code, done.err) == (0, "")
    restored = open_service(other, broker=Outbox())
    assert contents(restored) == contents(service)
    with TestClient(create_app(restored)) as trial.http:
        assert trial.table() == table
        assert expect(trial.randomize("P0"), 200)["arm"] == trial.arms["P0"]
        assert expect(trial.randomize("Next"), 201)["number"] == 61
        trial.request()
        assert trial.read("/audit/verification")["intact"]
    restored.database.engine.dispose()
    assert "not empty" in operator("restore", backup, "--no-checkpoints", store=other).err


@one_database
def test_a_restore_names_the_allocations_that_it_lost_and_refuses_a_bad_file(trial, operator, tmp_path):
    def restore(file, *words):
        return operator("restore", file, *words, store=Settings(data_dir=tmp_path / "new"))

    backup, kept, key = tmp_path / "backup", tmp_path / "kept.jsonl", ("--key-file", tmp_path / "secret.key")
    trial.enrol(3)
    assert operator("backup", backup).code == 0
    assert "exists already" in operator("backup", backup).err
    trial.enrol(2)
    operator("checkpoint", kept)

    whole = backup.read_bytes()
    for content, cause in (
        (whole[:-50], "is damaged"),
        (b"".join(whole.splitlines(keepends=True)[:-1]), "is incomplete"),
        (b"", "is not a backup"),
    ):
        (tmp_path / "bad").write_bytes(content)
        done = restore(tmp_path / "bad", "--no-checkpoints", *key)
        assert (done.code, cause in done.err) == (2, True), done
    assert "another key" in restore(backup, "--no-checkpoints", "--key-file", kept).err
    assert "--key-file" in restore(backup, "--no-checkpoints").err
    assert "not a checkpoint" in restore(backup, "--checkpoints", backup, *key).err
    done = restore(backup, "--checkpoints", kept, *key)
    assert (done.code, "allocations 4 to 5 are lost" in done.out) == (1, True), done


@one_database
def test_a_checkpoint_shows_a_history_that_was_rewritten_or_cut_short(trial, service, operator, tmp_path):
    kept = tmp_path / "kept.jsonl"
    for _ in range(2):
        trial.enrol(2)
        operator("checkpoint", kept)
    own = expect(trial.get("auditor", "/audit/checkpoint"), 200)["checkpoint"]
    last = own["entries"]
    assert operator("checkpoint", kept, "--check").code == 0
    for role in ("auditor", "dsmb"):
        assert operator("checkpoint", kept, "--export", download(trial, tmp_path, role)).code == 0
    [finding] = trial.post("auditor", "/audit/comparison", {"checkpoints": [own | {"entries": 3}]}).json()["findings"]
    assert "not signed by this server" in finding

    with service.database.write() as connection:
        for trigger in ("audit_no_update", "audit_no_delete", "access_log_no_delete"):
            connection.exec_driver_sql(f"DROP TRIGGER {trigger}")
        connection.execute(audit.update().filter_by(number=last).values(actor="Somebody else"))
        head = GENESIS
        for entry in connection.execute(select(audit).order_by("number")).mappings().all():
            head = entry_hash(head, entry)
            connection.execute(audit.update().filter_by(number=entry["number"]).values(hash=head))
        connection.execute(trials.update().values(head=head))
    assert trial.read("/audit/verification")["intact"]  # The chain alone cannot tell.
    for words in (["--check"], ["--export", download(trial, tmp_path)]):
        done = operator("checkpoint", kept, *words)
        assert (done.code, f"rewritten, first somewhere in entries {last - 1} to {last}" in done.out) == (1, True)
    assert not expect(trial.post("auditor", "/audit/comparison", {"checkpoints": [own]}), 200)["intact"]

    with service.database.write() as connection:
        connection.execute(audit.delete().where(audit.c.number >= last))
        connection.exec_driver_sql("DELETE FROM access_log")
    log, history = operator("checkpoint", kept, "--check").out.splitlines()
    assert re.fullmatch(r"The access log, .*: entries 1 to \d+ are lost.", log)
    assert history.endswith(f"entries {last} to {last} are lost.")


@one_database
def test_the_operator_approves_a_first_token_and_replaces_the_administrators(http, admin, operator):
    body = {"id": "t1", "mode": "live", "design": design()}
    expect(http.post("/api/v1/trials", json=body, headers=bearer(admin)), 201)
    asked = http.post("/api/v1/trials/t1/tokens", json={"name": "R", "role": "dsmb"}, headers=bearer(admin))
    assert operator("access", "approve", "t1", "unknown", "--by", "Olive").code == 2
    token = operator("access", "approve", "t1", expect(asked, 202)["id"], "--by", "Olive").out.split()[-1]
    expect(http.get("/api/v1/trials/t1/analyses", headers=bearer(token)), 200)
    new = operator("access", "replace-token", "--admin", "Rosa").out.split()[-1]
    assert [http.get("/api/v1/trials", headers=bearer(each)).status_code for each in (admin, new)] == [401, 200]


@one_database
def test_a_worker_keeps_checkpoints_and_sends_notices_by_itself(trial, service, settings, tmp_path):
    trial.enrol(2)
    with webhook_server() as hook:
        listed = settings.model_copy(update={"webhook_urls": hook.url})
        add_webhook(replace(service, settings=listed), actor=Actor("Root"), trial="t1", url=hook.url)
        expect(trial.post("dsmb", "/pauses", {"reason": "A test"}), 201)
        with deployed(listed, tmp_path) as deployment:
            deployment.start("worker")
            wait_until(lambda: hook.calls, "a call of the webhook")
            wait_until(lambda: settings.checkpoints.read_text(), "a checkpoint", ignoring=FileNotFoundError)
    assert {each.trial: each.allocations for each in checkpoints.read(settings.checkpoints)} == {"t1": 2, "": 0}
