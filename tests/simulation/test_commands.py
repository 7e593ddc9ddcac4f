"""`simulate`, `compare`, `calibrate` and `boundaries`, as a statistician runs them."""

import json

import numpy as np
import pytest
from scipy import stats

from app.cli.main import main
from tests.simulation.test_references import benefit
from tests.simulation.worlds import SUCCESS, document, world

EVEN = {"allocation": {"kind": "blocks", "sizes": [2]}}
SPREAD = {"endpoints": {"y": {"sd": 1}}}


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, *words, code=0):
        paths = {index: tmp_path / f"{index}.json" for index, word in enumerate(words) if isinstance(word, dict)}
        for index, path in paths.items():
            path.write_text(json.dumps(words[index]))
        assert main([command, *(str(paths.get(index, word)) for index, word in enumerate(words))]) == code
        out, err = capsys.readouterr()
        return err if code == 2 else json.loads(out) if "--json" in words else out

    return run


def test_simulate_prints_tidy_rows_or_tables(run):
    words = (document(), world(0.4, 0.2), "--trials", 300, "--seed", 7, "--jobs", 1)
    rows = run("simulate", *words, "--json")["characteristics"]
    [success] = [row for row in rows if (row["measure"], row["arm"]) == ("success", None)]
    assert {"scenario", "measure", "arm", "value", "error"} <= success.keys()
    text = run("simulate", *words, "--examples", 1)
    assert f"{success['value']:.4f} ± {success['error']:.4f}" in text
    assert "Trial 0 of s" in text
    assert "truth.y.usual" in run("simulate", document(), world(2), code=2)
    assert "jobs" in run("simulate", document(), world(), "--jobs", 0, code=2)


def test_compared_designs_face_the_same_drift(run):
    stop = {"looks": {"count": "outcomes", "at": [100]}, "rules": [SUCCESS | {"when": "look == 1"}]}
    designs = [document(max_participants=size, **stop) for size in (150, 900)]
    found = run("compare", *designs, world(drift={"y": 2}), "--trials", 200, "--json")["designs"]
    failures = [[row for row in each["characteristics"] if row["measure"] == "failures"] for each in found]
    assert failures[0] == failures[1]
    assert "participants" in run("compare", *designs, world(), "--trials", 50)


def test_the_calibrated_threshold_of_one_look_is_the_t_tests(run):
    words = (document("continuous", **EVEN), world(0, 0, **SPREAD), "--trials", 6000, "--jobs", 1)
    found = run("calibrate", *words, "--type-i-error", 0.1, "--json")
    assert found["threshold"] == pytest.approx(0.9, abs=4 * np.sqrt(0.09 / 6000))
    assert found["design"]["rules"][0]["when"] == f"p_benefit > {found['threshold']}"
    assert found["confirmation"]["seed"] != 1
    assert found["confirmation"]["confirmed"]


def test_the_calibrated_size_is_the_textbooks(run):
    words = (
        document("continuous", max_participants=100, **EVEN),
        world(0, -0.5, **SPREAD),
        "--trials",
        3000,
        "--jobs",
        1,
    )
    each = run("calibrate", *words, "--power", 0.8, "--json")["value"] / 2
    power = stats.nct.sf(stats.t.ppf(0.975, each - 1), 2 * each - 2, 0.5 * np.sqrt(each / 2))
    assert power == pytest.approx(0.8, abs=4 * np.sqrt(0.16 / 3000))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((document(), world(0.4, 0.2), "--type-i-error", 0.05), "can be false"),
        ((document(), world(), "--power", 0.8), "can be true"),
        ((document(), world(), "--type-i-error", 0.001, "--trials", 100), "needs at least 20,000"),
        ((document(), world(), "--type-i-error", 0.05, "--rule", "other"), "unknown rule"),
        (
            (
                document(rules=[SUCCESS | {"when": "p_benefit > 0.9 and n > 500"}]),
                world(),
                "--type-i-error",
                0.1,
                "--trials",
                200,
            ),
            "no threshold",
        ),
    ],
)
def test_a_calibration_that_cannot_work_says_why(run, words, message):
    assert message in run("calibrate", *words, code=2)


def test_boundaries_are_those_of_brute_force(run):
    futile = {"name": "futile", "when": "p_benefit < 0.2", "then": "drop_arm", "at": "interim"}
    design = document(looks={"count": "outcomes", "at": [40]}, max_participants=90, rules=[SUCCESS, futile])
    found = {
        (row["look"], row["reference_events"], events, row["rule"])
        for row in run("boundaries", design, "--json")["boundaries"]
        for events in range(row["events_from"], row["events_to"] + 1)
    }
    expected = set()
    for look, size in ((1, 20), (2, 45)):
        for usual, events in np.ndindex(size + 1, size + 1):
            chance = benefit(size, events, usual)
            if chance > 0.975 or (chance < 0.2 and look == 1):
                expected.add((look, usual, events, "superior" if chance > 0.975 else "futile"))
    assert found == expected
    assert "binary" in run("boundaries", document("continuous"), code=2)
