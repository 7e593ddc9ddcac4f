"""Published trials from their counts, under other priors."""

import json

import numpy as np
import pytest
from scipy import stats

from app.design import parse_design
from app.errors import InputError
from tests.priors.cases import EXAMPLES, analysed, benefit, modelled, one

RUBERG = EXAMPLES / "two-phase-3-trials"
# Pr(risk ratio < 1) and Pr(2 points fewer deaths), by an independent numerical integration.
EOLIA = {
    "design": (0.956, 0.916),
    "strongly enthusiastic": (0.989, 0.972),
    "moderately enthusiastic": (0.991, 0.972),
    "sceptical": (0.924, 0.852),
    "strongly sceptical": (0.883, 0.766),
}
BORROWS = {"arm_priors": {"usual": {"borrow": {"beta": [40, 60]}, "weight": 0.8}}}
DATA = {"usual": (8, 20), "drug": (8, 40)}


def test_eolia_under_five_priors(equipoise):
    found = equipoise("analyse", EXAMPLES / "eolia/design.yaml", EXAMPLES / "eolia/counts.csv", "--json").json
    found = found["sensitivity"]
    for prior, expected in EOLIA.items():
        values = [row["value"] for row in found["quantities"] if row["prior"] == prior]
        assert values == pytest.approx(expected, abs=5e-4)
        assert one(found["margins"], prior=prior, margin=0.02)["value"] == pytest.approx(values[1])
        row = one(found["utilities"], prior=prior)
        assert (row["go"], row["no_go"]) == pytest.approx((-9 * (1 - values[0]), -values[0]))
        assert row["choice"] == ("no_go" if prior == "strongly sceptical" else "go")
    assert [row["prior"] for row in found["decisions"]] == ["strongly enthusiastic", "moderately enthusiastic"]


@pytest.mark.parametrize(
    ("design", "data", "expected"),
    [
        ("study-1", "study-1", [0.9636, 0.7806]),
        ("study-1", "study-2", [0.9832, 0.9992]),
        ("design", "study-2", [0.9969, 0.9974]),
    ],
)
def test_rubergs_two_trials(equipoise, design, data, expected):
    """Exact values for the priors of Ruberg et al., with a uniform diffuse component."""
    found = equipoise("analyse", RUBERG / f"{design}.yaml", RUBERG / f"{data}.csv", "--json").json
    assert [row["value"] for row in found["quantities"] if row["name"] == "p_benefit"] == pytest.approx(
        expected, abs=5e-5
    )


def test_one_trials_posterior_becomes_the_next_ones_prior(equipoise, tmp_path):
    first = equipoise("analyse", RUBERG / "study-1.yaml", RUBERG / "study-1.csv", "--json").json
    arms = {"usual": "placebo", "drug": "low_dose"}
    priors = {
        own: equipoise("prior", "borrow", first, "--arm", arm, "--weight", 0.9, "--json").json["prior"]
        for own, arm in arms.items()
    }
    assert 1 - benefit(analysed(modelled(arm_priors=priors), usual=(104, 376), drug=(131, 376))) == pytest.approx(
        0.9969, abs=5e-5
    )
    assert "--arm high_dose" in equipoise("prior", "borrow", first).err


def test_the_predictive_probability_of_another_studys_result(equipoise):
    found = equipoise("prior", "borrow", {"beta": [12, 28]}, "--events", 20, "--participants", 50, "--json").json
    assert found["prior"] == {"beta": [32, 58]}
    assert found["prediction"][0]["higher_result"] == pytest.approx(stats.betabinom(50, 12, 28).sf([19, 20]).mean())


@pytest.mark.parametrize("setting", ["weight", "power"])
def test_the_decision_changes_at_the_tipping_point(setting):
    results = analysed(modelled(changes={"sensitivity": {}}, **BORROWS), **DATA)
    row = one(results["sensitivity"]["tipping_points"], setting=setting)
    assert (row["below"], row["above"]) == ("none", "superior: drug")
    for side in (-1, 1):
        prior = BORROWS["arm_priors"]["usual"] | {setting: row["value"] + side * row["error"]}
        assert side * (benefit(analysed(modelled(arm_priors={"usual": prior}), **DATA)) - 0.975) > 0


def test_other_priors_decide_nothing_and_may_be_of_another_model():
    sceptic = {"kind": "risk_ratio", "endpoint": "y", "effect_priors": {"drug": {"mean": 0, "sd": 0.1}}}
    sensitivity = {"priors": {"vague": {"weight": 0}, "sceptical": {"model": sceptic}}, "tipping": []}
    plain, found = (
        analysed(modelled(changes=changes, **BORROWS), **DATA) for changes in ({}, {"sensitivity": sensitivity})
    )
    assert found | {"sensitivity": None} == plain
    for prior, model in (("vague", {}), ("sceptical", sceptic)):
        assert one(found["sensitivity"]["quantities"], prior=prior)["value"] == benefit(
            analysed(modelled(**model), **DATA)
        )


@pytest.mark.parametrize(
    ("sensitivity", "message"),
    [
        ({"priors": {"a": {"weight": 0.5}}}, "sensitivity.priors.a: the model has no informative prior"),
        ({"priors": {"a": {"prior": {"gamma": [1, 1]}}}}, "sensitivity.priors.a.prior: a binary endpoint needs"),
        ({"priors": {"a": {"effect_priors": {"drug": {"mean": 0, "sd": 1}}}}}, "sensitivity.priors.a.effect_priors"),
        ({"margins": [5]}, "sensitivity.margins: .* 5 percentage points"),
        ({"model": "other"}, "sensitivity.model: unknown model"),
    ],
)
def test_a_faulty_set_of_priors_is_named(sensitivity, message):
    with pytest.raises(InputError, match=message):
        parse_design(modelled(changes={"sensitivity": sensitivity}))


@pytest.mark.parametrize(
    ("endpoint", "model", "counts", "people"),
    [
        ("binary", {}, "Arm;N;Events USUAL;3;2 drug;2;0", "y 1 1 0 0 0"),
        (
            "continuous",
            {"prior": "reference"},
            "arm,participants,mean,sd usual,3,4,2 drug,2,1,0.70710678118655",
            "y 2 4 6 0.5 1.5",
        ),
        (
            "count",
            {"prior": "reference"},
            "arm,participants,events,exposure usual,3,7,4 drug,2,1,3",
            "y_count,y_exposure 7,1 0,1 0,2 0,1 1,2",
        ),
        (
            "time_to_event",
            {"prior": "reference"},
            "arm,n,events,exposure usual,3,2,60 drug,2,1,90",
            "y_days,y_event 5,1 25,1 30,0 80,0 10,1",
        ),
    ],
)
def test_counts_give_the_same_analysis_as_the_participants(equipoise, tmp_path, endpoint, model, counts, people):
    design = modelled(endpoint, {"follow_up_days": 400}, **model)
    header, *values = people.split()
    rows = [f"P{at},{'usual' if at < 3 else 'drug'},{value}" for at, value in enumerate(values)]
    (tmp_path / "people.csv").write_text("\n".join([f"participant,arm,{header}", *rows]))
    (tmp_path / "counts.csv").write_text("\n".join(counts.split()))
    found, expected = (
        equipoise("analyse", design, tmp_path / name, "--json").json for name in ("counts.csv", "people.csv")
    )
    assert benefit(found) == pytest.approx(benefit(expected), abs=1e-9)


def test_counts_by_subgroup_and_level(equipoise, tmp_path):
    changes = {"factors": {"age": ["young", "old"]}, "populations": {"old": "age == 'old'"}}
    changes["endpoints"] = {"y": {"type": "ordinal", "levels": ["well", "ill", "dead"], "better": "lower"}}
    rows = ["arm,age,value,participants", "usual,Old,Dead,4", "usual,old,well,2", "drug,old,well,5", "drug,young,ill,3"]
    (tmp_path / "counts.csv").write_text("\n".join(rows))
    found = equipoise("analyse", modelled(changes=changes, kind="regression"), tmp_path / "counts.csv", "--json").json
    assert [row["observed"] for row in found["counts"]] == [6, 8, 6, 5]
    assert one(found["quantities"], population="old")["value"] > 0.9


@pytest.mark.parametrize(
    ("design", "rows", "message"),
    [
        (modelled(), "usual,10,3 drug,10,11", "line 3: there are more events (11) than participants (10)"),
        (modelled(), "usual,10,3 drugs,10,1", "line 3: column arm: unknown arm 'drugs'"),
        (modelled(), "usual,10,3 usual,10,1", "line 3: an earlier row is also for 'usual'"),
        (modelled(), "usual,10,3 drug,10,", "line 3: column events: this is required"),
        (modelled(), "usual,10,3 drug,99999999,1", "at most 1,000,000 participants"),
        (modelled("count", kind="regression", prior="reference"), "usual,10,3", "needs a row for each participant"),
    ],
)
def test_faulty_counts_are_refused_by_their_row(equipoise, tmp_path, design, rows, message):
    (tmp_path / "counts.csv").write_text("\n".join(["arm,participants,events", *rows.split()]))
    done = equipoise("analyse", design, tmp_path / "counts.csv")
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_file_of_priors_applies_to_any_analysis_and_is_shown_to_people(equipoise, tmp_path):
    (counts := tmp_path / "counts.csv").write_text("arm,participants,events\nusual,20,19\ndrug,40,30\n")
    (priors := tmp_path / "priors.yaml").write_text(json.dumps({"priors": {"no borrowing": {"weight": 0}}}))
    done = equipoise("analyse", modelled(**BORROWS), counts, "--sensitivity", priors)
    assert "The data of usual conflict" in done.out
    assert "no borrowing" in done.out


def test_another_studys_chance_of_success_is_repeated_under_each_prior():
    predictive = {
        "kind": "predictive",
        "model": "main",
        "size": {"new_trial": 40},
        "test": "proportions",
        "alpha": 0.025,
    }
    changes = {"quantities": {"next": predictive}, "rules": [], "sensitivity": {"priors": {"vague": {"weight": 0}}}}
    rows = analysed(modelled(changes=changes, **BORROWS), **DATA)["sensitivity"]["quantities"]
    usual, drug = np.arange(21)[:, None], np.arange(21)
    pooled = np.clip((usual + drug) / 40, 0.01, 0.99)
    wins = (usual - drug) / 20 > stats.norm.ppf(0.975) * np.sqrt(pooled * (1 - pooled) / 10)
    expected = (stats.betabinom.pmf(usual, 20, 9, 13) * stats.betabinom.pmf(drug, 20, 9, 33) * wins).sum()
    assert one(rows, prior="vague")["value"] == pytest.approx(expected, abs=1e-6)
    assert one(rows, prior="design")["value"] != pytest.approx(expected, abs=1e-3)
