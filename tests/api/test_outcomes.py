import json

from app.conduct.outcomes import CHUNK
from tests.api.client import GOOD, design, expect
from tests.api.fixtures import one_database


def counts(receipt):
    return receipt["accepted"], receipt["unchanged"], len(receipt["rejected"])


def test_one_bad_row_does_not_lose_the_others(trial):
    trial.enrol(3)
    good = {"participant": "P0", "endpoint": "death", "value": 1}
    bad = [
        (good | {"participant": "nobody"}, "nobody"),
        (good | {"endpoint": "pain"}, "pain"),
        (good | {"value": float("nan")}, "0 or 1"),
        (good | {"value": "yes"}, "0 or 1"),
        (good | {"value": 2}, "0 or 1"),
        (good | {"arm": GOOD}, "arm"),
        (good | {"\ud800": 1}, ""),
        (good | {"observed_at": "2029-01-01T10:00:00"}, "timezone"),
        (good | {"recorded_at": "2040-01-01T10:00:00Z"}, "future"),
        (good | {"recorded_at": "0001-01-01T00:00:00+10:00"}, "year"),
        ({"participant": "P0", "endpoint": "death"}, "value"),
        (7, "dictionary"),
    ]
    rows = [
        good | {"participant": "P1", "value": 0},
        *(row for row, _ in bad),
        good | {"participant": "P2", "value": None},
    ]
    body = json.dumps({"outcomes": rows})
    receipt = expect(trial.http.post(f"{trial.path}/outcomes", content=body, headers=trial.headers("edc")), 200)
    assert counts(receipt) == (2, 0, len(bad))
    for index, (rejection, (_, cause)) in enumerate(zip(receipt["rejected"], bad, strict=True), 1):
        assert rejection["index"] == index
        assert cause in rejection["detail"]
    assert [(row["participant"], row["value"]) for row in trial.read("/outcomes")["items"]] == [("P1", 0), ("P2", None)]


def test_a_correction_is_a_new_version_and_an_older_message_changes_nothing(trial):
    def send(value, day, **more):
        return counts(
            trial.report({"participant": "P0", "value": value, "recorded_at": f"2029-06-0{day}T12:00:00+02:00"} | more)
        )

    trial.enrol(1)
    assert send(0, 2) == (1, 0, 0)
    assert send(0, 2) == (0, 1, 0)
    assert send(1, 1) == (0, 0, 1)
    assert send(1, 3, reason="Death certificate") == (1, 0, 0)
    assert send(1, 5) == (0, 1, 0)
    assert send(0, 4) == (0, 0, 1)
    assert [row["value"] for row in trial.read("/outcomes", participant="P0")["items"]] == [0, 1, 1]
    (entry,) = [each for each in trial.read("/audit")["items"] if each["action"] == "outcome.corrected"]
    assert (entry["content"]["old"], entry["content"]["reason"]) == (0, "Death certificate")
    assert entry["actor"].startswith("A edc")
    assert trial.read("/audit/verification")["intact"]


def test_counts_reconcile_across_chunks(trial):
    trial.enrol(1)
    rows = [{"participant": "P0", "value": index // 2 % 2} for index in range(CHUNK + 2)]
    assert counts(trial.report(*rows, {"participant": "nobody", "value": 1})) == (CHUNK // 2 + 1, CHUNK // 2 + 1, 1)


@one_database
def test_another_visit_does_not_overwrite_an_endpoint_that_is_measured_once(trial):
    trial.enrol(1)
    receipt = trial.report(*({"participant": "P0", "value": day % 2, "visit": f"day {day}"} for day in (28, 7)))
    assert counts(receipt) == (1, 0, 1)
    assert "day 28" in receipt["rejected"][0]["detail"]


def test_every_kind_of_value_is_stored_as_sent(new_trial):
    values = {"score": 1e30, "falls": {"count": 0, "exposure": 2.5}, "survival": {"days": 0, "event": 0}}
    kinds = {"death": "binary", "score": "continuous", "falls": "count", "survival": "time_to_event"}
    endpoints = {name: {"type": kind, "better": "lower"} for name, kind in kinds.items()}
    trial = new_trial(design(endpoints=endpoints, follow_up_days=365))
    trial.enrol(1)
    rows = [{"participant": "P0", "endpoint": name, "value": value} for name, value in values.items()]
    assert counts(trial.report(*rows)) == (3, 0, 0)
    assert counts(trial.report(*rows)) == (0, 3, 0)
    assert {row["endpoint"]: row["value"] for row in trial.read("/outcomes")["items"]} == values
