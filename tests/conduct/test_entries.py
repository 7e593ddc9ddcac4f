"""Sealed envelopes, and allocations that are entered after the fact."""

from datetime import timedelta

import pytest

from tests.api.client import ARMS, CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database
from tests.api.people import LiveTrial
from tests.conduct.exports import download, verified


def enter(trial, participant, moment, role="investigator", **body):
    body = {"participant": participant, "site": "north", "factors": {"severity": "severe"}, "reason": "Outage"} | body
    return trial.post(role, "/allocations/entries", body | {"randomized_at": moment.isoformat()})


def seal(trial, count):
    return expect(trial.post("statistician", "/envelopes", {"site": "north", "count": count}), 201)["envelopes"]


def test_an_envelope_is_entered_with_its_true_time_and_its_kit(new_trial, service, tmp_path):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(20, "north")
    expect(trial.post("statistician", "/activate"), 200)
    sealed, outage = seal(trial, 4), service.sources.now()
    trial.enrol(10)
    assert not {each["kit"] for each in sealed} & {row["kit"] for row in trial.read("/allocations")["items"]}
    expect(trial.post("coordinator", "/pauses", {"reason": "It happened all the same"}), 201)

    answer = expect(enter(trial, "Q1", outage, envelope=2), 201)
    assert "zz" not in str(answer)
    assert expect(enter(trial, "Q1", outage, envelope=2), 200) == answer
    row = trial.read("/allocations", after=10)["items"][0]
    assert (row["number"], row["origin"], row["arm"], row["kit"]) == (11, "paper", sealed[1]["arm"], sealed[1]["kit"])
    assert row["randomized_at"] == outage.isoformat().replace("+00:00", "Z")
    assert len({enter(trial, "Q1", outage, envelope=number).text for number in (1, 3, 4)}) == 1
    assert "is used" in expect(enter(trial, "Q2", outage, envelope=2), 409)["detail"]
    listed = expect(trial.get("coordinator", "/envelopes"), 200)["items"]
    assert [each["skipped"] for each in listed] == [True, False, False, False]
    assert (
        expect(trial.post("statistician", "/envelopes/recall", {"site": "north", "reason": "Back"}), 200)["changed"]
        == 3
    )
    assert expect(trial.get("site", "/stock"), 200)["stock"][0]["usable"] == 46
    back = {"site": "north", "codes": [sealed[0]["kit"]]}
    assert expect(trial.post("pharmacist", "/kits/receipts", back), 200)["changed"] == 1
    expect(enter(trial, "Q3", outage, envelope=3), 201)
    verified(download(trial, tmp_path))


@one_database
def test_envelopes_follow_the_ratios_and_not_the_table(trial, work):
    trial.play(60, {CONTROL: 0.6, GOOD: 0.1, POOR: 0.6})
    work()
    assert trial.table()[GOOD] > 0.7
    arms = [each["arm"] for each in seal(trial, 200)]
    assert [arms.count(arm) / 200 for arm in ARMS] == pytest.approx([1 / 3] * 3, abs=0.1)
    assert "zz" not in trial.get("site", "/envelopes").text


@one_database
def test_a_bad_entry_is_named(trial, service):
    now = service.sources.now()
    seal(trial, 1)
    for moment, role, body, status, cause in [
        (now, "investigator", {}, 422, "exactly one of"),
        (now, "investigator", {"arm": GOOD}, 403, "Only an unblinded role"),
        (now, "investigator", {"envelope": 9}, 422, "no envelope 9"),
        (now, "investigator", {"envelope": 1, "site": "south"}, 403, "'north' only"),
        (now, "statistician", {"arm": "other"}, 422, "'other'"),
        (now, "statistician", {"arm": GOOD, "factors": {}}, 422, "severity"),
        (now + timedelta(days=1), "statistician", {"arm": GOOD}, 422, "randomized_at"),
        (now - timedelta(days=1), "statistician", {"arm": GOOD}, 422, "activation"),
    ]:
        assert cause in expect(enter(trial, "Q", moment, role, **body), status)["detail"]
    assert expect(trial.randomize("Q"), 201)["number"] == 1


@one_database
def test_a_trial_moves_here_with_its_dates_and_minimization_balances_them(new_trial, service, work, tmp_path):
    window = {"death": {"type": "binary", "better": "lower", "due_days": 28}}
    changes = {"endpoints": window, "looks": {"count": "outcomes", "first": 4, "every": 60}}
    allocation = {"kind": "minimization", "factors": ["severity"]}
    trial, began = new_trial(design(allocation=allocation, **changes), activate=False), service.sources.now()
    service.sources.now.time += timedelta(days=100)
    expect(trial.post("statistician", "/activate", {"began_at": began.isoformat()}), 200)
    trial.enrol(1)
    for number, day in enumerate([40, 10, 30, 20, 90]):
        moment = began + timedelta(days=day)
        expect(enter(trial, f"Q{number}", moment, "statistician", arm=GOOD, origin="migrated"), 201)
    trial.report(*({"participant": f"Q{number}", "value": 0} for number in (4, 0, 1, 2, 3)))
    work()
    analysis = trial.read("/analyses/1")
    assert sum(row["observed"] for row in analysis["counts"]) == 4  # The window of the last is still open.
    trial.enrol(9, "severe")
    assert list(trial.arms.values())[1:].count(GOOD) <= 2
    verified(download(trial, tmp_path))


@one_database
def test_a_site_with_envelopes_confirms_that_none_was_opened(http, admin, service):
    trial = LiveTrial(http, admin, design(), service, roles=["site"])
    expect(trial.randomize("Before"), 201)
    sealed, outage = seal(trial, 1), service.sources.now()
    for answer in (None, False):
        assert expect(trial.randomize("Q", no_envelope=answer), 422)["errors"][0]["field"] == "no_envelope"
    expect(trial.randomize("Before"), 200)
    expect(trial.randomize("S", role="south"), 201)
    expect(trial.randomize("R", no_envelope=True), 201)
    expect(enter(trial, "Q", outage, "statistician", envelope=1, eligible=True, consent=True), 201)
    assert expect(trial.randomize("q", "severe"), 200)["arm"] == sealed[0]["arm"]
    expect(trial.randomize("After the last"), 201)


def test_an_envelope_beside_a_drawn_allocation_goes_on_record(new_trial, service, work, tmp_path):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(20, "north")
    expect(trial.post("statistician", "/activate"), 200)
    sealed, before = seal(trial, 2), service.sources.now()
    service.sources.now.time += timedelta(seconds=70)
    trial.enrol(2, "severe")
    assert "Check the id" in expect(enter(trial, "P1", before, envelope=1), 422)["detail"]
    expect(enter(trial, "P1", before, envelope=1, randomized_twice=True), 201)
    slip = {"participant": "P1", "event": trial.read("/events")["items"][0]["entry"], "reason": "It was P0"}
    expect(trial.post("site", "/retractions", slip), 201)
    same_minute = service.sources.now().replace(second=0, microsecond=0)
    for number, (name, moment) in enumerate({"P0": before, "P1": same_minute}.items(), 1):
        answer = expect(enter(trial, name, moment, envelope=number, randomized_twice=True), 201)
        expect(enter(trial, name, moment + timedelta(seconds=1), envelope=number, randomized_twice=True), 409)
        assert (answer["number"], answer["randomized_twice"]) == (number, True)
        assert expect(enter(trial, name, moment, envelope=number), 200) == answer
    assert [each["participant"] for each in trial.read("/envelopes")["items"]] == ["P0", "P1"]
    assert ["excluded" in each["detail"] for each in trial.read("/alerts")["items"]] == [True, True, False]
    about = {"participant": "P0", "reason": "Anaphylaxis"}
    revealed = expect(trial.post("investigator", "/emergency-unblindings", about), 201)
    assert (revealed["arm"], revealed["envelopes"][0]["arm"]) == (trial.arms["P0"], sealed[0]["arm"])
    event = expect(trial.get("coordinator", "/events"), 200)["items"][2]
    assert "zz" not in str(event)
    trial.report({"participant": "P0", "value": 1}, {"participant": "P1", "value": 0})
    trial.request()
    work()
    counts = trial.read("/analyses/1")["counts"]
    assert [sum(row[name] for row in counts) for name in ("observed", "events", "missing")] == [1, 0, 1]
    further = expect(trial.post("site", "/kits/replacements", about | {"after": sealed[0]["kit"]}), 201)
    assert trial.kits[further["kit"]] == sealed[0]["arm"] != trial.arms["P0"]
    expect(trial.post("site", "/retractions", about | {"event": event["entry"]}), 409)
    verified(download(trial, tmp_path))


@one_database
def test_somebody_whose_envelope_came_first_enters_no_further_domain(new_trial, service):
    second = [{"id": "none", "control": True, "domain": "second"}, {"id": "some", "domain": "second"}]
    trial = new_trial(design(arms=[*(arm | {"domain": "main"} for arm in design()["arms"]), *second]))
    expect(trial.post("statistician", "/envelopes", {"site": "north", "count": 1, "domain": "main"}), 201)
    before = service.sources.now()
    service.sources.now.time += timedelta(minutes=2)
    for name in ("Twice", "Once"):
        expect(trial.randomize(name, "severe", domains=["main"]), 201)
    expect(enter(trial, "Twice", before, envelope=1, randomized_twice=True), 201)
    assert "duplicate" in expect(trial.randomize("Twice", "severe", domains=["second"]), 409)["detail"]
    expect(trial.randomize("Once", "severe", domains=["second"]), 201)


@one_database
@pytest.mark.parametrize("cause", ["a rule", "a pause", "an amendment", "its limit"])
def test_the_unblinded_are_alerted_when_envelopes_may_hold_a_closed_arm(new_trial, work, cause, tmp_path):
    arms = [*design()["arms"][:2], {"id": POOR, **({"max_participants": 2} if cause == "its limit" else {})}]
    document, why, lengths = design(arms=arms, rules=[INFERIOR]), {"reason": "Harm"}, []
    for name in ("without", "with"):
        trial = new_trial(document, name=name)
        sealed = seal(trial, 3) if name == "with" else []
        if cause == "a pause":
            expect(trial.post("dsmb", "/pauses", why | {"arm": POOR}), 201)
        elif cause == "an amendment":
            expect(trial.post("statistician", "/amendments", why | {"design": document, "close": [POOR]}), 201)
        else:
            trial.play(60 if cause == "a rule" else 20, {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95})
            work()
        alerts = [each["detail"] for each in trial.read("/alerts")["items"] if "envelopes" in each["detail"]]
        assert [each.count("at north") * each.count(f"everybody: {POOR}.") for each in alerts] == [1] * bool(sealed)
        lengths.append(len(expect(trial.get("auditor", "/audit", limit=1000), 200)["items"]) - len(sealed))
    assert lengths[0] == lengths[1], "a blinded reader cannot count the alert"
    verified(download(trial, tmp_path))


@one_database
def test_an_envelope_that_was_opened_before_its_recall_is_entered_and_a_likely_duplicate_is_named(trial, service):
    sealed, outage, ann = seal(trial, 2), service.sources.now(), {"initials": "AB", "born": "1970-01-31"}
    expect(trial.randomize("Online", identity=ann), 201)
    expect(trial.post("statistician", "/envelopes/recall", {"site": "north", "reason": "An arm closed"}), 200)
    expect(enter(trial, "Q", outage, envelope=1, identity=ann), 201)
    assert trial.read("/allocations")["items"][1]["arm"] == sealed[0]["arm"]
    [alert] = trial.read("/alerts")["items"]
    assert alert["detail"] == "Q has the same `identity` as Online. Q had envelope 1, which has been recalled."
