"""Files into a live trial, and the same files through `equipoise analyse`."""

from unittest.mock import patch

import pytest
from sqlalchemy import select

from app.conduct.tables.edc import uploads
from app.edc import delivery, imports, readers
from tests.api.client import CONTROL, GOOD, design, expect
from tests.api.fixtures import one_database
from tests.edc import formats
from tests.edc.files import BINARY, ENDPOINTS, NUMBER, send, stored, tally, upload

DEATH = {"endpoints": {"death": "death"}}


def test_a_dry_run_foretells_the_import_and_the_same_file_again_changes_nothing(trial):
    trial.enrol(6)
    trial.report({"participant": "P0", "value": 0}, {"participant": "P1", "value": 0})
    content = "participant,death\nP0,0\nP1,1\nP2,yes\nP3,maybe\nP4,\nnobody,1\n,1\n"
    rehearsed = upload(trial, content, dry_run=True)
    assert stored(trial) == {"P0": 0, "P1": 0}
    real = upload(trial, content)
    assert tally(rehearsed) == tally(real) == (1, 1, 1, 3)
    assert all(rehearsed[name] == real[name] for name in ("new", "changed", "refused"))
    assert [(row["row"], row["column"], row["cause"]) for row in real["refused"]] == [
        (5, "death", "expected a number, not 'maybe'"),
        (7, "death", "participant: 'nobody' has not been randomized"),
        (8, "death", "the row has no participant"),
    ]
    versions = trial.read("/outcomes")["items"]
    assert tally(upload(trial, content)) == (0, 0, 3, 3)
    assert trial.read("/outcomes")["items"] == versions
    assert stored(trial) == {"P0": 0, "P1": 1, "P2": 1}
    assert trial.read("/audit/verification")["intact"]


@one_database
def test_a_look_that_falls_due_midway_sees_the_first_randomized_however_the_file_is_sorted(new_trial, work):
    trial = new_trial(design(looks={"count": "outcomes", "first": 10, "every": 100}))
    rows = [[name, int(at >= 10)] for at, name in enumerate(trial.enrol(20))]
    with patch.object(delivery, "BATCH_PARTICIPANTS", 10):
        upload(trial, formats.delimited(["participant", "death"], rows[::-1]))
    work()
    counts = trial.read("/analyses/1")["counts"]
    assert [sum(row[name] for row in counts) for name in ("observed", "events")] == [10, 0]


@one_database
def test_ids_are_text(trial):
    for name in ("001017", "1017", "100000"):
        expect(trial.randomize(name), 201)
    upload(trial, "participant,death\n001017,1\n1017,0\n100000,UNK\n")
    assert stored(trial) == {"001017": 1, "1017": 0, "100000": None}


@one_database
def test_an_older_file_or_record_never_overwrites_a_newer_one(trial):
    trial.enrol(2)
    monday, tuesday = "participant,death\nP0,0\n", "participant,death\nP0,1\n"
    upload(trial, monday)
    upload(trial, tuesday)
    assert tally(upload(trial, monday)) == (0, 0, 0, 1)
    assert tally(upload(trial, monday + "P1,0\n", exported_at="2029-01-01T00:00Z")) == (1, 0, 0, 1)
    dated = "participant,death,recorded_at\nP1,1,{}\n"
    assert "newer" in upload(trial, dated.format("2028-12-31"))["refused"][0]["cause"]
    assert stored(trial) == {"P0": 1, "P1": 0}
    assert tally(upload(trial, dated.format("2029-01-02"))) == (0, 1, 0, 0)


@one_database
def test_an_upsert_with_no_value_keeps_the_value_and_a_removal_takes_it_back(trial):
    def changes(attributes):
        item = f'<ItemData ItemOID="death" {attributes}/>'
        return upload(trial, formats.odm_document([formats.odm_subject("P0", item)], "Transactional"), DEATH)

    trial.enrol(1)
    changes('TransactionType="Upsert" Value="1"')
    assert tally(changes('TransactionType="Upsert"')) == (0, 0, 0, 0)
    assert stored(trial) == {"P0": 1}
    assert tally(changes('TransactionType="Remove"')) == (0, 1, 0, 0)
    assert stored(trial) == {"P0": None}


@one_database
def test_absence_deletes_only_when_the_sender_says_so(trial):
    trial.enrol(3)
    upload(trial, "participant,death\nP0,1\nP1,1\nP2,1\n")
    later = "participant,death\nP0,1\nP1,\n"
    assert {row["participant"] for row in upload(trial, later, reconcile=True)["unmatched"]} == {"P1", "P2"}
    assert stored(trial) == {"P0": 1, "P1": 1, "P2": 1}
    upload(trial, later, clear_blanks=True)
    assert stored(trial) == {"P0": 1, "P1": None, "P2": 1}


@one_database
def test_visits_wide_and_long(new_trial):
    trial = new_trial(design(endpoints={"death": BINARY, "score": NUMBER | {"visits": {"early": 7, "late": 28}}}))
    trial.enrol(1)
    assert tally(upload(trial, "participant,score_early,score_late\nP0,1,2\n")) == (2, 0, 0, 0)
    long = "participant,endpoint,visit,value\nP0,score,early,1\nP0,score,late,2\nP0,score,other,3\n"
    assert tally(upload(trial, long)) == (0, 0, 2, 1)


def test_a_large_file_is_a_job_and_leaves_no_copy(trial, work, service, monkeypatch):
    monkeypatch.setattr(imports, "AT_ONCE_BYTES", 10)
    trial.enrol(2)
    for content in ("participant,death\nP0,1\nP1,0\n", "participant,life\nP0,1\n"):
        assert expect(send(trial, content), 202)["status"] == "queued"
    work()
    done, failed = (expect(trial.get("coordinator", f"/imports/{number}"), 200) for number in (1, 2))
    assert (done["status"], tally(done), stored(trial)) == ("done", (2, 0, 0, 0), {"P0": 1, "P1": 0})
    assert "zz" not in str(done) + str(expect(trial.get("edc", "/mappings"), 200))
    assert not any("value" in row for row in done["new"]), "a blinded reader who did not send it"
    assert (failed["status"], failed["error"][:24]) == ("failed", "no column is named death")
    with service.database.read() as connection:
        assert connection.execute(select(uploads)).all() == []


@one_database
def test_bad_requests(trial, monkeypatch):
    typo = trial.post("edc", "/mappings", {"format": 1, "endpoints": {"deth": "x"}})
    assert expect(typo, 422)["errors"][0]["field"] == "endpoints.deth"
    assert (
        "no mapping 9"
        in expect(trial.http.post(f"{trial.path}/imports?mapping=9", headers=trial.headers("edc")), 422)["detail"]
    )
    assert "empty" in expect(send(trial, ""), 422)["detail"]
    monkeypatch.setattr(readers, "MAX_BYTES", 1_000_000)
    assert "at most 1 MB" in expect(send(trial, "x" * 1_000_001), 413)["detail"]


CLEAN = f"participant,arm,severity,death,score\nP0,{CONTROL},severe,1,1.5\nP1,{GOOD},moderate,0,22.25\n"
SAVED = {
    "byte order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "header in capitals": CLEAN[:36].upper() + CLEAN[36:],
    "codes in capitals": CLEAN.replace("severe", "SEVERE").replace(GOOD, GOOD.title()),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Outcomes, as of Monday\n\n" + CLEAN,
    "whole numbers with a point": CLEAN.replace(",1,", ",1.0,"),
}


@one_database
def test_a_file_as_people_save_it_gives_the_clean_files_result(new_trial, equipoise, tmp_path):
    def analysed(content):
        (tmp_path / "data").write_text(content, newline="")
        return equipoise("analyse", document, tmp_path / "data", "--json").json

    document = design(endpoints=ENDPOINTS)
    trial = new_trial(document)
    trial.enrol(2)
    upload(trial, CLEAN)
    assert stored(trial, "score") == {"P0": 1.5, "P1": 22.25}
    clean = analysed(CLEAN)
    for name, content in SAVED.items():
        assert tally(upload(trial, content)) == (0, 0, 4, 0), name
        assert analysed(content) == clean, name


@one_database
def test_the_upload_command(trial, url, equipoise, tmp_path, monkeypatch):
    monkeypatch.setenv("EQUIPOISE_URL", url)
    monkeypatch.setenv("EQUIPOISE_TOKEN", trial.tokens["edc"])
    trial.enrol(2)
    data, mapping = tmp_path / "export.csv", tmp_path / "mapping.yaml"
    data.write_text("id,status\nP0,dead\nP1,lost\n")
    mapping.write_text("format: 1\nparticipant: id\nendpoints:\n  death: {field: status, codes: {dead: 1, alive: 0}}\n")
    done = equipoise("upload", "t1", data, "--mapping", mapping, "--dry-run")
    assert (done.code, stored(trial)) == (1, {})
    assert "1 new, 0 changed, 0 unchanged, 1 refused" in done.out
    assert "'lost' is not among the mapping's codes" in done.out
    data.write_text("id,status\nP0,dead\n")
    assert tally(equipoise("upload", "t1", data, "--mapping", mapping, "--json").json) == (1, 0, 0, 0)
    mapping.write_text(mapping.read_text().replace("dead: 1", "dead: 7"))
    done = equipoise("upload", "t1", data, "--mapping", mapping)
    assert (done.code, f"{mapping}: line 4: endpoints.death.codes.dead" in done.err) == (2, True), done.err


@one_database
@pytest.mark.parametrize(("role", "sites"), [("coordinator", ["north", "south"]), ("site", ["north"])])
def test_overdue_outcomes_by_site(new_trial, role, sites):
    trial = new_trial(design(endpoints={"death": BINARY | {"due_days": 28}}))
    trial.enrol(3)
    expect(trial.randomize("S0", role="south"), 201)
    trial.post("statistician", "/clock", {"advance_days": 31})
    trial.enrol(1)
    trial.report({"participant": "P0", "value": 1}, {"participant": "P1", "value": None})
    found = expect(trial.get(role, "/overdue"), 200)
    assert found["sites"] == [{"site": site, "outcomes": 1, "most_days": 3} for site in sites]
    assert [row["participant"] for row in found["items"]] == ["P2", "S0"][: len(sites)]
