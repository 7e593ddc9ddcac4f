"""Several domains, lines of therapy, and a platform's limits and announcements, in a live trial."""

import pytest

from app.conduct import cuts
from app.conduct.history import read_trial
from app.conduct.in_force import sites_of, version_of
from tests.api.client import CONTROL, GOOD, POOR, design, expect
from tests.api.fixtures import one_database
from tests.conduct.exports import after_edit, download, verified
from tests.conduct.test_amendments import amend, release
from tests.conduct.test_events import preview

WHY = {"reason": "As the protocol says"}
STEROID, ANTIVIRAL, DURATION = DOMAINS = ["steroid", "antiviral", "duration"]
ARMS = [
    {"id": "zzno_steroid", "domain": STEROID, "control": True},
    {"id": "zzsteroid", "domain": STEROID},
    {"id": "zzno_antiviral", "domain": ANTIVIRAL, "control": True},
    {"id": "zzantiviral", "domain": ANTIVIRAL},
]
FIXED = {"allocation": {"kind": "fixed"}}
FACTORIAL = design(arms=ARMS, endpoints={"death": {"type": "binary", "better": "lower", "due_days": 28}}, **FIXED)
LINES = design(
    factors={"line": ["first", "second"], "previous": ["none", "zzga", "zzff"]},
    lines={"factor": "line", "previous": "previous"},
    arms=[
        {"id": "zzga", "control": True},
        {"id": "zzff", "control": True},
        {"id": "zzga_x", "against": "zzga"},
        {"id": "zzff_y", "against": "zzff"},
    ],
    endpoints={"death": {"type": "time_to_event", "better": "lower"}},
    models={"primary": {"kind": "conjugate", "endpoint": "death", "prior": "reference", "time": "ignored"}},
    follow_up_days=365,
    **FIXED,
)


def arms(answer):
    return {row["domain"]: row["arm"] for row in answer["assignments"]}


def people(service):
    with service.database.read() as connection:
        trial, version = read_trial(connection, "t1"), version_of(connection, "t1", 1)
        rows = cuts.read_rows(connection, "t1", trial["counter"])
        return cuts.participants(trial, version, sites_of(connection, "t1"), rows)


@pytest.mark.parametrize("allocation", [FIXED["allocation"], {"kind": "blocks", "sizes": [4]}])
def test_one_request_randomizes_in_every_domain_and_counts_one_participant(new_trial, work, tmp_path, allocation):
    trial = new_trial(FACTORIAL | {"allocation": allocation, "max_participants": 12, "looks": {"count": "on_demand"}})
    answers = [expect(trial.randomize(f"P{each}"), 201) for each in range(12)]
    assert [row["number"] for answer in answers for row in answer["assignments"]] == list(range(1, 25))
    assert expect(trial.randomize("P3"), 200) == answers[3]
    assert arms(expect(trial.randomize("P3", domains=[ANTIVIRAL]), 200)) == {ANTIVIRAL: arms(answers[3])[ANTIVIRAL]}
    expect(trial.randomize("P3", "severe", domains=[ANTIVIRAL]), 409)
    expect(trial.randomize("P12"), 409)
    given = [arm for answer in answers for arm in arms(answer).values()]
    assert allocation["kind"] == "fixed" or {given.count(arm["id"]) for arm in ARMS} == {6}

    trial.report(*({"participant": f"P{each}", "value": each % 2} for each in range(12)))
    expect(trial.post("statistician", "/clock", {"advance_days": 29}), 200)
    analysis = preview(trial, work)
    assert (trial.read()["participants"], analysis["participants"]) == (12, 12)
    assert {row["arm"]: row["observed"] for row in analysis["counts"]} == {arm: given.count(arm) for arm in given}
    assert {row["arm"]: row["against"] for row in analysis["checks"]["direction"]} == {
        "zzsteroid": "zzno_steroid",
        "zzantiviral": "zzno_antiviral",
    }
    path = download(trial, tmp_path)
    verified(path)
    assert "Allocation 2 does not replay" in after_edit(path, "allocations", 1, domain=STEROID, forged=True)


@one_database
def test_a_domain_can_be_entered_later_until_the_outcome_can_be_known(new_trial, service, tmp_path):
    trial = new_trial(FACTORIAL)
    assert "'other'" in expect(trial.randomize("P0", domains=["other"]), 422)["detail"]
    first = [expect(trial.randomize(f"P{each}", domains=[ANTIVIRAL]), 201) for each in range(4)]
    assert list(arms(expect(trial.randomize("P0"), 200))) == [ANTIVIRAL]
    both = expect(trial.randomize("P0", domains=[STEROID, ANTIVIRAL], factors={}), 201)
    assert [row["number"] for row in both["assignments"]] == [1, 5]
    assert expect(trial.randomize("P0", domains=[ANTIVIRAL]), 200) == first[0]
    person = people(service)[0]
    assert (person.others, person.later, len(person.offered)) == ((arms(both)[STEROID],),) * 2 + (4,)

    trial.report({"participant": "P1", "value": 1})
    expect(trial.post("site", "/withdrawals", WHY | {"participant": "P2", "of": "treatment"}), 201)
    for participant, cause in [("P1", "too late"), ("P2", "withdrawn")]:
        assert cause in expect(trial.randomize(participant, domains=[STEROID]), 409)["detail"]
    expect(trial.post("statistician", "/clock", {"advance_days": 28}), 200)
    assert "too late" in expect(trial.randomize("P3", domains=[STEROID]), 409)["detail"]
    verified(download(trial, tmp_path))


@one_database
def test_a_participant_enters_the_domains_of_their_site_that_are_open_to_them(new_trial, tmp_path):
    durations = [{"id": "zzshort", "domain": DURATION, "control": True}, {"id": "zzlong", "domain": DURATION}]
    trial = new_trial(FACTORIAL | {"arms": ARMS + durations, "nested": {DURATION: ["zzsteroid"]}})
    regimens = [arms(expect(trial.randomize(f"P{each}"), 201)) for each in range(12)]
    assert {(each[STEROID], DURATION in each) for each in regimens} == {("zzsteroid", True), ("zzno_steroid", False)}

    terms = WHY | {"status": "open"}
    expect(trial.post("coordinator", "/sites/south/recruitment", terms | {"domains": ["other"]}), 422)
    expect(trial.post("coordinator", "/sites/south/recruitment", terms | {"domains": [ANTIVIRAL]}), 200)
    assert expect(trial.post("coordinator", "/sites/south/recruitment", terms), 200)["domains"] == [ANTIVIRAL]
    assert "does not take part" in expect(trial.randomize("S", role="south", domains=[STEROID]), 409)["detail"]
    assert list(arms(expect(trial.randomize("S", role="south"), 201))) == [ANTIVIRAL]

    expect(trial.post("dsmb", "/pauses", WHY | {"arm": "zzantiviral"}), 201)
    assert ANTIVIRAL not in arms(expect(trial.randomize("Q"), 201))
    expect(trial.randomize("T", role="south"), 409)
    verified(download(trial, tmp_path))


@one_database
def test_an_amendment_adds_a_domain_site_by_site_with_its_kits_and_envelopes(new_trial, service, work, tmp_path):
    blind = FACTORIAL | {"blinding": "double"}
    trial, names = new_trial(blind | {"arms": ARMS[:2]}, activate=False), [arm["id"] for arm in ARMS]
    for site in ("north", "south"):
        trial.supply(6, site, names[:2])
    expect(trial.post("statistician", "/activate"), 200)
    trial.enrol(1)
    expect(amend(trial, blind), 201)
    expect(release(trial, "north"), 200)
    lot = {"lot": "Mixed", "expires_on": "2099-01-01", "counts": {"zzsteroid": 1, "zzantiviral": 1}}
    assert "would tell the arm" in expect(trial.post("statistician", "/kits", lot), 422)["detail"]
    trial.supply(6, "north", names[2:])
    assert "assignments" not in expect(trial.randomize("S", role="south"), 201)
    expect(trial.randomize("S", role="south", domains=[ANTIVIRAL]), 422)
    answers = [expect(trial.randomize("Q"), 201), expect(trial.randomize("P0", domains=[ANTIVIRAL]), 201)]
    assert "zz" not in str(answers)
    kits = [trial.kits[row["kit"]] for answer in answers for row in answer["assignments"]]
    assert kits == [row["arm"] for row in trial.read("/allocations", after=2)["items"]]

    expect(trial.post("statistician", "/envelopes", {"site": "north", "count": 1}), 422)
    entry = WHY | {"participant": "Paper", "site": "north", "factors": {"severity": "severe"}}
    entry["randomized_at"] = service.sources.now().isoformat()
    for number, domain in enumerate([STEROID, ANTIVIRAL], 1):
        expect(trial.post("statistician", "/envelopes", {"site": "north", "count": 1, "domain": domain}), 201)
        expect(trial.post("investigator", "/allocations/entries", entry | {"envelope": number}), 201)
    revealed = expect(trial.post("investigator", "/emergency-unblindings", WHY | {"participant": "Paper"}), 201)
    assert list(arms(revealed)) == [STEROID, ANTIVIRAL]
    assert preview(trial, work)["participants"] == 4
    verified(download(trial, tmp_path))


def test_a_second_line_never_repeats_the_backbone_and_counts_survival_anew(new_trial, work, tmp_path):
    trial = new_trial(LINES)

    def randomize(participant, previous="none", **more):
        return trial.randomize(participant, **{"factors": {"previous": previous}} | more)

    first = [expect(randomize(f"P{each}"), 201)["arm"] for each in range(10)]
    expect(trial.post("statistician", "/clock", {"advance_days": 100}), 200)
    other = "zzff" if first[0].startswith("zzga") else "zzga"
    assert expect(randomize("P0", other, line=2), 422)["errors"][0]["field"] == "factors.previous"
    second = [expect(randomize(f"P{each}", line=2), 201) for each in range(10)]
    assert all(answer["arm"][:4] != arm[:4] for answer, arm in zip(second, first, strict=True))
    assert expect(trial.randomize("P4", factors={"line": "second"}), 200)["arm"] == second[4]["arm"]
    assert expect(randomize("P4"), 200)["arm"] == first[4]
    assert "zz" not in trial.get("coordinator", "/allocations").text
    for body in ({"line": 3}, {"line": 1, "factors": {"line": "second", "previous": "none"}}):
        assert expect(randomize("Q", **body), 422)["errors"][0]["field"] == "line"
    assert expect(randomize("Q", "zzga", line=2), 201)["arm"].startswith("zzff")
    assert "at line 2" in expect(randomize("Q"), 409)["detail"]

    expect(randomize("R"), 201)
    expect(trial.post("statistician", "/clock", {"advance_days": 50}), 200)
    trial.report({"participant": "P0", "value": {"days": 130, "event": True}})
    exposure = {row["arm"]: row["exposure"] for row in preview(trial, work)["counts"] if row["exposure"]}
    assert exposure == pytest.approx({first[0]: 130, second[0]["arm"]: 30})
    trial.report({"participant": "R", "value": {"days": 20, "event": True}})
    assert "too late" in expect(randomize("R", line=2), 409)["detail"]
    verified(download(trial, tmp_path))


@one_database
def test_a_limit_in_a_population_counts_those_randomized_before_it_was_set(new_trial, tmp_path):
    trial = new_trial(design(**FIXED))
    trial.enrol(9, "severe")
    limit = [*trial.arms.values()].count(GOOD) + 1
    limited = [{"id": CONTROL, "control": True}, {"id": GOOD, "max_participants": {"ill": limit}}, {"id": POOR}]
    expect(amend(trial, design(arms=limited, populations={"ill": "severity == 'severe'"}, **FIXED)), 201)
    verified(download(trial, tmp_path))
    trial.enrol(20, "severe")
    assert [*trial.arms.values()].count(GOOD) == limit > 1
    trial.enrol(1)
    assert GOOD in trial.read("/allocations")["items"][-1]["probabilities"]
    verified(download(trial, tmp_path))


@one_database
def test_an_arms_closure_is_announced_only_when_its_follow_up_has_ended(new_trial, work, tmp_path):
    staged = [{"id": CONTROL, "control": True}, {"id": GOOD}, {"id": POOR, "offered_to": 9}]
    trial = new_trial(FACTORIAL | {"arms": staged, "looks": {"count": "calendar", "every": 20}})
    trial.play(9)
    for announced in ([], [POOR]):
        expect(trial.post("statistician", "/clock", {"advance_days": 21}), 200)
        work()
        assert expect(trial.get("site"), 200)["announced"] == announced
    verified(download(trial, tmp_path))
