"""Invitations, log-in, lock-out, expiry and sessions."""

import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from app.conduct.credentials import code_step
from app.conduct.tables import metadata
from tests.api.client import expect
from tests.api.fixtures import one_database
from tests.api.people import PASSWORD, Person, bearer

WHY = {"reason": "Yearly review"}


@pytest.fixture
def ada(http, service, admin):
    return Person(http, service, admin, "ada")


@pytest.fixture
def root(http, admin):
    def call(path, body=None, **query):
        return http.request("POST" if body else "GET", f"/api/v1{path}", json=body, params=query, headers=bearer(admin))

    return call


def actions(root, **search):
    return [each["action"] for each in expect(root("/access-log", **search), 200)["items"]]


def test_an_invitation_works_once_and_no_secret_is_stored_readably(http, root, service, ada):
    assert expect(ada.me(), 200)["status"] == "active"
    expect(root("/accounts", {"email": " ADA@Example.org ", "name": "Another Ada"}), 409)
    invitation = expect(root(f"/accounts/{ada.email}/reset", WHY), 200)["invitation"]
    expect(ada.me(), 401)
    expect(ada.try_log_in(), 401)
    ada.accept(invitation)
    expect(http.post("/api/v1/invitations/open", json={"invitation": invitation}), 401)

    with service.database.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (PASSWORD, invitation, ada.token, ada.totp.secret))
    assert actions(root, action="account") == [
        "account.invited",
        "account.accepted",
        "account.reset",
        "account.accepted",
    ]


@one_database
def test_an_invitation_needs_a_long_password_and_the_right_code_and_goes_out_of_date(http, root, service):
    body = {"invitation": expect(root("/accounts", {"email": "bo@example.org", "name": "Bo"}), 201)["invitation"]}

    def accept(password):
        return http.post("/api/v1/invitations/accept", json=body | {"password": password, "code": "no code"})

    expect(accept(PASSWORD), 409)
    expect(http.post("/api/v1/invitations/open", json=body), 200)
    assert expect(accept("hunter2"), 422)["errors"][0]["field"] == "password"
    assert "hunter2" not in accept("hunter2").text
    assert expect(accept(PASSWORD), 422)["errors"][0]["field"] == "code"
    service.sources.now.time += timedelta(days=7)
    expect(accept(PASSWORD), 401)
    for email in ("bo", "bo@example.org\nBcc: x@example.org", "a@b, c@d"):
        assert expect(root("/accounts", {"email": email, "name": "Bo"}), 422)["errors"][0]["field"] == "email"


@one_database
@pytest.mark.parametrize(("time", "code"), [(59, "287082"), (1111111109, "081804"), (2000000000, "279037")])
def test_codes_are_those_of_rfc_6238(service, time, code):
    """The last six digits of the SHA-1 rows in its appendix B."""
    account = {"authenticator": service.key.encrypt(base64.b32encode(b"12345678901234567890")), "code_step": 0}
    found = [code_step(service, account, code, datetime.fromtimestamp(time + late, UTC)) for late in (0, 30, 60)]
    assert found == [time // 30, time // 30, None]


@one_database
def test_log_in_needs_both_factors_and_a_refusal_does_not_say_which_was_wrong(http, ada):
    used = ada.code()
    expect(ada.try_log_in(code=f"{used[:3]} {used[3:]}", email=ada.email.upper()), 201)
    refusals = [
        ada.try_log_in(**wrong)
        for wrong in ({"code": used}, {"code": ""}, {"password": "wrong"}, {"email": "nobody@example.org"})
    ]
    assert {(each.status_code, each.text) for each in refusals} == {(401, refusals[0].text)}
    expect(http.post("/api/v1/sessions", json={"email": ada.email, "password": PASSWORD}), 422)


def test_guesses_sent_together_get_five_tries_and_then_lock_the_account(http, root, service, ada):
    guess = {"email": ada.email, "password": PASSWORD, "code": "000000"}
    with ThreadPoolExecutor(8) as pool:
        assert {
            each.status_code for each in pool.map(lambda _: http.post("/api/v1/sessions", json=guess), range(8))
        } == {401}
    assert actions(root)[-6:] == ["credentials.refused"] * 5 + ["account.locked"]
    assert expect(root("/accounts"), 200)["items"][0]["status"] == "locked"
    expect(ada.try_log_in(), 401)
    service.sources.now.time += timedelta(minutes=15)
    ada.log_in()


@one_database
def test_a_stranger_cannot_lock_an_account_or_stop_its_owner_signing(http, root, ada):
    for _ in range(12):
        expect(http.post("/api/v1/sessions", json={"email": ada.email, "password": "wrong", "code": "000000"}), 401)
    assert actions(root)[-12:] == ["credentials.refused"] * 12
    change = {"password": PASSWORD, "new_password": PASSWORD}
    expect(http.post("/api/v1/me/password", json=change, headers=bearer(ada.token)), 200)
    ada.log_in()


@one_database
def test_a_wrong_password_uses_up_a_right_code(ada):
    code = ada.code()
    expect(ada.try_log_in(password="wrong", code=code), 401)
    expect(ada.try_log_in(code=code), 401)
    ada.log_in()


@one_database
def test_a_session_ends_when_idle_when_old_and_at_log_out(http, service, ada):
    def after(minutes):
        service.sources.now.time += timedelta(minutes=minutes)
        return ada.me().status_code

    assert [after(14), after(14), after(15)] == [200, 200, 401]
    ada.log_in()
    assert [after(14) for _ in range(52)] == [200] * 51 + [401]  # 12 hours.
    ada.log_in()
    expect(http.post("/api/v1/me/log-out", headers=bearer(ada.token)), 200)
    assert after(0) == 401


@one_database
def test_a_new_password_needs_the_old_one_and_ends_other_sessions(http, ada):
    elsewhere, new = ada.token, "un caf\u00e9 tr\u00e8s long"
    ada.log_in()
    for old, status in (("wrong", 403), (PASSWORD, 200)):
        change = {"password": old, "new_password": new}
        expect(http.post("/api/v1/me/password", json=change, headers=bearer(ada.token)), status)
    expect(ada.me(), 200)
    expect(http.get("/api/v1/me", headers=bearer(elsewhere)), 401)
    expect(ada.try_log_in(), 401)
    expect(ada.try_log_in(password="un cafe\u0301 tre\u0300s long"), 201)


@one_database
def test_an_account_expires_unless_renewed_and_can_be_disabled_at_once(root, service, ada):
    service.sources.now.time += timedelta(days=366)
    expect(ada.try_log_in(), 401)
    expect(root(f"/accounts/{ada.email}/expiry", WHY | {"valid_days": 30}), 200)
    ada.log_in()
    assert expect(root(f"/accounts/{ada.email}/expiry", WHY | {"valid_days": 0}), 200)["status"] == "expired"
    expect(ada.me(), 401)
    assert actions(root, actor="root", since="2030-06-01T00:00:00Z") == ["account.renewed", "account.disabled"]
