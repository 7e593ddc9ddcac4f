"""What a file's cells mean, and the files that are refused."""

import random
import time
import zlib

import pytest

from app.edc import readers
from app.edc.cells import Absence
from app.edc.readers import json_data
from app.errors import InputError
from tests.edc import formats
from tests.edc.files import read


def column(*cells, header="x"):
    return formats.delimited(["participant", header], [[f"P{at}", cell] for at, cell in enumerate(cells)])


@pytest.mark.parametrize("name", formats.FORMATS)
def test_every_format_gives_back_what_was_written(name):
    chance = random.Random(1)
    numbers = [0, None, -1, *(round(chance.gauss(0, 10.0 ** chance.randrange(5)), 2) for _ in range(200))]
    rows = [[f"{at:06}", number] for at, number in enumerate(numbers)]
    found = read(formats.FORMATS[name](["id", "x"], rows), "score", "x", participant="id")
    assert found == {key: number for key, number in rows if number is not None}


@pytest.mark.parametrize("name", formats.FORMATS)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(name):
    whole, chance = formats.FORMATS[name](["id", "x"], [[f"P{at}", at] for at in range(20)]), random.Random(2)
    refused = 0
    for cut in chance.sample(range(len(whole)), 30):
        for content in (whole[:cut], whole[:cut] + b"\xff" + whole[cut + 1 :]):
            try:
                read(content, "score", "x", participant="id")
            except InputError:
                refused += 1
    assert refused


@pytest.mark.parametrize(
    ("cells", "mapping", "expected"),
    [
        (["1,54", "2"], {}, [1.54, 2]),
        (["1,54", "1.54", ".34"], {}, [1.54, 1.54, 0.34]),
        (["1 234,5", "\N{MINUS SIGN}2"], {}, [1234.5, -2]),
        (["1,234"], {}, ["could be 1.234 or 1234"]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1,54"], {"decimal": "."}, ["expected a number"]),
        (["-99", "NASK", "NA"], {"missing": ["-99", "NASK"]}, [None, None, None]),
        (["<5", "nan", "inf", "1e999", "5 mg"], {}, ["expected a number"] * 3 + ["", "expected a number"]),
    ],
)
def test_numbers(cells, mapping, expected):
    for found, wanted in zip(read(column(*cells), "score", "x", **mapping).values(), expected, strict=True):
        assert wanted in found if isinstance(wanted, str) else found == wanted


def test_yes_no_and_unknown():
    assert list(read(column("1", "0", "UNK", "Yes", "FALSE", ""), "death", "x").values()) == [1, 0, None, 1, 0]


def test_an_unmapped_code_is_refused_even_if_it_looks_like_a_value():
    found = read(column("1", "2", "0", "9"), "death", {"field": "x", "codes": {1: 1, 2: 0, 9: None}})
    assert list(found.values()) == [1, 0, "'0' is not among the mapping's codes, nor its missing codes", None]


def test_a_checkbox_on_an_unopened_form_is_pending():
    content = b"participant,race____99,f_complete\nticked,1,0\nunopened,0,0\nblank,0,\nsaved,0,1\n"
    assert read(content, "death", {"field": "race", "choice": "-99", "form": "f"}) == {"ticked": 1, "saved": 0}


@pytest.mark.parametrize(
    ("died", "seen", "mapping", "expected"),
    [
        ("2024-01-29", "", {}, 1),
        ("30 JAN 2024", "", {}, 0),
        ("", "January 29, 2024", {}, 0),
        ("", "2024-01-28", {}, Absence.CLEARED),
        ("UNK", "2024-03-01", {}, None),
        ("01/02/2024", "", {"dates": "mdy"}, 1),
        ("01/02/2024", "", {"dates": "dmy"}, 0),
        ("2024-01-30T02:00Z", "", {"time_zone": "UTC"}, 0),
        ("2024-01-29T20:00Z", "", {"time_zone": "Asia/Tokyo"}, 0),
        ("01/02/2024", "", {}, "could be 2024-01-02 or 2024-02-01"),
        ("2024-01", "", {}, "expected a whole date"),
        ("01 NNN 2024", "", {}, "expected a whole date"),
        ("2023-12-31", "", {}, "before the start"),
    ],
)
def test_death_within_28_days_of_1_january(died, seen, mapping, expected):
    content = formats.delimited(["participant", "died", "seen"], [["P", died, seen]])
    found = read(content, "death", {"event_date": "died", "last_contact": "seen", "within_days": 28}, **mapping)
    value = found.get("P", Absence.CLEARED)
    assert expected in value if isinstance(expected, str) else value == expected


def test_any_positive_censoring_code_is_censored():
    content = b"participant,AVAL,CNSR\nA,5,0\nB,6,1\nC,7,2\n"
    found = read(content, "relapse", {"days": "AVAL", "censored": "CNSR"})
    assert [(each["days"], each["event"]) for each in found.values()] == [(5, 1), (6, 0), (7, 0)]


def test_two_different_values_are_refused_unless_the_mapping_picks():
    content = b"participant,x\nA,1\nA,3\nB,2\nB,2\n"
    assert read(content, "score", "x") == {"A": "the participant has another value in line 2", "B": 2}
    assert read(content, "score", {"field": "x", "pick": "highest"}) == {"A": 3, "B": 2}


def test_a_workbook_with_a_title_and_an_error_cell():
    content = formats.workbook(["Participant", "X"], [[7, 1.5], [], [8, "#DIV/0!"]], above=[["Outcomes"], []])
    assert read(content, "score", "x") == {"7": 1.5, "8": "expected a number, not '#DIV/0!'"}


BOMB = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'<?xml version="1.0"?><!DOCTYPE ODM [<!ENTITY e0 "ha">{BOMB}]><ODM>&e12;</ODM>'.encode(), "no DOCTYPE"),
        (b"<ODM>" + b"<a>" * 100_000, "nest at most"),
        (b"<html><body>Log in</body></html>", "not CDISC ODM"),
        (b"[" * 100_000, "no header"),
        (b'[{"a":' * 100_000, "not valid JSON"),
        (b"", "empty"),
        ("participant,x\nJosé,1".encode("cp1252"), "save it as UTF-8"),
        (b"participant,x\nA,1,54\nB,2", "line 2: the row has 3 cells"),
        (b'participant,x\nA,"1\nB,2', "line 2: a quotation mark"),
        (b"participant,x,X\nA,1,2", "more than one column"),
        (b"participant,y\nA,1", "no column is named x"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_quickly_with_its_cause(content, cause):
    began = time.process_time()
    with pytest.raises(InputError, match=cause):
        read(content, "score", "x")
    assert time.process_time() - began < 1


def test_an_external_entity_is_never_read(tmp_path):
    (tmp_path / "value").write_text("1")
    doctype = f'<!DOCTYPE ODM [<!ENTITY e SYSTEM "{(tmp_path / "value").as_uri()}">]>'
    subject = formats.odm_subject("A", '<ItemDataInteger ItemOID="x">&e;</ItemDataInteger>')
    with pytest.raises(InputError, match="entities are never read"):
        read(f"{doctype}<ODM><ClinicalData>{subject}</ClinicalData></ODM>".encode(), "score", "x")


def test_the_limits_on_size(monkeypatch):
    monkeypatch.setattr(json_data, "MAX_UNPACKED_BYTES", 1_000_000)
    monkeypatch.setattr(readers, "MAX_BYTES", 1_000_000)
    for content, cause in ((zlib.compress(b" " * 1_000_001), "unpacks to over 1 MB"), (b" " * 1_000_001, "most 1 MB")):
        with pytest.raises(InputError, match=cause):
            read(content, "score", "x")
