"""Every route against every role. tests/api/routes.py says what a new route must declare."""

import logging
import re

import jsonschema
import pytest
from sqlalchemy import select

from app.api.calls import Public
from app.conduct.roles import AT_A_SITE, Role
from app.conduct.tables import metadata
from app.infra.logs import JsonFormatter
from tests.api.client import GOOD, design, expect
from tests.api.fixtures import one_database
from tests.api.people import LiveTrial, bearer
from tests.api.routes import routes, undeclared

RESULTS = {"statistician", "dsmb"}
# Written out, so that a slip in the table of permissions cannot pass. A new route need not be added.
FIXED = {
    "POST /trials": {"admin"},
    "POST /accounts": {"admin"},
    "POST /sites": {"admin"},
    "POST /tokens": {"admin"},
    "POST /roles": {"admin"},
    "POST /roles/{grant}/approve": RESULTS | {"coordinator"},
    "POST /activate": {"statistician"},
    "POST /amendments": {"statistician"},
    "POST /kits": {"statistician"},
    "POST /envelopes": {"statistician"},
    "POST /allocations": {"site", "investigator"},
    "POST /emergency-unblindings": {"investigator"},
    "POST /outcomes": {"edc"},
    "POST /analyses": {"statistician"},
    "POST /analyses/{analysis}/approve": RESULTS,
    "POST /lock": {"statistician", "coordinator"},
    "POST /unblind": {"statistician"},
    "GET /allocations": set(Role) - {"admin", "edc"},
    "GET /outcomes": RESULTS,
    "GET /analyses": RESULTS,
    "GET /analyses/{analysis}": RESULTS,
    "GET /probabilities": RESULTS,
    "GET /alerts": RESULTS,
    "GET /views": RESULTS,
    "GET /audit/verification": RESULTS | {"auditor"},
    "GET /export": RESULTS | {"auditor"},
}
TURNED_AWAY = "This needs the role|This token is for the trial|You have no role here"


def guarded(http):
    return [each for each in routes(http) if getattr(each.rule, "permission", None)]


@one_database
def test_every_route_declares_who_may_call_it(http):
    assert undeclared(http) == [], "Give each a `Call` from `allow`, `logged_in` or `public` (app/api/calls.py)."
    declared = {each.name: each.roles for each in routes(http) if each.path.startswith("/api/")}
    assert {name: declared[name] for name in FIXED} == FIXED

    http.app.get("/forgotten", include_in_schema=False)(lambda: None)
    assert undeclared(http) == ["GET /forgotten"]


@one_database
def test_an_auditor_changes_no_data_and_an_edc_only_sends_it(http):
    def writes(role):
        return {each.name for each in guarded(http) if role in each.roles and re.match("/api/", each.path)} - reads

    reads = {each.name for each in routes(http) if each.method == "GET"}
    assert writes("auditor") == {"POST /audit/comparison", "POST /disclosures", "POST /training"}
    assert all(re.search("outcomes|imports|mappings|redcap|training", name) for name in writes("edc"))


@one_database
@pytest.mark.parametrize("callers", ["tokens", "people"])
def test_every_route_admits_exactly_its_roles_and_answers_by_its_schema(callers, new_trial, http, admin, service, work):
    trial = new_trial() if callers == "tokens" else LiveTrial(http, admin, design(), service)
    trial.play(60)
    work()
    document = http.get("/openapi.json").json()
    for route in routes(http):
        if route.rule and not isinstance(route.rule, Public):
            for stranger in [None, bearer("eq_unknown")] if callers == "tokens" else [bearer("eqs_unknown")]:
                assert route.call(http, stranger).status_code in (401, 303), route.name
    for route in (each for each in guarded(http) if callers == "people" or not each.is_page):
        operation = document["paths"].get(route.path, {}).get(route.method.lower())
        for role in Role:
            response = route.call(http, trial.headers(role))
            turned_away = response.status_code == 403 and re.search(TURNED_AWAY, response.text)
            assert bool(turned_away) == (role not in route.roles), (route.name, role, response.text)
            assert response.status_code != 401, (route.name, role)
            if operation and callers == "tokens":
                assert set(operation["security"][0]["token"]) == route.roles
                check_schema(response, operation, document["components"])


def check_schema(response, operation, components):
    kind = response.headers["content-type"].partition(";")[0]
    content = operation["responses"].get(str(response.status_code), operation["responses"]["default"])["content"]
    if kind.endswith("json") and (schema := content[kind].get("schema")):
        jsonschema.Draft202012Validator(schema | {"components": components}).validate(response.json())
        assert response.json().get("test") or "/t1" not in response.url.path


@one_database
def test_no_route_admits_a_role_from_another_trial(trial, http, admin, service):
    other = LiveTrial(http, admin, design(), service, name="t2", roles=())
    for route in guarded(http):
        assert route.call(http, other.headers("statistician")).status_code == 403, route.name
        assert route.call(http, other.headers("edc")).status_code == 403, route.name
        assert route.call(http, trial.headers("site"), trial="t2").status_code == 403, route.name


@one_database
def test_no_route_shows_a_site_the_participants_of_another(new_trial, http):
    trial = new_trial(design(blinding="double"), activate=False)
    trial.supply(3, "north")
    expect(trial.post("statistician", "/activate"), 200)
    kit = expect(trial.randomize("Pnorth"), 201)["kit"]
    about = {"participant": "Pnorth", "reason": "A test"}
    expect(trial.post("site", "/errors", about), 201)
    for role in AT_A_SITE:
        trial.tokens["other"] = trial.grant(role, "south")["token"]
        for route in guarded(http):
            response = route.call(http, trial.headers("other"), participant="Pnorth")
            assert response.is_error or not re.search(f"Pnorth|{kit}", response.text), (route.name, role)
        for path, more in (
            ("/errors", {}),
            ("/withdrawals", {"of": "data"}),
            ("/factor-corrections", {"factors": {"severity": "severe"}}),
            ("/kits/replacements", {"after": kit}),
            ("/emergency-unblindings", {}),
        ):
            assert trial.post("other", path, about | more).status_code in (403, 404), (path, role)


def test_a_token_is_stored_as_a_hash_and_fails_once_revoked(trial, service):
    expect(trial.http.get("/api/v1/trials/t3", headers=trial.headers("admin")), 404)
    granted = trial.grant("dsmb")
    trial.tokens["guest"] = granted["token"]
    expect(trial.get("guest", "/probabilities"), 200)
    assert expect(trial.post("admin", f"/tokens/{granted['id']}/revoke", {"reason": "Left"}), 200)["revoked_at"]
    expect(trial.get("guest", "/probabilities"), 401)
    with service.database.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert not any(token in stored for token in trial.tokens.values())
    assert trial.read("/audit/verification")["intact"]


def test_a_logged_error_leaves_its_text_out(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    try:
        {}[GOOD]
    except KeyError:
        logging.getLogger("app").exception("failed")
    assert '"error":"KeyError"' in caplog.text
    assert GOOD not in caplog.text
