"""Mixture, robust and power priors in a design, against RBesT, published values and brute force."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from app.design import parse_design
from app.design.reading import validate
from app.errors import InputError
from app.stats.priors.building import Elicitation, Update
from tests.priors.cases import NAMES, OPERATIONS, PEERS, agrees, analysed, benefit, mixture, modelled, one
from tests.simulation.worlds import Rows, assert_near

MAP = mixture(OPERATIONS["map"])
ROBUST = {"borrow": MAP, "weight": 0.8}
HIGHER = {"endpoints": {"y": {"type": "binary", "better": "higher"}}}
ARMS = [{"id": "usual", "control": True}, {"id": "drug", "ratio": 4}]


def borrowed(prior, **settings):
    return validate(Update, {"prior": prior} | settings).run()


@pytest.mark.parametrize(("name", "prior"), [("map", MAP), ("robust", ROBUST)])
def test_summaries_and_effective_sizes_are_rbests(name, prior):
    found = borrowed(prior)["summary"]
    for theirs, ours in NAMES.items():  # Its quantiles come from a root finder with a tolerance of 1e-4.
        assert found[ours] == pytest.approx(OPERATIONS[name]["summary"][theirs], abs=1e-4 if "q" in theirs else 1e-7)
    for method in ("moment", "elir"):
        assert found[f"ess_{method}"] == pytest.approx(OPERATIONS[f"ess_{name}"][method], rel=1e-4)


@pytest.mark.parametrize(("events", "size"), [(1, 6), (15, 20)])
def test_weights_are_updated_as_by_rbest(events, size):
    expected = OPERATIONS[f"posterior_{events}_of_{size}"]
    found = borrowed(ROBUST, data={"events": events, "participants": size})["prior"]["mixture"]
    assert [row["weight"] for row in found] == pytest.approx(expected["w"], rel=1e-6)
    assert np.array([row["beta"] for row in found]) == pytest.approx(np.array([expected["a"], expected["b"]]).T)


def test_an_analysis_gives_rbests_probability_and_reports_the_conflict():
    design = modelled(changes=HIGHER, prior={"beta": [0.5, 1]}, arm_priors={"usual": ROBUST})
    results = analysed(design, usual=(1, 6), drug=(14, 24))
    assert benefit(results) == pytest.approx(OPERATIONS["p_treat_better"], abs=1e-7)
    [row] = analysed(design, usual=(15, 20), drug=(14, 24))["priors"]
    peer = OPERATIONS["map"]
    tail = peer["w"] @ (stats.betabinom(20, peer["a"], peer["b"]).sf([[14], [15]])).mean(0)
    assert (row["arm"], row["prior_weight"], row["conflict"]) == ("usual", pytest.approx(0.8), pytest.approx(2 * tail))
    assert row["posterior_weight"] == pytest.approx(1 - OPERATIONS["posterior_15_of_20"]["w"][-1], rel=1e-6)


@pytest.mark.parametrize(("name", "prior"), [("map", MAP), ("robust", ROBUST)])
def test_simulated_errors_across_conflict_are_rbests_exact_ones(name, prior):
    case, rule = (
        PEERS["rbest_oc2S"],
        {"name": "works", "when": "p_benefit > 0.95", "then": "stop_trial", "verdict": "success"},
    )
    changes = HIGHER | {
        "arms": ARMS,
        "allocation": {"kind": "blocks", "sizes": [5]},
        "max_participants": 30,
        "rules": [rule],
    }
    truths = zip(*case["inputs"].values(), strict=True)
    scenarios = {f"s{at}": {"truth": {"y": {"usual": own, "drug": other}}} for at, (own, other) in enumerate(truths)}
    design = modelled(changes=changes, prior={"beta": [0.5, 1]}, arm_priors={"usual": prior})
    rows = Rows(design, {"accrual": {"per_day": 1}, "scenarios": scenarios}, 3000)
    for scenario, expected in zip(scenarios, case["outputs"][f"p_success_{name}"], strict=True):
        assert_near(rows("success", scenario=scenario) | {"error": (expected * (1 - expected) / 3000) ** 0.5}, expected)


def test_a_gamma_mixture_against_a_grid():
    prior = {
        "mixture": [
            {"weight": 0.7, "gamma": [40, 100]},
            {"weight": 0.3, "gamma": [2, 2]},
            {"weight": 0, "gamma": [9, 1]},
        ]
    }
    results = analysed(
        modelled("count", prior=prior),
        usual={"participants": 20, "events": 17, "exposure": 25},
        drug={"participants": 20, "events": 7, "exposure": 22},
    )
    x = np.linspace(0, 4, 40_001)[1:]
    density = 0.7 * stats.gamma.pdf(x, 40, scale=0.01) + 0.3 * stats.gamma.pdf(x, 2, scale=0.5)
    usual, drug = (density * stats.poisson.pmf(events, time * x) for events, time in ((17, 25), (7, 22)))
    assert benefit(results) == pytest.approx(usual @ (drug.cumsum() - drug / 2) / usual.sum() / drug.sum(), abs=1e-6)


def test_a_normal_mixture_against_a_grid():
    parts = [(0.6, 10, 4, 30, 5), (0.4, 12, 6, 1, 1)]
    keys = ("mean", "sd", "weight", "sd_weight")
    prior = {"mixture": [{"weight": weight, "normal": dict(zip(keys, rest, strict=True))} for weight, *rest in parts]}
    data = {"usual": (15, 12.5, 5), "drug": (12, 9, 3.5)}
    results = analysed(
        modelled("continuous", prior=prior),
        **{arm: dict(zip(("participants", "mean", "sd"), own, strict=True)) for arm, own in data.items()},
    )
    mean, variance = np.linspace(-5, 28, 3001)[:, None], np.exp(np.linspace(0, 7, 200))
    density = sum(
        weight
        * stats.norm.pdf(mean, centre, (variance / worth) ** 0.5)
        * stats.invgamma.pdf(variance, df / 2, scale=df * sd**2 / 2)
        for weight, centre, sd, worth, df in parts
    )
    usual, drug = (
        (density * variance ** (1 - n / 2) * np.exp(-((n - 1) * sd**2 + n * (mean - m) ** 2) / (2 * variance))).sum(1)
        for n, m, sd in data.values()
    )
    assert benefit(results) == pytest.approx(usual @ (drug.cumsum() - drug / 2) / usual.sum() / drug.sum(), abs=1e-5)


@pytest.mark.parametrize(("events", "vague_sd"), [(22, 2), (45, 2), (30, 0.1)])
def test_a_mixture_on_a_regressions_effect_against_a_grid(events, vague_sd):
    effect = {"weight": 0.7, "borrow": {"mean": -0.6, "sd": 0.2}, "vague": {"mean": 0, "sd": vague_sd}}
    design = modelled(kind="regression", prior={"mean": 0, "sd": 2}, effect_priors={"drug": effect})
    results = analysed(design, usual=(32, 100), drug=(events, 100))
    base, theta = np.linspace(-3, 2, 400)[:, None], np.linspace(-3, 3, 2000)
    fit = (
        stats.norm.pdf(base, 0, 2)
        * stats.binom.pmf(32, 100, expit(base))
        * stats.binom.pmf(events, 100, expit(base + theta))
    ).sum(0)
    parts = fit * np.array([0.7 * stats.norm.pdf(theta, -0.6, 0.2), 0.3 * stats.norm.pdf(theta, 0, vague_sd)])
    row = one(results["quantities"], name="p_benefit")
    assert row["error"] < 0.004
    assert agrees(row["value"], row["error"], parts[:, theta < 0].sum() / parts.sum())
    assert results["diagnostics"]["main"]["weights"][0] == pytest.approx(parts[0].sum() / parts.sum(), abs=0.008)
    assert (results["priors"][0]["conflict"] < 0.05) == (events == 45)


def test_a_mixture_on_a_risk_ratio_against_a_grid():
    effect = {"weight": 0.5, "borrow": {"mean": -0.5, "sd": 0.1}, "vague": {"mean": 0, "sd": 1}}
    results = analysed(modelled(kind="risk_ratio", effect_priors={"drug": effect}), usual=(18, 20), drug=(14, 20))
    rate, theta = (np.arange(1500)[:, None] + 0.5) / 1500, np.linspace(-2, 2, 2000)
    other = rate * np.exp(theta)
    fit = (rate**18 * (1 - rate) ** 2 * other**14 * np.maximum(1 - other, 0) ** 6).sum(0)
    posterior = fit * (stats.norm.pdf(theta, -0.5, 0.1) + stats.norm.pdf(theta))
    assert benefit(results) == pytest.approx(posterior[theta < 0].sum() / posterior.sum(), abs=1e-5)


def test_a_power_keeps_that_share_of_the_information():
    design = modelled(arm_priors={"usual": {"borrow": {"beta": [31, 71]}, "power": 0.2}})
    same = modelled(arm_priors={"usual": {"beta": [7, 15]}})
    data = {"usual": (9, 20), "drug": (4, 20)}
    assert benefit(analysed(design, **data)) == pytest.approx(benefit(analysed(same, **data)))


@pytest.mark.parametrize(
    "prior",
    [
        {"gamma": [12, 30]},
        {"mixture": [{"weight": 0.6, "gamma": [30, 60]}, {"weight": 0.4, "gamma": [3, 5]}]},
    ],
)
def test_elir_is_predictively_consistent(prior):
    """The posterior's expected size is the prior's plus the new exposure (Neuenschwander et al., 2020)."""
    before, counts = borrowed(prior)["summary"]["ess_elir"], np.arange(30)
    parts = prior.get("mixture", [{"weight": 1} | prior])
    chances = sum(
        row["weight"] * stats.nbinom.pmf(counts, row["gamma"][0], 1 / (1 + 5 / row["gamma"][1])) for row in parts
    )
    after = [borrowed(prior, data={"events": int(count), "exposure": 5})["summary"]["ess_elir"] for count in counts]
    assert chances @ after == pytest.approx(before + 5, rel=1e-3)


@pytest.mark.parametrize(
    ("family", "truth", "settings"),
    [
        ("beta", stats.beta(3, 40), {}),
        ("beta", stats.beta(0.7, 0.9), {}),
        ("gamma", stats.gamma(6, scale=1e-5), {}),
        ("normal", stats.norm(-50, 20), {"sd": 80}),
        ("effect", stats.norm(0.2, 0.1), {}),
        ("ratio", stats.lognorm(0.25, scale=0.67), {}),
    ],
)
def test_elicited_quantiles_give_back_their_distribution(family, truth, settings):
    quantiles = [[share, float(truth.ppf(share))] for share in (0.9, 0.1, 0.5)]
    found = validate(Elicitation, {"family": family, "quantiles": quantiles} | settings).run()
    upper = np.exp(found["summary"]["upper"]) if family == "ratio" else found["summary"]["upper"]
    assert upper == pytest.approx(truth.ppf(0.975), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            {"prior": {"mixture": [{"weight": 0.5, "beta": [1, 1]}, {"weight": 0.6, "beta": [2, 2]}]}},
            "with row 2 they add up to 1.1",
        ),
        (
            {"prior": {"mixture": [{"weight": 0.5, "beta": [1, 1]}, {"weight": 0.5, "gamma": [2, 2]}]}},
            "row 2 must have the form",
        ),
        (
            {"kind": "regression", "effect_priors": {"usual": {"mean": 0, "sd": 1}}},
            "effect_priors.usual: .* not the control",
        ),
        (
            {"kind": "regression", "terms": ["arm"], "effect_priors": {"drug": {"mean": 0, "sd": 1}}},
            "a term also gives",
        ),
    ],
)
def test_a_faulty_prior_is_named(model, message):
    with pytest.raises(InputError, match=message):
        parse_design(modelled(**model))
