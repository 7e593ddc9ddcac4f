import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri
from scipy.stats import binom

from app.design.checks import parse_design
from app.design.description import describe
from app.engine.single import analyse_undated
from app.errors import InputError
from tests.regression.reference_models import REFERENCE
from tests.regression.trials import Analysed, assert_agrees, counted, design_of, person, weighted

PEER = json.loads((Path(__file__).parents[1] / "reference/baskets.json").read_text())


def basket(types, arms=("drug",), populations=None, quantities=None, **model):
    names = [f"t{index}" for index in range(types)]
    return design_of(
        {"kind": "basket", "types": names, **model},
        arms=arms,
        factors={"tumour": names},
        populations={name: f"tumour == '{name}'" for name in names} | (populations or {}),
        quantities={name: {"model": "m", **each} for name, each in (quantities or {}).items()},
    )


def people(ones, sizes, arm="drug", **details):
    cells = enumerate(zip(ones, sizes, strict=True))
    return [each for index, cell in cells for each in counted(arm, *cell, tumour=f"t{index}", **details)]


def vemurafenib(precision=0.002, **model):
    return Analysed(basket(6, **model), people(PEER["responders"], PEER["evaluable"]), precision)


def of_types(estimate):
    return estimate.value[0, 1:, 0], estimate.error[0, 1:, 0]


@pytest.mark.parametrize(("case", "borrowing"), [("berry", "hierarchical"), ("exnex", "exnex")])
def test_agrees_with_bhmbasket(case, borrowing):
    posterior = vemurafenib(borrowing=borrowing, reference_rate=0.25).posterior
    variance, error = of_types(posterior.variance())
    found = {"mean": of_types(posterior.mean()), "sd": (variance**0.5, error / (2 * variance**0.5))}
    found |= {name: of_types(posterior.quantile(p)) for name, p in (("q025", 0.025), ("q50", 0.5), ("q975", 0.975))}
    if case == "exnex":
        found["exchangeable"] = np.array([row["probability"] for row in posterior.diagnostics(0)["exchangeable"]]), 0
    for name, expected in PEER[case].items():
        assert np.max(found[name][1]) < 1e-4
        assert_agrees(found[name], expected["value"], expected["error"])


@pytest.mark.parametrize("precision", [0.01, 0.002])
@pytest.mark.parametrize(("name", "sd"), [("M1", {"half_normal": 1}), ("M1ig", {"inverse_gamma": [0.0005, 0.000005]})])
def test_agrees_with_nutpie(name, sd, precision):
    analysed = vemurafenib(precision, borrowing="hierarchical", mean={"mean": -1, "sd": 2}, sd=sd)
    found = of_types(analysed.posterior.above(0.25))
    assert found[1].max() < precision / 10
    assert_agrees(found, REFERENCE[name]["p"][:6], REFERENCE[name]["error"][:6])


def prior_effects(borrowing, types, rng, draws=400_000):
    """[type, draw] under the default priors. Clusters come from the Chinese restaurant process."""
    cluster = np.zeros((types, draws), int)
    for index in range(1, types if borrowing == "clusters" else 0):
        earlier = cluster[rng.integers(index, size=draws), np.arange(draws)]
        cluster[index] = np.where(rng.random(draws) < 2 / (2 + index), index, earlier)
    mean, sd = (np.take_along_axis(rng.normal(0, scale, cluster.shape), cluster, 0) for scale in (2, 1))
    shared = mean + (borrowing != "pooled") * np.abs(sd) * rng.normal(size=cluster.shape)
    chance = {"independent": 0, "exnex": 0.5}.get(borrowing, 1)
    return np.where(rng.random(cluster.shape) < chance, shared, rng.normal(0, 2.5, cluster.shape)), cluster


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("borrowing", ["pooled", "independent", "hierarchical", "exnex", "clusters"])
def test_agrees_with_draws_from_the_prior(borrowing, link):
    ones, sizes, references, limits = (
        [4, 0, 3, 2, 0],
        [6, 5, 6, 3, 0],
        [0.2, 0.2, 0.3, 0.4, 0.3],
        [0.3, 0.1, 0.3, 0.3, 0.2],
    )
    names = [f"t{index}" for index in range(5)]
    design = basket(
        5,
        borrowing=borrowing,
        link=link,
        reference_rate=dict(zip(names, references, strict=True)),
        populations={"solid": "tumour == 't0' or tumour == 't2'"},
        quantities={
            "each": {"kind": "exceeds", "value": 0.3},
            "every": {"kind": "all_exceed", "value": dict(zip(names, limits, strict=True))},
            "unseen": {"kind": "unseen_exceeds", "value": 0.3},
        },
    )
    analysed = Analysed(design, people(ones, sizes))

    effects, cluster = prior_effects(borrowing, 6, np.random.default_rng(1))
    forward, back, unit = (logit, expit, 1) if link == "logit" else (ndtri, ndtr, 0.6)
    rates = back(np.append(forward(references), forward(references).mean())[:, None] + unit * effects)
    log_weights = binom.logpmf(np.c_[ones[:4]], np.c_[sizes[:4]], rates[:4]).sum(0)
    over = rates[:5] > np.c_[limits]
    for name, places, events in [
        ("each", slice(1, 6), rates[:5] > 0.3),
        ("every", slice(None), np.vstack([over.all(0), over, over[[0, 2]].all(0)])),
        ("unseen", slice(1), rates[5:] > 0.3),
    ]:
        value, error = analysed.quantity(name)
        assert_agrees((value[places, 0], error[places, 0]), *weighted(events, log_weights))
    assert np.isnan(analysed.quantity("each")[0][[0, 6]]).all()
    if borrowing == "clusters":
        same = list(analysed.posterior.diagnostics(0)["same_cluster"][0]["as"].values())
        assert_agrees((np.array(same[1:]), 0), *weighted(cluster[1:5] == cluster[0], log_weights))
    assert not analysed.effort.failures


def test_arms_are_compared_within_a_type_among_those_who_could_have_had_both():
    quantities = {
        "best": {"kind": "best"},
        "benefit": {"kind": "benefit", "margin": 0.1},
        "ratio": {"kind": "effect", "scale": "ratio", "probability": 0.25},
    }
    design = basket(2, ("control", "drug"), quantities=quantities, borrowing="hierarchical")
    earlier = people([9, 9], [9, 9], "control", offered=["control"])
    analysed = Analysed(design, earlier + people([2, 3], [9, 8], "control") + people([5, 3], [8, 7]))

    rng = np.random.default_rng(2)
    control, drug = (expit(prior_effects("hierarchical", 2, rng)[0]) for _ in range(2))
    log_weights = binom.logpmf([[2], [3], [5], [3]], [[9], [8], [8], [7]], np.vstack([control, drug])).sum(0)
    for name, events in (("best", drug > control), ("benefit", drug > control + 0.1)):
        assert_agrees([each[1:, 1] for each in analysed.quantity(name)], *weighted(events, log_weights))
    assert_agrees(weighted(drug / control < analysed.quantity("ratio")[0][1:, 1:], log_weights), 0.25)


def test_a_vague_probit_hierarchy_with_only_failures_in_a_type():
    """With an sd of 1000 a type's prior is flat, so one response in two gives a uniform density times dz/dp."""
    design = basket(3, borrowing="hierarchical", link="probit", mean={"sd": 1000}, sd=1000)
    found = Analysed(design, people([1, 0, 4], [2, 6, 4])).posterior.above(0.3).value[0, 1:, 0]
    z = np.linspace(-10, 10, 200_001)
    density = ndtr(z) * ndtr(-z)
    assert found[0] == pytest.approx(density[ndtr(z) > 0.3].sum() / density.sum(), abs=1e-4)
    assert found[1] < 1e-3 < 0.999 < found[2]


@pytest.mark.parametrize("borrowing", ["pooled", "hierarchical", "exnex", "clusters"])
@pytest.mark.parametrize(
    ("ones", "sizes"), [([0, 0], [0, 0]), ([0, 0], [30, 1]), ([9, 1], [9, 1]), ([40, 900], [1000] * 2)]
)
def test_extreme_counts_give_a_whole_analysis(borrowing, ones, sizes):
    design = basket(2, borrowing=borrowing, quantities={"p": {"kind": "exceeds", "value": 0.3}})
    results = analyse_undated(design, people(ones, sizes))
    assert results["failure"] is None
    assert [0 <= row["value"] <= 1 for row in results["quantities"]] == [True, True]
    assert all(row["lower"] <= row["mean"] <= row["upper"] for row in results["estimates"][1:])
    json.dumps(results, allow_nan=False)


def test_the_design_is_described_and_survives_being_stored():
    quantities = {"p": {"kind": "all_exceed", "value": 0.2}, "q": {"kind": "unseen_exceeds", "value": 0.2}}
    design = basket(2, borrowing="clusters", quantities=quantities)
    assert "Dirichlet process with a concentration of 2" in str(describe(design))
    assert parse_design(design.document).hash == design.hash
    assert analyse_undated(design, [person("drug", 1, tumour="t0")])["failure"] is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"types": 13, "borrowing": "clusters"}, "at most 12 types"),
        ({"types": 2, "borrowing": "pooled", "sd": 1}, "a setting for borrowing that is hierarchical"),
        ({"types": 2, "borrowing": "pooled", "reference_rate": {"t0": 0.1}}, "one for each of t0 and t1"),
        ({"types": 2, "borrowing": "pooled", "populations": {"t1": "tumour == 't0'"}}, "is in t0 and t1"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        basket(**settings)


def test_a_quantity_of_baskets_is_refused_for_another_model():
    with pytest.raises(InputError, match="needs a model of kind basket"):
        design_of({}, quantities={"p": {"kind": "all_exceed", "model": "m", "value": 0.2}})
