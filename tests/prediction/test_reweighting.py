"""A regression's or an Emax curve's own final test, predicted under priors that matter, against brute force."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, ndtr, softmax

from app.stats.posterior import SIMULATED
from tests.engine.trials import BY_SEVERITY, CONTROL, MILD, SEVERE, SEVERITY, rated, valued
from tests.prediction.cases import CONTINUOUS, computed, predictive, two_arms
from tests.prediction.survival import Survival

ALLOWED = 0.025
LINEAR = {"kind": "regression", "prior": {"mean": 0, "sd": 2, "residual_sd": 1}}
SDS = np.exp(np.linspace(-0.4, 0.4, 9))
TAUS = (np.arange(16) + 0.5) / 16 * 3.5


def normal(mean, sd):
    return {"mean": mean, "sd": sd}


@pytest.mark.parametrize(
    ("components", "ones", "seen", "more"),
    [
        ([(1, -0.4, 0.2)], (20, 22), (60, 60), 90),
        ([(1, 0, 0.3)], (15, 27), (60, 60), 90),
        ([(0.7, -0.5, 0.15), (0.3, 0, 1.5)], (14, 16), (40, 40), 60),
        ([(1, 0, 2)], (6, 90), (30, 300), 40),
    ],
    ids=["hopeful", "sceptical", "mixture", "many controls"],
)
def test_a_prior_on_the_log_odds_ratio_against_every_final_table(components, ones, seen, more):
    base, effect = np.meshgrid(np.linspace(-2.5, 1.5, 81), (np.arange(240) - 139.5) / 40)
    prior = stats.norm.pdf(base, 0, 2.5) * sum(share * stats.norm.pdf(effect, *each) for share, *each in components)
    rates = expit([base + effect, base]).reshape(2, -1)
    now = prior.ravel() * stats.binom.pmf(np.c_[[*ones]], np.c_[[*seen]], rates).prod(0)
    counts = np.arange(more + 1)[:, None]
    a, c = (stats.binom.pmf(counts, more, 0.5) * (2 * p) ** counts * (2 - 2 * p) ** (more - counts) for p in rates)
    tables, benefit = (a * now) @ c.T, (a * now * (effect.ravel() < 0)) @ c.T
    truth = tables[benefit > 0.975 * tables].sum() / now.sum()

    mixture = [{"weight": share, "prior": normal(*each)} for share, *each in components]
    model = {"kind": "regression", "effect_priors": {"a": {"mixture": mixture} if mixture[1:] else mixture[0]["prior"]}}
    design = two_arms({"p": predictive(sum(seen) + 2 * more)}, model=model)
    found = computed(design, rated(a=(ones[0], seen[0]), c=(ones[1], seen[1])))["p"]
    assert 0.1 < truth < 0.9
    assert found[0] == pytest.approx(truth, abs=ALLOWED)
    assert found[1] <= 0.005


def refitted(priors, means, seen, more, contrast, draws=10_000):
    """Completes normal data and fits each set exactly. A prior is (log weight, covariance of the cells' means, sd).

    Each cell has `seen` values with a variance of 1 about its mean, and gets `more`.
    """
    rng, cells = np.random.default_rng(1), len(means)
    log_prior, covariance, sd = map(np.array, zip(*priors, strict=True))

    def fit(means, squares, size):
        inverse = np.linalg.inv(covariance + np.eye(cells) * (sd**2 / size)[:, None, None])
        log_weight = log_prior + np.linalg.slogdet(inverse)[1] / 2 - cells * (size - 1) * np.log(sd)
        misfit = inverse.reshape(len(sd), -1) @ (means[:, None] * means).reshape(cells**2, -1)
        gain = covariance @ inverse
        weights = softmax(log_weight[:, None] - (misfit + squares / sd[:, None] ** 2) / 2, axis=0)
        return weights, gain, covariance - gain @ covariance

    weights, gain, left = fit(np.c_[means], cells * seen, seen)
    at = rng.choice(len(sd), draws, p=weights[:, 0])
    root = np.linalg.cholesky(left + np.eye(cells) * (sd**2 / more)[:, None, None])
    new = ((gain @ means)[at] + (root[at] @ rng.standard_normal((draws, cells, 1)))[..., 0]).T
    size, gaps = seen + more, ((new - np.c_[means]) ** 2).sum(0)
    squares = cells * seen + sd[at] ** 2 * rng.chisquare(cells * (more - 1), draws) + gaps * seen * more / size
    final = (seen * np.c_[means] + more * new) / size
    weights, gain, left = fit(final, squares, size)
    z = contrast @ gain @ final / np.sqrt(contrast @ left @ contrast)[:, None]
    return ((weights * ndtr(z)).sum(0) > 0.975).mean()


def linear(covariances):
    """With the regression's priors on the intercept and the residual sd."""
    return [(weight - np.log(sd) ** 2 / 2, 4 + each, sd) for weight, each in covariances for sd in SDS]


def about(arm, mean, count, factors=None):
    values = stats.norm.ppf((np.arange(count) + 0.5) / count)
    return [each._replace(factors=factors or {}) for each in valued(arm, mean + values / values.std())]


def dose_priors(name):
    doses, dosed = np.arange(4.0), np.array([0.0, 1, 1, 1])
    if name == "emax":
        shapes = [(z, doses / (doses + 1.5 * np.exp(z))) for z in np.linspace(-4, 4, 17)]
        priors = [
            (-(z**2) / 2 - np.log(sd) - sd**-2 / 2, sd**2 * (4 + 0.25 * np.outer(shape, shape)), sd)
            for z, shape in shapes
            for sd in SDS
        ]
        prior = {"placebo": normal(0, 2), "effect": normal(0, 0.5), "ed50": {"median": 1.5, "log_sd": 1}}
        return {"kind": "emax", "prior": prior | {"residual_sd": 1}}, priors
    learnt = {"sd": {"half_normal": 0.3}}
    terms, shape, shared = {
        "walk": ([{"doses": dict(zip("cbda", range(4), strict=True))} | learnt], np.minimum.outer(doses, doses), 0),
        "shrunk": ([{"of": "arm", "arms": [*"bda"]} | learnt], np.diag(dosed), 0),
        "shared": ([{"arms": [*"bda"], "sd": 1}, {"of": "arm", "arms": [*"bda"]} | learnt], np.diag(dosed), 1),
    }[name]
    covariances = [(-(tau**2) / 2, (0.3 * tau) ** 2 * shape + shared * np.outer(dosed, dosed)) for tau in TAUS]
    return LINEAR | {"terms": terms}, linear(covariances)


@pytest.mark.parametrize("name", ["shrunk", "shared", "walk", "emax"])
def test_arms_that_borrow_against_refitting_each_completed_trial(name):
    (model, priors), means = dose_priors(name), np.array([0, 0.3, 0.15, 0.3]) * (2 if name == "shrunk" else 1)
    arms = [CONTROL | {"dose": 0}, *({"id": arm, "dose": dose + 1} for dose, arm in enumerate("bda"))]
    design = two_arms({"p": predictive(400)}, CONTINUOUS, model, arms=arms)
    found = computed(design, [each for arm, mean in zip("cbda", means, strict=True) for each in about(arm, mean, 30)])
    truth = refitted(priors, means, 30, 70, np.array([-1, 0, 0, 1]))
    assert 0.1 < truth < 0.9
    assert found["p"][0] == pytest.approx(truth, abs=ALLOWED)


def test_a_subtype_learns_from_those_to_come_in_another():
    model = LINEAR | {
        "terms": [{"of": "severity", "sd": 1}, {"of": "arm", "sd": 1}, {"of": ["arm", "severity"], "sd": 0.1}]
    }
    design = two_arms({"p": predictive(400)}, CONTINUOUS, model, factors=SEVERITY, populations=BY_SEVERITY)
    cells, means = [("c", MILD), ("a", MILD), ("c", SEVERE), ("a", SEVERE)], np.array([0, 0.35, 0.5, 0.6])
    people = [each for (arm, level), mean in zip(cells, means, strict=True) for each in about(arm, mean, 30, level)]
    columns = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0.1]])
    truth = refitted(linear([(0, columns.T @ columns)]), means, 30, 70, np.array([0, 0, -1, 1]))
    found = computed(design, people, population=2)["p"]
    assert found[0] == pytest.approx(truth, abs=ALLOWED)


def test_survival_with_borrowing_and_the_time_machine():
    """The reference is 2,000 refitted trials, as `python -m benchmarks.prediction_refit` makes them."""
    assert Survival().predicted() == pytest.approx([0.574, 0.503, 0.521, 0.462, 0.560], abs=ALLOWED)


def test_the_stated_error_is_the_scatter_over_seeds():
    design, people = two_arms({"p": predictive(400)}, model={"kind": "regression"}), rated(a=(20, 70), c=(27, 70))
    values, errors = np.array([computed(design, people, precision=SIMULATED, seed=seed)["p"] for seed in range(60)]).T
    assert values.std() == pytest.approx(errors.mean(), rel=0.3)


@pytest.mark.parametrize("size", [{"events": 5000}, 120], ids=str)
def test_counts_agree_with_the_conjugate_model(size):
    """With so many events that no one of them moves the exact answer much."""
    settings, model = predictive(size), {"counts": "poisson"}
    people = [
        each for arm, count in (("a", 37), ("c", 40)) for each in valued(arm, [{"count": count, "exposure": 2.0}] * 20)
    ]
    plain, regression = (
        computed(two_arms({"p": settings}, {"type": "count"}, {"prior": "reference"} | each), people)["p"][0]
        for each in ({}, {"kind": "regression"} | model)
    )
    assert 0.1 < plain < 0.9
    assert regression == pytest.approx(plain, abs=ALLOWED)


@pytest.mark.parametrize("kind", ["ordinal", "categorical"])
def test_two_levels_predict_as_a_binary_outcome_does(kind):
    endpoint = {"type": kind, "levels": ["no", "yes"], "better": "lower"}
    endpoint |= {"scores": [0, 1]} if kind == "categorical" else {}
    people = valued("a", ["yes"] * 45 + ["no"] * 105) + valued("c", ["yes"] * 60 + ["no"] * 90)
    exact = computed(two_arms({"p": predictive(600)}), rated(a=(45, 150), c=(60, 150)))["p"][0]
    found = computed(two_arms({"p": predictive(600)}, endpoint, {"kind": "regression"}), people)["p"][0]
    assert found == pytest.approx(exact, abs=ALLOWED)
