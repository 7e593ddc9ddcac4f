"""Simulations through the API."""

import pytest
from scipy.special import logit

from app.conduct import jobs
from app.simulation.local import simulate
from tests.api.client import CONTROL, GOOD, POOR, SUPERIOR, design, expect
from tests.api.fixtures import one_database
from tests.simulation.worlds import plan
from workers.handlers import HANDLERS

DESIGN = design(max_participants=180, rules=[SUPERIOR])
SCENARIOS = {"accrual": {"per_day": 1}, "scenarios": {"s": {"truth": {"death": {CONTROL: 0.2, GOOD: 0.1, POOR: 0.2}}}}}


def start(trial, **body):
    return expect(trial.post("statistician", "/simulations", {"scenarios": SCENARIOS} | body), 202)["id"]


def test_the_result_is_that_of_the_command_line_and_names_its_design(new_trial, work):
    trial = new_trial(DESIGN, activate=False)
    path = f"/simulations/{start(trial, trials=2500, seed=5, examples=1)}"
    assert (trial.read(path)["status"], trial.read(path)["progress"]) == ("queued", 0)
    work()
    found, expected = trial.read(path), simulate(plan(DESIGN, SCENARIOS, 2500, 5, examples=1))
    for key in ("design_hash", "characteristics", "example_trials"):
        assert found[key] == expected[key]
    assert [(each["status"], each["progress"]) for each in trial.read("/simulations")["items"]] == [("done", 1)]
    expect(trial.post("statistician", f"{path}/cancel"), 409)
    assert trial.read("/audit/verification")["intact"]


@one_database
def test_progress_and_cancel(new_trial, service, work):
    trial = new_trial(DESIGN)
    path = f"/simulations/{start(trial, trials=99_000)}"
    assert len(service.broker.sent) == 8
    jobs.run(service, service.broker.sent[0], HANDLERS)
    assert (trial.read(path)["status"], trial.read(path)["progress"]) == ("running", 0.01)
    assert expect(trial.post("statistician", f"{path}/cancel"), 200)["status"] == "cancelled"
    work()
    assert len(service.broker.sent) == 9
    assert "characteristics" not in trial.read(path)


@one_database
def test_post_simulation_keeps_the_effects_at_the_observed_accrual_and_control_rate(new_trial, work):
    trial = new_trial(DESIGN | {"looks": {"count": "on_demand"}})
    expect(trial.post("statistician", "/simulations", {"scenarios": SCENARIOS, "observed": True}), 422)
    expect(trial.post("statistician", "/clock", {"advance_days": 30}), 200)
    trial.play(90)
    path = f"/simulations/{start(trial, trials=1000, observed=True)}"
    work()
    found, controls = trial.read(path), list(trial.arms.values()).count(CONTROL)
    scenario = found["scenarios"]["scenarios"]["s"]
    assert scenario["accrual"]["per_day"] == pytest.approx(3, rel=1e-4)
    assert scenario["effects"][0]["plus"] == pytest.approx(logit(controls // 2 / controls) - logit(0.2))
    [days] = [row["value"] for row in found["characteristics"] if row["measure"] == "duration_days"]
    assert days == pytest.approx(60, abs=1)


@one_database
@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"trials": 10**8}, "trials"),
        ({"scenarios": SCENARIOS | {"factors": {"age": {"old": 1}}}}, "scenarios.factors.age"),
        ({"design": DESIGN | {"review": "some"}}, "design.review"),
    ],
)
def test_what_does_not_fit_is_refused_at_once(trial, body, field):
    problem = expect(trial.post("statistician", "/simulations", {"scenarios": SCENARIOS} | body), 422)
    assert problem["errors"][0]["field"] == field
    assert trial.read("/simulations")["items"] == []
