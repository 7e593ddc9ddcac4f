"""Each measure against a formula, and the scenarios that are added to the user's."""

import numpy as np
import pytest
from scipy import stats

from app.errors import InputError
from app.simulation.local import simulate
from tests.simulation.worlds import SUCCESS, Rows, assert_near, document, plan, world

EVEN = {"allocation": {"kind": "blocks", "sizes": [2]}}
THREE = {"arms": [{"id": "usual", "control": True}, {"id": "drug"}, {"id": "other"}]}
DECLARE = SUCCESS | {"then": "declare"}


def test_estimates_of_a_fixed_trial_are_those_of_the_t_test():
    rows = Rows(document("continuous", **EVEN), world(5, 4.5, endpoints={"y": {"sd": 2}}), trials=8000)
    error = 2 * np.sqrt(2 / 100)
    assert_near(rows("effect_bias", "drug"), 0)
    assert_near(rows("effect_rmse", "drug"), error)
    assert_near(rows("coverage", "drug"), 0.95)
    assert_near(rows("power"), stats.nct.sf(stats.t.ppf(0.975, 99), 198, 0.5 / error))
    assert_near(rows("duration_days_quantile", probability=0.95), stats.gamma.ppf(0.95, 200, scale=0.5), error=0.15)


def test_truth_drawn_from_the_prior_gives_no_bias_and_full_coverage_however_the_trial_stops():
    prior = {"beta": [1, 1]}
    rows = Rows(document(looks={"count": "outcomes", "every": 20}), world(prior, prior), trials=6000)
    assert_near(rows("effect_bias", "drug"), 0)
    assert_near(rows("effect_coverage", "drug"), 0.95)
    assert rows("power")["value"] + rows("type_i_error")["value"] == pytest.approx(rows("success")["value"])


def test_failures_against_equal_randomization():
    arms = [{"id": "usual", "control": True}, {"id": "drug", "ratio": 3}]
    rows = Rows(document(arms=arms), world(0.4, 0.2))
    assert_near(rows("failures"), 200 * 0.25)
    assert_near(rows("failures_if_equal"), 200 * 0.3)
    assert_near(rows("allocation", "drug"), 0.75)


def test_non_inferiority_is_false_at_its_margin():
    quantities = {"p_benefit": {"kind": "benefit", "model": "main", "margin": -1}}
    rows = Rows(document("continuous", quantities=quantities, **EVEN), world(5, 6, endpoints={"y": {"sd": 2}}), 8000)
    assert_near(rows("type_i_error"), stats.t.sf(stats.t.ppf(0.975, 99), 198))


def test_a_success_is_false_only_in_a_population_where_nobody_benefits():
    populations = {"mild": "severity == 'mild'", "severe": "severity == 'severe'"}
    design = document(factors={"severity": ["mild", "severe"]}, populations=populations, rules=[DECLARE])
    rows = Rows(design, world(0.5, 0.5, effects=[{"when": "arm == 'drug' and severity == 'severe'", "value": 0.1}]))
    assert rows("type_i_error")["value"] == rows("success_by_population", "drug", population="mild")["value"] < 0.05
    assert rows("success_by_population", "drug", population="severe")["value"] > 0.95


def test_the_worst_type_i_error_is_taken_over_partial_nulls():
    scenarios = world(0.4, 0.2, more={"other": 0.3}) | {"partial_nulls": "s"}
    rows = Rows(document(**THREE, rules=[DECLARE]), scenarios, trials=4000)
    marginal = rows("type_i_error", "other", "global null")["value"]
    assert rows("type_i_error", None, "null but for drug")["value"] == marginal
    assert marginal < rows("type_i_error", None, "global null")["value"] < 2 * marginal + 0.01
    assert rows.result["worst_type_i_error"][0]["scenario"] == "global null"


def test_an_adaptive_designs_null_is_also_run_with_drift_which_inflates_its_error():
    adaptive = {"kind": "adaptive", "weight": "p_best"}
    quantities = {"p_benefit": {"kind": "benefit", "model": "main"}, "p_best": {"kind": "best", "model": "main"}}
    design = document(
        allocation=adaptive,
        quantities=quantities,
        looks={"count": "outcomes", "every": 100},
        max_participants=1000,
        rules=[SUCCESS | {"at": "final"}],
    )
    rows = Rows(design, world(), trials=4000)
    plain, drifting = rows("type_i_error"), rows("type_i_error", scenario="s + drift")
    assert drifting["value"] - plain["value"] > 4 * np.hypot(plain["error"], drifting["error"])
    assert [run.name for run in plan(design, world() | {"null_drift": False}).runs] == ["s"]
    assert [run.name for run in plan(document(), world()).runs] == ["s"]


def test_any_number_of_jobs_gives_the_same_result_and_an_example_is_one_of_its_trials():
    made = plan(document(looks={"count": "outcomes", "every": 50}), world(0.4, 0.2), trials=2500)
    assert simulate(made, jobs=1) == simulate(made, jobs=2)
    result = simulate(plan(made.design.document, world(0.4, 0.2), trials=5, examples=5))
    [size] = [
        row["value"] for row in result["characteristics"] if (row["measure"], row["arm"]) == ("participants", None)
    ]
    assert np.mean([trial["looks"][-1]["participants"] for trial in result["example_trials"]]) == size
    assert result["design_hash"] == made.design.hash


@pytest.mark.parametrize(
    ("scenarios", "options", "message"),
    [
        (world(more={"third": 0.1}), {}, r"scenarios.s.truth.y.third: unknown arm 'third'"),
        (world(1.5), {}, r"truth.y.usual: a rate lies between 0 and 1"),
        (world(drift={"z": 1}), {}, r"scenarios.s.drift: unknown endpoint"),
        (world(factors={"age": {"old": 1}}), {}, r"factors.age: unknown factor"),
        (world(effects=[{"when": "age > 3", "plus": 1}]), {}, r"effects\[0\].when: unknown name 'age'"),
        ({"scenarios": world()["scenarios"]}, {}, r"give `accrual`"),
        (world(), {"trials": 10**9}, r"trials: expected from 1 to 10,000,000"),
        (world(), {"seed": -1}, r"seed: expected"),
    ],
)
def test_what_does_not_fit_is_refused_with_its_cause(scenarios, options, message):
    with pytest.raises(InputError, match=message):
        plan(document(), scenarios, **options)
