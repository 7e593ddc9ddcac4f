"""No trial's result depends on the others in its batch."""

from dataclasses import fields

import numpy as np
import pytest

from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.engine.trials import BY_SEVERITY, CONTROL, SEVERITY, THOMPSON, design_of, rule

DROP = rule("benefit < 0.15", "drop_arm")
STOP = rule("best > 0.9", "stop_trial", verdict="success")
PAUSES = [rule("benefit < 0.3", "pause_arm"), rule("benefit > 0.35", "resume_arm")]
RATES = {"c": 0.4, "a": 0.3, "b": 0.45}
CASES = {
    "adaptive": ({"allocation": THOMPSON | {"floor": 0.1}, "rules": [DROP, STOP]}, RATES),
    "case mix": (
        {
            "arms": [CONTROL, {"id": "a"}, {"id": "b", "eligible": "severity == 'severe'"}],
            "allocation": THOMPSON | {"floor": 0.1, "burn_in": 32},
            "rules": [DROP, STOP],
        },
        RATES,
    ),
    "new control": (
        {"allocation": THOMPSON | {"control_share": "sqrt"}, "rules": [DROP, rule("benefit > 0.8", "make_control")]},
        RATES,
    ),
    "populations and pauses": (
        {
            "populations": BY_SEVERITY,
            "arms": [CONTROL, {"id": "a", "max_participants": 40}, {"id": "b", "eligible": "severity == 'severe'"}],
            "allocation": {"kind": "minimization", "factors": ["site", "severity"]},
            "rules": [*PAUSES, STOP],
        },
        RATES,
    ),
    "continuous": (
        {
            "endpoint": {"type": "continuous", "due_days": 5},
            "prior": "reference",
            "allocation": {"kind": "blocks", "strata": ["site"]},
            "rules": [DROP | {"safety": True}, STOP],
        },
        RATES,
    ),
    "survival": (
        {
            "endpoint": {"type": "time_to_event", "due_days": 30},
            "prior": {"gamma": [1, 20]},
            "looks": {"count": "events", "every": 12},
            "allocation": THOMPSON,
            "rules": [DROP, STOP],
        },
        {"c": 0.04, "a": 0.03, "b": 0.05},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_trial_alone_is_the_same_as_in_a_batch(case):
    settings, truth = CASES[case]
    shared = {"endpoint": {"due_days": 5}, "looks": {"count": "outcomes", "every": 20}, "max_participants": 120}
    design = design_of(**shared | settings, factors=SEVERITY)
    behaviour = {"delay_days": 3, "dropout": 0.1} | ({"sd": 1} if case == "continuous" else {})
    world = {"accrual": {"per_day": 2}, "endpoints": {"y": behaviour}, "scenarios": {"s": {"truth": {"y": truth}}}}
    scenario = parse_scenarios(world, design).complete("s")
    batch = play(design, scenario, Streams(1, range(12)))
    assert len(set(batch.state.position)) > 2
    for trial in range(12):
        alone = play(design, scenario, Streams(1, range(trial, trial + 1)))
        size = alone.cohort.data.main.assigned[0]
        assert size == batch.cohort.data.main.assigned[trial]
        assert (alone.cohort.data.main.arm[0, :size] == batch.cohort.data.main.arm[trial, :size]).all()
        assert (alone.fired[:, 0] == batch.fired[:, trial]).all()
        for name in {field.name for field in fields(alone.state)} - {"rows"}:
            own, among = getattr(alone.state, name)[0], getattr(batch.state, name)[trial]
            np.testing.assert_allclose(own, among, rtol=0, atol=1e-11, err_msg=name)
