"""Requests without a valid token are limited by address, and nobody who has one pays for them."""

from types import SimpleNamespace
from unittest.mock import patch

from sqlalchemy.exc import OperationalError

from app.api import strangers
from tests.api.client import expect
from tests.api.fixtures import TestClient
from tests.api.people import Person, bearer
from tests.limits.caps import names_its_figure


def test_made_up_tokens_and_log_ins_are_limited_and_valid_callers_at_that_address_are_not(
    http, admin, service, trial, monkeypatch
):
    ada, clock = Person(http, service, admin, "ada"), SimpleNamespace(monotonic=lambda: 1e12)
    assert names_its_figure("An address's requests a minute without a valid token", f"{strangers.MAX_A_MINUTE:,}")
    monkeypatch.setattr(strangers, "time", clock)
    monkeypatch.setattr(strangers, "MAX_A_MINUTE", 3)
    trial.enrol(4)
    answers = [http.get(trial.path, headers=bearer(f"eq_{number}")) for number in range(4)]
    assert ([each.status_code for each in answers], answers[-1].headers["retry-after"]) == ([401] * 3 + [429], "60")
    expect(http.get(trial.path), 429)
    with patch.object(service.database, "read", side_effect=OperationalError("", None, OSError())):
        expect(trial.randomize("While the database is down"), 503)
    trial.enrol(2)
    expect(ada.me(), 200)
    expect(http.get("/health"), 200)
    expect(TestClient(http.app, client=("192.0.2.1", 1)).get(trial.path), 401)

    ada.log_in()
    wrong = {"email": ada.email, "password": "a guess", "code": "000000"}
    assert [http.post("/api/v1/sessions", json=wrong).status_code for _ in range(3)] == [401, 401, 429]
    clock.monotonic = lambda: 1e12 + 60
    ada.log_in()
