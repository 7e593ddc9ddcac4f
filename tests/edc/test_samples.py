"""Public exports of REDCap, OpenClinica and Rave, CDISC's own files, and real trials."""

import csv
import json
from collections import Counter
from xml.etree import ElementTree

import pytest

from app.edc.cells import Absence
from tests.api.client import design, expect
from tests.api.fixtures import one_database
from tests.edc.files import ENDPOINTS, TIMED, loaded, read, send, stored, tally

ODM = "{http://www.cdisc.org/ns/odm/v1.3}"
ADTTE = {"where": {"PARAMCD": "TTDE"}, "days": "AVAL", "censored": "CNSR"}
VISIT = {"field": "vld1", "event": "visit_1_arm_1"}
TICKED = {"field": "check_one", "choice": "2", "form": "form_2"}
WHITE = {"field": "Race (Select all that apply) (choice=White)"}


@pytest.mark.parametrize(
    ("name", "participant", "endpoint", "entry", "expected"),
    [
        (
            "redcap/decimal_comma.csv",
            "record_id",
            "score",
            "height_comma",
            {"1": 1.54, "2": 1.84, "3": 1.95, "4": 1.61},
        ),
        ("redcap/repeating.csv", "record_id", "score", {"field": "bp_systolic", "pick": "last"}, {"1": 112, "2": 114}),
        ("redcap/checkboxes.csv", "record_id", "death", TICKED, {"1": 0, "3": 1}),
        ("redcap/longitudinal.csv", "study_id", "score", VISIT, {"100": 5.6, "220": 45.6}),
        ("odm/redcap_longitudinal.xml", "study_id", "score", VISIT, {"100": 5.6, "220": 45.6}),
        ("odm/cdisc_odm2_example.xml", "SubjectKey", "score", "IT.SEX", {"001": 1, "002": 2, "003": 2}),
        (
            "odm/rave_snapshot_isnull.xml",
            "SubjectKey",
            "score",
            "SURGERY.DEVICETYPE",
            {"0001-MH-01 JAN 2000": Absence.CLEARED},
        ),
    ],
)
def test_small_exports(samples, name, participant, endpoint, entry, expected):
    assert read((samples / name).read_bytes(), endpoint, entry, participant=participant) == expected


@pytest.mark.parametrize(
    ("name", "participant", "field"),
    [
        ("redcap/classic.csv", "record_id", "height"),
        ("redcap/label_headers_rebuilt.csv", "Study ID", "Height (cm)"),
        ("redcap/label_values_rebuilt.csv", "record_id", "height"),
        ("trials/indo_rct.csv", "id", "risk"),
        ("trials/ist.csv", "row", "AGE"),
        ("trials/strep_tb.csv", "patient_id", "rad_num"),
    ],
)
def test_flat_files_agree_with_the_standard_library(samples, name, participant, field):
    with (samples / name).open(encoding="utf-8", newline="") as file:
        expected = {row[participant]: float(row[field]) for row in csv.DictReader(file)}
    assert read((samples / name).read_bytes(), "score", field, participant=participant) == expected


def test_a_labelled_export_gives_what_the_raw_one_does(samples):
    raw = read((samples / "redcap/label_headers_rebuilt.csv").read_bytes(), "death", WHITE, participant="Study ID")
    entry = {"field": "race", "choice": "5", "form": "race_and_ethnicity"}
    assert (
        read((samples / "redcap/label_values_rebuilt.csv").read_bytes(), "death", entry, participant="record_id") == raw
    )
    assert set(raw.values()) == {0, 1}


def test_a_servers_json_reply(samples):
    content = (samples / "redcap/api_longitudinal_bundle.json").read_bytes()
    assert read(content, "score", "weight", participant="record_id") == {"1": 203.5}


def test_a_long_file_with_an_id_in_two_columns(samples):
    def mean_improvement(treat):
        weeks = {name: {"field": "twstrs", "where": {"week": week}} for name, week in (("before", 0), ("after", 4))}
        entry = {"formula": "before - after", "of": weeks}
        found = read(content, "score", entry, participant=["site", "id"], where={"treat": treat})
        return round(sum(found.values()) / len(found), 2)

    content = (samples / "trials/cdystonia.csv").read_bytes()
    assert [mean_improvement(treat) for treat in (3, 2, 1)] == [4.43, 9.11, 12.03]


@pytest.mark.parametrize("suffix", ["xpt", "json", "ndjson"])
def test_adtte_has_its_152_events(equipoise, samples, suffix):
    arms = {"Placebo": "placebo", "Xanomeline Low Dose": "low", "Xanomeline High Dose": "high"}
    model = {"kind": "conjugate", "endpoint": "rash", "prior": "reference", "time": "ignored"}
    document = design(
        arms=[{"id": "placebo", "control": True}, {"id": "low"}, {"id": "high"}],
        factors={},
        endpoints={"rash": TIMED},
        models={"primary": model},
        looks={"count": "events", "first": 100, "every": 100},
    )
    mapping = {"format": 1, "participant": "USUBJID", "arm": {"field": "TRTP", "codes": arms}}
    mapping["endpoints"] = {"rash": ADTTE}
    counts = equipoise("analyse", document, samples / f"cdisc/adtte.{suffix}", "--mapping", mapping, "--json").json[
        "counts"
    ]
    assert [(row["events"], row["observed"]) for row in counts] == [(29, 86), (62, 84), (61, 84)]


def test_sas_dates_and_json_dates_agree(samples):
    entry = {"start": "TRTSDT", "event_date": "TRTEDT", "last_contact": "RFENDT"}
    dataset = json.loads((samples / "cdisc/adsl.json").read_bytes())
    rows = [dict(zip((each["name"] for each in dataset["columns"]), row, strict=True)) for row in dataset["rows"]]
    expected = {row["USUBJID"]: {"days": row["TRTDURD"] - 1, "event": 1} for row in rows}
    for name in ("adsl.xpt", "adsl.json"):
        assert read((samples / "cdisc" / name).read_bytes(), "relapse", entry, participant="USUBJID") == expected


def test_openclinica_has_13_subjects_in_3_blocks(samples):
    content = (samples / "odm/openclinica3_snapshot.xml").read_bytes()
    entry = {"field": "I_ELIGI_OVER_18", "form": "F_ELIGIBILITY"}
    roster = loaded(content, {"death": entry})[1].roster()
    assert (len(roster), "CAM101" in roster) == (13, True)
    assert Counter(read(content, "death", entry).values()) == {1: 11}


@one_database
def test_raves_audit_feed_ends_where_replaying_it_does(samples, new_trial, work):
    path, expected = samples / "odm/rave_audit_transactional.xml", {}
    for subject in ElementTree.parse(path).iter(f"{ODM}SubjectData"):
        key = subject.get("SubjectKey")
        if subject.get("TransactionType") == "Remove":
            expected.pop(key, None)
        for item in subject.iterfind(f".//{ODM}ItemData[@ItemOID='DM.SEX']"):
            if item.get("TransactionType") == "Remove" or item.get("Value") == "":
                expected.pop(key, None)
            elif item.get("Value"):
                expected[key] = item.get("Value")
    codes = {code: int(code.lower().startswith("f")) for code in set(expected.values())}
    trial = new_trial(design(endpoints=ENDPOINTS))
    for key in expected:
        expect(trial.randomize(key), 201)
    mapping = {"participant": "SubjectKey", "endpoints": {"death": {"field": "DM.SEX", "codes": codes}}}
    for number, counts in enumerate([(len(expected), 0, 0, 0), (0, 0, len(expected), 0)], 1):
        expect(send(trial, path.read_bytes(), mapping), 202)
        work()
        assert tally(trial.read(f"/imports/{number}")) == counts
    assert stored(trial) == {key: codes[code] for key, code in expected.items()}
    assert len(expected) > 40
    assert set(codes.values()) == {0, 1}
