"""`equipoise key rotate`: afterwards everything works under the new key, and the old one opens nothing."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from cryptography.fernet import InvalidToken
from sqlalchemy import select

from app.conduct import health, jobs, key_rotation, monitoring, verification_job
from app.conduct.roles import Actor
from app.conduct.service import Sources, open_service
from app.conduct.tables import metadata, trials
from app.conduct.tables.edc import redcap, uploads
from app.conduct.webhooks import signing_secret
from app.infra.keys import ServerKey, key_text
from app.infra.settings import Settings
from tests.api.client import Clock, design, expect
from tests.api.fixtures import Outbox, TestClient, create_app, one_database
from tests.api.people import LiveTrial
from tests.cli.commands import equipoise
from tests.conduct.exports import download
from tests.conduct.test_backups import operator

__all__ = ["equipoise", "operator"]
ANN = {"initials": "AB", "born": "1970-01-31"}
WEBHOOK = "http://127.0.0.1:1/never-called"
ROTATE = ("key", "rotate", "--by", "Olive")


@pytest.fixture
def service(settings, admin):
    """With the true draws, which the commands use too."""
    listed = settings.model_copy(update={"webhook_urls": WEBHOOK})
    service = open_service(listed, broker=Outbox(), sources=Sources(now=Clock()))
    yield service
    service.database.engine.dispose()


@contextmanager
def restarted(trial, service, settings):
    again = open_service(settings, broker=Outbox(), sources=service.sources)
    with TestClient(create_app(again)) as trial.http:
        for person in getattr(trial, "people", {}).values():
            person.http = trial.http
        yield again
    again.database.engine.dispose()


def sealed_values(service):
    """By column, whatever looks like a Fernet token."""
    with service.database.read() as connection:
        return [
            (str(column), value)
            for table in metadata.sorted_tables
            for column in table.c
            for value in connection.scalars(select(column))
            if isinstance(value, str | bytes) and value[:6] in ("gAAAAA", b"gAAAAA")
        ]


def test_a_live_trial_goes_on_through_two_rotations(http, admin, service, settings, operator, tmp_path):
    trial, kept = LiveTrial(http, admin, design(), service, roles=["site"]), tmp_path / "kept.jsonl"
    hook = expect(trial.post("admin", "/webhooks", {"url": WEBHOOK}), 201)
    first = expect(trial.randomize("Ann", identity=ANN), 201)
    expect(trial.post("statistician", "/pauses", {"reason": "To queue a notice", "site": "south"}), 201)
    with service.database.write() as connection:
        now, sealed = service.sources.now(), service.key.encrypt(b"kept")
        connection.execute(uploads.insert(), {"id": "u", "part": 0, "at": now, "content": sealed})
        row = {"trial": "t1", "settings": {}, "trigger_hash": "", "noticed": False, "next_pull": now}
        connection.execute(redcap.insert(), row | {"token": sealed.decode()})
    verified = verification_job.request(service, actor=Actor("Auditor"), trial="t1")
    jobs.run(service, verified, {verification_job.KIND: verification_job.run})
    plain = sorted((column, service.key.decrypt(value)) for column, value in sealed_values(service))
    old_keys = [service.key]

    for number in range(2):
        assert operator("checkpoint", kept, store=settings).code == 0
        (file := tmp_path / "next.key").write_text(f"{number}" * 40 + "\n")
        done = operator(*ROTATE, *["--new-key-file", file] * bool(settings.secret_key), store=settings)
        assert (done.code, done.err) == (0, "")
        if settings.secret_key:
            settings = Settings(**dict(settings, secret_key=file.read_text().strip()))
        with restarted(trial, service, settings) as again:
            found = sealed_values(again)
            assert {column for column, _ in found} == set(map(str, key_rotation.SEALED))
            assert set(plain) <= {(column, again.key.decrypt(value)) for column, value in found}
            for key in old_keys:
                for _, value in found:
                    with pytest.raises(InvalidToken):
                        key.decrypt(value)
            assert verification_job.describe(again, "t1", verified)["findings"] == []
            old_keys.append(again.key)

            trial.log_in_again()
            assert expect(trial.randomize("Ann", identity=ANN), 200) == first
            assert "same details" in expect(trial.randomize("Anne", identity=ANN), 409)["detail"]
            assert expect(trial.randomize(f"Next{number}"), 201)["number"] == number + 2
            assert trial.read("/audit/verification")["intact"]
            assert hook["secret"] != signing_secret(again, "t1", hook["entry"]) in done.out
            assert operator("key", "metrics-token", store=settings).out.strip() == monitoring.token(again)
            export = download(trial, tmp_path, "statistician")
        for words in ([], ["--check"], ["--export", export]):
            assert operator("checkpoint", kept, *words, store=settings).code == 0

    assert operator("backup", tmp_path / "backup", store=settings).code == 0
    elsewhere = Settings(data_dir=tmp_path / "new", database_url=None, secret_key=key_text(settings))
    assert operator("restore", tmp_path / "backup", "--checkpoints", kept, store=elsewhere).code == 0


@one_database
def test_a_rotation_that_was_interrupted_is_finished_by_running_it_again(
    trial, service, settings, operator, monkeypatch
):
    def fail(*_):
        raise OSError("The power went")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail)
        assert operator(*ROTATE).code == 2
    assert "key" in expect(trial.randomize("Early"), 409)["detail"]
    assert operator(*ROTATE).code == 0
    assert [path.stat().st_mode & 0o077 for path in settings.data_dir.glob("secret.key*")] == [0]
    with restarted(trial, service, settings):
        expect(trial.randomize("Early"), 201)


@one_database
def test_a_rotation_that_could_lose_something_changes_nothing(trial, service, settings, operator, tmp_path):
    before, file = sealed_values(service), tmp_path / "next.key"
    own, wrong = (Settings(data_dir=tmp_path, secret_key=key) for key in (key_text(settings), "w" * 32))
    for store, new, cause in (
        (own, "short", "at least 32"),
        (own, key_text(settings), "key before"),
        (wrong, "n" * 32, "Neither key opens"),
        (settings, "n" * 32, "makes its own"),
    ):
        file.write_text(new)
        done = operator(*ROTATE, "--new-key-file", file, store=store)
        assert (done.code, cause in done.err) == (2, True), done
    assert "--new-key-file" in operator(*ROTATE, store=own).err
    health.beat(service, "worker")
    assert "Stop the service" in operator(*ROTATE).err
    assert sealed_values(service) == before
    with service.database.read() as connection:
        assert ServerKey(key_text(settings)).decrypt(connection.scalar(select(trials.c.secret)))


def test_whatever_seals_a_value_is_known_to_the_rotation():
    """A module that stores a sealed value must add its column to `key_rotation.SEALED`, and its name here."""
    sources = (Path(__file__).parents[2] / "app").glob("[ce]*/**/*.py")
    sealing = {path.stem for path in sources if re.search(r"\.encrypt\(", path.read_text())}
    known = {"accounts", "backups", "connections", "key_rotation", "notices", "trials", "uploads", "verification_job"}
    assert sealing == known
