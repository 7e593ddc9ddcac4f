"""What must happen by itself while nobody is being randomized."""

import pytest

from app.conduct.expiry import warn_of_expiry
from tests.api.client import design, expect

WHY = {"reason": "As the protocol says"}


@pytest.mark.parametrize("steps", [["/lock"], ["/lock", "/unblind"]])
def test_the_final_analysis_runs_after_the_lock(new_trial, work, steps):
    trial = new_trial(design(looks={"count": "on_demand"}))
    trial.play(6)
    for step in steps:
        expect(trial.post("statistician", step, WHY), 200)
    analysis = trial.request(apply=True, final=True, **WHY)
    work()
    assert trial.read(f"/analyses/{analysis}")["review"] == "released"


def test_a_lot_that_is_about_to_expire_raises_one_alert(new_trial, service):
    trial = new_trial(design(blinding="double", conduct={"kit_days": 10}), activate=False)
    trial.supply(2, "north", expires_on="2030-03-01")
    trial.supply(2, "south")
    expect(trial.post("statistician", "/activate"), 200)
    for days, count in ((19, 0), (1, 1), (1, 1)):  # 1 March is 59 days after the clock's start.
        expect(trial.post("statistician", "/clock", {"advance_days": days}), 200)
        warn_of_expiry(service)
        assert len(alerts := trial.read("/alerts")["items"]) == count
    assert "north has kits of the lot L0" in alerts[0]["detail"]
    assert trial.read("/audit/verification")["intact"]
