"""Roles in a live trial: the second person, the administrator who cannot get round them, and who knew what."""

from datetime import timedelta

import pytest
from sqlalchemy.exc import OperationalError

from app.conduct import access_log
from app.conduct.roles import AT_A_SITE, Role
from tests.api.client import ARMS, design, expect
from tests.api.fixtures import one_database
from tests.api.people import LiveTrial, Person, bearer
from tests.api.routes import routes

WHY = {"reason": "A test"}


@pytest.fixture
def live(http, admin, service):
    return LiveTrial(http, admin, design(), service, roles=("dsmb", "coordinator", "site", "auditor"))


def check_of(person):
    return {"check": expect(person.me(), 200)["check"]}


@one_database
@pytest.mark.parametrize("blinding", ["open", "double"])
def test_an_administrator_alone_reaches_no_arm_by_any_grant_or_token(blinding, http, admin, service):
    trial = LiveTrial(http, admin, design(blinding=blinding), service, roles=("site",), activate=False)
    if blinding == "double":
        trial.supply(3, "north")
    expect(trial.sign("statistician", "/activate"), 200)
    trial.enrol(1)
    secrets, waiting = [admin, Person(http, service, admin, "second", administrator=True).token], {}
    puppets = []
    for role in Role:
        site = "north" if role in AT_A_SITE else None
        token = trial.post("admin", "/tokens", {"name": "Mine", "role": role, "site": site}).json()
        secrets += filter(None, [token["token"]])
        if role != "edc":
            puppets.append(trial.hire(f"my{role}", role, site, approve=False))
            secrets.append(puppets[-1].token)
            waiting |= {token["id"]: {}, puppets[-1].grant: check_of(puppets[-1])}
    for grant, check in waiting.items():
        expect(trial.post("admin", f"/roles/{grant}/approve", check), 403)
    for role in ("mycoordinator", "mystatistician", "myadmin"):
        target = trial.people["myinvestigator"]
        expect(trial.sign(role, f"/roles/{target.grant}/approve", check_of(target)), 403)
    expect(trial.sign("myinvestigator", "/emergency-unblindings", {"participant": "P0"} | WHY), 403)
    readable = [route for route in routes(http) if route.method == "GET" and getattr(route.rule, "permission", None)]
    for secret in secrets:
        for route in readable:
            assert not any(arm in route.call(http, bearer(secret)).text for arm in ARMS), route.name


def test_a_reset_account_has_lost_its_sight_and_its_pen_until_approved_again(live, http):
    for key in ("statistician", "coordinator"):
        person, old = live.people[key], check_of(live.people[key])
        reset = http.post(f"/api/v1/accounts/{person.email}/reset", json=WHY, headers=live.headers("admin"))
        person.accept(expect(reset, 200)["invitation"])  # As the administrator could.
        expect(live.get(key, "/probabilities"), 403)
        expect(live.sign(key, "/lock", WHY), 403)
        expect(live.sign("dsmb", f"/roles/{person.grant}/approve", old), 422)
        expect(live.sign("dsmb", f"/roles/{person.grant}/approve", check_of(person)), 200)
    expect(live.get("statistician", "/probabilities"), 200)
    expect(live.sign("coordinator", "/lock", WHY), 200)
    assert live.read("/audit/verification")["intact"]


@one_database
def test_an_unblinded_token_is_given_to_its_approver_and_a_coordinator_approves_only_site_staff(live):
    asked = expect(live.post("admin", "/tokens", {"name": "R scripts", "role": "statistician"}), 202)
    assert (asked["status"], asked["token"]) == ("pending", None)
    path = f"/roles/{asked['id']}/approve"
    expect(live.post("dsmb", path), 403)
    expect(live.sign("coordinator", path), 403)
    live.tokens["scripts"] = expect(live.sign("dsmb", path), 200)["token"]
    expect(live.sign("dsmb", path), 409)
    expect(live.get("scripts", "/probabilities"), 200)

    doctor = live.hire("doctor", "investigator", "north", approve=False)
    assert "waits for a second person" in expect(live.get("doctor"), 403)["detail"]
    expect(live.post("scripts", f"/roles/{doctor.grant}/approve", check_of(doctor)), 403)
    expect(live.sign("coordinator", f"/roles/{doctor.grant}/approve"), 422)
    expect(live.sign("coordinator", f"/roles/{doctor.grant}/approve", check_of(doctor)), 200)
    expect(live.randomize("P0", role="doctor"), 201)


@one_database
def test_one_person_holds_one_role_and_the_unblinded_never_become_blinded(live, http, service, admin):
    def grant(person, role):
        return live.post("admin", "/roles", {"account": person.email, "role": role})

    member = live.people["dsmb"]
    expect(grant(member, "statistician"), 409)
    expect(grant(live.people["coordinator"], "dsmb"), 409)
    expect(grant(Person(http, service, admin, "second", administrator=True), "auditor"), 409)
    expect(live.post("admin", f"/roles/{member.grant}/revoke", WHY), 200)
    expect(live.get("dsmb"), 403)
    assert "has been unblinded" in expect(grant(member, "coordinator"), 409)["detail"]


@one_database
def test_somebody_at_two_sites_names_one_and_a_delegation_ends_on_its_date(live, service):
    ends = service.sources.now() + timedelta(minutes=10)
    terms = {"role": "site", "site": "south", "ends_at": ends.isoformat()}
    second = expect(live.post("admin", "/roles", terms | {"account": live.people["site"].email}), 202)["id"]
    expect(live.sign("coordinator", f"/roles/{second}/approve", check_of(live.people["site"])), 200)
    token = expect(live.post("admin", "/tokens", terms | {"name": "EDC", "role": "edc", "site": None}), 201)["token"]
    assert second in expect(live.get("site", "/sites"), 409)["detail"]
    at_south = live.headers("site") | {"Equipoise-Role": second}
    assert [each["id"] for each in live.http.get(f"{live.path}/sites", headers=at_south).json()["items"]] == ["south"]
    service.sources.now.time = ends
    expect(live.http.get(live.path, headers=at_south), 403)
    expect(live.http.get(live.path, headers=bearer(token)), 401)
    assert [each["id"] for each in expect(live.get("site", "/sites"), 200)["items"]] == ["north"]


@one_database
def test_training_and_role_changes_are_on_record_and_can_be_filtered(live):
    expect(live.post("site", "/training", {"training": "Manual, version 3"}), 200)
    roles = expect(live.get("auditor", "/roles"), 200)["items"]
    assert [each["name"] for each in roles if each["training"] == "Manual, version 3"] == ["Site.T1"]
    approvals = expect(live.get("auditor", "/audit", action="role.approved"), 200)["items"]
    assert [each["actor"] for each in approvals] == ["Olive (operator)"] * 6
    assert [each["action"] for each in live.read("/audit", action="role", actor="SITE.t1")["items"]] == ["role.trained"]
    assert live.read("/audit", actor="%")["items"] == []


@one_database
def test_every_call_that_may_show_results_is_logged_first(trial, http, work, monkeypatch):
    trial.play(60)
    work()
    for route in routes(http):
        if route.method == "GET" and route.roles <= {"statistician", "dsmb"} and "dsmb" in route.roles:
            before = len(trial.read("/views", actor="dsmb", limit=1000)["items"])
            route.call(http, trial.headers("dsmb"))
            assert len(trial.read("/views", actor="dsmb", limit=1000)["items"]) == before + 1, route.name

    def fail(*_):
        raise OperationalError("", None, Exception())

    monkeypatch.setattr(access_log, "record", fail)
    expect(trial.get("dsmb", "/probabilities"), 503)


def test_the_report_says_who_knew_what_and_when(live):
    live.hire("doctor", "investigator", "north")
    live.enrol(2)
    for _ in range(2):
        expect(live.get("dsmb", "/probabilities"), 200)
    expect(live.sign("doctor", "/emergency-unblindings", {"participant": "P0", "reason": "Anaphylaxis"}), 201)
    slip = {"who": "A monitor", "participant": "P1", "circumstances": "Saw the chart"}
    expect(live.post("site", "/disclosures", slip | {"participant": "Nobody"}), 404)
    entry = expect(live.post("site", "/disclosures", slip), 201)["entry"]
    expect(live.post("dsmb", f"/disclosures/{entry}/assessment", {"impact": "None: she assesses no outcome"}), 200)

    def rows(role, how, *names):
        found = expect(live.get(role, "/who-knew"), 200)["items"]
        return [tuple(each.get(name) for name in names) for each in found if each["how"] == how]

    member = "Dsmb.T1 <dsmb.t1@example.org> (dsmb)"
    assert (member,) in rows("statistician", "role", "who")
    assert (member, "get_probabilities", 2) in rows("statistician", "view", "who", "what", "times")
    assert rows("statistician", "emergency", "participant", "reason") == [("P0", "Anaphylaxis")]
    assert rows("statistician", "accident", "who", "impact") == [("A monitor", "None: she assesses no outcome")]
    assert (member, None) in rows("auditor", "view", "who", "what")
    assert rows("auditor", "accident", "who", "assessed", "impact", "reason") == [("A monitor", True, None, None)]


@one_database
def test_a_draft_that_becomes_open_suspends_the_site_roles_that_nobody_approved(http, admin, service):
    trial = LiveTrial(http, admin, design(blinding="double"), service, activate=False, roles=["site"])
    nurse, program = trial.hire("nurse", "site", "north", approve=False), trial.grant("site", "north")
    trial.tokens["program"] = program["token"]
    expect(trial.sign("statistician", "/amendments", {"design": design(), "reason": "No placebo"}), 201)
    expect(trial.sign("statistician", "/activate"), 200)
    for role, status in (("nurse", 403), ("program", 401), ("site", 201)):
        expect(trial.randomize("A", role=role), status)
    expect(trial.sign("statistician", f"/roles/{nurse.grant}/approve", {"check": nurse.me().json()["check"]}), 200)
    trial.tokens["program"] = expect(trial.sign("statistician", f"/roles/{program['id']}/approve"), 200)["token"]
    assert [trial.randomize("A", role=role).status_code for role in ("nurse", "program")] == [200, 200]
    assert trial.read("/audit/verification")["intact"]
