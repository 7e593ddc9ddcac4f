"""Real trials through `equipoise analyse`, against direct integration of their published counts."""

import csv

import pytest
from scipy import integrate, stats

from tests.api.client import design


def two_arms(control, treatment):
    return design(arms=[{"id": control, "control": True}, {"id": treatment}], factors={})


def lower(treated, control):
    """Pr(the treated's rate is the lower), each given as (events, participants), under uniform priors."""
    first, second = (stats.beta(1 + events, 1 + size - events) for events, size in (treated, control))
    return integrate.quad(lambda x: first.pdf(x) * second.sf(x), *first.interval(1 - 1e-14), epsabs=1e-12)[0]


def benefit(results):
    (value,) = (row["value"] for row in results["quantities"] if row["name"] == "p_benefit")
    return value


def rewritten(source, target, row):
    with source.open(encoding="utf-8") as file:
        lines = [",".join(row(each)) for each in csv.DictReader(file)]
    target.write_text("\n".join(["participant,arm,death", *lines]))
    return target


def test_indomethacin(equipoise, samples, tmp_path):
    data = rewritten(
        samples / "trials/indo_rct.csv", tmp_path / "d.csv", lambda row: (row["id"], row["rx"][2:], row["outcome"][0])
    )
    document = two_arms("placebo", "indomethacin")
    results = equipoise("analyse", document, data, "--json").json
    assert results["participants"] == 602
    assert round(benefit(results), 6) == 0.997677
    assert benefit(results) == pytest.approx(lower((27, 295), (52, 307)), abs=1e-9)
    assert "0.997677" in equipoise("analyse", document, data).out


@pytest.mark.parametrize(
    ("column", "treated", "control"), [("RXASP", (872, 9720), (909, 9715)), ("RXHEP", (876, 9717), (905, 9718))]
)
def test_the_international_stroke_trial(equipoise, samples, tmp_path, column, treated, control):
    data = rewritten(
        samples / "trials/ist.csv",
        tmp_path / "d.csv",
        lambda row: (row["row"], "none" if row[column] == "N" else "drug", row["ID14"]),
    )
    results = equipoise("analyse", two_arms("none", "drug"), data, "--json").json
    assert [(row["events"], row["observed"]) for row in results["counts"]] == [control, treated]
    assert benefit(results) == pytest.approx(lower(treated, control), abs=1e-6)
