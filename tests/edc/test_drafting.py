import io

import pytest

from app.design import parse_design
from app.edc.mapping_checks import read_mapping
from app.edc.participants import read_participants
from app.errors import InputError
from tests.api.client import CONTROL, GOOD, design
from tests.edc.files import BINARY, NUMBER, TIMED

DICTIONARY = """Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels"
pid,entry,text,Id,
sev,entry,radio,"How
severe?","1, Moderate | 2, Severe"
dth,day28,radio,Death by day 28,"1, No | 2, Yes | 9, Not asked"
"""


def test_a_draft_from_a_dictionary_follows_the_labels_and_guesses_nothing(equipoise, tmp_path):
    (path := tmp_path / "dictionary.csv").write_text(DICTIONARY)
    assert "death: TODO  # perhaps dth" in equipoise("mapping", design(), path).out
    text = equipoise("mapping", design(), path, "--field", "death=dth", "--field", "severity=sev").out
    with pytest.raises(InputError, match=r"^line \d+: endpoints.death.codes.9: the draft left this"):
        read_mapping(text, parse_design(design()))
    mapping = read_mapping(text.replace('"9": TODO', '"9": null'), parse_design(design()))
    assert mapping.participant == ("pid",)
    assert mapping.endpoints["death"].codes == {"1": "0", "2": "1", "9": None}
    assert mapping.factors["severity"].codes == {"1": "moderate", "2": "severe"}
    for pair, cause in (("death=dht", "no field 'dht'"), ("deth=dth", "'deth'")):
        done = equipoise("mapping", design(), path, "--field", pair)
        assert done.code == 2
        assert cause.split()[-1] in done.err


def test_a_draft_from_a_file_reads_that_file(equipoise, tmp_path):
    content = f"Title\nID;Treatment;Severity;Death\nA;{GOOD};SEVERE;Y\nB;{CONTROL};Moderate;N\n"
    (path := tmp_path / "data.csv").write_text(content)
    checked = parse_design(design())
    mapping = read_mapping(equipoise("mapping", design(), path).out, checked)
    people = read_participants(checked, io.BytesIO(content.encode()), mapping, None).participants
    assert [(each.arm, each.outcomes["death"][0].value) for each in people] == [(GOOD, 1), (CONTROL, 0)]


def test_every_sample_gives_a_draft(equipoise, samples):
    document = design(endpoints={"death": BINARY, "rash": TIMED, "vld1": NUMBER | {"visits": {"visit_1": 7, "end": 9}}})
    drafts = {path.name: equipoise("mapping", document, path) for path in samples.glob("*/*")}
    assert {name: done.err for name, done in drafts.items() if done.code} == {}
    assert "participant: study_id" in drafts["longitudinal_dictionary.csv"].out
    assert "event: visit_1_arm_1" in drafts["longitudinal.csv"].out
    assert "where: {PARAMCD: TTDE}" in drafts["adtte.xpt"].out
