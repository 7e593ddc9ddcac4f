"""E-mail and webhooks, to real servers."""

import hmac
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.conduct.delivery import send_due
from app.infra.settings import Settings
from tests.api.client import design, expect
from tests.api.people import LiveTrial, Person, bearer
from tests.api.receivers import mail_server, webhook_server

WHY = {"reason": "A death on zzpoor"}


@pytest.fixture
def mailbox():
    with mail_server() as server:
        yield server


@pytest.fixture
def hook():
    with webhook_server() as server:
        yield server


@pytest.fixture
def settings(tmp_path, mailbox, hook):
    addresses = {"mail_to": "example.org", "alerts_to": "security@example.net", "webhook_urls": hook.url}
    return Settings(data_dir=tmp_path, **mailbox.settings, **addresses)


def test_an_invitation_goes_to_its_person_and_not_to_the_administrator(http, admin, service, mailbox):
    def invite(email):
        return expect(http.post("/api/v1/accounts", json={"email": email, "name": "A"}, headers=bearer(admin)), 201)

    assert invite("ada@example.org")["invitation"] is None
    assert invite("bo@example.com")["invitation"]  # The operator has not listed this domain.
    send_due(service)
    [message] = mailbox.messages
    body = {"invitation": re.search(r"eqi_\S+", message.get_content())[0]}
    assert expect(http.post("/api/v1/invitations/open", json=body), 200)["email"] == message["To"] == "ada@example.org"


def test_a_lock_out_is_reported_to_the_person_the_administrators_and_the_security_address(
    http, admin, service, mailbox
):
    Person(http, service, admin, "boss", administrator=True)
    ada = Person(http, service, admin, "ada")
    for _ in range(5):
        expect(ada.try_log_in(code="wrong"), 401)
    send_due(service)
    assert mailbox.readers("is locked") == ["ada", "boss", "security"]


def test_each_event_goes_to_its_audience_and_an_analysis_only_to_the_unblinded(
    http, admin, service, work, mailbox, hook
):
    trial = LiveTrial(http, admin, design(), service, roles=("dsmb", "coordinator", "investigator", "site"))
    expect(trial.post("admin", "/webhooks", {"url": hook.url}), 201)
    trial.hire("waiting", "dsmb", approve=False)
    trial.play(60)
    work()
    expect(trial.sign("investigator", "/emergency-unblindings", {"participant": "P0"} | WHY), 201)
    expect(trial.post("dsmb", "/pauses", {"arm": "zzpoor"} | WHY), 201)
    expect(trial.post("site", "/disclosures", {"who": "X", "participant": "Nobody", "circumstances": "X"}), 404)
    send_due(service)
    assert mailbox.readers("An analysis has ended") == ["dsmb.t1", "statistician.t1"]
    assert mailbox.readers("in an emergency") == ["coordinator.t1", "dsmb.t1", "statistician.t1"]
    assert len(mailbox.readers("activated")) == 6
    assert mailbox.readers("pause") == mailbox.readers("accidental") == []
    assert [json.loads(body)["event"] for _, _, body in hook.calls] == ["role.requested", "participant.unblinded"]
    assert not re.search("zzpoor|A death", str([each.as_string() for each in mailbox.messages]) + str(hook.calls))
    assert "analysis" not in trial.get("admin", "/notices").text


def test_a_webhook_is_signed_and_retried_and_follows_no_redirect(trial, service, hook):
    expect(trial.post("admin", "/webhooks", {"url": hook.url + "/unlisted"}), 422)
    secret = expect(trial.post("admin", "/webhooks", {"url": hook.url}), 201)["secret"]
    expect(trial.post("dsmb", "/pauses", WHY), 201)
    for status, minutes, calls in ((500, 0, 1), (500, 0.9, 1), (307, 0.1, 2), (204, 2, 3), (204, 600, 3)):
        hook.status = status
        service.sources.now.time += timedelta(minutes=minutes)
        send_due(service)
        assert len(hook.calls) == calls
    assert len({(path, headers["Equipoise-Id"], body) for path, headers, body in hook.calls}) == 1
    _, headers, body = hook.calls[-1]
    signed = f"{headers['Equipoise-Id']}.{headers['Equipoise-Time']}.".encode() + body
    assert headers["Equipoise-Signature"] == hmac.new(secret.encode(), signed, "sha256").hexdigest()
    assert json.loads(body).items() >= {"event": "trial.paused", "trial": "t1", "test": True}.items()
    [notice] = expect(trial.get("admin", "/notices"), 200)["items"]
    assert (notice["attempts"], notice["due"], notice["error"]) == (3, None, None)
    assert secret not in trial.get("dsmb", "/audit").text


def test_a_removed_webhook_is_not_called_for_what_was_queued(trial, service, hook):
    entry = expect(trial.post("admin", "/webhooks", {"url": hook.url}), 201)["entry"]
    expect(trial.post("dsmb", "/pauses", WHY), 201)
    expect(trial.post("admin", f"/webhooks/{entry}/remove", WHY), 200)
    send_due(service)
    assert hook.calls == []


def test_mail_that_was_refused_is_sent_later_and_once_by_several_workers(http, admin, service, mailbox):
    Person(http, service, admin, "ada")
    mailbox.answer = "451 Try later"
    send_due(service)
    assert expect(http.get("/api/v1/notices", headers=bearer(admin)), 200)["items"][0]["error"] == "SMTPDataError"
    mailbox.answer = "250 OK"
    service.sources.now.time += timedelta(minutes=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send_due, [service] * 4))
    assert mailbox.readers("invitation") == ["ada"]
