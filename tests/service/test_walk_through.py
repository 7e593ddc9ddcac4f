"""A live double-blind trial from set-up to inspection, run by people, on real processes and the real clock."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pytest

from app.cli.init import initialise
from app.cli.main import main
from app.conduct.service import Sources, open_service
from app.infra.settings import Settings
from tests.api.client import CONTROL, GOOD, POOR, SUPERIOR, Trial, design, expect
from tests.api.people import PASSWORD, LiveTrial
from tests.conduct.exports import Copy, after_edit, download, verified
from tests.reports.reading import html_text
from tests.servers import wait_until
from tests.service.deployments import deployed

NEW = "zznewarm"
DESIGN = design(
    blinding="double",
    review="all",
    looks={"count": "outcomes", "first": 30, "every": 500},
    rules=[SUPERIOR | {"when": "p_benefit > 0.99999"}],
    max_participants=600,
)
WHY = {"reason": "As the protocol says"}
ANN = {"initials": "AB", "born": "1970-01-31"}


class RealClock:
    """For the people's authenticators, which wait for a code where other tests move the clock."""

    def __call__(self):
        return datetime.now(UTC)

    @property
    def time(self):
        if (left := -time.time() % 30) < 5:  # The oldest code that still counts would run out on its way.
            time.sleep(left)
        return self()

    @time.setter
    def time(self, _):
        time.sleep(-time.time() % 30)


class Walk(LiveTrial):
    signed = frozenset()

    def sign(self, role, path, body=None):
        """After a session's first signature, the password is enough."""
        if role in self.signed:
            return self.post(role, path, (body or {}) | {"signature": {"password": PASSWORD}})
        self.signed |= {role}
        return super().sign(role, path, body)

    def record(self, path, participant, **body):
        return expect(self.post("site", path, WHY | {"participant": participant, **body}), 201)

    def finished(self, path):
        return wait_until(lambda: (found := self.read(path))["status"] == "done" and found, path, seconds=240)

    def last_offer(self):
        return set(self.read("/allocations", limit=1000)["items"][-1]["probabilities"])


@pytest.fixture(params=["embedded", "production"])
def deployment(request, tmp_path):
    common = {"tick_seconds": 0.3, "checkpoint_file": tmp_path / "checkpoints.jsonl", "secret_key": "k" * 32}
    if request.param == "embedded":
        settings, processes = Settings(data_dir=tmp_path / "store", **common), ["serve"]
    else:
        urls = {"database_url": request.getfixturevalue("postgres_url")}
        urls["broker_url"] = request.getfixturevalue("redis_url")
        settings, processes = Settings(**urls, **common), ["api", "worker", "beat", "simulator"]
    with deployed(settings, tmp_path) as deployment:
        deployment.admin = initialise(settings, admin="Root")
        deployment.start(*processes)
        deployment.wait_for(status="ok")
        yield deployment


def test_a_double_blind_trial_from_set_up_to_inspection(deployment, tmp_path, capsys):
    service = replace(open_service(deployment.settings), sources=Sources(now=RealClock()))
    trial = Walk(deployment.http, deployment.admin, DESIGN, service, activate=False)
    service.database.engine.dispose()
    set_up(trial, deployment)
    randomize(trial)
    after_randomization(trial)
    interim(trial)
    override_and_amend(trial)
    outage(trial, deployment.settings, tmp_path, capsys)
    lock(trial, tmp_path)
    inspect(trial, tmp_path)
    assert not re.search(r"zz(control|good|poor|new)|eqs?_|Traceback", deployment.log.read_text())


def set_up(trial, deployment):
    """A design that cannot hold is refused. The sound one is simulated, rehearsed, supplied and signed."""
    impossible = DESIGN | {"allocation": DESIGN["allocation"] | {"floor": 0.4}}
    assert "floor" in expect(trial.post("statistician", "/amendments", WHY | {"design": impossible}), 422)["detail"]
    null = {"truth": {"death": dict.fromkeys([CONTROL, GOOD, POOR], 0.3)}}
    body = {"scenarios": {"accrual": {"per_day": 5}, "scenarios": {"null": null}}, "trials": 50}
    simulation = expect(trial.post("statistician", "/simulations", body), 202)["id"]

    rehearsal = Trial(deployment.http, deployment.admin, DESIGN, name="uat", activate=False)
    rehearsal.supply(5, "north")
    expect(rehearsal.post("statistician", "/activate"), 200)
    assert expect(rehearsal.randomize("Dummy"), 201)["test"]
    assert trial.finished(f"/simulations/{simulation}")["design_hash"] == rehearsal.read()["design_hash"]

    expect(trial.randomize("Early"), 409)
    assert "kit list" in expect(trial.sign("statistician", "/activate"), 409)["detail"]
    delivery = {"site": "north", "codes": trial.supply(50)}
    assert expect(trial.post("pharmacist", "/kits/receipts", delivery), 200)["changed"] == 150
    trial.supply(10, "south")
    expect(trial.post("statistician", "/activate"), 403)
    active = expect(trial.sign("statistician", "/activate"), 200)
    assert (active["test"], active["participants"], active["design_hash"]) == (
        False,
        0,
        rehearsal.read()["design_hash"],
    )


def randomize(trial):
    expect(trial.randomize("P0", consent=None), 422)
    trial.enrol(1, identity=ANN)
    assert "arm" not in expect(trial.randomize("P0"), 200)
    expect(trial.randomize("P0", "severe"), 409)
    assert "at another site" in expect(trial.randomize("S", role="south", identity=ANN), 409)["detail"]
    trial.enrol(5)


def after_randomization(trial):
    trial.record("/errors", "P1")
    trial.record("/factor-corrections", "P2", factors={"severity": "severe"})
    for participant, kind in [("P3", "treatment"), ("P4", "follow_up"), ("P5", "data")]:
        trial.record("/withdrawals", participant, of=kind)
    further = trial.record("/kits/replacements", "P0", after=trial.randomize("P0").json()["kit"])
    assert trial.kits[further["kit"]] == trial.arms["P0"]

    spoilt = [kit["code"] for kit in trial.read("/kits", site="south")["items"] if kit["arm"] == POOR]
    expect(trial.post("coordinator", "/kits/removals", WHY | {"codes": spoilt}), 200)
    expect(trial.randomize("S", role="south"), 409)
    trial.supply(5, "south")
    trial.enrol(1, role="south")

    emergency = {"participant": "P2", "reason": "Anaphylaxis"}
    expect(trial.post("investigator", "/emergency-unblindings", emergency), 403)
    assert expect(trial.sign("investigator", "/emergency-unblindings", emergency), 201)["arm"] == trial.arms["P2"]


def interim(trial):
    """The look runs by itself, and changes nothing until it is signed. A correction leaves it as it was."""
    receipt = trial.report({"participant": "P4", "value": 1}, {"participant": "Nobody", "value": 1})
    assert (receipt["accepted"], len(receipt["rejected"])) == (0, 2)
    before = trial.table()
    trial.play(30, {CONTROL: 0.6, GOOD: 0.2, POOR: 0.6})
    wait_until(trial.analyses, "the look")
    look = trial.finished("/analyses/1")
    counts = [sum(row[column] for row in look["counts"]) for column in ("observed", "pending", "missing")]
    assert (counts, look["review"], trial.table()) == ([30, 5, 2], "pending", before)
    assert "gains most" in look["checks"]["summary"]
    for role in ("admin", "coordinator", "auditor"):
        expect(trial.get(role, "/analyses/1"), 403)
    assert expect(trial.get("dsmb", "/analyses/1"), 200)["cut_hash"] == look["cut_hash"]
    meeting(trial)
    expect(trial.post("dsmb", "/analyses/1/approve"), 403)
    released = expect(trial.sign("dsmb", "/analyses/1/approve"), 200)
    assert trial.table() == {row["arm"]: row["probability"] for row in look["allocation"]} != before

    first = trial.read("/outcomes")["items"][0]
    trial.report({"participant": first["participant"], "value": 1 - first["value"], "reason": "Registry"})
    recheck = trial.finished(f"/rechecks/{expect(trial.post('statistician', '/rechecks'), 202)['id']}")
    assert (recheck["changed"], recheck["looks"][0]["corrected_participants"]) == (False, [first["participant"]])
    assert trial.read("/analyses/1") == released


def meeting(trial):
    """Both reports are of one cut, and only the open one reaches a blinded reader."""
    for kind in ("open", "closed"):
        expect(trial.post("statistician", "/reports", {"kind": kind}), 202)
    assert trial.finished("/reports/1")["cut_at"] == trial.finished("/reports/2")["cut_at"]
    opened, closed = trial.get("coordinator", "/reports/1/html").text, trial.get("dsmb", "/reports/2/html").text
    assert all("analysed for death 30 pending 5 missing 2" in html_text(each) for each in (opened, closed))
    assert (GOOD in opened, GOOD in closed) == (False, True)
    assert trial.get("dsmb", "/reports/2/pdf").content.startswith(b"%PDF")
    expect(trial.get("coordinator", "/reports/2/html"), 404)


def override_and_amend(trial):
    pause = expect(trial.post("dsmb", "/pauses", WHY | {"arm": POOR}), 201)["entry"]
    trial.enrol(1)
    assert trial.last_offer() == {CONTROL, GOOD}
    expect(trial.post("dsmb", f"/pauses/{pause}/resume", WHY), 403)
    expect(trial.sign("dsmb", f"/pauses/{pause}/resume", WHY), 200)

    amendment = WHY | {"design": DESIGN | {"arms": [*DESIGN["arms"], {"id": NEW}]}, "close": [POOR]}
    assert len(expect(trial.sign("statistician", "/amendments", amendment), 201)["signatures"]) == 1
    trial.supply(10, "north", [CONTROL, NEW])
    expect(trial.post("coordinator", "/sites/north/version", WHY | {"version": 2}), 200)
    for role, arms in [("site", {CONTROL, GOOD, NEW}), ("south", {CONTROL, GOOD})]:
        trial.enrol(1, role=role)
        assert trial.last_offer() == arms


def outage(trial, settings, folder, capsys):
    """An envelope is opened after the last backup, so a restore must say that it lacks that allocation."""

    def operate(settings, *arguments):
        with patch.dict(os.environ, settings.environment()):
            return main([*map(str, arguments)])

    sealed = expect(trial.post("statistician", "/envelopes", {"site": "north", "count": 2}), 201)["envelopes"]
    assert operate(settings, "backup", folder / "backup") == 0
    entry = {"participant": "Paper", "site": "north", "factors": {"severity": "severe"}, "envelope": 1}
    entry |= WHY | {"eligible": True, "consent": True, "randomized_at": datetime.now(UTC).isoformat()}
    number = expect(trial.post("investigator", "/allocations/entries", entry), 201)["number"]
    assert trial.read("/allocations", after=number - 1)["items"][0]["kit"] == sealed[0]["kit"]
    assert operate(settings, "checkpoint", folder / "kept.jsonl") == 0
    empty = Settings(data_dir=folder / "restored", secret_key=settings.secret_key)
    assert operate(empty, "restore", folder / "backup", "--checkpoints", folder / "kept.jsonl") == 1
    assert f"allocations {number} to {number} are lost" in capsys.readouterr().out


def lock(trial, folder):
    expect(trial.sign("statistician", f"/arms/{POOR}/lock", WHY), 200)
    expect(trial.sign("statistician", "/unblind", WHY), 409)
    expect(trial.sign("coordinator", "/lock", WHY), 200)
    late = {"outcomes": [{"participant": "P0", "endpoint": "death", "value": 0}]}
    expect(trial.post("edc", "/outcomes", late), 409)
    expect(trial.randomize("Late"), 409)
    expect(trial.sign("coordinator", "/request-unlock", WHY), 200)
    expect(trial.sign("coordinator", "/unlock", WHY), 403)
    expect(trial.sign("statistician", "/unlock", WHY), 200)
    assert expect(trial.post("edc", "/outcomes", late), 200)["accepted"] == 1
    expect(trial.sign("coordinator", "/lock", WHY), 200)

    blinded = download(trial, folder, "auditor")
    assert "The export is blinded" in verified(blinded)
    assert not re.search("zz(control|good|poor|new)", str(vars(Copy(blinded))))
    assert json.loads(Copy(download(trial, folder)).files["manifest.json"])["secret"] is None
    expect(trial.sign("statistician", "/unblind", WHY), 200)


def inspect(trial, folder):
    steps = expect(trial.get("auditor", "/history", participant="P2"), 200)["steps"]
    assert [step["action"].partition(".")[2] for step in steps] == ["randomized", "factors_corrected", "unblinded"]
    knew = expect(trial.get("auditor", "/who-knew"), 200)["items"]
    assert {each["how"] for each in knew} == {"role", "view", "emergency", "final"}
    assert any(each["how"] == "view" and "(dsmb)" in each["who"] for each in knew)

    path = download(trial, folder, "auditor")
    assert "41 allocations and 1 analysis runs replay.\nEvery draw follows from the trial's secret." in verified(path)
    tables = Copy(path).tables
    row = tables["allocations"][9]
    other_arm = GOOD if row["arm"] == CONTROL else CONTROL
    nudged = row["draws"] | {"arm": row["draws"]["arm"] * (1 - 1e-9)}
    for table, index, values, forged, place in [
        ("allocations", 9, {"arm": other_arm}, False, "participant P9) differs from the audit log in arm"),
        ("allocations", 9, {"arm": other_arm}, True, "Allocation 10 does not replay"),
        ("allocations", 9, {"draws": nudged}, True, "The draws of allocation 10 are not the secret's"),
        ("outcomes", 5, {"value": 1 - tables["outcomes"][5]["value"]}, True, "Analysis 1, run 1"),
        ("kits", 0, {"lot": "other"}, False, f"kits (entry {tables['kits'][0]['entry']}"),
        ("events", 0, {"reason": "other"}, False, "participant P1) differs from the audit log in reason"),
        ("audit", 30, {"actor": "somebody"}, False, "Audit entry 31 was changed"),
        ("designs", 1, {"reason": "other"}, True, f"The signature in entry {tables['designs'][1]['entry']}"),
    ]:
        assert place in after_edit(path, table, index, forged=forged, **values)
    copy = Copy(path)
    del copy.tables["allocations"][3]
    assert "participant P3) is missing" in copy.findings()
    assert documented_verifier(path).returncode == 0
    assert "AssertionError: allocation 4" in documented_verifier(copy.path).stderr


def documented_verifier(export):
    program = (Path(__file__).parents[2] / "docs/audit.md").read_text().split("```python")[1].split("```")[0]
    return subprocess.run([sys.executable, "-I", "-S", "-c", program, export], capture_output=True, text=True)
