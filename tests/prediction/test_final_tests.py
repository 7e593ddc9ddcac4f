"""Frequentist tests, against SciPy's and against their definitions."""

import numpy as np
import pytest
from scipy import optimize, stats

from app.stats.predictive import frequentist
from tests.engine.trials import rated, valued
from tests.prediction.cases import CONTINUOUS, SURVIVAL, computed, followed, two_arms


def p_value(people, test, endpoint=None, **settings):
    design = two_arms({"p": {"kind": "p_value", "test": test} | settings}, endpoint, {"prior": "reference"})
    return computed(design, people, 1000)["p"][0]


def test_proportions_is_the_chi_squared_test():
    expected = stats.chi2_contingency([[27, 268], [52, 255]], correction=False).pvalue / 2
    assert p_value(rated(a=(27, 295), c=(52, 307)), "proportions") == pytest.approx(expected)


@pytest.mark.parametrize(("scale", "amount"), [("difference", 0.1), ("difference", -0.2), ("ratio", 1.3)])
@pytest.mark.parametrize("ones", [(12, 20), (0, 3), (40, 49)])
def test_a_margins_variance_is_at_the_restricted_maximum_likelihood(scale, amount, ones):
    slope, shift = (amount, 0) if scale == "ratio" else (1, amount)
    limits = max(0, -shift), min(1, (1 - shift) / slope)
    rate = optimize.minimize_scalar(
        lambda rate: -stats.binom.logpmf(ones, (40, 50), (slope * rate + shift, rate)).sum(),
        bounds=limits,
        options={"xatol": 1e-10},
    ).x
    own = slope * rate + shift
    variance = own * (1 - own) / 40 + slope**2 * rate * (1 - rate) / 50
    found = frequentist.proportions(np.array([40.0, ones[0]]), np.array([50.0, ones[1]]), scale, amount)
    assert found == pytest.approx((ones[0] / 40 - slope * ones[1] / 50 - shift) / variance**0.5, rel=1e-5)


def test_t_is_welchs():
    rng = np.random.default_rng(1)
    a, c = rng.normal(1e6 + 1, 3, 12), rng.normal(1e6, 1, 30)
    expected = stats.ttest_ind(a + 0.5, c, equal_var=False, alternative="greater").pvalue
    assert p_value(valued("a", a) + valued("c", c), "t", CONTINUOUS, margin=-0.5) == pytest.approx(expected)


@pytest.mark.parametrize("digits", [-1, 0, 8])
def test_log_rank_with_and_without_ties(digits):
    rng = np.random.default_rng(2)
    days = np.minimum(rng.exponential([[70], [45]], (2, 60)).round(digits) + 1, 99)
    events = (days < 99) & (rng.random(days.shape) < 0.8)
    samples = map(stats.CensoredData.right_censored, days, ~events)
    expected = stats.logrank(*samples, alternative="less").pvalue
    people = followed("a", days[0], events[0]) + followed("c", days[1], events[1])
    assert p_value(people, "log_rank", SURVIVAL) == pytest.approx(expected)


def test_data_that_cannot_tell_are_never_significant():
    assert p_value(rated(a=(0, 9), c=(0, 9)), "proportions") == 0.5
    assert p_value(valued("a", [3.0]) + valued("c", [1.0, 2.0]), "t", CONTINUOUS) == 0.5
    assert p_value(followed("a", [5], [0]) + followed("c", [7], [0]), "log_rank", SURVIVAL) == 0.5
    assert np.isnan(p_value(rated(a=(0, 9)), "proportions"))
