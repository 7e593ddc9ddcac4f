"""Single-arm designs against clinfun, published tables and brute force, and their documents in simulation."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from app.design import read_design
from app.design.single_arm import document
from app.stats.multistage.plans import Bound, Branching, Flexible, Sequential
from app.stats.multistage.search import Search
from tests.cli.commands import equipoise
from tests.dose.designs import PEERS
from tests.simulation.worlds import Rows, assert_near, example

__all__ = ["equipoise"]


def stages(*bounds):
    return Sequential(tuple(Bound(*each) for each in bounds))


CHEN_NG = Flexible(
    tuple(Bound(1 + (size == 18), size) for size in range(11, 19)),
    tuple(Bound(3 + (size > 24) + (size > 28), size) for size in range(24, 32)),
)
LIN_SHIH = Branching(Bound(0, 9), 2, Bound(3, 31), Bound(5, 43))
# The search, the published design, and its type I error, power and expected size.
TABLE = {
    "simon": ({"p0": 0.1, "p1": 0.3}, stages((1, 10), (5, 29)), (0.0471, 0.8051, 15.01)),
    "ensign": ({"p0": 0.25, "p1": 0.4}, stages((0, 6), (7, 26), (24, 75)), (0.0493, 0.8002, 36.98)),
    "three-stage": ({"p0": 0.2, "p1": 0.4, "max_n": 50}, stages((1, 8), (5, 22), (11, 38)), (0.0482, 0.8019, 18.42)),
    "flexible": ({"p0": 0.1, "p1": 0.3, "alpha": 0.1, "power": 0.9, "max_n": 45}, CHEN_NG, (0.09999, 0.9002, 19.57)),
    "adaptive": ({"p0": 0.05, "p1": 0.2, "p2": 0.25, "max_n": 50}, LIN_SHIH, (0.0495, 0.8003, 17.23)),
}


@pytest.mark.parametrize("name", [name for name in PEERS if name.startswith("simon")])
def test_simon_designs_are_those_of_clinfun(name, equipoise):
    given = PEERS[name]["inputs"]
    options = f"--p0 {given['p0']} --p1 {given['p1']} --power {1 - given['beta']} --max-n {given['nmax']} --json"
    found = equipoise("single-arm", *options.split()).json["designs"]
    for ours, theirs in zip(found, PEERS[name]["outputs"], strict=True):
        assert ours["boundaries"] == "{r1}/{n1}, {r}/{n}".format(**theirs)
        assert ours["kind"] == theirs["kind"].lower()
        exact = [ours[key] for key in ("alpha", "power", "expected_size", "early_stop")]
        assert exact == pytest.approx([theirs[key] for key in ("alpha", "power", "EN0", "PET0")], abs=1e-9)
        assert (ours["weight_from"], ours["weight_to"]) == pytest.approx((theirs["q_lo"], theirs["q_hi"]), abs=5e-4)


@pytest.mark.parametrize("kind", TABLE)
def test_published_designs_have_their_error_rates_and_the_search_does_as_well(kind):
    settings, plan, (alpha, power, size) = TABLE[kind]
    search = Search(kind=kind, **settings)
    null, hoped = plan.performance(search.p0), plan.performance(search.p1)
    assert (null.success, hoped.success) == pytest.approx((alpha, power), abs=5e-5)
    assert null.expected_size == pytest.approx(size, abs=5e-3)
    assert search.p2 is None or plan.performance(search.p2).success == pytest.approx(0.9057, abs=5e-5)
    rows = search.rows(search.run())
    assert all(row["alpha"] <= search.alpha and row["power"] >= search.power for row in rows)
    assert all(row.get("power2", 1) >= search.power2 for row in rows)
    assert rows[-1]["boundaries"] == str(plan) or rows[-1]["expected_size"] < null.expected_size


@pytest.mark.parametrize("kind", TABLE)
def test_the_written_design_simulates_to_its_exact_rates(kind):
    settings, plan, _ = TABLE[kind]
    # Every place of a flexible stage gets taken, so each stage ends at its largest size.
    exact = Sequential((plan.first[-1], plan.second[-1])) if kind == "flexible" else plan
    for rate in (settings["p0"], settings["p1"]):
        world = {"accrual": {"per_day": 1}, "scenarios": {"s": {"truth": {"response": {"treatment": rate}}}}}
        rows = Rows(document(plan, settings["p0"], 30), world, 4000)
        assert_near(rows("success"), exact.performance(rate).success)
        assert_near(rows("participants"), exact.performance(rate).expected_size)


def test_the_three_stage_search_finds_what_brute_force_does():
    largest, best = 11, {}
    sizes = [each for each in product(range(1, largest + 1), repeat=3) if each[0] < each[1] < each[2]]
    for first, second, third in sizes:
        totals = np.indices((first + 1, second - first + 1, third - second + 1))
        steps = np.array([first, second - first, third - second])[:, None, None, None]
        null, hoped = (binom.pmf(totals, steps, rate).prod(0).ravel() for rate in (0.2, 0.65))
        totals = totals.cumsum(0).reshape(3, -1)
        for bounds in product(range(first), range(second), range(third)):
            going = np.logical_and.accumulate(totals > np.array(bounds)[:, None])
            if bounds[0] < bounds[1] <= bounds[2] and null @ going[2] <= 0.05 and hoped @ going[2] >= 0.8:
                best[third] = min(best.get(third, 99), first + null @ (steps[1:, 0, 0, 0] @ going[:2]))
    found = Search(kind="three-stage", p0=0.2, p1=0.65, max_n=largest).run()
    assert (found[0].plan.size, found[0].expected_size) == pytest.approx(min(best.items()))
    assert found[-1].expected_size == pytest.approx(min(best.values()))


def test_the_command_writes_the_example_and_overwrites_nothing(equipoise, tmp_path):
    words = ["single-arm", "--p0", 0.1, "--p1", 0.3, "--due-days", 56, "--write", tmp_path / "design.yaml"]
    assert "Wrote 1/10, 5/29" in equipoise(*words).out
    assert equipoise(*words, "--choose", "minimax").code == 2
    assert read_design((tmp_path / "design.yaml").read_text()).hash == example("simon-two-stage")[0].hash


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--p0 0.3 --p1 0.35", "no design with at most 100 participants"),
        ("--p0 0.3 --p1 0.35 --kind flexible", "no design"),
        ("--p0 0.3 --p1 0.35 --kind three-stage", "no design"),
        ("--p0 0.3 --p1 0.35 --p2 0.4 --kind adaptive", "no design"),
        ("--p0 0.3 --p1 0.2", "must be above p0"),
        ("--p0 10 --p1 30", "p0"),
        ("--p0 0.1 --p1 0.3 --max-n 5000", "goes up to"),
        ("--p0 0.1 --p1 0.3 --choose 9", "from 1 to 4"),
    ],
)
def test_a_search_that_cannot_succeed_says_why(equipoise, options, cause):
    done = equipoise("single-arm", *options.split())
    assert (done.code, cause in done.err) == (2, True), done.err
