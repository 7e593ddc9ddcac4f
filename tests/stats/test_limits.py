"""Floors, caps, the control's share and the sum of 1, for every set of open arms."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import brentq

from app.engine.state import State
from app.errors import InputError
from app.stats.allocation.limits import Limits
from tests.engine.trials import CONTROL, THOMPSON, chances, design_of, rule


def probabilities(weights, **limits):
    """The first arm is the control."""
    weights = np.array(weights)
    return Limits(**limits).shares(weights, np.ones(len(weights), bool), np.arange(len(weights)) == 0, np.True_)


# Recorded from adaptr 1.4.0, reallocate_probs.
@pytest.mark.parametrize(
    ("weights", "limits", "expected"),
    [
        (np.sqrt([0.6, 0.3, 0.09, 0.01]), {"floor": 0.1}, [0.42971629185, 0.30385530395, 0.16642840419, 0.1]),
        (np.sqrt([0.1, 0.7, 0.2]), {"control_share": 0.4}, [0.4, 0.39100111359, 0.20899888641]),
        ([0.1, 0.7, 0.2], {"control_share": "match"}, [0.4375, 0.4375, 0.125]),
        ([0.9, 0.08, 0.02], {"floor": "0.4 / open_arms"}, [0.73333333333, 0.13333333333, 0.13333333333]),
    ],
)
def test_adaptrs_values(weights, limits, expected):
    assert probabilities(weights, **limits) == pytest.approx(expected, abs=1e-11)


def test_a_cap_holds_where_adaptr_gives_0_625():
    assert probabilities([0.9, 0.06, 0.03, 0.01], floor=0.1, cap=0.5) == pytest.approx([0.5, 4 / 15, 2 / 15, 0.1])


def test_the_square_root_rule():
    assert probabilities([1.0] * 5, control_share="sqrt") == pytest.approx([2 / 6, *[1 / 6] * 4])


@pytest.mark.parametrize(
    ("weights", "limits", "expected"),
    [
        ([0.0, 0.0, 0.0], {}, [1 / 3] * 3),
        ([0.0, 1.0, 0.0], {}, [0, 1, 0]),
        ([0.0, 1.0, 0.0], {"cap": 0.5}, [0.25, 0.5, 0.25]),
        ([1e308, 1e308, 0.0], {}, [0.5, 0.5, 0]),
        ([0.3], {"cap": 0.5, "control_share": 0.4}, [1]),
    ],
)
def test_zero_weights_ties_and_a_last_arm(weights, limits, expected):
    assert probabilities(weights, **limits) == pytest.approx(expected)


def proportional(weights, total, floor, cap):
    """The one scaling of the weights that, cut off at the limits, adds up to the total."""
    scale = brentq(lambda log: np.clip(weights * np.exp(log), floor, cap).sum() - total, -200, 200, xtol=1e-13)
    return np.clip(weights * np.exp(scale), floor, cap)


def test_check_accepts_exactly_the_limits_that_hold_for_every_set_of_arms():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(200):
        others = [f"a{index}" for index in range(rng.integers(1, 5))]
        floor, cap = rng.uniform(0, 0.3), rng.uniform(0.4, 1)
        share = rng.uniform(0.2, 0.6) if rng.random() < 0.5 else None
        sets = [each for size in range(1, len(others) + 1) for each in combinations(others, size)]
        possible = all(
            len(arms) * floor <= 1 - share <= len(arms) * cap and floor <= share <= cap
            if share
            else (len(arms) + 1) * floor <= 1 <= (len(arms) + 1) * cap
            for arms in sets
        )
        settings = {
            "arms": [CONTROL, *({"id": each} for each in others)],
            "allocation": THOMPSON | {"floor": floor, "cap": cap, "control_share": share},
            "rules": [rule("best < 0.01", "drop_arm")],
        }
        if not possible:
            with pytest.raises(InputError, match="allocation"):
                design_of(**settings)
            continue
        design, accepted = design_of(**settings), accepted + 1
        weights = np.exp(rng.normal(0, rng.choice([0.3, 3, 12]), len(others) + 1))
        state = replace(State.initial(design), weights=weights[None, None])
        for arms in sets:
            own = weights[[0, *(1 + others.index(each) for each in arms)]]
            expected = (
                [share, *proportional(own[1:], 1 - share, floor, cap)] if share else proportional(own, 1, floor, cap)
            )
            found = chances(design, state, barred=set(others) - set(arms))
            assert list(found.values()) == pytest.approx(expected, abs=1e-11)
    assert 50 < accepted < 180
