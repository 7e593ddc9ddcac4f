"""Dose ranging: the Emax model and the quantities over doses, against calculations that share no code with them."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_t, norm

from benchmarks.dose_ranging import behaviour
from tests.dose.designs import Analysed, person

DOSES = np.array([0, 1, 2, 4, 8])
ARMS = [f"d{dose}" for dose in DOSES]
SIZE = 30
SCORES = norm.ppf((np.arange(SIZE) + 0.5) / SIZE)
SCORES /= SCORES.std(ddof=1)
MEANS = {"y": np.array([0, 0.3, 0.55, 0.6, 0.7]), "pulse": np.array([0, 0.1, 0.2, 0.6, 1.2])}


def ranging(models, quantities, better="higher", **changes):
    return {
        "format": 1,
        "title": "Dose ranging",
        "blinding": "open",
        "review": "none",
        "arms": [{"id": arm, "dose": int(dose), "control": not dose} for arm, dose in zip(ARMS, DOSES, strict=True)],
        "endpoints": {name: {"type": "continuous", "better": better} for name in models},
        "models": {f"of_{name}": {"endpoint": name, "time": "ignored"} | model for name, model in models.items()},
        "quantities": {name: {"model": "of_y"} | quantity for name, quantity in quantities.items()},
        "max_participants": 1000,
    } | changes


def people(names=("y",), sign=1):
    """Each arm has exactly its mean, and an sd of 1."""
    return [
        person(arm, **{name: float(sign * (MEANS[name][at] + score)) for name in names})
        for at, arm in enumerate(ARMS)
        for score in SCORES
    ]


def walk(order):
    """A walk with a known step and a vague intercept, and draws [S, A] of the arms' means by linear algebra.

    The residual sd, which 145 degrees of freedom put close to 1, is taken to have the reference posterior.
    """
    term = {"doses": dict(zip(ARMS, DOSES.tolist(), strict=True)), "walk": order, "sd": 0.3}
    gaps = np.diff(DOSES) / np.diff(DOSES).mean()
    differences = np.diff(np.eye(5), axis=0)
    slopes = np.diff(differences / gaps[:, None], axis=0, prepend=0)
    steps = (differences / np.sqrt(gaps)[:, None] if order == 1 else slopes) / 0.3
    covariance = np.linalg.inv(steps.T @ steps + SIZE * np.eye(5))

    def draws(name):
        return multivariate_t(covariance @ (SIZE * MEANS[name]), covariance, df=145, seed=len(name)).rvs(400_000)

    return {"kind": "regression", "prior": {"mean": 0, "sd": 100, "residual_sd": 1}, "terms": [term]}, draws


def ed90(means):
    """Draw by draw: the dose's index, and its gain."""
    gains, place = means - means[:, :1], np.full(len(means), 4)
    largest = gains[:, 1:].max(1)
    for dose in (4, 3, 2, 1):
        place[(largest > 0) & (gains[:, dose] >= 0.9 * largest)] = dose
    return place, gains[np.arange(len(place)), place]


@pytest.mark.parametrize(("order", "better"), [(1, "higher"), (2, "lower")])
def test_the_target_dose_its_gain_and_the_reduction_of_its_variance(order, better):
    model, draws = walk(order)
    quantities = {kind: {"kind": kind, "share": 0.9} for kind in ("target_dose", "target_gain", "variance_reduction")}
    quantities["p_gain"] = {"kind": "target_gain", "share": 0.9, "above": 0.5}
    quantities["p_enough"] = {"kind": "target_dose", "share": 0.9, "or_above": True}
    quantities["about_dose"] = {"kind": "variance_reduction", "share": 0.9, "of": "dose"}
    found = Analysed(ranging({"y": model}, quantities, better), people(sign=1 if better == "higher" else -1))
    place, gain = ed90(means := draws("y"))
    assert found("target_dose") == pytest.approx(np.bincount(place) / len(place), abs=0.008)
    assert found("p_enough") == pytest.approx(np.bincount(place).cumsum() / len(place), abs=0.008)
    assert found("target_gain")[1] == pytest.approx(gain.mean(), abs=0.004)
    assert found("p_gain")[1] == pytest.approx((gain > 0.5).mean(), abs=0.008)
    # What a regression of the gain, or of the dose, on one more outcome, at each dose, would explain.
    outcomes = means + np.random.default_rng(1).standard_normal((len(means), 1))
    for name, sought in {"variance_reduction": gain, "about_dose": DOSES[place]}.items():
        explained = [np.cov(sought, means[:, arm])[0, 1] ** 2 / outcomes[:, arm].var() for arm in range(5)]
        assert found(name) == pytest.approx(explained, abs=0.05 * max(explained))


def test_a_utility_index_over_two_endpoints():
    model, draws = walk(1)
    components = {"of_y": {"knots": [[0, 0], [1, 2]]}, "of_pulse": {"against": "d1", "knots": [[0.2, 1], [0.8, 0]]}}
    index = {"kind": "utility", "components": components}
    quantities = {"index": index, "p_good": index | {"above": 0.6}, "p_top": index | {"best": True}}
    found = Analysed(ranging({"y": model, "pulse": model}, quantities), people(MEANS))
    y, pulse = draws("y"), draws("pulse")
    utility = (2 * np.clip(y - y[:, :1], 0, 1) * np.clip((0.8 - pulse + pulse[:, 1:2]) / 0.6, 0, 1))[:, 1:]
    top = utility == utility.max(1, keepdims=True)
    assert found("index")[1:] == pytest.approx(utility.mean(0), abs=0.008)
    assert found("p_good")[1:] == pytest.approx((utility >= 0.6).mean(0), abs=0.008)
    assert found("p_top")[1:] == pytest.approx((top / top.sum(1, keepdims=True)).mean(0), abs=0.008)


@pytest.mark.parametrize("hill_sd", [0, 0.5])
def test_emax_agrees_with_weighted_draws_from_its_prior(hill_sd):
    prior = {"placebo": {"mean": 0.1, "sd": 0.3}, "effect": {"mean": 0.5, "sd": 0.5}, "residual_sd": 1.2}
    prior |= {"ed50": {"median": 2, "log_sd": 1}, "hill": {"median": 1.5, "log_sd": hill_sd}}
    quantities = {"mean": {"kind": "mean"}, "ed90": {"kind": "target_dose", "share": 0.9}}
    found = Analysed(ranging({"y": {"kind": "emax", "prior": prior}}, quantities), people())

    rng, count = np.random.default_rng(1), 1_000_000
    sd, normal = rng.uniform(0.75, 1.3, (count, 1)), rng.standard_normal((4, count, 1))
    placebo, effect = 0.1 + 0.3 * sd / 1.2 * normal[0], 0.5 + 0.5 * sd / 1.2 * normal[1]
    ratio = (DOSES / (2 * np.exp(normal[2]))) ** (1.5 * np.exp(hill_sd * normal[3]))
    means, sd = placebo + effect * ratio / (1 + ratio), sd[:, 0]
    squares = 1.2**2 + 5 * (SIZE - 1) + SIZE * ((means - MEANS["y"]) ** 2).sum(1)
    weights = softmax(-(5 * SIZE + 2) * np.log(sd) - squares / (2 * sd**2))
    assert found("mean") == pytest.approx(weights @ means, abs=0.003)
    assert found("ed90") == pytest.approx(np.bincount(ed90(means)[0], weights), abs=0.01)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"control_floor": 0.2}, [0.2, *(0.8 * DOSES[1:] / 15)]),
        ({"control_share": "match"}, np.array([8, 1, 2, 4, 8]) / 23),
        ({"control_floor": 0.2, "weight": "9 - dose"}, (9 - DOSES) / 30),
    ],
)
def test_placebo_has_a_floor_or_matches_the_leading_dose(limit, expected):
    allocation = {"kind": "adaptive", "weight": "dose"} | limit
    document = ranging({"y": {"kind": "conjugate", "prior": "reference"}}, {}, allocation=allocation)
    assert [row["probability"] for row in Analysed(document, people()).results["allocation"]] == pytest.approx(expected)


def test_astin_goes_to_the_top_doses_and_stops_if_the_curve_is_flat_and_else_finds_the_ed95():
    """A few trials. The benchmark has the rates."""
    flat, rising, clear = behaviour("flat", 6), behaviour("less_noise", 5), behaviour("ramp_sd_0.5", 3)
    assert flat["on placebo"] >= 0.2
    assert flat["on the top three doses"] > 2 * (1 - flat["on placebo"]) * 3 / 15
    assert flat["futility"] >= 0.5 > flat["success"]
    assert (rising["futility"], rising["success"], rising["ED95"]) == (0, 1, 84)
    assert rising["within one dose"] >= 0.8
    assert rising["with 90% of the gain"] == 1
    assert clear["median selected"] == clear["ED95"] == 52
    assert clear["participants"] < 1300
