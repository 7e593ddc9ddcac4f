import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.special import expit
from scipy.stats import beta, binom, norm

from app.stats.regression.draws import Derived
from app.stats.regression.likelihoods.binomial import Logit, Probit
from app.stats.regression.likelihoods.counts import NegativeBinomial, Poisson
from app.stats.regression.likelihoods.multinomial import Multinomial
from app.stats.regression.likelihoods.normal import Normal
from app.stats.regression.likelihoods.ordinal import Ordinal
from app.stats.regression.model import Model
from app.stats.regression.sampler import Sampler
from app.stats.regression.terms import HalfNormal, exchangeable, grid_walk, independent, walk
from tests.regression.reference_models import REFERENCE, build
from tests.regression.trials import assert_agrees, weighted


@pytest.mark.parametrize("name", REFERENCE)
def test_agrees_with_nutpie(name):
    model, keep, events = build(name)
    sampler = Sampler(model, np.random.default_rng(1), 0.002, keep)
    found, reference = sampler.probability(events), REFERENCE[name]
    assert found[1].max() <= 0.002
    assert not sampler.diagnostics.failures
    assert_agrees(found, reference["p"], np.maximum(reference["error"], 1 / reference["draws"]))
    assert (sampler.diagnostics.method == "Hamiltonian Monte Carlo") == (name == "M2v")


@pytest.mark.parametrize("name", ["M1", "M1ig"])
def test_the_stated_error_is_the_scatter_between_seeds(name):
    model, keep, events = build(name)
    runs = [Sampler(model, np.random.default_rng(seed), 0.01, keep).probability(events) for seed in range(200)]
    values, errors = np.array(runs).transpose(1, 0, 2)
    common = values.mean(0) > 0.02
    ratio = values.std(0) / np.sqrt((errors**2).mean(0))
    assert ratio[common] == pytest.approx(1, abs=4 / np.sqrt(2 * 200))
    assert_agrees((values.mean(0), values.std(0) / 200**0.5), REFERENCE[name]["p"], REFERENCE[name]["error"])


@pytest.mark.parametrize("rows", [1, 120], ids=["all weighed", "most unweighed"])
def test_a_summary_from_a_share_of_the_draws_has_its_stated_error(rows):
    events = np.bincount(np.arange(8) % rows, minlength=rows)
    model = Model([independent(1, 10)], Logit(np.ones((rows, 1)), events, np.full(rows, 120 // rows)))
    x = np.linspace(-12, 0, 100_001)
    density = norm.pdf(x, 0, 10) * expit(x) ** 8 * expit(-x) ** 112
    runs = []
    for seed in range(100):
        sampler = Sampler(model, np.random.default_rng(seed), 0.007)
        sampler.extend(25)
        assert sampler.fewer.weights.size < sampler.draws.weights.size * 0.7
        runs.append(sampler.quantile(lambda x: x, 0.3))
    values, errors = np.array(runs)[:, :, 0].T
    assert values.std() / np.sqrt((errors**2).mean()) == pytest.approx(1, abs=4 / np.sqrt(2 * 100))
    assert_agrees((values.mean(), values.std() / 10), np.interp(0.3, density.cumsum() / density.sum(), x))


def test_seven_variance_components_agree_with_draws_from_the_prior():
    rng = np.random.default_rng(3)
    matrix = np.hstack([np.eye(3)[rng.integers(3, size=10)] for _ in range(7)])
    events = rng.integers(3, size=10)
    sampler = Sampler(Model([exchangeable(3, HalfNormal(0.7))] * 7, Logit(matrix, events, [2] * 10)), rng, 0.003)
    prior = np.abs(rng.normal(0, 0.7, (7, 300_000))).repeat(3, axis=0) * rng.normal(size=(21, 300_000))
    log_weights = binom.logpmf(events[:, None], 2, expit(matrix @ prior)).sum(0)
    assert_agrees(sampler.probability(lambda x: x > 0.2), *weighted(prior > 0.2, log_weights))
    assert not sampler.diagnostics.failures


def test_no_events_under_a_vague_prior_agree_with_quadrature():
    sampler = Sampler(Model([independent(1, 30)], Logit(np.ones((1, 1)), [0], [20])), np.random.default_rng(1), 0.004)
    x = np.linspace(-250, 20, 100_001)
    density = norm.pdf(x, 0, 30) * expit(-x) ** 20
    limits = np.c_[[-40, -10, -4]]
    assert_agrees(sampler.probability(lambda x: x > limits), trapezoid(density * (x > limits)) / trapezoid(density))
    assert not sampler.diagnostics.failures


def test_an_unlucky_sample_of_a_prior_is_drawn_again_without_chains():
    ordinal = Ordinal(np.zeros((0, 22)), np.zeros(0, int), [], np.full(23, 0.25), 0)
    model = Model([ordinal.cutpoints.term], ordinal)
    for seed in range(40):
        sampler = Sampler(model, np.random.default_rng(seed), 0.01, no_data=True)
        assert sampler.diagnostics.method == "importance sampling"
    found = sampler.probability(lambda x: ordinal.cutpoints.cuts(x)[[3, 15]] < 0)
    assert_agrees(found, beta.cdf(0.5, [1, 4], [4.75, 1.75]))


def likelihoods(rng):
    matrix = np.hstack([np.zeros((12, 3)), rng.normal(size=(12, 2))])
    counts, sizes = rng.integers(4, size=12), np.full(12, 4)
    return {
        "logit": Logit(matrix, counts, sizes, rng.normal(size=12)),
        "probit": Probit(matrix, counts, sizes),
        "poisson": Poisson(matrix, counts, sizes),
        "negative_binomial": NegativeBinomial(matrix, counts, sizes, 0),
        "normal": Normal(matrix, counts, sizes, sizes, 0),
        "ordinal": Ordinal(matrix, counts, sizes, np.ones(4), 0, rng.normal(size=12)),
        "sparse ordinal": Ordinal(matrix, 3 * (counts > 1), sizes, np.full(4, 0.02), 0),
        "multinomial": Multinomial([0 * matrix, matrix, matrix[::-1]], rng.integers(4, size=(12, 3))),
    }


@pytest.mark.parametrize("name", likelihoods(np.random.default_rng(0)))
def test_the_gradient_is_that_of_the_density(name):
    rng = np.random.default_rng(4)
    likelihood, x, step = likelihoods(rng)[name], rng.normal(0, 0.5, (5, 1)), 1e-5 * np.eye(5)
    slopes = (likelihood.log_density(x + step) - likelihood.log_density(x - step)) / 2e-5
    assert likelihood.gradient(x)[:, 0] == pytest.approx(slopes, abs=1e-4)


def test_walks_take_the_steps_that_define_them():
    at = np.array([0, 1, 3, 7.0])
    first, second = (walk(at, order, None).basis for order in (1, 2))
    steps = np.diff(first, axis=0)
    assert steps @ steps.T == pytest.approx(np.diag(np.diff(at)))
    bends = np.diff(np.diff(second, axis=0) / np.diff(at)[:, None], axis=0, prepend=0)
    assert bends @ bends.T == pytest.approx(np.eye(3))


def test_a_cell_of_a_grid_weighs_its_lower_neighbours_by_precision():
    points = [(dose, frequency) for dose in (0, 1, 4) for frequency in (1, 2)]
    cells = grid_walk(points, None).basis.reshape(3, 2, -1)
    # The dose gaps are 0.5 and 1.5 times their mean, and the one gap in frequency is its own mean.
    step = cells[2, 1] - (cells[1, 1] / 1.5 + cells[2, 0]) / (1 / 1.5 + 1)
    assert step @ step == pytest.approx(1 / (1 / 1.5 + 1))
    assert cells.reshape(6, -1)[:5] @ step == pytest.approx(0)
    assert cells[2, 0] @ cells[2, 0] == pytest.approx(2)
    assert grid_walk(points[:2] + points[3:], None).basis == pytest.approx(np.delete(cells.reshape(6, -1), 2, axis=0))


@pytest.mark.parametrize("name", ["M1", "M2v"])
def test_values_that_are_kept_as_draws_grow_are_those_of_the_draws(name):
    model, keep, _ = build(name)
    sampler, derived = Sampler(model, np.random.default_rng(1), 0.02, keep), Derived()
    for _ in range(3):
        assert np.array_equal(derived.of(sampler.draws, lambda x: 2 * x[:2]), 2 * sampler.draws.x[:2])
        assert sampler.extend(1.5)
