"""A live double-blind trial in which the blinded roles do all that they may, and the unblinded name arms in any text.

A new route that a blinded role may POST to needs a line here. So does a record that a new GET route must find.
"""

from app.conduct import checkpoints
from tests.api.client import CONTROL, GOOD, INFERIOR, POOR, design, expect
from tests.api.people import PASSWORD, Person, bearer
from tests.edc.stand_in import TOKEN, StandIn, serving

HARM = {CONTROL: 0.2, GOOD: 0.2, POOR: 0.95}
DESIGN = design(blinding="double", review="decisions", rules=[INFERIOR])
WEBHOOK = "http://127.0.0.1:1/never-called"
WHY, TELLING = {"reason": "As the protocol says"}, {"reason": f"{POOR} is worse than {CONTROL}"}


def ok(response):
    assert response.is_success, response.text
    return response.json()


def set_up(trial):
    http, root = trial.http, trial.headers("admin")
    webhook = ok(trial.post("admin", "/webhooks", {"url": WEBHOOK}))["entry"]
    trial.supply(45, "north")
    spare = trial.supply(2)
    ok(trial.post("pharmacist", "/kits/receipts", {"site": "north", "codes": spare}))
    ok(trial.post("coordinator", "/kits/removals", {"codes": spare[:1]} | WHY))
    ok(trial.sign("statistician", "/activate"))
    ok(trial.post("admin", f"/webhooks/{webhook}/remove", WHY))
    ok(trial.post("admin", "/webhooks", {"url": WEBHOOK}))
    ok(trial.post("site", "/training", {"training": "Manual, version 1"}))
    nurse = trial.hire("nurse", "investigator", "south", approve=False)
    ok(trial.sign("coordinator", f"/roles/{nurse.grant}/approve", {"check": nurse.me().json()["check"]}))
    ok(trial.post("admin", f"/roles/{nurse.grant}/revoke", WHY))
    ok(trial.post("admin", f"/tokens/{trial.grant('edc')['id']}/revoke", WHY))
    guest = Person(http, trial.service, trial.tokens["admin"], "guest")
    change = {"password": PASSWORD, "new_password": PASSWORD + "!"}
    ok(http.post("/api/v1/me/password", json=change, headers=bearer(guest.token)))
    ok(http.post("/api/v1/me/log-out", headers=bearer(guest.token)))
    ok(http.post(f"/api/v1/accounts/{guest.email}/reset", json=WHY, headers=root))
    ok(http.post(f"/api/v1/accounts/{guest.email}/expiry", json={"valid_days": 0} | WHY, headers=root))


def recruit(trial):
    """Until the first look is due."""
    envelope = ok(trial.post("statistician", "/envelopes", {"site": "north", "count": 3}))["envelopes"][0]["number"]
    trial.play(60, HARM)
    first, about = ok(trial.get("site", "/allocations"))["items"][0], {"participant": "P0"} | WHY
    paper = {"participant": "Paper", "site": "north", "envelope": envelope, "randomized_at": trial.read()["now"]}
    paper |= {"factors": {"severity": "severe"}, "eligible": True, "consent": True}
    ok(trial.post("coordinator", "/allocations/entries", paper | WHY))
    ok(trial.post("statistician", "/envelopes/recall", {"site": "north"} | TELLING))
    ok(trial.post("pharmacist", "/kits/replacements", about | {"after": first["kit"]}))
    ok(trial.post("site", "/factor-corrections", about | {"factors": {"severity": "severe"}}))
    ok(trial.post("site", "/withdrawals", about | {"of": "treatment"}))
    flag = ok(trial.post("site", "/errors", about))["entry"]
    ok(trial.post("site", "/retractions", about | {"event": flag}))
    ok(trial.post("coordinator", "/mappings", {"format": 1, "endpoints": {"death": "died"}}))
    ok(trial.http.post(f"{trial.path}/imports", content="participant,death\nPaper,1\n", headers=trial.headers("edc")))
    ok(trial.post("coordinator", "/sites/south/recruitment", {"status": "closed"} | WHY))


def pull_from_redcap(trial, work):
    """In a test trial, since a live one insists on HTTPS."""
    trial.supply(2, "north")
    ok(trial.post("statistician", "/activate"))
    columns = ["record_id", "sev", "eligible", "consent", "entry_complete", "kit", "died"]
    mapping = {"format": 1, "participant": "record_id", "factors": {"severity": "sev"}, "endpoints": {"death": "died"}}
    entry = {"form": "entry", "eligible": "eligible", "consent": "consent", "site": "north", "write_to": "kit"}
    with serving(StandIn(columns)) as project:
        project.save("R1", sev="severe", eligible="1", consent="1", entry_complete="2")
        body = {"url": project.url, "token": TOKEN, "mapping": mapping, "randomize": entry}
        trial.http.post(ok(trial.post("coordinator", "/redcap", body))["trigger"]).raise_for_status()
        ok(trial.post("edc", "/redcap/pull"))
        work()
        assert ok(trial.get("edc", "/redcap"))["last_pull"]["written"] == 1
        ok(trial.post("coordinator", "/redcap/disconnect", WHY))


def intervene(trial):
    """After the first look has been released."""
    ok(trial.sign("investigator", "/emergency-unblindings", {"participant": "P1"} | WHY))
    slip = {"who": "A nurse", "participant": "P2", "circumstances": f"She read {GOOD} on a label"}
    disclosure = ok(trial.post("site", "/disclosures", slip))["entry"]
    ok(trial.post("dsmb", f"/disclosures/{disclosure}/assessment", {"impact": f"{GOOD} may be favoured"}))
    for role, order in (("dsmb", TELLING | {"arm": GOOD}), ("dsmb", TELLING), ("investigator", WHY)):
        pause = ok(trial.post(role, "/pauses", order))["entry"]
        ok(trial.sign("dsmb", f"/pauses/{pause}/resume", TELLING))
    ok(trial.post("statistician", "/shortages", {"site": "north", "arm": GOOD} | TELLING))
    amended = DESIGN | {"arms": [*DESIGN["arms"], {"id": "zznewarm"}]}
    ok(trial.sign("statistician", "/amendments", {"design": amended} | TELLING))
    ok(trial.post("coordinator", "/sites/north/version", {"version": 2} | WHY))
    expect(trial.randomize("Waiting"), 409)
    kept = checkpoints.make(trial.service, trial.name)[0].model_dump()
    ok(trial.post("auditor", "/audit/comparison", {"checkpoints": [kept]}))
    ok(trial.sign("dsmb", f"/arms/{POOR}/lock", TELLING))
    for first, second in (("statistician", "coordinator"), ("coordinator", "statistician")):
        for role, step in ((first, "/lock"), (first, "/request-unlock"), (second, "/unlock")):
            ok(trial.sign(role, step, TELLING if role == "statistician" else WHY))


def report(trial, work):
    """Report 1 is an open one, of a cut after all of the above. Report 2 is closed."""
    trial.request()
    work()
    for kind in ("open", "closed"):
        ok(trial.post("statistician", "/reports", {"kind": kind}))
    work()
