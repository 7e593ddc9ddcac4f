"""What each version wrote must open, verify and go on under this one. `python -m tests.upgrade` writes it."""

import json
import lzma
from datetime import datetime, timedelta
from importlib.metadata import version

import pyotp
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.conduct import backups, checkpoints, verification
from app.conduct.service import Sources, open_service
from app.conduct.tables import metadata
from app.infra.keys import ServerKey
from app.infra.schema import migrate
from app.infra.settings import Settings
from tests.api.client import Clock, Trial, expect
from tests.api.fixtures import Outbox, TestClient, create_app
from tests.api.people import PASSWORD
from tests.conduct.exports import download, verified
from tests.upgrade import ANN, KEY, WRITTEN
from workers.handlers import work_until_idle

every_version = pytest.mark.parametrize("folder", sorted(WRITTEN.iterdir()), ids=lambda folder: folder.name)


class Reopened(Trial):
    """The live trial, whose people log in with the passwords and authenticators that they had."""

    def __init__(self, http, people, now):
        self.http, self.name, self.path, self.tokens = http, "live", "/api/v1/trials/live", {}
        for role, person in people.items():
            body = {"email": person["email"], "password": PASSWORD, "code": pyotp.TOTP(person["totp"]).at(now)}
            self.tokens[role] = expect(http.post("/api/v1/sessions", json=body), 201)["token"]


def test_this_version_has_written_its_own():
    assert (WRITTEN / version("equipoise")).is_dir(), "Run `python -m tests.upgrade`."


@every_version
def test_its_exports_verify(folder):
    assert "41 allocations and 2 analysis runs replay.\nEvery draw follows" in verified(folder / "unblinded.zip")
    assert "is intact" in verified(folder / "blinded.zip")


@every_version
@pytest.mark.parametrize("source", ["its database", "its backup, in PostgreSQL"])
def test_its_trials_verify_and_go_on(folder, source, tmp_path, request):
    if source == "its database":
        settings = Settings(data_dir=tmp_path, secret_key=KEY)
        settings.database_file.write_bytes(lzma.decompress((folder / "equipoise.db.xz").read_bytes()))
        migrate(settings)
    else:
        settings = Settings(database_url=request.getfixturevalue("postgres_url"), secret_key=KEY)
        backups.restore(settings, ServerKey(KEY), folder / "backup")
    known, clock = json.loads((folder / "known.json").read_text()), Clock()
    clock.time = datetime.fromisoformat(known["time"]) + timedelta(hours=1)
    service = open_service(settings, broker=Outbox(), sources=Sources(now=clock))
    request.addfinalizer(service.database.engine.dispose)
    with service.database.read() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), metadata)
    assert differences == [], "Add a migration or, if that version is unreleased, run `python -m tests.upgrade`."
    assert [verification.verify(service, name)[1] for name in ("finished", "live")] == [[], []]
    assert checkpoints.check(service, checkpoints.read(folder / "checkpoints.jsonl")) == []

    with TestClient(create_app(service)) as http:
        trial = Reopened(http, known["people"], clock.time)
        assert trial.table() == pytest.approx(known["table"], abs=1e-12)
        assert known["first"].items() <= expect(trial.randomize("Ann"), 200).items()
        assert "same details" in expect(trial.randomize("Anne", identity=ANN), 409)["detail"]
        assert expect(trial.randomize("Next"), 201)["number"] == 42
        expect(trial.post("statistician", "/analyses/1/rerun"), 202)
        work_until_idle(service)
        assert trial.read("/analyses/1")["runs"][-1]["reproduced"]
        assert trial.read("/analyses/2")["status"] == "done"
        assert "42 allocations and 3 analysis runs replay" in verified(download(trial, tmp_path, "statistician"))
