"""With the truth drawn from the prior, trials with a predictive probability of p succeed with probability p."""

import numpy as np
import pytest

from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.prediction.cases import predictive
from tests.simulation.worlds import document, plan, world

TRIALS = 250
HAZARD = {"gamma": [4, 400]}
RANK = {"kind": "p_value", "test": "log_rank"}
CASES = {
    "log-rank, with a common end of follow-up": (
        {"type": "time_to_event"},
        {"prior": HAZARD},
        {"final": RANK, "chance": predictive("max", test="log_rank", alpha=0.1)},
        "final_value < 0.1",
        world(HAZARD, HAZARD, 0.5),
    ),
    "cumulative incidence, with dropout": (
        {"type": "time_to_event", "due_days": 30},
        {"kind": "incidence", "at_day": 30, "hazard_prior": [1, 30]},
        {"final": {"kind": "benefit"}, "chance": predictive("max", above=0.9)},
        "final_value > 0.9",
        world({"gamma": [1, 30]}, {"gamma": [1, 30]}, 2, endpoints={"y": {"dropout": 0.15}}),
    ),
    "continuous, imputed from a visit": (
        {"type": "continuous", "visits": {"early": 2, "last": 20}},
        {"prior": {"normal": {"mean": 0, "sd": 1, "weight": 11, "sd_weight": 200}}, "impute": {}},
        {"final": {"kind": "benefit"}, "chance": predictive("max", above=0.9)},
        "final_value > 0.9",
        world(*[{"normal": {"mean": 0, "sd": 0.3}}] * 2, 1, endpoints={"y": {"sd": 1, "correlation": 0.8}}),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_predictions_come_true_as_often_as_they_say(case):
    endpoint, model, quantities, success, scenarios = CASES[case]
    made = plan(
        document(
            endpoints={"y": {"better": "lower"} | endpoint},
            models={"main": {"kind": "conjugate", "endpoint": "y"} | model},
            quantities={
                "final_value": quantities["final"] | {"model": "main"},
                "chance": quantities["chance"] | {"model": "main", "draws": 200},
            },
            allocation={"kind": "blocks", "sizes": [2]},
            looks={"count": "participants", "at": [60]},
            max_participants=80,
            follow_up_days=40,
            rules=[{"name": "won", "when": success, "then": "declare", "verdict": "success", "at": "final"}],
        ),
        scenarios,
    )
    chances = []

    def watch(analysis, _):
        if not chances:
            chances.append(analysis.values.quantity("chance", early=False).value[:, 0, 1])

    run = play(made.design, made.scenarios.complete("s"), Streams(2, range(TRIALS)), watch)
    [chance], won = chances, run.fired[0, :, 0, 1] > 0
    assert np.corrcoef(chance, won)[0, 1] > 0.5
    # Too high or low overall, and too sure or unsure.
    for weight in (np.ones(TRIALS), 1 - 2 * chance):
        z = weight @ (won - chance) / np.sqrt(weight**2 @ (chance * (1 - chance)))
        assert abs(z) < 3.5
