"""Permuted blocks and minimization."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy import stats

from app.engine import single
from app.engine.state import State
from tests.engine.trials import MILD, SEVERE, SEVERITY, design_of, randomize

FACTORS = SEVERITY | {"sex": ["f", "m"]}
MINIMIZATION = {"kind": "minimization", "factors": ["severity", "sex"]}


def design_with(allocation, *ratios):
    arms = [{"id": name, "ratio": ratio, "control": name == "c"} for name, ratio in zip("cab", ratios, strict=False)]
    return design_of(arms=arms, factors=FACTORS, allocation=allocation)


def arrivals(size):
    rng = np.random.default_rng(1)
    return [
        ({name: levels[int(rng.random() < 0.3)] for name, levels in FACTORS.items()}, int(rng.integers(3)))
        for _ in range(size)
    ]


def test_every_block_of_every_stratum_keeps_the_ratios():
    people, strata = arrivals(600), defaultdict(str)
    design = design_with({"kind": "blocks", "sizes": [8], "strata": ["site", "severity"]}, 2, 1, 1)
    for (factors, site), each in zip(people, randomize(design, people), strict=True):
        strata[factors["severity"], site] += each.arm
    blocks = [arms[start : start + 8] for arms in strata.values() for start in range(0, len(arms) - 7, 8)]
    assert len(blocks) >= 70
    assert {"".join(sorted(block)) for block in blocks} == {"aabbcccc"}


def test_sizes_and_orders_of_blocks_are_equally_likely():
    blocks = [""]
    for each in randomize(design_with({"kind": "blocks", "sizes": [2, 4]}, 1, 1), [(MILD, 0)] * 2400):
        blocks[-1] += each.arm
        blocks += [""] * (not any(*each.tallies.values()))
    counts = Counter(blocks[:-1])
    assert len(counts) == 2 + 6
    expected = [counts.total() / (4 if len(order) == 2 else 12) for order in counts]
    assert stats.chisquare(list(counts.values()), expected).pvalue > 0.001


@pytest.mark.parametrize("allocation", [{"kind": "blocks", "sizes": [6]}, MINIMIZATION])
def test_an_arm_that_returns_does_not_catch_up(allocation):
    design, tallies, people = design_with(allocation, 1, 1, 1), {}, arrivals(60)
    assert {each.arm for each in randomize(design, people, tallies=tallies, barred=["b"])} == {"c", "a"}
    assert randomize(design, people[:1], tallies=tallies)[0].probabilities["b"] == pytest.approx(1 / 3)


def test_minimization_worked_out_step_by_step():
    design = design_with(MINIMIZATION | {"weights": [2, 1]}, 1, 1)
    offer, tallies = single.offer(design, State.initial(design)), {}
    # A score is 2 x the arm's participants of this severity + those of this sex. The lower one has 0.8.
    for severity, sex, draw, for_control, arm in [
        ("mild", "f", 0.1, 0.5, "c"),  # c 0, a 0
        ("mild", "m", 0.1, 0.2, "c"),  # c 2, a 0
        ("severe", "f", 0.9, 0.2, "a"),  # c 1, a 0
        ("severe", "m", 0.9, 0.8, "a"),  # c 1, a 2
        ("severe", "f", 0.7, 0.8, "c"),  # c 1, a 5
        ("mild", "m", 0.3, 0.2, "a"),  # c 5, a 1
    ]:
        place = single.place(design, offer, {"severity": severity, "sex": sex}, 0)
        given = single.assign(design, offer, place, [draw, 0.5], tallies)
        assert (given.arm, given.probabilities["c"]) == (arm, pytest.approx(for_control))
        tallies.update(given.tallies)


def test_the_range_and_the_variance_can_disagree():
    """The control leads by 3 on one factor and trails by 1 on two."""
    found = {}
    for measure in ("variance", "range"):
        design = design_with({"kind": "minimization", "factors": ["severity", "sex", "site"], "measure": measure}, 1, 1)
        offer = single.offer(design, State.initial(design))
        place = single.place(design, offer, SEVERE | {"sex": "f"}, 2)
        tallies = dict(zip(place.tallies, [[3, 0], [0, 1], [0, 1]], strict=True))
        found[measure] = single.assign(design, offer, place, [0.5, 0.5], tallies).probabilities["c"]
    assert found == pytest.approx({"variance": 0.2, "range": 0.8})


@pytest.mark.parametrize("measure", ["variance", "range"])
def test_minimization_meets_3_1_1_in_each_level_and_6_2_2_is_the_same(measure):
    people, allocation = arrivals(1000), MINIMIZATION | {"measure": measure}
    given = randomize(design_with(allocation, 3, 1, 1), people)
    assert given == randomize(design_with(allocation, 6, 2, 2), people)
    assert all(0 < chance < 1 for each in given for chance in each.probabilities.values())
    for name, levels in FACTORS.items():
        for level in levels:
            counts = Counter(
                each.arm for each, (factors, _) in zip(given, people, strict=True) if factors[name] == level
            )
            # Independent draws would miss by about 8 to 13.
            assert [counts[arm] for arm in "cab"] == pytest.approx(np.array([0.6, 0.2, 0.2]) * counts.total(), abs=4)


def test_each_place_in_the_sequence_has_the_target_ratio():
    policy, rng, ratios = design_with(MINIMIZATION, 3, 1, 1).allocation, np.random.default_rng(2), np.array([3, 1, 1])
    tallies = np.zeros((20_000, 2, 5), int)
    for _ in range(8):
        _, arms, tallies = policy.step(ratios, np.ones((20_000, 3), bool), tallies, rng.random((2, 20_000)))
        assert stats.chisquare(np.bincount(arms), ratios * 4000).pvalue > 1e-4


def test_the_site_is_counted_once_and_apart_from_other_factors():
    design = design_with({"kind": "minimization", "factors": ["site", "severity"]}, 1, 1)
    tallies = {}
    randomize(design, arrivals(90), tallies=tallies)
    assert (len(tallies), np.sum(list(tallies.values()))) == (3 + 2, 2 * 90)
