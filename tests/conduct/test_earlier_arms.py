"""What depends on a participant's earlier arm must respect it, and must not tell it to a blinded reader."""

from app.conduct import regimens
from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.conduct.exports import Copy, after_edit, download, verified
from tests.conduct.test_amendments import amend
from tests.conduct.test_events import preview
from tests.conduct.test_regimens import ANTIVIRAL, ARMS, DURATION, FACTORIAL, LINES, STEROID, WHY, arms

DURATIONS = [{"id": "zzshort", "domain": DURATION, "control": True}, {"id": "zzlong", "domain": DURATION}]
NESTED = FACTORIAL | {"arms": ARMS + DURATIONS, "nested": {DURATION: ["zzsteroid"]}}
THREE_BACKBONES = LINES | {
    "factors": {"line": ["first", "second"], "previous": ["none", "zzga", "zzff", "zzhh"]},
    "arms": [*LINES["arms"], {"id": "zzhh", "control": True}, {"id": "zzhh_z", "against": "zzhh"}],
}
# Times, hashes and the ids of trials and tokens differ between any two trials.
INCIDENTAL = {"at", "randomized_at", "activated_at", "began_at", "now", "id", "trial", "actor", "hash", "hidden"}
INCIDENTAL |= {"head", "secret_hash", "signature", "design_hash"}


def essential(value):
    if isinstance(value, dict):
        return {key: essential(each) for key, each in value.items() if key not in INCIDENTAL}
    return list(map(essential, value)) if isinstance(value, list) else value


def blinded_view(trial, folder):
    seen = {
        (role, path): expect(trial.get(role, path, **query), 200)
        for role, path, query in [
            ("coordinator", "", {}),
            ("coordinator", "/allocations", {}),
            ("coordinator", "/history", {"participant": "P0"}),
            ("auditor", "/allocations", {}),
            ("auditor", "/audit", {}),
            ("auditor", "/audit", {"participant": "P0"}),
            ("auditor", "/audit/checkpoint", {}),
            ("auditor", "/audit/verification", {}),
        ]
    }
    seen["another site's numbers"] = [row["number"] for row in expect(trial.get("south", "/allocations"), 200)["items"]]
    return essential(seen | {"export": Copy(download(trial, folder, "auditor")).tables})


def test_blinded_readers_see_the_same_whoever_enters_a_nested_domain(new_trial, work, tmp_path):
    views, entered = [], []
    for name, arm in (("in", "zzsteroid"), ("out", "zzno_steroid")):
        weighted = [each | {"ratio": 100 if each["id"] == arm else 1} for each in NESTED["arms"]]
        trial = new_trial(NESTED | {"arms": weighted}, name=name)
        answers = [expect(trial.randomize(f"P{each}"), 201) for each in range(6)]
        assert expect(trial.randomize("P0"), 200) == answers[0]
        expect(trial.randomize("P0", domains=[DURATION]), 200 if name == "in" else 409)
        expect(trial.randomize("S", role="south", domains=[ANTIVIRAL]), 201)
        entry = WHY | {"participant": "Paper", "site": "north", "factors": {"severity": "severe"}, "arm": arm}
        entry |= {"randomized_at": trial.read()["now"], "nested": ["zzlong"] * (name == "in")}
        for status in (201, 200):
            expect(trial.post("statistician", "/allocations/entries", entry), status)
        views.append(blinded_view(trial, tmp_path))
        counts = preview(trial, work)["counts"]
        entered.append(sum(row["randomized"] for row in counts if row["arm"] in ("zzshort", "zzlong")))
        assert all(row["arm"] for row in expect(trial.get("site", "/allocations"), 200)["items"])
        assert trial.get("statistician", "/datasets/allocations").status_code == 200
        expect(amend(trial, NESTED | {"title": "Amended"}), 201)
        verified(download(trial, tmp_path))
    assert entered == [7, 0]
    assert views[0] == views[1]


@one_database
def test_a_nested_domain_is_entered_only_with_the_one_that_leads_to_it(new_trial, tmp_path):
    trial = new_trial(NESTED)
    first = [arms(expect(trial.randomize(f"P{each}", domains=[STEROID]), 201))[STEROID] for each in range(6)]
    refusals = {expect(trial.randomize(f"P{each}", domains=[DURATION]), 409)["detail"] for each in range(6)}
    assert (len(set(first)), len(refusals)) == (2, 1)
    entry = WHY | {"participant": "Paper", "site": "north", "factors": {"severity": "severe"}}
    entry["randomized_at"] = trial.read()["now"]
    for arm, nested in [("zzlong", []), ("zzno_steroid", ["zzlong"]), ("zzsteroid", ["zzshort", "zzlong"])]:
        expect(trial.post("statistician", "/allocations/entries", entry | {"arm": arm, "nested": nested}), 422)
    for each in range(6):
        expect(trial.randomize(f"Q{each}"), 201)
    row = next(row for row in trial.read("/allocations")["items"] if row["domain"] == DURATION and row["arm"])
    findings = after_edit(download(trial, tmp_path), "allocations", row["number"] - 1, forged=True, **regimens.BLANK)
    assert f"Allocation {row['number']} does not replay" in findings


@one_database
def test_a_backbone_that_was_barred_at_the_first_line_stays_barred(new_trial, tmp_path):
    trial = new_trial(THREE_BACKBONES)
    for each in range(8):
        who, stated = f"P{each}", "zzga" if each % 2 else "none"
        first = expect(trial.randomize(who, factors={"previous": stated}), 201)["arm"][:4]
        barred = "zzhh" if first == "zzga" else "zzga"
        if stated == "none":
            correction = WHY | {"participant": who, "factors": {"previous": barred}}
            expect(trial.post("site", "/factor-corrections", correction), 201)
        expect(trial.randomize(who, line=2, factors={}), 201)
        offered = trial.read("/allocations")["items"][-1]["probabilities"]
        assert {arm[:4] for arm in offered} == {"zzga", "zzff", "zzhh"} - {first, barred}
    verified(download(trial, tmp_path))

    two = new_trial(LINES, name="t2")
    expect(two.randomize("P", factors={"previous": "zzga"}), 201)
    expect(two.randomize("P", line=2, factors={}), 409)


@one_database
def test_the_open_report_does_not_count_the_backbones_of_those_who_came_back(new_trial, work):
    trial = new_trial(LINES)
    for line in (1, 2):
        expect(trial.randomize("P", line=line, factors={"previous": "none"}), 201)
    preview(trial, work)
    report = expect(trial.post("statistician", "/reports", {"kind": "open"}), 202)["id"]
    work()
    page = trial.get("coordinator", f"/reports/{report}/html").text
    assert "Baseline characteristics" in page
    assert "zzga" not in page


@one_database
def test_locking_an_arm_keeps_no_outcome_from_another_domain(new_trial, work, tmp_path):
    trial = new_trial(FACTORIAL)
    given = [arms(expect(trial.randomize(f"P{each}"), 201))[STEROID] for each in range(8)]
    assert "zzsteroid" in given
    expect(amend(trial, FACTORIAL, close=["zzsteroid"]), 201)
    assert trial.post("statistician", "/arms/zzsteroid/lock", WHY).is_success
    trial.report(*({"participant": f"P{each}", "value": 0} for each in range(8)))
    expect(trial.post("statistician", "/clock", {"advance_days": 29}), 200)
    assert sum(row["observed"] for row in preview(trial, work)["counts"] if "antiviral" in row["arm"]) == 8
    verified(download(trial, tmp_path))
