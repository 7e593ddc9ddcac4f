"""Every route against every role, and the blind."""

import logging
import re

import jsonschema
from sqlalchemy import select

from app.conduct.roles import UNBLINDED, Role
from app.conduct.tables import metadata
from app.infra.logs import JsonFormatter
from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.fixtures import one_database

EVERYONE, RESULTS, SITES = set(Role), {"statistician", "dsmb"}, {"site", "investigator"}
RULES = {
    "post /trials": {"admin"},
    "get /trials": {"admin"},
    "get ": EVERYONE,
    "get /designs": RESULTS,
    "post /sites": {"admin"},
    "get /sites": EVERYONE,
    "post /tokens": {"admin"},
    "get /tokens": {"admin"},
    "post /tokens/{token}/revoke": {"admin"},
    "post /activate": {"statistician"},
    "post /clock": {"statistician"},
    "post /allocations": SITES,
    "get /allocations": EVERYONE - {"admin", "edc"},
    "post /outcomes": {"edc"},
    "get /outcomes": RESULTS,
    "post /analyses": {"statistician"},
    "get /analyses": RESULTS,
    "get /analyses/{analysis}": RESULTS,
    "post /analyses/{analysis}/rerun": {"statistician"},
    "post /analyses/{analysis}/approve": RESULTS,
    "post /analyses/{analysis}/reject": RESULTS,
    "post /arms/{arm}/resume": {"statistician"},
    "get /probabilities": RESULTS,
    "get /alerts": RESULTS,
    "get /audit": RESULTS | {"auditor"},
    "get /audit/verification": RESULTS | {"auditor"},
    "get /export": RESULTS,
}
HARM = {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95}


def operations(trial):
    """Each operation of the OpenAPI document: its name in RULES, its method, a URL for it, and its description."""
    for path, item in trial.http.get("/openapi.json").json()["paths"].items():
        for method in item.keys() - {"parameters"} if path != "/health" else ():
            name = path.removeprefix("/api/v1").removeprefix("/trials/{trial}")
            yield f"{method} {name}", method, re.sub(r"\{\w+\}", "1", path.replace("{trial}", "t1")), item[method]


@one_database
def test_every_route_admits_exactly_its_declared_roles_and_answers_by_its_schema(trial, work):
    trial.play(60)
    work()
    components = trial.http.get("/openapi.json").json()["components"]
    found = list(operations(trial))
    assert {name: set(operation["security"][0]["token"]) for name, _, _, operation in found} == RULES
    for name, method, url, operation in found:
        assert trial.http.request(method, url, json={}).status_code == 401
        for role in Role:
            response = trial.http.request(method, url, json={}, headers=trial.headers(role))
            assert (response.status_code not in (401, 403)) == (role in RULES[name]), (name, role)
            kind = response.headers["content-type"]
            declared = operation["responses"].get(str(response.status_code), operation["responses"]["default"])
            if kind != "application/zip":
                schema = declared["content"][kind]["schema"] | {"components": components}
                jsonschema.Draft202012Validator(schema).validate(response.json())
                assert response.json().get("test") or "/t1" not in url


def test_a_token_is_bound_to_its_trial_and_site_and_can_be_revoked(trial, new_trial, service):
    other = new_trial(name="t2", mode="live")
    expect(other.http.get(other.path, headers=trial.headers("statistician")), 403)
    expect(other.http.get("/api/v1/trials/t3", headers=trial.headers("admin")), 404)
    assert other.read()["test"] is False
    expect(other.post("statistician", "/clock", {"advance_days": 1}), 409)
    trial.enrol(2)
    assert expect(trial.get("south", "/allocations"), 200)["items"] == []
    assert [row["arm"] for row in expect(trial.get("site", "/allocations"), 200)["items"]] == list(trial.arms.values())

    granted = trial.grant("dsmb")
    trial.tokens["guest"] = granted["token"]
    expect(trial.get("guest", "/probabilities"), 200)
    assert expect(trial.post("admin", f"/tokens/{granted['id']}/revoke", {"reason": "Left"}), 200)["revoked_at"]
    expect(trial.get("guest", "/probabilities"), 401)
    with service.database.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert not any(token in stored for token in trial.tokens.values())
    assert trial.read("/audit/verification")["intact"]


@one_database
def test_blinded_roles_and_logs_learn_nothing_of_arms_or_decisions(new_trial, work, caplog):
    def blinded_answers():
        return {
            (name, role): trial.http.get(url, headers=trial.headers(role)).json()
            for name, method, url, _ in found
            for role in EVERYONE - UNBLINDED
            if method == "get"
        }

    def without_time(answers):
        return {key: answer | {"now": None} for key, answer in answers.items() if not key[0].startswith("get /audit")}

    caplog.set_level(logging.INFO, "app")
    caplog.handler.setFormatter(JsonFormatter())
    trial = new_trial(design(review="decisions", rules=[INFERIOR]))
    found = list(operations(trial))
    trial.play(60, HARM)
    before = blinded_answers()
    work()
    pending = blinded_answers()
    expect(trial.post("dsmb", "/analyses/1/approve"), 200)
    assert trial.table()[POOR] == 0
    after = blinded_answers()
    trial.post("statistician", f"/arms/{POOR}/resume", {"reason": POOR})

    assert without_time(before) == without_time(pending) == without_time(after)
    for (name, role), answer in after.items():
        own_arms = name == "get /allocations" and role in {"site", "investigator", "pharmacist"}
        assert ("zz" in str(answer)) == own_arms, (name, role)
        assert "probabilities" not in str(answer)
    listed = expect(trial.get("auditor", "/audit", limit=1000), 200)["items"]
    assert {(entry["action"], entry["actor"]) for entry in listed[-3:]} == {("confidential", None)}
    assert '"route":"randomize"' in caplog.text
    assert not re.search("zz|eq_|P1", "\n".join(line for line in caplog.text.splitlines() if '"httpx' not in line))


def test_a_logged_error_leaves_its_text_out(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    try:
        {}[GOOD]
    except KeyError:
        logging.getLogger("app").exception("failed")
    assert '"error":"KeyError"' in caplog.text
    assert GOOD not in caplog.text
