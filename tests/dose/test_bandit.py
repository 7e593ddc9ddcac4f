"""The bandit against published values and a plain recursion, and the policies in simulation."""

from functools import cache

import pytest

from app.design import parse_design
from app.stats.bandit import perfect_information, solve
from tests.cli.commands import equipoise
from tests.dose.designs import document_of
from tests.simulation.worlds import Rows, assert_near

__all__ = ["equipoise"]
UNIFORM = ((1, 1), (1, 1))


@pytest.mark.parametrize(
    ("size", "rate"), [(3, 5 / 9), (4, 41 / 72), (10, 0.6021786), (60, 0.6427057), (100, 0.6491842)]
)
def test_optimal_success_rates(size, rate):
    assert solve(UNIFORM, (1.0,) * size, 0.0, 1.0).successes / size == pytest.approx(rate, abs=5e-8)


def recursion(priors, size, horizon, probability):
    """`horizon` gives the chance of each number of patients."""

    @cache
    def value(counts):
        means = [(a + good) / (a + b + good + bad) for (a, b), (good, bad) in zip(priors, counts, strict=True)]
        if (done := sum(map(sum, counts))) == size:
            return max(means) * sum(chance * max(patients - size, 0) for patients, chance in horizon.items())
        reward, options = sum(chance for patients, chance in horizon.items() if patients > done), []
        for arm, (good, bad) in enumerate(counts):
            won, lost = (
                value((*counts[:arm], each, *counts[arm + 1 :])) for each in ((good + 1, bad), (good, bad + 1))
            )
            options.append(means[arm] * (reward + won) + (1 - means[arm]) * lost)
        return probability * max(options) + (1 - probability) * min(options)

    return value(((0, 0), (0, 0)))


@pytest.mark.parametrize("probability", [1, 0.8])
@pytest.mark.parametrize(
    ("stated", "horizon"),
    [
        (50, {50: 1}),
        ({"sizes": [5, 40], "chances": [0.25, 0.75]}, {5: 0.25, 40: 0.75}),
        ({"mean": 10}, {patients: 0.1 * 0.9 ** (patients - 1) for patients in range(1, 400)}),
    ],
)
def test_horizons_priors_and_a_random_element_agree_with_a_recursion(stated, horizon, probability):
    priors = [[2, 3], [0.5, 1]]
    policy = {"kind": "bandit", "participants": 8, "horizon": stated, "priors": priors, "probability": probability}
    found = parse_design(document_of("bandit", allocation=policy)).allocation.solution.successes
    assert found == pytest.approx(recursion(priors, 8, horizon, probability), abs=1e-10)


def test_perfect_information():
    assert perfect_information(UNIFORM) == pytest.approx(2 / 3, abs=1e-6)
    assert perfect_information(((2, 1), (1, 1))) == pytest.approx(3 / 4, abs=1e-6)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_the_policy_attains_the_optimum_and_equal_randomization_does_not(equipoise, better):
    endpoints, policy = {"success": {"type": "binary", "better": better}}, {"kind": "bandit", "participants": 10}
    for allocation, rate in ((policy, 0.6021786), ({"kind": "fixed"}, 0.5)):
        document = document_of("bandit", endpoints=endpoints, allocation=allocation, max_participants=10)
        found = equipoise("optimum", document, "--trials", 5000, "--json").json
        rows = {row["policy"]: row for row in found["policies"]}
        assert rows["this design"]["rate"] == pytest.approx(rate, abs=4 * rows["this design"]["error"])
        assert (rows["optimal"]["rate"], found["evpi"]) == pytest.approx((0.6021786, 10 / 6), abs=1e-5)


def test_win_stay_lose_shift_follows_its_markov_chain():
    on_b, expected = 0.5, 0
    for _ in range(20):
        expected, on_b = expected + on_b, on_b * 0.7 + (1 - on_b) * 0.8
    document = document_of("bandit", allocation={"kind": "win_stay_lose_shift"}, max_participants=20)
    world = {"accrual": {"per_day": 1}, "scenarios": {"s": {"truth": {"success": {"A": 0.2, "B": 0.7}}}}}
    assert_near(Rows(document, world)("participants", "B"), expected)
