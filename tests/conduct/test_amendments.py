"""New versions of the design, released site by site."""

import pytest

from tests.api.client import ARMS, CONTROL, GOOD, INFERIOR, POOR, RATES, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import after_edit, download, verified

NEW = "zznewarm"
WITH_NEW = [*design()["arms"], {"id": NEW}]


def amend(trial, document, **body):
    return trial.post("statistician", "/amendments", {"design": document, "reason": "Protocol 2.0", **body})


def release(trial, site, version=2):
    return trial.post("coordinator", f"/sites/{site}/version", {"version": version, "reason": "Ethics approval"})


def chances(trial, role="site", severity="moderate", **more):
    trial.enrol(1, severity, role, **more)
    return trial.read("/allocations", after=len(trial.arms) - 1)["items"][0]["probabilities"]


def test_a_new_arm_reaches_a_site_only_with_its_approval_and_meets_only_its_own_controls(trial, work, tmp_path):
    trial.play(60)
    work()
    before = trial.table()
    assert expect(amend(trial, design(arms=[WITH_NEW[3], *WITH_NEW[:3]])), 201)["version"] == 2
    assert chances(trial) == pytest.approx(before)
    expect(release(trial, "north", 3), 422)
    expect(release(trial, "north"), 200)
    expect(release(trial, "north"), 409)
    assert chances(trial)[NEW] == pytest.approx(1 / 4, abs=0.03)  # Its ratio's share, less what the floors take.
    assert NEW not in chances(trial, "south")
    assert [expect(trial.get(role), 200)["design_version"] for role in ("site", "south")] == [2, 1]

    # Since the amendment the control does as well as the new arm. Earlier controls would make it a clear winner.
    trial.play(150, {CONTROL: 0, GOOD: 0, POOR: 0, NEW: 0})
    analysis = trial.request()
    work()
    rows = trial.read(f"/analyses/{analysis}")["quantities"]
    assert next(row["value"] for row in rows if (row["name"], row["arm"]) == ("p_benefit", NEW)) < 0.9
    path = download(trial, tmp_path)
    verified(path)
    assert "Allocation 63 does not replay" in after_edit(path, "allocations", 62, design_version=2, forged=True)


@one_database
def test_closing_an_arm_or_barring_it_holds_everywhere_at_once_and_follow_up_goes_on(trial, work, tmp_path):
    trial.enrol(20)
    expect(amend(trial, design(), close=[POOR]), 201)
    assert set(chances(trial)) == {CONTROL, GOOD}
    barred = [{"id": CONTROL, "control": True}, {"id": GOOD, "eligible": "severity == 'severe'"}, {"id": POOR}]
    expect(amend(trial, design(arms=barred)), 201)
    assert set(chances(trial, severity="severe")) == {CONTROL, GOOD}
    expect(trial.randomize("Q"), 409)
    assert trial.report(*({"participant": each, "value": 0} for each in trial.arms))["accepted"] == 22
    analysis = trial.request()
    work()
    counts = trial.read(f"/analyses/{analysis}")["counts"]
    assert {row["arm"]: row["observed"] for row in counts} == {arm: [*trial.arms.values()].count(arm) for arm in ARMS}
    verified(download(trial, tmp_path))


@one_database
def test_an_arm_that_a_rule_dropped_stays_dropped(new_trial, work):
    trial = new_trial(design(rules=[INFERIOR]))
    trial.play(60, RATES | {CONTROL: 0.2, POOR: 0.95})
    work()
    expect(amend(trial, design(arms=WITH_NEW, populations={"ill": "severity == 'severe'"})), 201)
    expect(release(trial, "north"), 200)
    assert set(chances(trial)) == set(chances(trial, severity="severe")) == {CONTROL, GOOD, NEW}


@one_database
def test_a_new_factor_makes_a_subtype_and_a_site_asks_for_it_once_approved(trial, work, tmp_path):
    trial.play(10)
    factors = design()["factors"] | {"marker": ["unknown", "positive"]}
    document = design(factors=factors, arms=[*WITH_NEW[:3], {"id": NEW, "eligible": "marker == 'positive'"}])
    assert expect(amend(trial, document), 422)["errors"][0]["field"] == "earlier_factors.marker"
    expect(amend(trial, document, earlier_factors={"marker": "unknown"}), 201)
    expect(release(trial, "north"), 200)
    expect(trial.randomize("P0"), 200)
    assert "marker" in expect(trial.randomize("Q"), 422)["detail"]
    assert NEW in chances(trial, factors={"severity": "severe", "marker": "positive"})
    assert NEW not in chances(trial, factors={"severity": "severe", "marker": "unknown"})
    assert NEW not in chances(trial, "south")
    analysis = trial.request()
    work()
    assert trial.read(f"/analyses/{analysis}")["participants"] == 13
    verified(download(trial, tmp_path))


@one_database
def test_a_larger_trial_goes_on_to_its_new_size(new_trial, work, tmp_path):
    trial = new_trial(design(max_participants=70))
    trial.play(50)
    expect(amend(trial, design(max_participants=80)), 201)
    trial.play(25)
    work()
    assert not trial.read("/probabilities")["finished"]
    trial.play(5)
    expect(trial.randomize("Q"), 409)
    work()
    assert [each["kind"] for each in trial.analyses()] == ["planned", "final"]
    verified(download(trial, tmp_path))


@one_database
def test_what_would_change_the_meaning_of_the_records_is_refused(new_trial, work):
    trial = new_trial(design(review="all"))
    flipped = {"death": {"type": "binary", "better": "higher"}}
    for document, body, field in [
        (design(blinding="double"), {}, "design.blinding"),
        (design(arms=WITH_NEW[:2]), {}, "design.arms"),
        (design(endpoints=flipped), {}, "design.endpoints.death"),
        (design(factors={"severity": ["mild", "severe"]}), {}, "design.factors.severity"),
        (design(arms=[*WITH_NEW[:3], {"id": NEW, "offered_to": 50}]), {}, "design.arms"),
        (design(), {"close": ["other"]}, "close"),
    ]:
        assert expect(amend(trial, document, **body), 422)["errors"][0]["field"] == field
    assert "unchanged" in expect(amend(trial, design(review="all")), 409)["detail"]
    trial.play(60)
    work()
    assert "Analysis 1" in expect(amend(trial, design(arms=WITH_NEW)), 409)["detail"]
    assert len(trial.read("/designs")["items"]) == 1


@one_database
def test_a_draft_can_change_in_any_way_until_it_has_kits(new_trial, tmp_path):
    trial, arms = new_trial(activate=False), [WITH_NEW[0], WITH_NEW[3]]
    expect(amend(trial, design(blinding="double", arms=arms)), 201)
    trial.supply(3, "north", [CONTROL, NEW])
    expect(amend(trial, design(blinding="double")), 422)
    expect(trial.post("statistician", "/activate"), 200)
    assert chances(trial) == {CONTROL: 0.5, NEW: 0.5}
    verified(download(trial, tmp_path))
