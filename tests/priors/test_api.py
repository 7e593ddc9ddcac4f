"""Priors and re-analyses through the API."""

import pytest

from tests.api.client import CONTROL, GOOD, POOR, SUPERIOR, design, expect
from tests.api.fixtures import one_database
from tests.priors.cases import one

STUDIES = [{"study": "A", "participants": 107, "events": 23}, {"study": "B", "participants": 44, "events": 12}]
NETWORK = [row | {"arm": arm} for row in STUDIES for arm in ("x", "y")]
YEARS = [
    {"study": "A", "arm": arm, "year": 1, "events": events, "exposure": 100} for arm, events in (("x", 30), ("y", 5))
]
PRIORS = {"priors": {"sceptical": {"prior": {"beta": [50, 50]}}}, "margins": [0.1]}


@pytest.fixture
def calculate(work):
    def run(trial, **body):
        path = f"/calculations/{expect(trial.post('statistician', '/calculations', body), 202)['id']}"
        assert (trial.read(path)["status"], trial.read(path)["result"]) == ("queued", None)
        work()
        assert trial.read(path)["status"] == "done"
        return trial.read(path)["result"]

    return run


def test_a_map_prior_is_that_of_the_command_line_and_runs_live(new_trial, calculate, equipoise, tmp_path, work):
    draft = new_trial(activate=False)
    found = calculate(draft, map={"studies": STUDIES, "weight": 0.8, "precision": 0.01})
    (table := tmp_path / "studies.csv").write_text("study,participants,events\nA,107,23\nB,44,12\n")
    assert found == equipoise("prior", "map", table, "--weight", 0.8, "--precision", 0.01, "--json").json
    assert [(row["method"], row["status"]) for row in draft.read("/calculations")["items"]] == [("map", "done")]
    assert draft.read("/audit/verification")["intact"]

    document = design(sensitivity={"priors": {"vague": {"weight": 0}}})
    document["models"]["primary"]["arm_priors"] = {CONTROL: found["prior"]}
    trial = new_trial(document, name="t2")
    trial.play(60)
    work()
    look = trial.read("/analyses/1")
    assert one(look["priors"], arm=CONTROL)["ess_moment"] == pytest.approx(found["summary"]["ess_moment"])
    assert {row["prior"] for row in look["sensitivity"]["quantities"]} == {"design", "vague"}


@one_database
def test_each_other_method(trial, calculate):
    elicited = calculate(trial, elicit={"family": "beta", "quantiles": [[0.5, 0.3], [0.95, 0.5]]})
    assert elicited["summary"]["median"] == pytest.approx(0.3, abs=1e-5)
    updated = calculate(
        trial, borrow={"prior": {"beta": [1, 1]}, "data": {"events": 3, "participants": 10}, "power": 0.5}
    )
    assert updated["prior"] == {"power": 0.5, "borrow": {"beta": [4, 8]}}
    network = calculate(trial, network={"studies": NETWORK, "better": "lower", "precision": 0.01})
    assert network["best"][0]["value"] == pytest.approx(0.5, abs=0.04)
    survival = calculate(trial, survival={"studies": YEARS, "precision": 0.01})
    assert survival["probabilities"][0]["value"] > 0.98
    counts = [{"arm": CONTROL, "participants": 35, "events": 13}, {"arm": GOOD, "participants": 36, "events": 8}]
    found = calculate(trial, reanalyse={"counts": counts, "sensitivity": PRIORS})
    assert one(found["quantities"], name="p_benefit", arm=GOOD)["value"] == pytest.approx(
        0.912127, abs=1e-6
    )  # PREVAIL II.
    assert one(found["sensitivity"]["margins"], prior="sceptical", arm=GOOD)["value"] < 0.5


@one_database
def test_an_earlier_analysis_is_repeated_on_its_own_cut(new_trial, calculate, work):
    trial = new_trial(design(rules=[SUPERIOR]))
    trial.play(60)
    work()
    trial.play(20)
    before, look = trial.table(), trial.read("/analyses/1")
    rows = calculate(trial, repeat={"analysis": 1, "sensitivity": PRIORS})["sensitivity"]["quantities"]
    assert [row for row in rows if row["prior"] == "design"] == [
        row | {"prior": "design"} for row in look["quantities"]
    ]
    assert len(rows) == 2 * len(look["quantities"])
    assert trial.table() == before
    for role in ("admin", "coordinator", "auditor", "site"):
        expect(trial.get(role, "/calculations/1"), 403)
    assert "zz" not in trial.get("auditor", "/audit", limit=1000).text
    expect(trial.post("statistician", "/calculations", {"repeat": {"analysis": 9, "sensitivity": {}}}), 404)


@one_database
def test_what_is_wrong_is_refused_at_once(trial):
    apart = [*NETWORK[:2], *(row | {"arm": row["arm"] * 2} for row in NETWORK[2:])]
    for body, field in [
        ({"map": {"studies": [STUDIES[0], STUDIES[1] | {"events": 45}]}}, "map.studies.1"),
        ({"network": {"studies": apart, "better": "lower"}}, "network.studies[2]"),
        ({"reanalyse": {"counts": [{"arm": POOR, "participants": 3, "events": 4}]}}, "reanalyse.counts[0]"),
        ({"elicit": {"family": "beta", "quantiles": [[0.1, 0.5], [0.9, 0.2]]}}, "elicit.quantiles"),
        ({}, "body"),
    ]:
        assert expect(trial.post("statistician", "/calculations", body), 422)["errors"][0]["field"] == field
    assert trial.read("/calculations")["items"] == []
