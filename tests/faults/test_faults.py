"""One fault of each kind on each deployment. `python -m benchmarks.faults` inflicts 200."""

import pytest
from sqlalchemy import Connection
from sqlalchemy.exc import InternalError

from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.faults import harness
from tests.faults.faults import EMBEDDED, PRODUCTION


def test_embedded(tmp_path):
    found = harness.run(tmp_path, production=False, size=len(EMBEDDED), seed=1)
    assert found["unanswered"] > 0
    assert found["looks"] > 0


@pytest.mark.usefixtures("postgres", "redis_server")  # For their programs.
def test_production(tmp_path):
    found = harness.run(tmp_path, production=True, size=len(PRODUCTION), seed=1)
    assert min(found["unanswered"], found["answered 503"], found["looks"]) > 0


@one_database
def test_the_comparison_finds_a_write_that_is_lost_changed_or_doubled(trial):
    answers = {who: expect(trial.randomize(who), 201) for who in ("A", "B")}
    trial.report({"participant": "A", "value": 0}, {"participant": "A", "value": 1})
    harness.check_writes(trial, answers, {"A": [0, 1]})
    for told, values in (
        (answers | {"C": answers["B"] | {"participant": "C", "number": 3}}, {"A": [0, 1]}),
        (answers | {"B": answers["B"] | {"arm": "another"}}, {"A": [0, 1]}),
        ({"A": answers["A"]}, {"A": [0, 1]}),
        (answers, {"A": [0]}),
        (answers, {"A": [0, 1], "B": [0]}),
    ):
        with pytest.raises(AssertionError):
            harness.check_writes(trial, told, values)


@one_database
def test_a_database_that_panics_is_answered_as_one_that_is_away(trial, monkeypatch):
    def panic(_):
        raise InternalError("COMMIT", None, OSError("could not write to log file"))

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "commit", panic)
        expect(trial.randomize("A"), 503)
    assert expect(trial.randomize("A"), 201)["number"] == 1
