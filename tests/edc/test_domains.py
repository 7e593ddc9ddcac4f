"""Files of trials with several domains, or with arms that were not always on offer."""

import pytest

from tests.api.client import CONTROL, GOOD, POOR, design
from tests.cli.test_real_trials import benefit, lower

FACTORIAL = design(
    factors={},
    arms=[
        {"id": "no_aspirin", "domain": "antiplatelet", "control": True},
        {"id": "aspirin", "domain": "antiplatelet"},
        {"id": "no_heparin", "domain": "anticoagulant", "control": True},
        {"id": "heparin", "domain": "anticoagulant"},
    ],
    models={"primary": {"kind": "regression", "endpoint": "death"}},
    allocation={"kind": "fixed"},
)


def test_the_international_stroke_trial_as_a_factorial(equipoise, samples):
    heparin = {"N": "no_heparin"} | dict.fromkeys("LMH", "heparin")
    domains = {
        "antiplatelet": {"field": "RXASP", "codes": {"Y": "aspirin", "N": "no_aspirin"}},
        "anticoagulant": {"field": "RXHEP", "codes": heparin},
    }
    mapping = {"format": 1, "participant": "row", "domains": domains, "endpoints": {"death": "ID14"}}
    results = equipoise("analyse", FACTORIAL, samples / "trials/ist.csv", "--mapping", mapping, "--json").json
    counts = [(row["events"], row["observed"]) for row in results["counts"]]
    assert counts == [(909, 9715), (872, 9720), (905, 9718), (876, 9717)]


def test_a_column_for_each_domain(equipoise, tmp_path):
    path, text = tmp_path / "d.csv", "participant,antiplatelet,anticoagulant,death\nA,aspirin,,1\nB,aspirin,heparin,0\n"
    path.write_text(text)
    assert [row["observed"] for row in equipoise("analyse", FACTORIAL, path, "--json").json["counts"]] == [0, 2, 0, 1]
    for row, cause in (("C,,,1", "no arm in any domain"), ("C,heparin,heparin,1", "unknown value 'heparin'")):
        path.write_text(text + row)
        assert cause in equipoise("analyse", FACTORIAL, path).err


def test_controls_who_could_not_have_had_an_arm_are_not_compared_with_it(equipoise, tmp_path):
    both, later = f"{CONTROL}|{GOOD}", f"{CONTROL}|{POOR}"
    rows = [(CONTROL, both, 0), (GOOD, both, 0), (GOOD, both, 1), *[(CONTROL, later, 1)] * 5]
    lines = [f"P{at},{arm},{offered},{death}" for at, (arm, offered, death) in enumerate(rows)]
    (path := tmp_path / "d.csv").write_text("\n".join(["participant,arm,offered_arms,death", *lines]))
    results = equipoise("analyse", design(factors={}), path, "--json").json
    results["quantities"] = [row for row in results["quantities"] if row["arm"] == GOOD]
    assert benefit(results) == pytest.approx(lower((1, 2), (0, 1)))
    path.write_text(path.read_text() + f"\nX,{GOOD},{later},1")
    assert "line 10: column offered_arms: it lacks" in equipoise("analyse", design(factors={}), path).err
