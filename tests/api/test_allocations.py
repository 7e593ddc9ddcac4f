import hashlib
import hmac
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import DBAPIError

from app.api.routing import MAX_BODY_BYTES
from app.conduct.service import hmac_draw
from app.infra.database import Database
from tests.api.client import ARMS, CONTROL, GOOD, POOR, design, expect
from tests.api.fixtures import one_database


def test_a_repeat_gets_the_same_answer_and_other_details_conflict(trial):
    first = expect(trial.randomize("A"), 201)
    assert first.keys() == {"participant", "number", "randomized_at", "local_time", "arm", "test"}
    assert expect(trial.randomize("A"), 200) == expect(trial.randomize(" A "), 200) == first
    assert "severity" in expect(trial.randomize("A", "severe"), 409)["detail"]
    assert "another site" in expect(trial.randomize("A", role="south"), 409)["detail"]
    assert expect(trial.randomize("B"), 201)["number"] == 2


def test_parallel_participants_get_one_number_each_and_parallel_retries_one_allocation(trial):
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(trial.randomize, [f"P{each}" for each in range(50)]))
        retries = list(pool.map(trial.randomize, ["again"] * 50))
    assert sorted(expect(answer, 201)["number"] for answer in answers) == list(range(1, 51))
    assert Counter(answer.status_code for answer in retries) == {201: 1, 200: 49}
    assert len({answer.text for answer in retries}) == 1
    assert trial.read("/audit/verification")["intact"]


def test_bad_input_names_its_cause_and_uses_no_number(trial):
    good = {"participant": "A", "factors": {"severity": "severe"}}
    cases = [
        (json.dumps(good | change), cause)
        for change, cause in [
            ({"factors": {"severity": "mild"}}, "mild"),
            ({"factors": {}}, "severity"),
            ({"factors": {"severity": "severe", "age": 3}}, "age"),
            ({"factors": {"severity": float("nan")}}, "severity"),
            ({"factors": {"severity": "\ud800"}}, "severity"),
            ({"participant": " "}, "participant"),
            ({"participant": "A\u200b"}, "invisible"),
            ({"participant": "A\x00"}, "participant"),
            ({"participant": "\ud800"}, "participant"),
            ({"participant": ["A"]}, "participant"),
            ({"domains": ["steroids"]}, "steroids"),
            ({"line": 2}, "line"),
            ({"arm": GOOD}, "arm"),
            ({"draw": 0.5}, "draw"),
        ]
    ]
    cases += [("{", "not valid JSON"), ('{"participant": "A", "participant": "B"}', "repeated"), ("[" * 10**5, "deep")]
    for body, cause in cases:
        response = trial.http.post(f"{trial.path}/allocations", content=body, headers=trial.headers("site"))
        assert response.headers["content-type"] == "application/problem+json"
        assert cause in expect(response, 422)["detail"]
    for body in (b" " * (MAX_BODY_BYTES + 1), iter([b" " * MAX_BODY_BYTES, b" "])):
        response = trial.http.post(f"{trial.path}/allocations", content=body, headers=trial.headers("site"))
        assert "16 MiB" in expect(response, 413)["detail"]
    answer = expect(trial.randomize("A", domains=["main"], line=1), 201)
    assert answer["assignments"] == [{"domain": "main", "line": 1, "number": 1, "arm": answer["arm"]}]


def test_steps_out_of_order_are_refused(new_trial):
    trial = new_trial(design(max_participants=61), activate=False)
    assert "activated" in expect(trial.randomize("A"), 409)["detail"]
    expect(trial.post("edc", "/outcomes", {"outcomes": []}), 409)
    expect(trial.post("statistician", "/analyses"), 409)
    expect(trial.get("statistician", "/probabilities"), 409)
    expect(trial.post("statistician", "/activate"), 200)
    expect(trial.post("statistician", "/activate"), 409)
    trial.enrol(61)
    assert "closed" in expect(trial.randomize("late"), 409)["detail"]
    assert trial.read()["status"] == "closed"
    assert expect(trial.randomize("P60"), 200)["number"] == 61


@one_database
def test_a_double_blind_trial_needs_a_kit_list(new_trial):
    trial = new_trial(design(blinding="double"), activate=False)
    assert "kit list" in expect(trial.post("statistician", "/activate"), 409)["detail"]


@one_database
def test_bad_set_up_is_named(trial, admin):
    def create(**body):
        body = {"id": "t2", "mode": "test", "design": design()} | body
        return trial.http.post("/api/v1/trials", json=body, headers=trial.headers("admin"))

    expect(create(id="t1"), 409)
    assert "id" in expect(create(id="../x"), 422)["detail"]
    assert expect(create(design=design(review="maybe")), 422)["errors"][0]["field"] == "design.review"
    assert "time_zone" in expect(trial.post("admin", "/sites", {"id": "east", "time_zone": "Mars"}), 422)["detail"]
    expect(trial.post("admin", "/sites", {"id": "north", "time_zone": "UTC"}), 409)
    for role, site in (("site", None), ("site", "nowhere"), ("edc", "north")):
        assert (
            "site" in expect(trial.post("admin", "/tokens", {"name": "x", "role": role, "site": site}), 422)["detail"]
        )


def test_blocks_balance_each_stratum_across_a_release(new_trial, work):
    trial = new_trial(design(allocation={"kind": "blocks", "sizes": [6], "strata": ["severity"]}))
    trial.play(61)
    work()
    trial.enrol(5)
    severe = trial.enrol(12, "severe")
    assert Counter(trial.arms[each] for each in severe) == dict.fromkeys(ARMS, 4)
    assert Counter(trial.arms.values()) == dict.fromkeys(ARMS, 26)


@one_database
def test_an_allocation_records_what_was_on_offer(new_trial):
    arms = [{"id": CONTROL, "control": True}, {"id": GOOD}, {"id": POOR, "eligible": "severity == 'severe'"}]
    trial = new_trial(design(arms=arms))
    trial.enrol(1)
    trial.enrol(1, "severe")
    moderate, severe = trial.read("/allocations")["items"]
    assert moderate["probabilities"] == {CONTROL: 0.5, GOOD: 0.5}
    assert severe["probabilities"] == pytest.approx(dict.fromkeys(ARMS, 1 / 3))
    assert (moderate["release"], moderate["design_version"], moderate["site"]) == (0, 1, "north")


def test_a_draw_follows_the_documented_formula():
    digest = hmac.new(b"secret", b"7:main:arm", hashlib.sha256).hexdigest()
    assert hmac_draw(b"secret", 7, "main", "arm") == (int(digest[:16], 16) >> 11) / 2**53


def test_listings_page_through_everything_once(trial):
    trial.enrol(7)
    first = trial.read("/allocations", limit=4)
    second = trial.read("/allocations", limit=3, after=first["next"])
    assert [row["number"] for row in first["items"] + second["items"]] == list(range(1, 8))
    assert second["next"] is None
    assert trial.read("/sites", limit=1)["next"] == "north"


def test_a_change_fails_with_its_audit_entry(trial, service):
    counter = trial.read("/audit/verification")["entries"]
    with service.database.write() as connection:
        connection.exec_driver_sql(f"INSERT INTO audit VALUES ('t1', {counter + 1}, '', '', '', '', '')")
    with pytest.raises(DBAPIError):
        trial.randomize("A")
    assert trial.read("/allocations")["items"] == []


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_after_the_database_drops_its_connections_one_retry_succeeds(trial, settings):
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(trial.randomize, "ABCDE"))
    other = Database(settings.database)
    with other.read() as connection:
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    other.engine.dispose()
    assert "again" in expect(trial.randomize("F"), 503)["detail"]
    assert expect(trial.randomize("F"), 201)["number"] == 6
