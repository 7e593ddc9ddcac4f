"""Allocations and data cuts, out."""

import csv
import io

from app.edc.readers import read_table
from app.edc.table import Wanted
from tests.api.client import design, expect
from tests.api.fixtures import one_database
from tests.edc.files import BINARY


def rows(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@one_database
def test_each_role_gets_its_rows_and_columns(trial):
    trial.enrol(2)
    expect(trial.randomize("=1+1", role="south"), 201)
    found = {role: rows(trial.get(role, "/datasets/allocations")) for role in ("dsmb", "coordinator", "site")}
    assert [row["participant"] for row in found["dsmb"]] == ["P0", "P1", "'=1+1"]
    assert sum(float(value) for name, value in found["dsmb"][0].items() if name.startswith("probability_")) == 1
    assert "zz" not in str(found["coordinator"])
    assert {row["participant"]: row["arm"] for row in found["site"]} == trial.arms
    assert "probability" not in str(found["site"])
    expect(trial.get("coordinator", "/datasets/cut"), 403)


def test_a_cut_is_what_the_analysis_saw_and_gives_its_numbers_again(new_trial, work, equipoise, tmp_path):
    document = design(
        endpoints={"death": BINARY | {"due_days": 28}}, looks={"count": "outcomes", "first": 500, "every": 500}
    )
    trial = new_trial(document)
    trial.play(30)
    trial.report({"participant": "P0", "value": None})
    trial.enrol(1)
    trial.post("statistician", "/clock", {"advance_days": 29})
    trial.play(5)
    number = trial.request()
    work()
    trial.report({"participant": "P30", "value": 1})
    cut = rows(trial.get("dsmb", "/datasets/cut", analysis=number))
    assert [cut[at]["death_status"] for at in (0, 1, 30)] == ["missing", "reported", "pending"]
    assert rows(trial.get("dsmb", "/datasets/cut"))[30]["death"] == "1"
    for format in ("csv", "json"):
        (path := tmp_path / "cut").write_bytes(
            trial.get("dsmb", "/datasets/cut", analysis=number, format=format).content
        )
        again = equipoise("analyse", document, path, "--as-of", cut[0]["cut_at"], "--json").json
        assert again["quantities"] == trial.read(f"/analyses/{number}")["quantities"]


@one_database
def test_dataset_json_has_what_the_standard_requires_and_keeps_text(trial):
    for name in ("001017", "Zoë", "=1+1"):
        expect(trial.randomize(name), 201)
    response = trial.get("dsmb", "/datasets/allocations", format="json")
    required = {
        "datasetJSONCreationDateTime",
        "datasetJSONVersion",
        "itemGroupOID",
        "records",
        "name",
        "label",
        "columns",
    }
    assert required <= response.json().keys()
    assert all({"itemOID", "name", "label", "dataType"} <= each.keys() for each in response.json()["columns"])
    table = read_table(io.BytesIO(response.content), Wanted())
    assert table.column(table.find("participant")) == ["001017", "Zoë", "=1+1"]
