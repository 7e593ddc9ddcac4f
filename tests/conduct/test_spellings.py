"""A participant is the same however their id is spelled."""

from tests.api.client import design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import download, verified
from tests.edc.files import stored, tally, upload

ID = "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}-1"
OTHERS = [ID.upper(), f" {ID.lower()}\N{NO-BREAK SPACE}", "zoe\N{COMBINING DIAERESIS}-\N{FULLWIDTH DIGIT ONE}"]
WHY = {"reason": "As the protocol says"}


def test_another_spelling_is_never_randomized_again_and_finds_the_record(new_trial, tmp_path):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(4, "north")
    expect(trial.post("statistician", "/activate"), 200)
    first = expect(trial.randomize(ID), 201)
    for other in OTHERS:
        assert expect(trial.randomize(other), 200) == first
        expect(trial.randomize(other, role="south"), 409)
    receipt = trial.report(*({"participant": other, "value": 1} for other in OTHERS))
    assert (receipt["accepted"], receipt["unchanged"], stored(trial)) == (1, 2, {ID: 1})

    about = WHY | {"participant": OTHERS[0]}
    further = expect(trial.post("site", "/kits/replacements", about | {"after": first["kit"]}), 201)
    assert expect(trial.post("site", "/kits/replacements", about | {"after": first["kit"]}), 200) == further
    assert expect(trial.post("investigator", "/emergency-unblindings", about), 201)["participant"] == ID
    expect(trial.post("site", "/errors", about | {"duplicate_of": OTHERS[1]}), 422)
    for status in (201, 409):
        expect(trial.post("site", "/withdrawals", about | {"of": "data"}), status)
    assert "withdrawn" in trial.report({"participant": OTHERS[1], "value": 0})["rejected"][0]["detail"]
    history = trial.read("/history", participant=OTHERS[2])
    assert (history["participant"], len(history["steps"])) == (ID, 5)
    assert [len(trial.read(path, participant=OTHERS[2])["items"]) for path in ("/audit", "/outcomes")] == [5, 1]
    assert expect(trial.randomize("Zoe-1"), 201)["number"] == 2, "an accent does count"
    verified(download(trial, tmp_path))


@one_database
def test_a_file_in_another_case_gives_the_same_result(trial):
    trial.enrol(3)
    done = upload(trial, "participant,death\np0,1\np1,0\nP2,0\np2,1\n")
    assert (tally(done), stored(trial)) == ((3, 0, 0, 1), {"P0": 1, "P1": 0, "P2": 0})
    assert "letter case" in done["refused"][0]["cause"]
    again = upload(trial, "participant,death\np0,1\np1,\np2,0\n", reconcile=True)
    assert [(row["participant"], "is empty" in row["cause"]) for row in again["unmatched"]] == [("P1", True)]


@one_database
def test_another_person_under_a_used_id_is_not_given_its_treatment(trial):
    ann, bo = ({"initials": initials, "born": "1970-01-31"} for initials in ("AB", "BC"))
    expect(trial.randomize("ab1", identity=ann), 201)
    expect(trial.randomize("AB1", identity=ann), 200)
    assert "another `identity`" in expect(trial.randomize("AB1", identity=bo), 409)["detail"]
