"""The blind, on every route. The arms have marker names. tests/api/routes.py says what a new route must declare."""

import base64
import io
import json
import logging
import re
import sqlite3
import zipfile
from contextlib import closing

import pytest

from app.conduct.roles import AT_A_SITE, SHOWS_NO_RESULTS, UNBLINDED
from app.conduct.service import Sources, open_service
from app.infra.logs import JsonFormatter
from app.infra.settings import Settings
from tests.api import tour
from tests.api.client import ARMS, INFERIOR, POOR, Clock, Trial, design, expect
from tests.api.fixtures import repeatable_draw
from tests.api.people import LiveTrial, queued
from tests.api.routes import BLINDED, routes
from tests.reports.reading import pdf_text

MARKER = re.compile("|".join([*ARMS, "zznewarm", "p_benefit", '"probabilities"']), re.IGNORECASE)
# Routes that admit a blinded role and cannot succeed in the tour, each with the reason or the test that stands in.
ELSEWHERE = {
    "POST /shortages": "In a double-blind trial a blinded role can name no arm.",
    "POST /shortages/{shortage}/end": "The same.",
    "GET /metrics": "It takes no role's token. tests/operations/test_metrics.py stands in.",
    "GET /openapi.json": "It is the same for every trial.",
}
VARYING = re.compile(r'\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+|name="_token" value="\w+"')
# They grow with every entry, whatever it is.
LOGS = re.compile(r"/audit|/export|/who-knew")


@pytest.fixture
def settings(tmp_path):
    mail = {"smtp_url": "smtp://127.0.0.1:1", "mail_from": "trial@example.org", "mail_to": "example.org"}
    return Settings(data_dir=tmp_path, webhook_urls=tour.WEBHOOK, **mail)


@pytest.fixture
def service(settings, admin):
    """With the real broker, whose messages stay in its file."""
    service = open_service(settings, sources=Sources(now=Clock(), draw=repeatable_draw))
    yield service
    service.database.engine.dispose()


def text_of(response):
    content = response.read()
    if response.url.path == "/new-trial":  # It shows an example's design, which has a quantity of this name too.
        content = content.replace(b"p_benefit", b"")
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = b"\n".join(name.encode() + archive.read(name) for name in archive.namelist())
    if content.startswith(b"%PDF"):
        content = pdf_text(content).encode()
    return f"{response.headers.multi_items()}\n{content.decode(errors='replace')}"


def read_everything(trial):
    """Each blinded role's answer from each GET route that admits it."""
    return {
        (route.name, role): route.call(trial.http, trial.headers(role))
        for route in routes(trial.http)
        for role in sorted(route.roles & BLINDED)
        if route.method == "GET" and route.name != "GET /openapi.json"
    }


def shape(value):
    if isinstance(value, dict):
        return {name: shape(each) for name, each in value.items()}
    return sorted({str(shape(each)) for each in value}) if isinstance(value, list) else type(value).__name__


def comparable(answers):
    """All of each answer but the time and the token of a form, and of a log its status and fields."""
    found = {}
    for (name, role), response in answers.items():
        if LOGS.search(name) or name == "GET /health":
            found[name, role] = response.status_code, response.headers["content-type"]
        else:
            found[name, role] = response.status_code, VARYING.sub("", response.text)
    return found


def broker_messages(settings):
    with closing(sqlite3.connect(settings.data_dir / "broker.db")) as broker:
        payloads = [payload for (payload,) in broker.execute("SELECT payload FROM kombu_message")]
    return [payload + base64.b64decode(json.loads(payload)["body"]).decode() for payload in payloads]


def test_no_answer_to_a_blinded_role_and_no_log_notice_or_broker_message_names_an_arm(
    http, admin, service, work, caplog
):
    caplog.set_level(logging.DEBUG, "app")
    caplog.handler.setFormatter(JsonFormatter())
    seen = []
    http.event_hooks["response"].append(seen.append)
    trial = LiveTrial(http, admin, tour.DESIGN, service, activate=False)
    tour.set_up(trial)
    tour.recruit(trial)
    work()
    expect(trial.sign("dsmb", "/analyses/1/approve", tour.TELLING), 200)
    assert trial.table()[POOR] == 0
    tour.intervene(trial)
    tour.report(trial, work)
    rehearsal = Trial(http, admin, tour.DESIGN, name="t2", activate=False)
    tour.pull_from_redcap(rehearsal, work)
    read_everything(trial)
    found = routes(http)
    for route in found:
        for role in route.roles & BLINDED if getattr(route.rule, "permission", None) else ():
            if route.method != "GET":
                route.call(http, trial.headers(role))  # For its refusal's wording.

    unblinded = {each.headers(role)["Authorization"] for each in (trial, rehearsal) for role in UNBLINDED}
    succeeded, marked = set(), set()
    for response in seen:
        if response.request.headers.get("authorization") not in unblinded:
            name = next(route.name for route in found if route.matches(response.request))
            succeeded |= set() if response.is_error else {name}
            marked |= {name} if MARKER.search(text_of(response)) else set()
    assert marked == {"POST /emergency-unblindings"}
    missed = {each.name for each in found if each.roles & BLINDED and not each.is_page} - succeeded - ELSEWHERE.keys()
    assert not missed, "A blinded role may call these, so make each succeed in tests/api/tour.py."

    for route in found:
        if getattr(route.rule, "permission", None) in SHOWS_NO_RESULTS:
            assert not MARKER.search(text_of(route.call(http, trial.headers("dsmb")))), f"{route.name} is not logged"

    assert MARKER.search(text_of(trial.get("dsmb", "/export")))
    logged = "\n".join(line for line in caplog.text.splitlines() if '"httpx' not in line)
    told, sent = "\n".join(queued(service)), "\n".join(broker_messages(service.settings))
    assert '"route":"randomize"' in logged
    assert "unblinded in an emergency" in told
    assert "run_job" in sent
    assert not MARKER.search(logged + told + sent)
    assert not re.search(r"eq[si]?_|\bP1\b|horse", logged)


def test_in_an_open_trial_only_a_site_sees_arms_and_only_its_own(trial, work):
    trial.play(60)
    work()
    marked = {(name, role) for (name, role), each in read_everything(trial).items() if MARKER.search(text_of(each))}
    assert {role for _, role in marked} == AT_A_SITE
    for role in AT_A_SITE:
        trial.tokens[role] = trial.grant(role, "south")["token"]
    assert not [key for key, each in read_everything(trial).items() if MARKER.search(text_of(each))]


@pytest.mark.parametrize("blinding", ["open", "double"])
def test_blinded_answers_are_the_same_before_and_after_a_release_that_closes_an_arm(blinding, new_trial, work):
    trial = new_trial(design(blinding=blinding, review="decisions", rules=[INFERIOR]), activate=False)
    if blinding == "double":
        trial.supply(45, "north")
    expect(trial.post("statistician", "/activate"), 200)
    trial.play(60, tour.HARM)
    first = expect(trial.randomize("Before"), 201)
    before = comparable(read_everything(trial))
    work()
    assert comparable(read_everything(trial)) == before
    expect(trial.post("dsmb", "/analyses/1/approve"), 200)
    assert trial.table()[POOR] == 0
    expect(trial.post("dsmb", f"/arms/{POOR}/lock", tour.TELLING), 200)
    assert comparable(read_everything(trial)) == before
    assert shape(expect(trial.randomize("After"), 201)) == shape(first)

    entries = expect(trial.get("auditor", "/audit", limit=1000), 200)["items"]
    assert not [each for each in entries if re.match("analysis|arm|release", each["action"]) or each["content"]]
    assert len({str(shape(each)) for each in entries if each["action"] == "confidential"}) == 1
    for search in ({"action": "arm"}, {"action": "analysis.approved"}, {"actor": "dsmb"}):
        assert trial.read("/audit", **search)["items"]
        assert expect(trial.get("auditor", "/audit", **search), 200)["items"] == []
