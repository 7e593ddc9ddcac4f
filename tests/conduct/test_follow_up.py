"""Outcomes that come after a participant has stopped follow-up."""

from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.conduct.test_regimens import LINES, WHY


@one_database
def test_a_later_contact_does_not_pass_as_a_correction(new_trial):
    def accepted(days, event):
        return trial.report({"participant": "P", "value": {"days": days, "event": event}})["accepted"]

    trial = new_trial(LINES)
    expect(trial.randomize("P", factors={"previous": "none"}), 201)
    expect(trial.post("statistician", "/clock", {"advance_days": 30}), 200)
    assert accepted(20, False)
    expect(trial.post("site", "/withdrawals", WHY | {"participant": "P", "of": "follow_up"}), 201)
    expect(trial.post("statistician", "/clock", {"advance_days": 100}), 200)
    assert [accepted(120, True), accepted(30, False), accepted(25, True)] == [0, 1, 1]
