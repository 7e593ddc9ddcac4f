"""A live double-blind trial in which the blinded roles use every page that they may.

A page needs a line here unless it is a GET that succeeds with the values in `tests.api.routes.PARAMETERS`.
"""

import re
from datetime import timedelta

import pyotp

from app.web.documents import example
from tests.api.people import PASSWORD, Person
from tests.api.tour import TELLING, WHY, ok
from tests.web.reader import Reader
from workers.handlers import work_until_idle

PROOF = {"password": PASSWORD}


def reader(trial, role):
    return Reader(trial.http, trial.people[role].token)


def administer(trial):
    http, service = trial.http, trial.service
    root = Reader(http, Person(http, service, trial.tokens["admin"], "root", administrator=True).token)
    root.open("/")
    root.open("/new-trial")
    design = example("demo", "design")
    assert "The trial is created" in root.send({"design": design, "id": "t3", "mode": "test", "_do": "create"})
    root.fill("sites/new", {"id": "east", "time_zone": "Asia/Tokyo"})
    assert "eq_" in root.fill("people/token", {"name": "An EDC", "role": "edc"})
    invitation = re.search(r"eqi_\S+", root.fill("/accounts/new", {"name": "Newcomer", "email": "new@example.org"}))[0]

    new = Reader(http)
    new.fill("/invitation", {"invitation": invitation})
    codes = pyotp.parse_uri(new.hidden["uri"])
    new.send(PROOF | {"code": codes.at(service.sources.now())}, to="/invitation/accept")
    new.send(PROOF | {"email": "new@example.org", "code": codes.at(service.sources.now() + timedelta(seconds=30))})
    root.fill("people/new", {"account": "new@example.org", "role": "investigator", "site": "east"})
    check = re.search(r"check code: (\w+)", new.open("/"))[1]
    coordinator = reader(trial, "coordinator")
    coordinator.open("people")
    approval = re.search(r"people/(\w+)/approve", coordinator.page.text)
    coordinator.fill(approval[0], PROOF | {"check": check})
    assert "Investigator at east" in new.fill("/", {"role": approval[1]}, to="/role")
    new.fill("/account/password", PROOF | {"new_password": PASSWORD + "!"})
    new.open("/session", 204)
    assert "logged out" in new.fill("/account", to="/log-out")
    root.fill(f"people/{approval[1]}/revoke", WHY)
    root.fill("/accounts/new@example.org/reset", WHY)
    root.fill("/accounts/new@example.org/expiry", WHY | {"valid_days": "0"})
    root.request("GET", "/static/pages.js")


def treat(trial):
    site, pharmacist = reader(trial, "site"), reader(trial, "pharmacist")
    spare = trial.supply(2)
    pharmacist.fill("kits/receive", {"codes": "\r\n".join(spare)})
    pharmacist.fill("kits/remove", WHY | {"codes": spare[0]})
    kit, own = re.search(r"Give kit (\S+)", site.randomize("W1"))[1], "?participant=W1"
    site.fill(f"outcome{own}&series=death", {"value": "1"})
    assert "Give the participant kit" in pharmacist.fill(f"further-kit{own}", WHY | {"after": kit})
    site.fill(f"correction{own}", WHY | {"factors.severity": "moderate"})
    site.fill(f"withdrawal{own}", WHY | {"of": "treatment"})
    site.fill(f"in-error{own}", WHY)
    site.fill(re.search(r"retraction\?[^\"]+", site.page.text)[0].replace("&amp;", "&"), WHY)
    ok(trial.post("statistician", "/envelopes", {"site": "north", "count": 1}))
    trial.service.sources.now.time += timedelta(minutes=2)
    now = trial.service.sources.now()  # In January, so London's.
    paper = {"participant": "W2", "factors.severity": "severe", "envelope": "1", "eligible": "yes", "consent": "yes"}
    paper |= {"randomized_at": str(now.date()), "time": f"{now:%H:%M}"}
    assert "Randomized on paper" in reader(trial, "investigator").fill("envelopes/entry", paper | WHY)
    site.fill("training", {"training": "Manual, version 1"})
    site.fill("disclosure", {"who": "A nurse", "circumstances": TELLING["reason"]})
    revealed = reader(trial, "investigator").fill(f"emergency{own}", WHY | PROOF | {"participant": "W1"})
    assert f"Treatment {trial.kits[kit]}" in revealed


def oversee(trial):
    coordinator, auditor = reader(trial, "coordinator"), reader(trial, "auditor")
    file = {"file": ("week 1.csv", b"participant;death\nW1;0\nnobody;1\n")}
    assert "Changed 1" in coordinator.fill("imports/new", {"mode": "try"}, files=file)
    coordinator.fill("sites/south/recruitment", WHY | {"status": "closed"})
    assert "Waiting for a worker" in auditor.fill("audit", to="audit/verification")
    work_until_idle(trial.service)
    assert "is intact" in auditor.open(auditor.path)
    kept = {"file": ("kept.jsonl", auditor.request("GET", "audit/checkpoint").content)}
    auditor.fill("audit/checkpoints", files=kept)
    assert "Participant randomized" in auditor.open("audit?participant=W1")
    for after in range(0, trial.read("/audit/verification")["entries"] + 50, 50):
        auditor.open(f"audit?after={after}")
    ok(
        trial.sign(
            "statistician",
            "/amendments",
            {"design": trial.read("/designs")["items"][0]["document"] | {"grace_days": 5}} | TELLING,
        )
    )
    coordinator.fill("sites/north/version", WHY | {"version": "2"})
    coordinator.fill("pause", WHY | {"what": "trial:"})
    coordinator.fill("locks/step/lock", WHY | PROOF | {"_code": trial.people["coordinator"].code()})
