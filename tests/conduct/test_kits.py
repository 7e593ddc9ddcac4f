"""Double-blind trials: kit lists, stock, expiry, further kits and emergency unblinding."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from scipy.stats import kruskal

from app.conduct import kit_codes
from tests.api.client import ARMS, CONTROL, GOOD, POOR, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import after_edit, download, verified


@pytest.fixture
def blind(new_trial):
    def start(each, expires_on="2099-12-31", **conduct):
        trial = new_trial(design(blinding="double", conduct=conduct), activate=False)
        trial.supply(each, "north", expires_on=expires_on)
        expect(trial.post("statistician", "/activate"), 200)
        return trial

    return start


def kit_of(trial, participant):
    return expect(trial.randomize(participant), 200)["kit"]


def run_out(trial, arm):
    codes = [kit["code"] for kit in trial.read("/kits")["items"] if (kit["arm"], kit["status"]) == (arm, "in_stock")]
    expect(trial.post("pharmacist", "/kits/removals", {"codes": codes, "reason": "Too warm"}), 200)


def test_each_participant_gets_a_kit_of_their_arm_and_no_kit_goes_twice(blind, tmp_path):
    trial = blind(30)
    with ThreadPoolExecutor(10) as pool:
        answers = [expect(answer, 201) for answer in pool.map(trial.randomize, [f"P{each}" for each in range(30)])]
    assert "zz" not in str(answers)
    assert len({answer["kit"] for answer in answers}) == 30
    assert kit_of(trial, "P7") == answers[7]["kit"]
    rows = trial.read("/allocations")["items"]
    assert [trial.kits[row["kit"]] for row in rows] == [row["arm"] for row in rows]
    assert expect(trial.get("site", "/stock"), 200)["stock"] == [{"site": "north", "usable": 60, "expired": 0}]
    assert expect(trial.get("south", "/kits"), 200)["items"] == []
    path = download(trial, tmp_path)
    verified(path)
    other = next(code for code, arm in trial.kits.items() if arm != rows[3]["arm"])
    assert "The kit of allocation 4" in after_edit(path, "allocations", 3, kit=other, forged=True)


@one_database
def test_codes_and_the_order_of_use_say_nothing_of_the_arm(blind):
    trial = blind(150)
    listed = [kit["code"] for kit in expect(trial.get("pharmacist", "/kits", limit=1000), 200)["items"]]
    assert list(kit_codes.problems(trial.kits)) == []
    assert kruskal(*([at for at, code in enumerate(listed) if trial.kits[code] == arm] for arm in ARMS)).pvalue > 1e-6
    # Were an arm's kits taken in the order of their codes, a kit that is passed over would be of another arm.
    trial.enrol(60)
    used = [row["kit"] for row in trial.read("/allocations")["items"] if row["arm"] == CONTROL]
    assert used != sorted(used)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda number, arm: f"{arm}-{number}", "holds its arm's name"),
        (lambda number, arm: str(1000 + 100 * ARMS.index(arm) + number // 3), "in runs or by turns"),
        (lambda number, _: str(1000 + number), "in runs or by turns"),
        (lambda number, arm: f"{random.Random(number).randrange(10**6, 10**7)}{ARMS.index(arm)}", "1 from the end"),
    ],
)
def test_a_packers_codes_that_give_the_arm_away_are_found(code, cause):
    arms = {code(number, ARMS[number % 3]): ARMS[number % 3] for number in range(120)}
    assert cause in " ".join(problem.cause for problem in kit_codes.problems(arms))


def test_consecutive_codes_in_permuted_blocks_pass():
    for seed in range(50):
        shuffle = random.Random(seed).sample
        arms = [arm for _ in range(40) for arm in shuffle(2 * ARMS, 6)]
        assert list(kit_codes.problems({str(1000 + number): arm for number, arm in enumerate(arms)})) == []


@one_database
def test_bad_lists_and_deliveries_are_named(blind):
    trial = blind(2)
    lot = {"lot": "A", "expires_on": "2099-01-01"}
    own = [{"code": "K1", "arm": GOOD}, {"code": "K2", "arm": POOR}]
    for body, status, cause in [
        ({}, 422, "either `counts` or `kits`"),
        ({"counts": {GOOD: 5}}, 422, "two arms or more"),
        ({"counts": {GOOD: 5, "other": 5}}, 422, "'other'"),
        ({"counts": {GOOD: 9000, POOR: 9000}}, 422, "at most 10,000"),
        ({"kits": own, "expires_on": "2020-01-01"}, 422, "expired"),
        ({"kits": own + own}, 422, "repeated"),
        ({"kits": own, "site": "east"}, 404, "no site 'east'"),
    ]:
        assert cause in expect(trial.post("statistician", "/kits", lot | body), status)["detail"]
    expect(trial.post("statistician", "/kits", lot | {"kits": own}), 201)
    assert "listed already" in expect(trial.post("statistician", "/kits", lot | {"kits": own}), 409)["detail"]

    def receive(role, site, *codes):
        return trial.post(role, "/kits/receipts", {"site": site, "codes": codes})

    assert "no kit 'K9'" in expect(receive("pharmacist", "north", "K1", "K9"), 422)["detail"]
    expect(receive("pharmacist", "south", "K1"), 403)
    assert [expect(receive("coordinator", "south", "K1"), 200)["changed"] for _ in range(2)] == [1, 0]
    assert "at another site" in expect(receive("pharmacist", "north", "K1"), 409)["detail"]
    expect(trial.post("pharmacist", "/kits/removals", {"codes": ["K1"], "reason": "Broken"}), 409)


@one_database
def test_a_site_that_lacks_any_arm_waits_with_the_same_words_and_uses_no_number(blind):
    trial, refusals = blind(2), []
    for arm in ARMS:
        run_out(trial, arm)
        refusals += [expect(trial.randomize(f"Q{each}"), 409) for each in range(4)]
        trial.supply(2, "north")
    assert all(refusal == refusals[0] for refusal in refusals)
    assert expect(trial.randomize("Q0"), 201)["number"] == 1


@one_database
def test_the_design_may_draw_among_the_remaining_arms_while_a_comparison_is_left(blind, tmp_path):
    trial = blind(10, stock_out="remaining_arms")
    run_out(trial, POOR)
    trial.enrol(6)
    assert [row["probabilities"] for row in trial.read("/allocations")["items"]] == [{CONTROL: 0.5, GOOD: 0.5}] * 6
    run_out(trial, GOOD)
    expect(trial.randomize("Q"), 409)
    verified(download(trial, tmp_path))


@one_database
def test_low_stock_alerts_the_unblinded_and_leaves_no_mark_in_the_blinded_log(blind):
    trial = blind(3)
    before = trial.read("/audit/verification")["entries"]
    (participant,) = trial.enrol(1)
    (alert,) = trial.read("/alerts")["items"]
    assert alert["detail"] == f"The site north has 2 usable kits of {trial.arms[participant]} left."
    # An entry of its own would single out the participants of the arm that is running low.
    assert trial.read("/audit/verification")["entries"] == before + 1


@one_database
def test_a_kit_is_given_out_until_its_last_day_in_the_sites_own_time(blind, service):
    trial = blind(5, expires_on="2030-07-10", kit_days=9)
    service.sources.now.time = datetime(2030, 7, 1, 22, 59, tzinfo=UTC)
    assert expect(trial.randomize("P1"), 201)["local_time"].startswith("2030-07-01T23:59")
    service.sources.now.time = datetime(2030, 7, 1, 23, 1, tzinfo=UTC)  # Past midnight, in British summer time.
    expect(trial.randomize("P2"), 409)
    assert expect(trial.get("site", "/stock"), 200)["stock"] == [{"site": "north", "usable": 0, "expired": 14}]


def test_a_further_kit_holds_the_same_arm_and_a_retry_gets_the_same_kit(blind, tmp_path):
    trial = blind(5)
    trial.enrol(2)
    first = kit_of(trial, "P0")

    def issue(after, role="pharmacist"):
        return trial.post(role, "/kits/replacements", {"participant": "P0", "after": after, "reason": "Dropped"})

    second = expect(issue(first), 201)["kit"]
    assert expect(issue(first), 200)["kit"] == second
    third = expect(issue(second), 201)["kit"]
    assert len({first, second, third}) == 3
    assert trial.kits[second] == trial.kits[third] == trial.arms["P0"]
    expect(issue(kit_of(trial, "P1")), 409)
    expect(issue(third, "south"), 404)
    expect(trial.post("site", "/withdrawals", {"participant": "P0", "of": "treatment", "reason": "Nausea"}), 201)
    assert "withdrawn" in expect(issue(third), 409)["detail"]
    verified(download(trial, tmp_path))


@one_database
def test_an_investigator_unblinds_one_participant_of_their_site_and_the_record_omits_the_arm(blind):
    trial = blind(5)
    trial.supply(5, "south")
    trial.enrol(3)
    trial.enrol(1, role="south")
    expect(trial.post("dsmb", "/pauses", {"reason": "It must work during a pause"}), 201)

    def unblind(participant, **body):
        return trial.post("investigator", "/emergency-unblindings", {"participant": participant, **body})

    assert expect(unblind("P1"), 422)["errors"][0]["field"] == "reason"
    expect(unblind("P3", reason="Not ours"), 404)
    assert expect(unblind("P1", reason="Anaphylaxis"), 201)["arm"] == trial.arms["P1"]
    (event,) = expect(trial.get("coordinator", "/events", kind="unblinded"), 200)["items"]
    assert (event["participant"], event["reason"]) == ("P1", "Anaphylaxis")
    assert "investigator" in event["actor"]
    assert "zz" not in trial.get("investigator", "/allocations").text + trial.get("coordinator", "/events").text
    retraction = {"participant": "P1", "event": event["entry"], "reason": "Regretted"}
    expect(trial.post("investigator", "/retractions", retraction), 409)
