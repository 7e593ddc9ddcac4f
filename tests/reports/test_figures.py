"""Each kind of figure is safe to embed, says what it shows, and draws its numbers in the right place."""

import re
from xml.etree import ElementTree

import pytest

from app.reports import figures, stored
from app.reports.plots import axes, characteristics
from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database
from tests.reports.test_numbers import DEATHS, analysed

HOSTILE = '<script>"&</svg>'
SVG = "{http://www.w3.org/2000/svg}"


def parsed(figure):
    root = ElementTree.fromstring(figure.svg)
    assert (root.get("role"), root.get("aria-label")[: len(figure.title)]) == ("img", figure.title)
    for element in root.iter():
        assert element.tag.removeprefix(SVG) in ("svg", "g", "rect", "path", "text")
        assert not {"style", "id", "class", "href"} & set(element.attrib)
    assert not re.search(r"nan|inf\b", figure.svg)
    return root


def texts(root):
    return {each.text: float(each.get("x")) for each in root.iter(f"{SVG}text")}


def only(kind, found):
    [figure] = [each for each in found if each.kind == kind]
    return figure


def test_a_forest_draws_each_interval_where_its_axis_says():
    document, results = analysed(DEATHS)
    root = parsed(only("forest", figures.of_analysis(document, results)))
    zero, twenty = texts(root)["0"], texts(root)["20"]
    lines = [each.get("d") for each in root.iter(f"{SVG}path") if each.get("stroke-width") == "2.2"]
    ends = [[0.2 * (float(x) - zero) / (twenty - zero) for x in re.findall(r"[ML]([\d.]+)", line)] for line in lines]
    assert ends == [pytest.approx([row["lower"], row["upper"]], abs=0.001) for row in results["effects"]]


def test_names_stay_text():
    arms = [{"id": CONTROL, "control": True}, {"id": HOSTILE}]
    document, results = analysed({CONTROL: DEATHS[CONTROL], HOSTILE: DEATHS[GOOD]}, arms=arms)
    for figure in figures.of_analysis(document, results):
        assert HOSTILE in texts(parsed(figure))
        assert "<script" not in figure.__html__()


def test_kaplan_meier_shows_the_numbers_at_risk():
    endpoints = {"death": {"type": "time_to_event", "better": "lower", "due_days": 40}}
    model = {"kind": "conjugate", "endpoint": "death", "prior": "reference", "time": "ignored"}
    values = {arm: [{"days": day, "event": day % 2} for day in range(1, 40)] for arm in DEATHS}
    figure = only(
        "kaplan_meier", figures.of_analysis(*analysed(values, endpoints=endpoints, models={"primary": model}))
    )
    found = texts(parsed(figure))
    assert [found[str(40 - day)] for day in (7, 14, 35)] == [found[str(day)] for day in (7, 14, 35)]


def test_levels_are_stacked_by_their_shares():
    endpoints = {"state": {"type": "ordinal", "better": "higher", "levels": ["dead", "ill", "well"]}}
    values = {CONTROL: ["dead"] * 5 + ["ill"] * 3 + ["well"] * 2}
    plain = {"models": {}, "quantities": {}, "allocation": {"kind": "fixed"}}
    root = parsed(only("levels", figures.of_analysis(*analysed(values, "state", endpoints=endpoints, **plain))))
    widths = [float(each.get("width")) for each in root.iter(f"{SVG}rect") if each.get("height") == "18"]
    assert [each / sum(widths) for each in widths] == pytest.approx([0.5, 0.3, 0.2], abs=0.003)


def test_doses_are_drawn_in_order_with_their_counts():
    arms = [{"id": GOOD, "dose": 20}, {"id": CONTROL, "dose": 0, "control": True}, {"id": POOR, "dose": 5}]
    found = texts(parsed(only("dose", figures.of_analysis(*analysed(DEATHS, arms=arms)))))
    assert found["30/60"] == found[CONTROL] < found["0/4"] == found[POOR] < found["9/50"] == found[GOOD]


def test_designs_are_compared_scenario_by_scenario():
    def result(value):
        return {
            "characteristics": [{"scenario": "null", "measure": "power", "arm": None, "value": value, "error": 0.004}]
        }

    [figure] = characteristics.compared({"Adaptive": result(0.8), "Fixed": result(0.6)})
    assert "null Adaptive: 80.0% ± 0.4; null Fixed: 60.0% ± 0.4" in parsed(figure).get("aria-label")


@pytest.mark.parametrize("values", [[], [0], [5, 5], [-1e-9, 3e-9], [1e11, 3e14], [None, float("inf"), 2]])
def test_an_axis_covers_any_values(values):
    axis = axes.linear(values)
    assert all(axis.low <= each <= axis.high for each in values if each not in (None, float("inf")))
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8


@one_database
def test_a_trials_figures_follow_its_releases_and_pauses(new_trial, service, work):
    trial = new_trial(design(rules=[INFERIOR], max_participants=200, conduct={"planned_days": 100}), activate=False)
    assert (stored.accrual_figure(service, "t1"), stored.trial_figures(service, "t1")) == (None, [])
    expect(trial.post("statistician", "/activate"), 200)

    def said(kind):
        return parsed(only(kind, stored.trial_figures(service, "t1"))).get("aria-label")

    assert f"{POOR}: open" in said("timeline")
    trial.play(60, {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95})
    work()
    assert f"{POOR}: dropped" in said("timeline")
    assert f"{GOOD} was last at {trial.table()[GOOD]:.0%}" in said("probabilities")
    assert "inferior: < 0.01" in said("rule")
    assert "Paused" not in only("timeline", stored.trial_figures(service, "t1")).svg
    expect(trial.post("dsmb", "/pauses", {"arm": GOOD, "reason": "A worry"}), 201)
    assert "Paused" in only("timeline", stored.trial_figures(service, "t1")).svg
    accrual = stored.accrual_figure(service, "t1")
    assert "60 of at most 200" in parsed(accrual).get("aria-label")
    assert "zz" not in accrual.svg
    assert [each.kind for each in stored.analysis_figures(service, "t1", 1)] == ["forest", "densities"]
