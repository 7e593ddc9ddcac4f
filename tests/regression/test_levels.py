"""Ordinal and categorical endpoints, read and simulated."""

import numpy as np
import pytest
from scipy.special import expit, logit

from app.errors import InputError
from app.simulation.checks import parse_scenarios
from app.simulation.hypotheses import false_claims
from app.simulation.runner import play
from app.simulation.streams import Streams
from app.simulation.truth import Truth
from tests.regression.trials import BINARY, assert_agrees, design_of

ORDINAL = {**BINARY, "type": "ordinal", "levels": [-1, 0, 7, 21]}
CATEGORICAL = {**BINARY, "type": "categorical", "levels": ["death", "response", "stable"], "scores": [0, 1, 0]}
SHARES = [0.3, 0.2, 0.1, 0.4]
AS_STATED = {"odds_ratio": 1}


def scenario(design, control, drug, behaviour=None, **more):
    one = {"truth": {"y": {"control": control, "drug": drug}}, "endpoints": {"y": behaviour or {}}, **more}
    return parse_scenarios({"accrual": {"per_day": 5}, "scenarios": {"one": one}}, design).complete("one")


def assert_shares(design, world, expected, among=slice(None)):
    data = play(design, world, Streams(1, range(20))).cohort.data
    for arm, shares in enumerate(expected):
        counts = np.bincount(data.outcomes["y"].value[:, among][data.main.arm[:, among] == arm].astype(int))
        assert_agrees((counts / counts.sum(), np.sqrt(0.25 / counts.sum())), shares)


def shifted(odds_ratio):
    return np.diff(expit(logit(np.cumsum(SHARES)[:-1]) - np.log(odds_ratio)), prepend=0, append=1)


def test_an_odds_ratio_an_effect_and_a_mean_score_all_shift_the_cutpoints():
    design, shares = design_of({}, ORDINAL, max_participants=2000), {"shares": SHARES}
    doubled = [{"when": "arm == 'drug'", "times": 2}]
    for drug, effects in (({"odds_ratio": 2}, []), (AS_STATED, doubled), (shifted(2) @ ORDINAL["levels"], [])):
        assert_shares(design, scenario(design, AS_STATED, drug, shares, effects=effects), [SHARES, shifted(2)])


def test_drift_shifts_every_arm_alike():
    design = design_of({}, ORDINAL, max_participants=2000)
    world = scenario(design, AS_STATED, {"odds_ratio": 2}, {"shares": SHARES}, drift={"y": -1}, drift_days=1)
    assert_shares(design, world, [shifted(1 / np.e), shifted(2 / np.e)], slice(50, None))


def test_each_arm_can_have_its_own_shares():
    design, shares = design_of({}, CATEGORICAL, max_participants=2000), [[0.2, 0.3, 0.5], [0.0, 0.6, 0.4]]
    behaviour = {"shares": dict(zip(("control", "drug"), shares, strict=True))}
    assert_shares(design, scenario(design, AS_STATED, AS_STATED, behaviour), shares)


def is_false(model, endpoint, quantity, *truth):
    rules = [{"name": "wins", "when": "p > 0.9", "then": "stop_trial", "verdict": "success"}]
    design = design_of(model, endpoint, quantities={"p": {"kind": "benefit", "model": "m", **quantity}}, rules=rules)
    return false_claims(design, design.rules[0], Truth(design, scenario(design, *truth), Streams(0, range(1))))[0, 0, 1]


@pytest.mark.parametrize(("odds_ratio", "false"), [(1.19, True), (1.2, True), (1.21, False)])
def test_a_margin_on_the_odds_ratio_sets_the_null(odds_ratio, false):
    margin = {"scale": "odds_ratio", "margin": 0.2}
    assert is_false({}, ORDINAL, margin, AS_STATED, {"odds_ratio": odds_ratio}, {"shares": SHARES}) == false


@pytest.mark.parametrize(("risk", "false"), [(0.39, True), (0.41, False)])
def test_a_margin_on_the_risk_by_a_day_sets_the_null(risk, false):
    model, endpoint = {"prior": "reference", "at_day": 50}, {**BINARY, "type": "time_to_event", "due_days": 100}
    assert is_false(model, endpoint, {"margin": 0.1}, -np.log(0.7) / 50, -np.log(1 - risk) / 50) == false


def test_a_level_is_read_from_a_number_or_text():
    endpoint = design_of({}, ORDINAL).endpoints["y"]
    assert [endpoint.read(raw) for raw in (-1, 7.0, "21")] == ["-1", "7", "21"]
    assert endpoint.written(*endpoint.numbers("7")) == "7"
    for raw in (3, True, 7.0000001, float("nan"), [7], "seven", 10**400):
        with pytest.raises(ValueError, match="unknown level"):
            endpoint.read(raw)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"levels": [3, 2, 1]}, "from the lowest score to the highest"),
        ({"levels": ["a", "A"]}, "a level is repeated"),
        ({"scores": [1, 2]}, "one score for each of the 4 levels"),
        ({"scores": [1] * 4}, "all the same"),
    ],
)
def test_refused_endpoints(change, message):
    with pytest.raises(InputError, match=message):
        design_of({}, ORDINAL | change)


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({}, "needs their shares"),
        ({"shares": [0.5, 0.5]}, "each of the 4 levels"),
        ({"shares": [0.5] * 4}, "add up to 2"),
        ({"shares": {"drug": SHARES}}, "one for each of control and drug"),
    ],
)
def test_refused_scenarios(behaviour, message):
    with pytest.raises(InputError, match=message):
        scenario(design_of({}, ORDINAL), AS_STATED, AS_STATED, behaviour)
