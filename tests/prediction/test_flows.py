"""Whole trials: ending accrual, claiming early, resizing, enriching and pausing for safety."""

import json
import math

import numpy as np
import pytest

from app.design import parse_design
from app.errors import InputError
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.engine.trials import BY_SEVERITY, SEVERITY, rule
from tests.parity.play import check_parity
from tests.prediction import dropout, goldilocks
from tests.prediction.cases import predictive
from tests.simulation.worlds import SUCCESS, document, example, played, world

FINAL = SUCCESS | {"at": "final"}


@pytest.mark.parametrize("case", goldilocks.CASES, ids=lambda case: case["id"])
def test_the_goldilocks_packages_published_cases(case):
    for name, value, error, published, its_error in goldilocks.compared(case, 300):
        assert value == pytest.approx(published, abs=4 * math.hypot(error, its_error)), name


@pytest.mark.parametrize(("endpoint", "kind"), [("continuous", "regression"), ("binary", "conjugate")])
def test_imputation_removes_the_bias_of_carrying_forward(endpoint, kind):
    errors, _ = dropout.errors(endpoint, kind, 200)
    bias = {name: abs(each.mean()) / each.std() * len(each) ** 0.5 for name, each in errors.items()}
    assert bias["imputed"] < 3 < 6 < min(bias["carried forward"], bias["complete"])


def test_an_early_claim_comes_only_after_accrual_has_ended_and_the_wait_is_over():
    design, scenarios = example("thermocool")
    run = play(design, scenarios.complete("effective"), Streams(1, range(30)))
    claimed, size = run.fired[0, :, 0, 1] > 0, run.cohort.data.main.assigned
    assert 5 < claimed.sum() < 30
    assert set(size[claimed]) <= {150, 175, 200, 230}
    assert run.duration[claimed] == pytest.approx(run.cohort.data.day[claimed, size[claimed] - 1] + 135)


def with_predictions(quantities, **settings):
    raw = document(due_days=5, looks={"count": "participants", "at": [40]}, max_participants=120, **settings)
    raw["quantities"] |= {name: {"model": "main"} | each for name, each in quantities.items()}
    return raw


RESIZING = with_predictions(
    {"p_60": predictive(60), "p_90": predictive(90)},
    rules=[
        rule("p_90 > 0.7", "resize", to=90, at="interim"),
        rule("p_60 > 0.7", "resize", to=60, at="interim", name="smaller"),
        FINAL,
    ],
)
ENRICHING = with_predictions(
    {"p_mixed": predictive("max"), "p_enriched": predictive("max", enriched=True)},
    factors=SEVERITY,
    populations=BY_SEVERITY,
    rules=[
        rule("p_enriched < 0.3", "drop_arm", populations=["mild"], at="interim"),
        FINAL | {"populations": ["severe"]},
    ],
)
ONLY_SEVERE = world(0.6, 0.6, effects=[{"when": "arm == 'drug' and severity == 'severe'", "value": 0.2}])


def test_a_trial_takes_the_smallest_size_that_is_enough():
    run = played(RESIZING, world(0.6, 0.25))
    to_90, to_60, _ = run.fired[:, :, 0, 1] > 0
    size = run.cohort.data.main.assigned
    assert set(size) == {60, 90, 120}
    assert (size == np.where(to_60, 60, np.where(to_90, 90, 120))).all()


def test_an_enriched_trial_fills_up_with_the_population_that_is_left():
    run = played(ENRICHING, ONLY_SEVERE)
    enriched, severe = run.fired[0, :, 1, 1] > 0, run.cohort.data.factors["severity"] == 1
    assert 0.3 < enriched.mean() < 0.9
    assert severe[enriched, 40:].all()
    assert (run.cohort.data.main.assigned == 120).all()
    won = run.fired[1, :, 2, 1] > 0
    assert won[enriched].mean() > won[~enriched].mean()


@pytest.mark.parametrize(("design", "scenarios"), [(RESIZING, world(0.9, 0.1)), (ENRICHING, ONLY_SEVERE)])
def test_both_run_live_as_simulated(design, scenarios, tmp_path):
    (folder := tmp_path / "example").mkdir()
    (folder / "design.yaml").write_text(json.dumps(design))
    (folder / "scenarios.yaml").write_text(json.dumps(scenarios))
    assert check_parity(folder, tmp_path, looks=5) == 2


def test_a_safety_endpoint_pauses_an_arm_before_any_window_closes():
    raw = with_predictions({"p_safe": {"kind": "benefit", "model": "safety"}})
    raw["endpoints"]["bleed"] = {"type": "time_to_event", "better": "lower", "due_days": 365}
    raw["models"]["safety"] = {"kind": "conjugate", "endpoint": "bleed", "prior": "reference", "time": "ignored"}
    raw["rules"] = [rule("p_safe < 0.05", "pause_arm", safety=True), FINAL]
    scenarios = world(release_delay_days=10)
    scenarios["scenarios"]["s"]["truth"]["bleed"] = {"usual": 0.002, "drug": 0.06}
    run = played(raw, scenarios)
    paused = run.fired[0, :, 0, 1] == 1
    assert paused.mean() > 0.8
    assert (run.cohort.data.main.assigned[paused] == 40).all()


def test_an_unadjusted_test_is_refused_where_the_case_mix_moves():
    raw = with_predictions(
        {"p_max": predictive("max"), "p_best": {"kind": "best"}},
        factors=SEVERITY,
        arms=[{"id": "usual", "control": True}, {"id": "drug"}, {"id": "other", "eligible": "severity == 'mild'"}],
        allocation={"kind": "adaptive", "weight": "p_best"},
        rules=[rule("p_max < 0.1", "drop_arm")],
    )
    with pytest.raises(InputError, match="case mix"):
        parse_design(raw)
