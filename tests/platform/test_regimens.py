"""Several controls, domains and lines of therapy."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from app.design import parse_design
from app.engine import single
from app.engine.records import Participant, Report, data_of
from app.errors import InputError
from tests.simulation.worlds import Rows, assert_near, document, played

BACKBONES = [
    {"id": "ga", "control": True, "eligible": "frail == 'no'"},
    {"id": "ff", "control": True},
    {"id": "on_ga", "against": "ga"},
    {"id": "on_ff", "against": "ff"},
]
DOMAINS = [
    {"id": "no_a", "control": True, "domain": "first"},
    {"id": "a", "domain": "first"},
    {"id": "no_b", "control": True, "domain": "second"},
    {"id": "b", "domain": "second"},
]
DECLARES = [{"name": "works", "when": "p_benefit > 0.975", "then": "declare", "verdict": "success"}]


def scenarios(truth, **settings):
    return {"accrual": {"per_day": 2}, "scenarios": {"s": {"truth": {"y": truth}} | settings}}


def lower(events, size, other_events, other_size):
    """Pr(the first rate is the lower), by direct integration."""
    own, other = stats.beta(1 + events, 1 + size - events), stats.beta(1 + other_events, 1 + other_size - other_events)
    return integrate.quad(lambda x: own.pdf(x) * other.sf(x), 0, 1)[0]


def people(arm, events, size, factors=None, **more):
    return [Participant(arm, factors or {}, {"y": [Report(int(each < events))]}, **more) for each in range(size)]


def by_arm(results, name):
    return {row["arm"]: row["value"] for row in results["quantities"] if row["name"] == name}


def test_each_arm_is_compared_with_its_own_backbone():
    design = parse_design(document(arms=BACKBONES, factors={"frail": ["no", "yes"]}))
    counts = {"ga": (20, 40), "ff": (10, 40), "on_ga": (15, 50), "on_ff": (16, 45)}
    results = single.analyse_undated(
        design, [each for arm in counts for each in people(arm, *counts[arm], {"frail": "no"})]
    )
    expected = {"on_ga": lower(15, 50, 20, 40), "on_ff": lower(16, 45, 10, 40)}
    assert by_arm(results, "p_benefit") == pytest.approx(expected, abs=1e-8)
    assert {row["arm"]: row["against"] for row in results["effects"]} == {"on_ga": "ga", "on_ff": "ff"}


def test_controls_split_their_share_and_a_contraindication_bars_the_backbones_arms():
    design = document(arms=BACKBONES, factors={"frail": ["no", "yes"]}, rules=[])
    truth = dict.fromkeys(("ga", "ff", "on_ga", "on_ff"), 0.3)
    data = played(design | {"allocation": {"kind": "fixed", "control_share": 0.3}}, scenarios(truth)).cohort.data
    for frail, expected in enumerate(([0.15, 0.15, 0.35, 0.35], [0, 0.3, 0, 0.7])):
        arms = data.main.arm[data.factors["frail"] == frail]
        assert np.bincount(arms) / len(arms) == pytest.approx(expected, abs=4 * np.sqrt(0.25 / len(arms)))


def test_a_success_is_false_against_the_arms_own_backbone():
    design = document(arms=BACKBONES, factors={"frail": ["no", "yes"]}, rules=DECLARES, max_participants=1200)
    rows = Rows(design, scenarios({"ga": 0.5, "ff": 0.3, "on_ga": 0.3, "on_ff": 0.3}))
    assert_near(rows("type_i_error", "on_ff"), 0.025)
    assert rows("power", "on_ga")["value"] > 0.9


def test_each_domain_has_its_own_comparison_and_best_arm():
    quantities = {
        name: {"kind": kind, "model": "main"} for name, kind in (("p_benefit", "benefit"), ("p_best", "best"))
    }
    design = parse_design(document(arms=DOMAINS, quantities=quantities))
    records = [*people("no_a", 9, 20, others=["no_b"]), *people("no_a", 5, 22, others=["b"])]
    records += [*people("a", 7, 19, others=["no_b"]), *people("a", 3, 21, others=["b"])]
    results = single.analyse_undated(design, [*records, *people("b", 1, 5, offered=["no_b", "b"])])
    a, b = lower(10, 40, 14, 42), lower(9, 48, 16, 39)
    assert by_arm(results, "p_benefit") == pytest.approx({"a": a, "b": b}, abs=1e-8)
    assert by_arm(results, "p_best") == pytest.approx({"no_a": 1 - a, "a": a, "no_b": 1 - b, "b": b}, abs=1e-8)
    assert {row["arm"]: row["randomized"] for row in results["counts"]} == {"no_a": 42, "a": 40, "no_b": 39, "b": 48}


def test_the_effects_of_a_regimen_multiply_its_odds():
    truth = {"no_a": 0.5, "a": 0.25, "no_b": 0.5, "b": 0.4}
    world = scenarios(truth, effects=[{"regimen": ["a", "b"], "times": 4}])
    data = played(document(arms=DOMAINS, rules=[]), world).cohort.data
    for first, second, odds in ((0, 2, 1), (1, 2, 1 / 3), (0, 3, 2 / 3), (1, 3, 4 * 2 / 9)):
        values = data.outcomes["y"].value[(data.main.regimen[0] == first) & (data.main.regimen[1] == second)]
        assert len(values) == pytest.approx(15_000, abs=4 * np.sqrt(60_000 * 3 / 16))
        assert values.mean() == pytest.approx(special.expit(np.log(odds)), abs=4 * np.sqrt(0.25 / len(values)))


def test_a_nested_domain_is_balanced_among_those_who_enter_it():
    design = document(arms=DOMAINS, rules=[], nested={"second": ["a"]}, allocation={"kind": "blocks", "sizes": [2]})
    regimen = played(
        design, scenarios(dict.fromkeys(("no_a", "a", "no_b", "b"), 0.3)), range(20)
    ).cohort.data.main.regimen
    assert ((regimen[1] >= 0) == (regimen[0] == 1)).all()
    assert [set((regimen == arm).sum((0, 2))) for arm in range(4)] == [{100}, {100}, {50}, {50}]


def test_a_domain_closes_alone():
    closes = {"name": "closes", "when": "arm == 'b'", "then": "drop_arm"}
    design = document(arms=DOMAINS, rules=[closes], looks={"count": "participants", "at": [50]})
    main = played(design, scenarios(dict.fromkeys(("no_a", "a", "no_b", "b"), 0.3)), range(5)).cohort.data.main
    assert (main.assigned == 200).all()
    assert ((main.regimen[1] >= 0) == (np.arange(200) < 50)).all()


LINES = document(
    arms=[{key: value for key, value in arm.items() if key != "eligible"} for arm in BACKBONES],
    factors={"line": ["first", "second"], "previous": ["none", "ga", "ff"]},
    lines={"factor": "line", "previous": "previous"},
    endpoints={"y": {"type": "time_to_event", "better": "lower"}},
    models={"main": {"kind": "conjugate", "endpoint": "y", "prior": "reference"}},
    follow_up_days=100,
    rules=DECLARES,
)


def test_survival_at_a_second_line_counts_from_that_randomization():
    death = {"y": [Report({"days": 90.0, "event": 1}, 100.0)]}
    seen = {"y": [Report({"days": 20.0, "event": 0}, 31.0)]}
    second = {"line": "second", "previous": "ga"}
    records = [Participant("ff", second, death, day=40, origin=10), Participant("ff", second, seen, day=41, origin=11)]
    design = parse_design(LINES)
    found = design.cut(data_of(design, records), 200.0).participants(0, "y")
    assert (found.observed.tolist(), found.exposure.tolist()) == ([True, False], [60, 0])


def test_returning_participants_change_backbone_die_once_and_keep_the_error_rate():
    truth = {"ga": 0.01, "ff": 0.01, "on_ga": 0.01, "on_ff": 0.002}
    world = scenarios(truth, returning=1.0, sites=1)
    run = played(LINES | {"max_participants": 400}, world, range(20))
    data, (trial, again) = run.cohort.data, np.nonzero(run.cohort.returning.earlier >= 0)
    first = run.cohort.returning.earlier[trial, again]
    assert len(again) > 500
    assert (data.main.arm[trial, first] % 2 != data.main.arm[trial, again] % 2).all()
    death = data.day + data.outcomes["y"].exposure
    assert death[trial, first] == pytest.approx(death[trial, again])
    assert_near(Rows(LINES | {"max_participants": 400}, world, 600)("type_i_error", "on_ga"), 0.025)


def test_an_arm_is_withheld_while_its_backbone_is_paused():
    pause = {"name": "unsafe", "when": "look == 1", "then": "pause_arm", "arms": ["ga"], "safety": True}
    design = document(arms=BACKBONES, factors={"frail": ["no", "yes"]}, rules=[pause])
    design["looks"] = {"count": "participants", "at": [50]}
    truth = dict.fromkeys(("ga", "ff", "on_ga", "on_ff"), 0.3)
    assert set(np.unique(played(design, scenarios(truth), range(5)).cohort.data.main.arm[:, 50:])) == {1, 3}


def test_a_nested_domain_closes_with_its_parent():
    closes = {"name": "closes", "when": "arm == 'a'", "then": "drop_arm"}
    design = document(arms=DOMAINS, rules=[closes], nested={"second": ["no_a"]})
    design["looks"] = {"count": "participants", "at": [50]}
    run = played(design, scenarios(dict.fromkeys(("no_a", "a", "no_b", "b"), 0.3)), range(5))
    assert (run.cohort.data.main.assigned == 50).all()
    assert not run.state.awaits_final.any()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        (LINES | {"blinding": "double"}, "first line's backbone"),
        (LINES | {"factors": LINES["factors"] | {"line": ["first", "second", "third"]}}, "two lines"),
        (document(arms=DOMAINS, nested={"second": ["a"]}, blinding="double"), "earlier arm"),
        (document(arms=DOMAINS, nested={"first": ["b"]}), "earlier domain"),
        (document(arms=DOMAINS[:3]), "needs a control and another arm"),
    ],
)
def test_what_would_leak_or_cannot_run_is_refused(design, cause):
    with pytest.raises(InputError, match=cause):
        parse_design(design)
