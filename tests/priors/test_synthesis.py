"""Meta-analyses against RBesT, bayesmeta, PyMC and quadrature, and their tables as people save them."""

import json

import numpy as np
import pytest
from scipy import stats

from app.design import parse_design
from app.design.reading import validate
from app.stats.synthesis.network import Network
from app.stats.synthesis.predictive import Predictive
from tests.priors.cases import EXAMPLES, NAMES, OPERATIONS, PEERS, REFERENCE, agrees, modelled, one

PYMC = json.loads((REFERENCE / "synthesis.json").read_text())
ROUGH = ("--precision", 0.01, "--json")


def predicted(rows, **settings):
    studies = [{"study": f"S{at}"} | row for at, row in enumerate(rows)]
    found = validate(Predictive, {"studies": studies} | settings).run()
    assert found["failure"] is None
    return json.loads(json.dumps(found, allow_nan=False))


def assert_like_pymc(row, expected):
    for name, (value, error) in expected.items():
        assert agrees(row[name], row["error"] if name == "value" else row["errors"][name], value, error), (row, name)


def test_the_binary_map_prior_is_rbests(equipoise):
    case = PEERS["rbest_map_AS_tau1"]
    found = equipoise("prior", "map", EXAMPLES / "map-prior/studies.csv", "--mean", 0, "--json").json
    for theirs, ours in (("map", "new_study"), ("tau", "heterogeneity")):
        row = one(found["estimates"], name=ours)
        for key, name in NAMES.items():
            assert agrees(row[name], row["errors"][name], case["quadrature"][theirs][key], 1e-4), (ours, name)
    new = one(found["estimates"], name="new_study")
    assert agrees(new["mean"], new["errors"]["mean"], case["outputs"]["map"]["mean"], case["mcse_map_mean_approx"])
    assert found["gap"] < 0.005
    assert found["summary"]["ess_elir"] == pytest.approx(OPERATIONS["ess_map"]["elir"], rel=0.05)
    parse_design(modelled(prior=found["prior"]))


def test_the_continuous_map_prior_is_bayesmetas():
    case = PEERS["bayesmeta_map_crohn"]
    rows = [{"mean": mean, "sd": 88, "participants": size} for mean, size in zip(*case["inputs"].values(), strict=True)]
    found = predicted(rows, mean=0, sd=88, heterogeneity=44)
    for theirs, ours in (("map", "new_study"), ("mu", "typical_study"), ("tau", "heterogeneity")):
        row = one(found["estimates"], name=ours)
        for key, name in NAMES.items():
            assert agrees(row[name], row["errors"][name], case["outputs"][theirs][key]), (ours, name, row)
    parse_design(modelled("continuous", prior=found["prior"]))


@pytest.mark.parametrize(
    "studies", [[(12, 100.0), (0, 35.5), (31, 180.0)], [(0, 50.0)]], ids=["three", "one with no events"]
)
def test_a_map_prior_for_a_rate_against_quadrature(studies):
    found = predicted([{"events": events, "exposure": time} for events, time in studies], mean=-2, precision=0.004)
    mu, tau = np.linspace(-12, 6, 240)[:, None], (np.arange(120) + 0.5) / 24
    z, weights = np.linspace(-7, 7, 281), stats.norm.pdf(np.linspace(-7, 7, 281))
    posterior, theta = stats.norm.pdf(mu, -2, 2) * stats.norm.pdf(tau), mu[..., None] + tau[:, None] * z
    for events, time in studies:
        posterior = posterior * (np.exp(events * theta - time * np.exp(theta)) @ weights)
    new = one(found["estimates"], name="new_study")
    for name, share in (("lower", 0.025), ("median", 0.5), ("upper", 0.975)):
        below = (posterior * stats.norm.cdf(np.log(new[name]), mu, tau)).sum() / posterior.sum()
        assert agrees(below, 0.008 * (share * (1 - share)) ** 0.5, share)
    parse_design(modelled("count", prior=found["prior"]))


@pytest.mark.parametrize("events", [0, 7, 40])
def test_one_study_gives_a_prior_that_a_design_takes(events):
    found = predicted([{"events": events, "participants": 40}], precision=0.01, weight=0.8)
    assert found["gap"] < 0.05
    parse_design(modelled(prior=found["prior"]))


def test_effects_in_adults_give_a_prior_for_the_effect_in_children():
    found = predicted(
        [{"estimate": -0.5, "se": 0.1}, {"estimate": -0.4, "se": 0.15}], heterogeneity=0.25, precision=0.01
    )
    assert found["summary"]["median"] == pytest.approx(-0.46, abs=0.02)
    parse_design(modelled(kind="regression", effect_priors={"drug": found["prior"]}))


def test_the_unit_of_an_effect_changes_no_prediction():
    small, large = (
        predicted(
            [{"estimate": -each * unit, "se": 0.1 * unit} for each in (0.2, 0.7)],
            heterogeneity=0.2 * unit,
            precision=0.01,
        )
        for unit in (1, 100)
    )
    assert large["summary"]["lower"] == pytest.approx(100 * small["summary"]["lower"], rel=0.01)


def test_a_prediction_that_no_mixture_fits_is_a_failure(equipoise, tmp_path):
    (table := tmp_path / "table.csv").write_text("study,participants,events\nA,500,0\nB,500,500\n")
    done = equipoise("prior", "map", table, *ROUGH)
    assert done.code == 1
    assert "the nearest mixture misses" in done.err
    assert "mean: this is on the scale of the log odds" in equipoise("prior", "map", table, "--mean", 45).err


def test_the_network_is_pymcs():
    case = PYMC["network"]
    found = validate(Network, {"studies": case["studies"], "better": "higher", "precision": 0.005}).run()
    rows = {f"{row['arm']} against {row['against']}": row for row in found["effects"]}
    rows |= {f"best {row['arm']}": row for row in found["best"]} | {"heterogeneity": found["estimates"][0]}
    assert found["failure"] is None
    for name, expected in case["values_and_errors"].items():
        assert_like_pymc(rows[name], expected)
    parse_design(modelled(prior=one(found["arm_priors"], arm="B")["prior"]))


def test_the_time_to_event_meta_analysis_is_pymcs(equipoise):
    table = EXAMPLES / "pravigard/studies.csv"
    found = equipoise("meta", "survival", table, "--combination", "both", "aspirin", "pravastatin", *ROUGH).json
    rows = {f"{row['name']} {row['arm']} {row['scale']}": row for row in found["probabilities"]}
    rows |= {f"ratio {row['arm']}": row for row in found["effects"] if row["year"] is None}
    rows |= {f"risk {row['arm']}": row for row in found["risks"] if row["year"] == 5}
    for name, expected in PYMC["survival"]["values_and_errors"].items():
        assert_like_pymc((rows | {"heterogeneity": found["estimates"][0]})[name], expected)


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_prior(equipoise, tmp_path):
    (clean := tmp_path / "clean.csv").write_text("study,events,exposure\nA,1234,2000.5\nB,30,61.25\n")
    saved = "\ufeffTrials\r\nTrial;Year;R;Exposure\r\nA;2001;1.234;2000,5\r\n;;;\r\nB ;2004;30,0;61,25\r\n"
    (messy := tmp_path / "saved.csv").write_text(saved, newline="")
    done = equipoise("prior", "map", messy, *ROUGH)
    assert done.json == equipoise("prior", "map", clean, *ROUGH).json
    assert "not used: 'Year'" in done.err


@pytest.mark.parametrize(
    ("command", "rows", "message"),
    [
        ("map", "A,x,10,3 B,x,10,11", "line 3: there are more events (11) than participants (10)"),
        ("map", "A,x,10,3 a,x,10,4", "line 3: an earlier row is also for 'A'"),
        ("map", "A,x,10,3 B,x,ten,4", "line 3: column participants: expected a number"),
        ("map", "A,x,10,3 B,x,10,", "line 3: give events and exposure; or"),
        ("map", "A,x,10,3 A,y,10,4", "arm: the table has several arms"),
        (
            "network",
            "A,x,9,3 A,y,9,4 B,u,9,3 B,v,9,2",
            "line 4: the network is disconnected: no study links u and v to x",
        ),
        ("network", "A,x,9,3 A,y,9,4 B,x,9,3", "line 4: the study 'B' has one arm"),
    ],
)
def test_a_faulty_table_is_refused_by_its_row(equipoise, tmp_path, command, rows, message):
    (table := tmp_path / "table.csv").write_text("\n".join(["study,arm,participants,events", *rows.split()]))
    done = equipoise(*(("prior", "map") if command == "map" else ("meta", "network", "--better", "lower")), table)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
