"""What the sites record must not carry an arm to the coordinator or the auditor."""

from tests.api.client import GOOD, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import Copy, download
from tests.dose.designs import crm
from tests.dose.test_live import RECEIVED
from tests.edc.files import upload


def blinded_text(trial, folder):
    answers = [
        expect(trial.get(role, path, participant="P0"), 200)
        for role in ("coordinator", "auditor")
        for path in ("/events", "/history")
    ]
    return str([answers, Copy(download(trial, folder, "auditor")).tables])


def withdraw(trial, of, reason, role="site"):
    expect(trial.post(role, "/withdrawals", {"participant": "P0", "of": of, "reason": reason}), 201)


def test_an_open_trials_sites_keep_their_words_from_blinded_readers(trial, tmp_path):
    trial.enrol(1)
    trial.report({"participant": "P0", "value": 0, "reason": f"Alive on {GOOD}"})
    withdraw(trial, "treatment", f"Rash from {GOOD}")
    withdraw(trial, "follow_up", "Moved abroad", "coordinator")
    seen = blinded_text(trial, tmp_path)
    assert ("zz" in seen, "Moved abroad" in seen) == (False, True)
    for role in ("site", "dsmb"):
        assert f"Rash from {GOOD}" in trial.get(role, "/events").text


@one_database
def test_a_double_blind_trials_reasons_are_withheld_only_after_a_code_break(new_trial, tmp_path):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(2, "north")
    expect(trial.post("statistician", "/activate"), 200)
    trial.enrol(1)
    arm = expect(trial.post("investigator", "/emergency-unblindings", {"participant": "P0", "reason": "Shock"}), 201)
    withdraw(trial, "treatment", f"Allergic to {arm['arm']}", "investigator")
    seen = blinded_text(trial, tmp_path)
    assert ("zz" in seen, "Shock" in seen) == (False, True)


@one_database
def test_the_dose_that_was_received_is_kept_from_blinded_readers(new_trial, tmp_path):
    trial = new_trial(crm(endpoints=RECEIVED))
    expect(trial.randomize("P0", factors={}), 201)
    assert trial.report({"participant": "P0", "endpoint": "given", "value": 10})["accepted"] == 1
    assert "'given'" not in blinded_text(trial, tmp_path)
    assert '"given"' in trial.get("site", "/history", participant="P0").text
    refused = upload(trial, "participant,given\nP0,10.5 mg\n")["refused"]
    assert "10.5 mg" in refused[0]["cause"]
    assert "10.5 mg" not in expect(trial.get("coordinator", "/imports/1"), 200)["refused"][0]["cause"]
