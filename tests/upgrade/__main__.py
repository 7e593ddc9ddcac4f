"""`python -m tests.upgrade`: write this version's store, backup and exports, which every later version must open.

Run it for each release. It replaces this version's folder, and no other.
"""

import json
import lzma
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from app.cli.init import initialise
from app.conduct import backups, checkpoints, looks
from app.conduct.service import Sources, open_service
from app.infra.settings import Settings
from tests.api.client import INFERIOR, POOR, Clock, Trial, design, expect
from tests.api.fixtures import Outbox, TestClient, create_app
from tests.api.people import LiveTrial
from tests.upgrade import ANN, KEY, WRITTEN
from workers.handlers import work_until_idle

WHY = {"reason": "As the protocol says"}
LOOKS = {"count": "outcomes", "every": 20}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        settings, target = Settings(data_dir=Path(scratch), database_url=None, secret_key=KEY), Path(scratch, "out")
        target.mkdir()
        admin = initialise(settings, admin="Root")
        service = open_service(settings, broker=Outbox(), sources=Sources(now=Clock()))
        with TestClient(create_app(service)) as http:
            finished(http, admin, service, target)
            known = under_way(http, admin, service)
        (target / "known.json").write_text(json.dumps(known, indent=1) + "\n")
        checkpoints.append(service, target / "checkpoints.jsonl", {})
        backups.back_up(service.database, service.key, target / "backup")
        service.database.engine.dispose()  # The last connection to close moves the write-ahead log into the file.
        (target / "equipoise.db.xz").write_bytes(lzma.compress(settings.database_file.read_bytes()))
        shutil.rmtree(folder := WRITTEN / version("equipoise"), ignore_errors=True)
        print(f"Wrote {shutil.copytree(target, folder)}")


def look(trial, service):
    """A plausibility check may hold it by chance."""
    work_until_idle(service)
    if (last := trial.analyses()[-1])["review"] == "queried":
        expect(trial.post("statistician", f"/analyses/{last['id']}/clear", WHY), 200)


def finished(http, admin, service, target):
    """An open trial by minimization, amended, locked and unblinded, so that its export replays in full."""
    document = design(looks=LOOKS, allocation={"kind": "minimization", "factors": ["site", "severity"]})
    trial = Trial(http, admin, document, name="finished")
    trial.play(20)
    look(trial, service)
    expect(trial.post("site", "/withdrawals", WHY | {"participant": "P1", "of": "data"}), 201)
    expect(trial.post("statistician", "/amendments", WHY | {"design": document, "close": [POOR]}), 201)
    trial.play(21, severity="severe")
    look(trial, service)
    expect(trial.post("coordinator", "/lock", WHY), 200)
    (target / "blinded.zip").write_bytes(trial.get("auditor", "/export").content)
    expect(trial.post("statistician", "/unblind", WHY), 200)
    (target / "unblinded.zip").write_bytes(trial.get("dsmb", "/export").content)


def under_way(http, admin, service):
    """A live double-blind trial with one look signed, and the job of the next in the queue."""
    document = design(looks=LOOKS, blinding="double", review="all", rules=[INFERIOR | {"when": "p_benefit < 1e-6"}])
    trial = LiveTrial(http, admin, document, service, name="live", activate=False, roles=["site"])
    trial.supply(45, "north")
    expect(trial.sign("statistician", "/activate"), 200)
    first = expect(trial.randomize("Ann", identity=ANN), 201)
    trial.play(20)
    look(trial, service)
    expect(trial.sign("statistician", "/analyses/1/approve"), 200)
    trial.play(20)
    looks.start_due_looks(service)
    people = {role: {"email": each.email, "totp": each.totp.secret} for role, each in trial.people.items()}
    return {"first": first, "table": trial.table(), "people": people, "time": service.sources.now().isoformat()}


if __name__ == "__main__":
    main()
