"""EffTox against its published values, and against a long run of another sampler."""

import numpy as np
import pytest

from app.design import parse_design
from tests.dose.designs import PEERS, Analysed, decision, document_of, person

COLUMNS = {
    "prob_eff": "efficacy",
    "prob_tox": "toxicity",
    "prob_acc_eff": "p_effective",
    "prob_acc_tox": "p_toxic",
    "utility": "desirability",
}


@pytest.mark.parametrize("name", ["efftox_1NNE_2EEB", "efftox_1NNN_2ENN"])
def test_the_published_cases(name):
    case, document = PEERS[name], document_of("efftox")
    document["quantities"] |= {
        "efficacy": {"kind": "efficacy", "model": "joint"},
        "toxicity": {"kind": "mean", "model": "joint"},
    }
    people = [
        person(f"level_{word[0]}", toxicity=int(letter in "TB"), response=int(letter in "EB"))
        for word in case["inputs"]["outcomes"].split()
        for letter in word[1:]
    ]
    found = Analysed(document, people)
    for column, quantity in COLUMNS.items():
        values = np.abs(np.array(found(quantity)) - 1) if quantity == "p_toxic" else np.array(found(quantity))
        errors = np.hypot(found(quantity, "error"), case["long_run"]["max_mcse"])
        assert (np.abs(values - case["long_run"][column]) <= 4 * errors).all(), column
        # The published values come from 4,000 draws, or have two digits.
        assert values == pytest.approx(case["outputs"][column], abs=0.02), column
    # The published design escalates even after a toxicity in three, which coherence forbids.
    assert decision(document, case["inputs"]["outcomes"]) == ("level_2" if "B" in name else "level_3")
    document["allocation"]["safety"]["coherent"] = False
    assert decision(document, case["inputs"]["outcomes"]) == "level_3"


@pytest.mark.parametrize(
    ("points", "power"),
    [([(0.5, 0), (1, 0.65), (0.7, 0.25)], 0.977368), ([(0.15, 0), (1, 0.55), (0.25, 0.3)], 2.291)],
)
def test_the_contour_passes_through_its_points(points, power):
    document = document_of("efftox")
    document["quantities"]["desirability"]["contour"] = [{"efficacy": x, "toxicity": y} for x, y in points]
    assert parse_design(document).quantities["desirability"].power == pytest.approx(power, abs=5e-4)


def test_it_stops_when_no_dose_is_acceptable():
    assert decision(document_of("efftox"), "1NNN 2NNN 3NNN 4NNN 5NNN") == "stop: no dose"
