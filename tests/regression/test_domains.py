"""Regressions over several domains."""

import json

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from app.design.checks import parse_design
from app.design.description import describe
from app.errors import InputError
from tests.regression.trials import BINARY, Analysed, assert_agrees, design_of, factorial, person, weighted

QUANTITIES = {"p": {"kind": "benefit", "model": "m"}, "best": {"kind": "best", "model": "m"}}
ARMS = factorial(first=("a0", "a1"), second=("b0", "b1", "b2"))
CELLS = {("a0", "b0"): 4, ("a0", "b1"): 8, ("a0", "b2"): 5, ("a1", "b0"): 7, ("a1", "b1"): 3, ("a1", "b2"): 7}


def counted(arms, ones, size, **details):
    offered = [arm["id"] for arm in ARMS if arm["id"][0] in {each[0] for each in arms}]
    people = [person(arms[0], int(index < ones), **{"offered": offered} | details) for index in range(size)]
    return [each._replace(others=arms[1:]) for each in people]


@pytest.mark.parametrize("joint", [None, {"domains": ["first", "second"]}, {"regimen": ["a1", "b1"]}])
def test_effects_and_the_best_regimen_agree_with_draws_from_the_prior(joint):
    terms = [{"of": "arm", "sd": 0.7}, *([{**joint, "sd": 1}] if joint else [])]
    design = design_of({"terms": terms, "prior": {"mean": 0, "sd": 0.7}}, arms=ARMS, quantities=QUANTITIES)
    analysed = Analysed(design, [each for arms, ones in CELLS.items() for each in counted(arms, ones, 12)])

    z = np.random.default_rng(1).normal(size=(6, 600_000))
    eta = np.zeros((2, 3, z.shape[1])) + 0.7 * z[0]
    eta[1] += 0.7 * z[1]
    eta[:, 1:] += 0.7 * z[2:4]
    for arm in {"domains": (1, 2), "regimen": (1,)}[next(iter(joint))] if joint else ():
        eta[1, arm] += z[3 + arm]
    rates = expit(eta)
    log_weights = binom.logpmf(np.reshape([*CELLS.values()], (2, 3, 1)), 12, rates).sum((0, 1))
    top, first, second = eta == eta.max((0, 1)), rates.mean(1), rates.mean(0)

    def check(found, values):
        assert_agrees(found, *weighted(values, log_weights))

    check([each[0] for each in analysed.quantity("best")], np.vstack([top.any(1), top.any(0)]))
    check(
        [each[0, [1, 3, 4]] for each in analysed.quantity("p")],
        np.vstack([first[1] > first[0], second[1:] > second[0]]),
    )
    check([each[0, 0] for each in analysed.posterior.mean()], np.vstack([first, second]))
    found = json.loads(json.dumps(analysed.posterior.diagnostics(0), allow_nan=False))
    assert len(found["fits"]) == 1
    if joint:
        assert [tuple(row["arms"]) for row in found["regimens"]] == list(CELLS)
        check(np.array([(row["best"], row["error"]) for row in found["regimens"]]).T, top.reshape(6, -1))
    assert parse_design(design.document).hash == design.hash
    assert ("combination" in str(describe(design))) == bool(joint)


def effect(analysed, arm, control):
    return analysed.posterior.contrast_mean(np.array([control])).value[0, 0, arm]


def test_those_with_another_choice_are_not_controls():
    """Within each choice the arms are alike. Those outside the domain do badly, and those without b2 do well."""
    people = counted(("a0",), 100, 1000) + counted(("a1",), 100, 1000)
    for first in ("a0", "a1"):
        for second in ("b0", "b1", "b2"):
            people += counted((first, second), 100, 200)
        for second in ("b0", "b1"):
            people += counted((first, second), 160, 200, offered=["a0", "a1", "b0", "b1"])
    analysed = Analysed(design_of({}, arms=ARMS), people, 0.01)
    assert effect(analysed, [3, 4], 2) == pytest.approx(0, abs=0.003)


def test_a_later_randomization_does_not_hide_an_earlier_effect():
    """Only early survivors enter the second domain, and a1 works by making more of them."""
    people = []
    for first, survivors in (("a0", 400), ("a1", 800)):
        people += counted((first,), 0, 3600 - 3 * survivors)
        for second, share in (("b0", 0.5), ("b1", 0.5), ("b2", 0.8)):
            people += [
                each._replace(later=(second,)) for each in counted((first, second), share * survivors, survivors)
            ]
    analysed = Analysed(design_of({}, arms=ARMS, quantities=QUANTITIES), people, 0.01)
    assert effect(analysed, 1, 0) == pytest.approx(0.2, abs=0.003)
    assert effect(analysed, [3, 4], 2) == pytest.approx([0, 0.3], abs=0.003)


def test_an_arm_that_opens_a_nested_domain_keeps_its_effect():
    people = counted(("a0",), 300, 900)
    for second, ones in (("b0", 150), ("b1", 150), ("b2", 240)):
        people += counted(("a1", second), ones, 300)
    design = design_of({}, arms=ARMS, nested={"second": ["a1"]}, quantities=QUANTITIES)
    analysed = Analysed(design, people, 0.01)
    assert effect(analysed, 1, 0) == pytest.approx(0.6 - 1 / 3, abs=0.003)
    assert analysed.quantity("best")[0][0] == pytest.approx([0, 1, 0, 0, 1], abs=0.002)


def test_each_state_has_its_own_conclusion():
    people = []
    for state, better in (("mild", "b1"), ("ill", "b2")):
        for arms in CELLS:
            people += counted(arms, 70 if better in arms else 40, 100, state=state)
    populations = {state: f"state == '{state}'" for state in ("mild", "ill")}
    settings = {"factors": {"state": ["mild", "ill"]}, "populations": populations, "quantities": QUANTITIES}
    analysed = Analysed(design_of({"terms": ["state", ["arm", "state"]]}, arms=ARMS, **settings), people, 0.01)
    assert analysed.quantity("best")[0][1:, 2:] == pytest.approx(np.eye(3)[1:], abs=0.002)
    assert len(analysed.posterior.diagnostics(0)["fits"]) == 1


@pytest.mark.parametrize(
    ("endpoint", "value"),
    [
        ({**BINARY, "type": "time_to_event", "due_days": 9}, {"days": 5, "event": 1}),
        ({**BINARY, "type": "categorical", "levels": list("xyz"), "scores": [0, 1, 0]}, "y"),
    ],
)
@pytest.mark.parametrize("size", [0, 3])
def test_a_domain_that_nobody_entered_has_its_prior(endpoint, value, size):
    model = {"prior": {"mean": -1, "sd": 1}, "terms": ["site", {"domains": ["first", "second"]}]}
    people = [person("a1", value, offered=["a0", "a1"])] * size
    analysed = Analysed(design_of(model, endpoint, ARMS, quantities=QUANTITIES), people, 0.01)
    best, _ = analysed.quantity("best")
    assert (best[0, :2].sum(), best[0, 2:].sum()) == pytest.approx((1, 1))
    assert best[0, 2:].min() > 0.2
    assert not analysed.effort.failures
    json.dumps(analysed.posterior.diagnostics(0), allow_nan=False)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ({"domains": ["first", "secnd"]}, "secnd"),
        ({"domains": ["first", "first"]}, "different domains"),
        ({"regimen": ["b1", "b2"]}, "different domains"),
        ({"regimen": ["a1", "b9"]}, "b9"),
        ({"regimen": ["a1", "b1"], "of": "arm"}, "names its arms once"),
        ({"regimen": ["a1", "b1"], "walk": 1, "sd": 1}, "a walk needs an order"),
        ({"arms": ["a1", "b1"]}, "use `regimen`"),
    ],
)
def test_refusals(term, message):
    with pytest.raises(InputError, match=message):
        design_of({"terms": [term]}, arms=ARMS)
