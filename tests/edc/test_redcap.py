"""The REDCap connection, against the stand-in."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest
import redcap as pycap
from sqlalchemy import select

from app.cli.init import initialise
from app.conduct.tables import metadata
from app.conduct.tables.edc import redcap
from app.edc.redcap import client, connections
from app.infra.settings import Settings
from tests.api.client import ARMS, CONTROL, GOOD, POOR, Trial, design, expect
from tests.api.fixtures import one_database
from tests.edc.files import ENDPOINTS, stored, tally
from tests.edc.stand_in import FAULTS, TOKEN, StandIn, serving
from tests.servers import wait_until
from tests.service.deployments import deployed

COLUMNS = ["record_id", "sev", "eligible", "consent", "entry_complete", "treatment", "died", "day28_complete"]
ENTRY = {"sev": "1", "eligible": "1", "consent": "1", "entry_complete": "2"}
CODES = {CONTROL: "1", GOOD: "2", POOR: "3"}
MAPPING = {
    "format": 1,
    "participant": "record_id",
    "factors": {"severity": {"field": "sev", "codes": {"1": "moderate", "2": "severe"}}},
    "endpoints": {"death": "died"},
}
RANDOMIZE = {"form": "entry", "eligible": "eligible", "consent": "consent", "site": "north", "write_to": "treatment"}


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setattr(client, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(connections, "LEAST_GAP", timedelta(0))
    with serving(StandIn(COLUMNS, missing_codes="NASK, Not asked | INV, Invalid")) as project:
        yield project


def connect(trial, project, **changes):
    body = {"url": project.url, "token": TOKEN, "mapping": MAPPING, "randomize": RANDOMIZE | {"codes": CODES}}
    path = expect(trial.post("coordinator", "/redcap", body | changes), 201)["trigger"]
    project.trigger = lambda notice: trial.http.post(path, data=notice).raise_for_status()
    return path


def allocated(trial):
    return {row["participant"]: row["arm"] for row in trial.read("/allocations", limit=1000)["items"]}


def problems(trial):
    return {row["participant"]: row["cause"] for row in trial.read("/redcap")["last_pull"]["problems"]}


def test_from_a_saved_form_to_new_probabilities_with_real_workers(project, tmp_path):
    settings = Settings(data_dir=tmp_path, tick_seconds=0.2)
    admin, names = initialise(settings, admin="Root"), [f"{number:04}" for number in range(60)]
    with deployed(settings, tmp_path) as deployment:
        deployment.start("api", "worker", "beat")
        deployment.wait_for(status="ok")
        trial = Trial(deployment.http, admin, design())
        connect(trial, project)
        for name in names:
            project.save(name, **ENTRY)
        wait_until(lambda: all(project.value(name, "treatment") for name in names), "the allocations in REDCap")
        arms, before = allocated(trial), trial.table()
        assert {name: project.value(name, "treatment") for name in names} == {name: CODES[arms[name]] for name in names}
        for name in names:
            project.save(name, died=str(int(arms[name] != GOOD)))
        wait_until(lambda: trial.table() != before, "new probabilities")
        assert trial.table() == pytest.approx({CONTROL: 0.1, GOOD: 0.8, POOR: 0.1})
        assert trial.read("/audit/verification")["intact"]
    assert TOKEN not in deployment.log.read_text()


@one_database
def test_after_an_outage_only_the_last_days_records_are_randomized(trial, project, service, work):
    connect(trial, project)
    project.save("new", **ENTRY)
    project.save("old", **ENTRY)
    project.changed["old"] = datetime.now(UTC) - timedelta(days=3)
    with service.database.write() as connection:
        connection.execute(redcap.update().values(pulled_at=datetime.now(UTC) - timedelta(days=5)))
    work()
    assert list(allocated(trial)) == ["new"]
    assert "save it again" in problems(trial)["old"]


def test_who_is_randomized(trial, project, work):
    connect(trial, project)
    project.save("ready", **ENTRY)
    project.save("unfinished", **ENTRY | {"entry_complete": "1"})
    project.save("refuses", **ENTRY | {"consent": "0"})
    project.save("unstratified", **ENTRY | {"sev": "7"})
    project.save("prefilled", **ENTRY, treatment="2")
    project.save("old", **ENTRY)
    project.changed["old"] = datetime.now(UTC) - timedelta(days=3)
    work()
    assert list(allocated(trial)) == ["ready"]
    causes = {"refuses": "consent", "unstratified": "'7'", "prefilled": "has a value already", "old": "save it again"}
    assert {name: causes[name] in cause for name, cause in problems(trial).items()} == dict.fromkeys(causes, True)
    project.save("ready", treatment="9")
    work()
    assert ("differs" in problems(trial)["ready"], project.value("ready", "treatment")) == (True, "9")
    assert "zz" not in json.dumps(expect(trial.get("coordinator", "/redcap"), 200)["last_pull"])


@one_database
def test_a_write_counts_only_once_it_is_read_back(trial, project, work):
    connect(trial, project)
    project.drops_writes = True
    project.save("A", **ENTRY)
    work()
    status, arms = trial.read("/redcap"), allocated(trial)
    assert (status["last_pull"]["written"], "could not be written" in status["error"]) == (0, True)
    project.drops_writes = False
    expect(trial.post("edc", "/redcap/pull"), 202)
    work()
    assert (allocated(trial), project.value("A", "treatment")) == (arms, CODES[arms["A"]])
    assert trial.read("/redcap")["error"] is None


@one_database
def test_a_double_blind_trial_writes_the_kit(new_trial, project, work):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(2, "north")
    expect(trial.post("statistician", "/activate"), 200)
    refused = {"url": project.url, "token": TOKEN, "mapping": MAPPING, "randomize": RANDOMIZE | {"codes": CODES}}
    assert "never the arm" in expect(trial.post("coordinator", "/redcap", refused), 422)["detail"]
    connect(trial, project, randomize=RANDOMIZE)
    project.save("A", **ENTRY)
    work()
    assert trial.kits[project.value("A", "treatment")] == allocated(trial)["A"]
    assert not any(arm in str(project.calls) for arm in ARMS)


@one_database
def test_a_failing_server_changes_nothing(trial, project, work):
    connect(trial, project)
    project.save("A", **ENTRY, died="1")
    work()
    before = trial.read("/outcomes")["items"]
    for fault in [*FAULTS, None]:
        project.fault, project.hidden = fault, set() if fault else {"died"}
        project.save("A", died="0")
        work()
        assert "REDCap" in trial.read("/redcap")["error"], fault
        assert trial.read("/outcomes")["items"] == before, fault
    project.hidden = set()
    project.save("A")
    work()
    assert (stored(trial), trial.read("/redcap")["error"]) == ({"A": 0}, None)
    assert project.paths == {"/api/"}, "neither the redirect nor the trigger's redcap_url is followed"


def test_an_empty_field_leaves_a_value_that_came_by_another_route(trial, project, work):
    connect(trial, project)
    project.save("A", **ENTRY)
    work()
    trial.report({"participant": "A", "value": 1})
    expect(trial.post("edc", "/redcap/pull", {"full": True}), 202)
    work()
    assert stored(trial) == {"A": 1}
    assert [row["participant"] for row in trial.read("/redcap")["reconciliation"]["unmatched"]] == ["A"]


@one_database
def test_a_burst_of_triggers_is_one_pull(trial, project, work, service):
    secret = connect(trial, project).rpartition("/")[2]
    project.save("A", **ENTRY)
    for _ in range(1000):
        connections.notice(service, "t1", secret)
        connections.start_due_pulls(service)
    work()
    assert len(project.calls) <= 10
    assert trial.http.post(f"{trial.path}/redcap/trigger/wrong").status_code == 404


@one_database
def test_the_schedule_and_the_reconciliation_need_no_trigger(trial, project, work, service):
    connect(trial, project)
    project.trigger = None
    for name, died in (("A", "1"), ("B", "NASK"), ("C", "0"), ("D", "0")):
        project.save(name, **ENTRY, died=died)
    work()
    assert stored(trial) == {"A": 1, "B": None, "C": 0, "D": 0}
    project.save("A", died="0")
    project.save("C", died="")
    del project.rows[-1]
    project.changed["A"] -= timedelta(days=3)
    work()
    assert stored(trial)["C"] == 0, "no pull is due yet"
    past, table = datetime.now(UTC) - timedelta(days=2), metadata.tables["redcap"]
    for overdue, died in (({"next_pull": past}, 1), ({"next_pull": past, "reconciled_at": past}, 0)):
        with service.database.write() as connection:
            connection.execute(table.update(), overdue)
        work()
        assert stored(trial) == {"A": died, "B": None, "C": None, "D": 0}
    assert [row["participant"] for row in trial.read("/redcap")["reconciliation"]["unmatched"]] == ["D"]


@one_database
def test_the_token_is_kept_sealed_and_goes_only_to_its_address(trial, project, service, url, equipoise, monkeypatch):
    for name, value in {"EQUIPOISE_TOKEN": trial.tokens["coordinator"], "REDCAP_TOKEN": TOKEN}.items():
        monkeypatch.setenv(name, value)
    done = equipoise("redcap", "t1", "--url", url, "--connect", {"url": project.url, "mapping": MAPPING})
    assert f"{url}/api/v1/trials/t1/redcap/trigger/" in done.out, done.err
    with service.database.read() as connection:
        everything = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert TOKEN not in everything + equipoise("redcap", "t1", "--url", url, "--json").out
    assert equipoise("redcap", "t1", "--url", url).out.startswith(f"{project.url}, last read: ")
    assert done.out.rpartition("/")[2].strip() not in everything
    with_password = project.url.replace("//", "//name:password@")
    for address in (project.url.replace("http", "ftp"), with_password):
        assert expect(trial.post("coordinator", "/redcap", {"url": address, "token": TOKEN, "mapping": MAPPING}), 422)
    expect(trial.post("coordinator", "/redcap", {"url": project.url, "mapping": MAPPING}), 422)
    expect(trial.post("coordinator", "/redcap/disconnect", {"reason": "Done"}), 200)
    expect(trial.get("coordinator", "/redcap"), 404)


def sample_rows(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())["records"]
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@one_database
@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        ("longitudinal.csv", {"field": "vld1", "event": "visit_1_arm_1"}, {"100": 5.6, "220": 45.6}),
        ("repeating.csv", {"field": "bp_systolic", "pick": "first"}, {"1": 110, "2": 114}),
        ("checkboxes.csv", {"field": "check_two", "choice": "a", "form": "form_2"}, {"1": 1, "3": 0}),
        ("api_longitudinal_bundle.json", "weight", {"1": 203.5}),
    ],
)
def test_real_exports_are_served_alike_to_pycap_and_to_the_connection(new_trial, work, samples, name, entry, expected):
    rows = sample_rows(samples / "redcap" / name)
    trial = new_trial(design(endpoints=ENDPOINTS))
    for participant in expected:
        expect(trial.randomize(participant), 201)
    with serving(StandIn(rows[0], rows)) as project:
        assert pycap.Project(project.url, TOKEN).export_records() == rows
        mapping = {"format": 1, "participant": project.key, "endpoints": {"score": entry}}
        connect(trial, project, mapping=mapping, randomize=None)
        work()
    assert stored(trial, "score") == expected
    assert tally(trial.read("/redcap")["last_pull"]) == (len(expected), 0, 0, 0)


def test_pycap_writes_filters_and_sees_errors(project):
    peer = pycap.Project(project.url, TOKEN)
    assert peer.import_records([{"record_id": "001", "died": "1"}, {"record_id": "1", "died": "0"}]) == {"count": 2}
    assert peer.export_records(records=["001"], fields=["died"]) == [{"record_id": "001", "died": "1"}]
    assert peer.export_records("csv", fields=["died"]).split() == ["record_id,died", "001,1", "1,0"]
    assert peer.export_records(date_begin=datetime.now(UTC) + timedelta(hours=1)) == []
    with pytest.raises(pycap.RedcapError, match="permissions"):
        pycap.Project(project.url, "F" * 32).export_project_info()


@one_database
def test_a_record_in_another_case_is_the_same_participant_unless_both_are_records(trial, project, work):
    trial.enrol(2)
    connect(trial, project)
    project.save("P1", **ENTRY)
    work()
    project.changed["P1"] -= timedelta(days=3)
    for name in ("p0", "p1", "q", "Q", "R\N{ZERO WIDTH SPACE}"):
        project.save(name, **ENTRY, died="1")
    work()
    assert (list(allocated(trial)), stored(trial)) == (["P0", "P1"], {"P0": 1})
    assert (project.value("p0", "treatment"), project.value("p1", "treatment")) == (CODES[trial.arms["P0"]], "")
    assert {name for name, cause in problems(trial).items() if "letter case" in cause} == {"p1", "q", "Q"}


@one_database
def test_somebody_who_moved_here_without_a_kit_has_nothing_to_write(new_trial, project, work, service):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(2, "north")
    expect(trial.post("statistician", "/activate"), 200)
    entry = {"site": "north", "factors": {"severity": "moderate"}, "arm": GOOD, "origin": "migrated", "reason": "Moved"}
    entry["randomized_at"] = service.sources.now().isoformat()
    connect(trial, project, randomize=RANDOMIZE)
    for name, kit in (("A", ""), ("B", "of the old system")):
        expect(trial.post("statistician", "/allocations/entries", entry | {"participant": name}), 201)
        project.save(name, **ENTRY, treatment=kit)
    work()
    status = trial.read("/redcap")
    assert (status["error"], status["last_pull"]["unwritten"], problems(trial)) == (None, 0, {})
