"""3+3, BOIN and the CRM against enumeration, quadrature, and the R packages dfcrm and BOIN."""

from collections import Counter
from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from app.design import parse_design
from app.engine.pathways import Course
from app.engine.records import data_of
from app.stats.evidence import Evidence
from app.stats.posterior import LIVE, Effort
from tests.dose.designs import BOIN, PEERS, THREE, Analysed, arms, crm, decision, escalation, person, toxicities
from tests.simulation.worlds import Rows, assert_near

SKELETON = [0.05, 0.15, 0.25, 0.4, 0.6]


def exact_three_plus_three(rates, six):
    """The chances of selecting each level (0 for none), from the rule's own words."""
    found = Counter()

    def chance(level, events):
        return comb(3, events) * rates[level - 1] ** events * (1 - rates[level - 1]) ** (3 - events)

    def up(level, sizes, weight):
        if level > len(rates):
            return settle(level - 1, sizes, weight)
        clean, second = chance(level, 0), chance(level, 1) * chance(level, 0)
        up(level + 1, (*sizes, 3), weight * clean)
        up(level + 1, (*sizes, 6), weight * second)
        return settle(level - 1, sizes, weight * (1 - clean - second))

    def settle(level, sizes, weight):
        kept = chance(level, 0) + chance(level, 1) if level and six and sizes[level - 1] == 3 else 1
        found[level] += weight * kept
        if kept < 1:
            settle(level - 1, sizes, weight * (1 - kept))

    up(1, (), 1.0)
    return found


@pytest.mark.parametrize("six", [True, False])
def test_three_plus_three_agrees_with_exact_enumeration(six):
    rates, found = [0.1, 0.25, 0.45], Counter()
    document = escalation(THREE | {"six_at_selected": six}, 3)
    paths = [(Course.after_history(parse_design(document), ""), 1.0)]
    for course, weight in paths:
        if (arm := course.next_arm) is None:
            found[int(course.decision.replace("stop: no dose", "0").removeprefix("stop: select d"))] += weight
        for events in () if arm is None else range(4):
            chance = comb(3, events) * rates[arm] ** events * (1 - rates[arm]) ** (3 - events)
            paths.append((course.after(arm, "T" * events + "N" * (3 - events)), weight * chance))
    assert found == pytest.approx(exact_three_plus_three(rates, six), abs=1e-12)

    rates = [0.05, 0.15, 0.3, 0.45, 0.6]
    rows = Rows(escalation(THREE | {"six_at_selected": six}), toxicities(rates), 4000)
    for level, arm in enumerate(arms(5), 1):
        assert_near(rows("selected", arm), exact_three_plus_three(rates, six)[level])


@pytest.mark.parametrize("case", PEERS["boin_boundaries"]["outputs"], ids=lambda case: case["target"])
def test_boin_acts_at_the_boundaries_of_its_package(case):
    policy = BOIN | {"target": case["target"], "start": "d2", "safety": {"coherent": False}}
    design = parse_design(escalation(policy, 3, max_participants=60))
    assert design.allocation.boundaries == pytest.approx((case["lambda_e"], case["lambda_d"]), abs=1e-10)
    columns = (case[name] for name in ("n", "escalate_if_le", "deescalate_if_ge", "eliminate_if_ge"))
    for size, up, down, out in zip(*columns, strict=True):
        for events in {up, up + 1, down - 1, down, (out or size) - 1, out or size}:
            course = Course.after_history(design, "2" + "T" * events + "N" * (size - events))
            assert course.decision == ("d3" if events <= up else "d1" if events >= down else "d2")
            assert bool(course.state.status[0, 0, 1]) == (events >= (out or 99))


@pytest.mark.parametrize("name", ["boin_oc_a", "dfcrm_sim_empiric_cohort1", "dfcrm_sim_empiric_cohort3"])
def test_operating_characteristics_are_those_of_the_peers(name):
    given, expected = PEERS[name]["inputs"], PEERS[name]["outputs"]
    if name.startswith("boin"):
        document = escalation(BOIN | {"safety": {"coherent": False}})
    else:
        policy = {"target": given["target"], "cohort": given["cohort"], "start": f"d{given['start_dose']}"}
        policy["safety"] = {"stop_certainty": False}
        document = crm(given["skeleton"], policy, {"estimate": "plug_in"}, max_participants=given["n"])
    rows = Rows(document, toxicities(given["true_tox"]), 8000)
    for measure, theirs in (("selected", "p_select"), ("participants", "mean_patients"), ("events", "mean_tox")):
        for arm, mean, error in zip(arms(len(given["true_tox"])), *expected[theirs].values(), strict=True):
            assert_near(rows(measure, arm), mean, error)


def test_crm_selects_as_the_enumeration_of_all_its_courses_does():
    given = PEERS["dfcrm_sim_empiric_cohort3"]["inputs"]
    skeleton, rates, b = np.array(given["skeleton"]), given["true_tox"], np.linspace(-8, 8, 401)
    curve = skeleton[:, None] ** np.exp(b)

    @cache
    def distances(counts):
        events, others = np.array(counts).T
        weights = softmax(events @ np.log(curve + 1e-300) + others @ np.log1p(-curve) - b**2 / 2.68)
        return np.abs(skeleton ** np.exp(weights @ b) - 0.2)

    courses, selected = {(0, ((0, 0),) * 6): 1.0}, np.zeros(6)
    for _ in range(8):
        before, courses = courses, Counter()
        for ((at, counts), weight), events in product(before.items(), range(4)):
            after = (*counts[:at], (counts[at][0] + events, counts[at][1] + 3 - events), *counts[at + 1 :])
            chance = comb(3, events) * rates[at] ** events * (1 - rates[at]) ** (3 - events)
            courses[min(distances(after).argmin(), at + (events == 0)), after] += weight * chance
    for (_, counts), weight in courses.items():
        selected[np.where(np.any(counts, 1), distances(counts), 9).argmin()] += weight
    policy = {"target": 0.2, "safety": {"stop_certainty": False}}
    rows = Rows(crm(given["skeleton"], policy, {"estimate": "plug_in"}, max_participants=24), toxicities(rates), 8000)
    for arm, chance in zip(arms(5), selected, strict=False):
        assert_near(rows("selected", arm), chance)


@pytest.mark.parametrize("name", ["dfcrm_fit_empiric", "dfcrm_fit_logistic", "dfcrm_titecrm"])
def test_crm_fits_are_those_of_dfcrm(name):
    given, expected = PEERS[name]["inputs"], PEERS[name]["outputs"]
    model = {"estimate": "plug_in", "curve": "logistic" if "logistic" in name else "power"}
    document, values = crm(given["skeleton"], {"target": given["target"]}, model), given["tox"]
    if "followup" in given:
        document["endpoints"] = {"toxicity": {"type": "timed_binary", "better": "lower", "due_days": given["window"]}}
        values = [{"days": days, "event": event} for days, event in zip(given["followup"], values, strict=True)]
    people = [person(f"d{level}", toxicity=value) for level, value in zip(given["level"], values, strict=True)]
    rates = np.array(Analysed(document, people)("rate"))
    # dfcrm's integrals have R's default relative tolerance of 1e-4, and are in fact better than that.
    assert rates == pytest.approx(expected["ptox"], abs=1e-6)
    assert np.abs(rates - given["target"]).argmin() + 1 == expected["recommended"]

    design = parse_design(document)
    cut = design.cut(data_of(design, people), np.array([400.0]), np.zeros(1, int))
    curve = Evidence(design.models, cut, Effort(LIVE, np.zeros(1, int))).posterior("curve")
    mean = curve.weights[0] @ curve.grid
    moments = mean, curve.weights[0] @ (curve.grid - mean) ** 2
    assert moments == pytest.approx((expected["post_mean_b"], expected["post_var_b"]), abs=1e-6)


@pytest.mark.parametrize("case", PEERS["dfcrm_getprior"]["outputs"])
def test_calibrated_skeletons_are_those_of_dfcrm(case):
    skeleton = {"target": case["target"], "half_width": case["halfwidth"], "guess": f"d{case['prior_mtd']}"}
    model = {"estimate": "plug_in", "curve": case["model"].replace("empiric", "power")}
    found = Analysed(crm(skeleton, model=model, doses=case["n_doses"]), [])
    assert found("rate") == pytest.approx(case["skeleton"], abs=1e-9)


@pytest.mark.parametrize("curve", ["power", "logistic", "tanh"])
@pytest.mark.parametrize("scale", [1, 20])
def test_crm_means_and_tails_agree_with_quadrature(curve, scale):
    skeleton, outcomes, events = (
        np.array(SKELETON),
        scale * np.array([0, 2, 2, 2, 0]),
        scale * np.array([0, 0, 0, 2, 0]),
    )

    def rates(b):
        return expit(3 + np.exp(b) * (logit(skeleton) - 3)) if curve == "logistic" else skeleton ** np.exp(b)

    def density(b):
        prior = np.exp(b - np.exp(b)) if curve == "tanh" else np.exp(-(b**2) / 2.68)
        return prior * (rates(b) ** events * (1 - rates(b)) ** (outcomes - events)).prod()

    def integral(function, end=8):
        return quad(lambda b: function(b) * density(b), -15, end, epsabs=0, epsrel=1e-11, limit=200, points=[-1, 0])[0]

    people = [person(arm, toxicity=int(arm == "d4")) for arm in ["d2", "d3", "d4"] * 2 * scale]
    found, total = Analysed(crm(model={"curve": curve}, max_participants=200), people), integral(lambda _: 1)
    for at in range(5):
        assert found("rate")[at] == pytest.approx(integral(lambda b, at=at: rates(b)[at]) / total, abs=1e-8)
        edge = brentq(lambda b, at=at: rates(b)[at] - 0.35, -10, 10, xtol=1e-14)
        tail = quad(density, -15, edge, epsabs=0, epsrel=1e-11, limit=200)[0] / total
        assert found("p_high")[at] == pytest.approx(tail, abs=1e-7)
    if (curve, scale) == ("power", 1):
        assert found("rate") == pytest.approx([0.103, 0.209, 0.302, 0.437, 0.618], abs=5e-4)


@pytest.mark.parametrize(
    ("safety", "history", "expected"),
    [
        ({}, "1NNN", "d2"),
        ({"skipping": "allowed"}, "1NNN", "d4"),
        ({}, "1NNN 2NNN 3NNN 1NNN", "d2"),
        ({"skipping": "over_tried"}, "1NNN 2NNN 3NNN 1NNN", "d4"),
        ({}, "1NNN 1NNN 1NNN 2NNN 2NNT", "d2"),
        ({"coherent": False}, "1NNN 1NNN 1NNN 2NNN 2NNT", "d3"),
        ({}, "1TTT", "stop: no dose"),
        ({"stop_certainty": False}, "1TTT", "d1"),
        ({}, "1NNN 2NNN 3NNN", "d4"),
        ({"overdose": "p_high > 0.05 and arm != 'd1'"}, "1NNN 2NNN 3NNN", "d3"),
    ],
)
def test_each_safety_rule_changes_the_dose(safety, history, expected):
    assert decision(crm(policy={"safety": safety}), history) == expected
