"""Designs that would run, but with biased answers or outside their own limits, are refused."""

import pytest

from app.design import describe
from app.errors import InputError
from tests.engine.trials import BY_SEVERITY, CONTROL, SEVERITY, THOMPSON, design_of, rule

DROP = [rule("benefit < 0.01", "drop_arm")]
MILD_ONLY, SEVERE_ONLY = ({"eligible": condition} for condition in BY_SEVERITY.values())
SPLIT = {"factors": SEVERITY, "arms": [CONTROL, {"id": "a"}, {"id": "b"} | SEVERE_ONLY]}
SILENT = {"models": {"m": {"kind": "conjugate", "endpoint": "y"}}}
BY = {"factors": SEVERITY, "populations": BY_SEVERITY, "allocation": THOMPSON | {"by": ["severe"]}}

REFUSED = {
    "floors over 1": ({"allocation": THOMPSON | {"floor": 0.34}}, "floor: with 3 open arms"),
    "a cap after a drop": ({"allocation": THOMPSON | {"cap": 0.45}, "rules": DROP}, "cap: with 2 open arms"),
    "a cap for the mild": (SPLIT | {"allocation": THOMPSON | {"cap": 0.45}}, "cap: with 2 open arms"),
    "a cap once an arm is full": (
        {"allocation": THOMPSON | {"cap": 0.45}, "arms": [CONTROL, {"id": "a"}, {"id": "b", "max_participants": 9}]},
        "cap: with 2 open arms",
    ),
    "floors beside a share": ({"allocation": THOMPSON | {"floor": 0.3, "control_share": 0.5}}, "share leaves"),
    "a share of 1": ({"allocation": THOMPSON | {"control_share": 1}}, "control_share"),
    "no share after a pause": ({"allocation": THOMPSON | {"control_share": "0.4 / (open_arms - 2)"}}, "2 open arms"),
    "no floor after a pause": ({"allocation": THOMPSON | {"floor": "sqrt(open_arms - 3)"}}, "2 open arms"),
    "adaptive, silent on time": (SILENT | {"allocation": THOMPSON}, "m.time"),
    "a drop that moves the control's odds, silent on time": (
        SILENT | {"allocation": {"kind": "fixed", "control_share": "sqrt"}, "rules": DROP},
        "m.time",
    ),
    "no continuous prior": ({"endpoint": {"type": "continuous"}}, "m.prior.*reference"),
    "no hazard prior": ({"endpoint": {"type": "time_to_event", "due_days": 9}}, "m.prior.*reference"),
    "nobody for every arm": (
        {"factors": SEVERITY, "arms": [CONTROL, {"id": "a"} | MILD_ONLY, {"id": "b"} | SEVERE_ONLY]},
        "quantities.best: nobody",
    ),
    "nobody for arm and control": (
        {"factors": SEVERITY, "arms": [CONTROL | MILD_ONLY, {"id": "a"}, {"id": "b"} | SEVERE_ONLY]},
        "quantities.benefit: nobody",
    ),
    "pooling across tables": (BY | {"rules": DROP}, "case mix"),
    "pooling across shares": (SPLIT | {"allocation": THOMPSON | {"control_share": 0.4}, "rules": DROP}, "case mix"),
    "pooling across matches": (
        SPLIT | {"allocation": THOMPSON | {"control_share": "match"}, "rules": DROP},
        "case mix",
    ),
    "a control with no weight": ({"allocation": THOMPSON | {"weight": "benefit"}}, "control_share"),
    "a control that the mild cannot get": (SPLIT | {"rules": [rule("benefit > 0.99", "make_control")]}, "no control"),
    "the best of one": (
        {
            "factors": SEVERITY,
            "populations": BY_SEVERITY,
            "arms": [CONTROL | SEVERE_ONLY, {"id": "a"}],
            "rules": [rule("best > 0.99", "stop_trial", verdict="success")],
        },
        "only arm of the population 'mild'",
    ),
    "a safety rule for success": ({"rules": [rule("best > 0.9", "declare", verdict="success", safety=True)]}, "safety"),
    "a block that breaks the ratios": ({"allocation": {"kind": "blocks", "sizes": [4]}}, "multiples of 3"),
    "the site twice": ({"allocation": {"kind": "minimization", "factors": ["site", "site"]}}, "twice"),
    "no random element": ({"allocation": {"kind": "minimization", "factors": ["site"], "probability": 1}}, "less than"),
}
ACCEPTED = {
    "floors that fill 1": {"allocation": THOMPSON | {"floor": "1 / open_arms"}, "rules": DROP},
    "a cap with no drop": {"allocation": THOMPSON | {"cap": 0.45}},
    "a cap that scales": {"allocation": THOMPSON | {"cap": "1.35 / open_arms"}, "rules": DROP},
    "fixed ratios, silent on time": SILENT | {"rules": DROP},
    "rules within each table": BY | {"rules": [DROP[0] | {"populations": ["mild", "severe"]}]},
    "a control that all can get": SPLIT | {"rules": [rule("benefit > 0.99", "make_control", arms=["a"])]},
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    settings, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        design_of(**settings)


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(case):
    assert design_of(**ACCEPTED[case]).layout.arms == ("c", "a", "b")


def test_the_description_cautions_where_a_regression_pools_a_mix_that_moves_with_the_table():
    def cautioned(**model):
        models = {"m": {"kind": "regression", "endpoint": "y", "time": "ignored"} | model}
        return "Cautions\n  benefit pools" in describe(
            design_of(**SPLIT, allocation=THOMPSON, rules=DROP, models=models)
        )

    assert [cautioned(), cautioned(terms=[{"of": "severity"}]), cautioned(kind="conjugate")] == [True, False, False]
