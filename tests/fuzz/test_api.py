"""Schemathesis over the OpenAPI document, as every role: no 500, and no answer outside the schema.

The service runs in this process. No job runs once a generated request has been sent, and the test fails if the service
so much as looks a host up, so no generated address is ever called.
"""

import json
import socket
from collections import Counter
from random import Random
from urllib.parse import quote

import pytest
import schemathesis
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from app.conduct.roles import Role
from tests.api.client import ARMS, GOOD, POOR, Trial, design
from tests.api.people import Person, bearer
from tests.fuzz.mutations import Mutator, garble
from tests.fuzz.search import EFFORT, SEED, Crashes, for_many

CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
DISRUPTIVE = {
    "Locks",
    "Pauses",
    "Trials",
    "Participants",
}  # Each gets its own trial, to leave the rest something to do.
DESIGN = design(blinding="double", review="all", looks={"count": "outcomes", "first": 4, "every": 100})
SCENARIOS = {
    "accrual": {"per_day": 5},
    "scenarios": {"s": {"truth": {"death": {"zzcontrol": 0.2, GOOD: 0.2, POOR: 0.2}}}},
}
OUTCOME = {"participant": "P0", "endpoint": "death", "value": 1, "reason": "Why", "observed_at": "2030-01-01T00:00:01Z"}
# A generated value seldom names anything that exists, so most are replaced by these.
KNOWN = {
    "participant": "P0",
    "site": "north",
    "arm": POOR,
    "reason": "As the protocol says",
    "signature": None,
    "factors": {"severity": "severe"},
    "time_zone": "Europe/London",
    "outcomes": [OUTCOME],
    "counts": {GOOD: 2},
    "design": DESIGN,
    "scenarios": SCENARIOS,
    "analysis": 1,
    "report": 1,
    "calculation": 1,
    "simulation": 1,
    "number": 1,
    "email": "guest@example.org",
    "account": "guest@example.org",
}
WHY, ENTRY = (
    {"reason": "Why"},
    {"participant": "New", "factors": {"severity": "severe"}, "eligible": True, "consent": True},
)
MAPPING = {"format": 1, "participant": "id", "endpoints": {"death": {"field": "died", "codes": {"y": "1", "n": "0"}}}}
FILE = "participant,death\nP0,1\nP1,0\nP2,\n"
COUNTS = [{"arm": arm, "participants": 20, "events": 5} for arm in ARMS]
# Bodies whose fields must fit together, by the end of their path. Each is sent with small changes, and as it is.
GOOD_BODIES = {
    "/trials": {"id": "new", "mode": "test", "design": DESIGN},
    "/allocations": ENTRY | {"identity": {"initials": "AB"}},
    "/allocations/entries": ENTRY | WHY | {"participant": "Paper", "site": "north", "origin": "migrated", "arm": GOOD},
    "/outcomes": {"outcomes": [OUTCOME]},
    "/amendments": WHY | {"design": DESIGN | {"arms": [*DESIGN["arms"], {"id": "added"}]}, "close": [POOR]},
    "/calculations": {"reanalyse": {"counts": COUNTS, "sensitivity": {"margins": [0.1]}}},
    "/simulations": {"scenarios": SCENARIOS, "trials": 2, "seed": 1, "observed": True},
    "/kits": {"lot": "New", "expires_on": "2099-01-01", "counts": {GOOD: 2, POOR: 2}, "site": "north"},
    "/mappings": MAPPING,
    "/redcap": {"url": "http://127.0.0.1:1/api/", "token": "t" * 32, "mapping": MAPPING},
    "/recruitment": WHY | {"status": "open", "max_participants": 50},
    "/version": WHY | {"version": 1},
    "/accounts": {"email": "new@example.org", "name": "New", "valid_days": 5},
}


@pytest.fixture
def calls_out(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("this test lets nothing out")

    def forbid():
        for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "connect_ex")):
            monkeypatch.setattr(owner, name, refuse)
        return attempts

    return forbid


def under_way(http, admin, name):
    """A trial with something for most routes to find, and the values that name those things."""
    trial = Trial(http, admin, DESIGN, name=name, activate=False)
    trial.supply(8, "north")
    trial.post("statistician", "/activate").raise_for_status()
    trial.play(4)
    pause = trial.post("dsmb", "/pauses", {"arm": GOOD, "reason": "Why"}).json()["entry"]
    return trial, KNOWN | {"pause": pause, "grant": trial.grant("edc")["id"], "codes": trial.supply(1)}


def grounded(values, known, mutator, random):
    if not isinstance(values, dict):
        return values
    found = dict(values)
    for name in sorted(found.keys() & known.keys()):
        if (chance := random.random()) < 0.85:
            found[name] = mutator.mutate(known[name], random)[0] if mutator and chance < 0.2 else known[name]
    return found


def request_for(case, trial, known, mutator, random):
    places = {name: value for name, value in (case.path_parameters or {}).items() if name != "trial"}
    places = {name: quote(str(value), safe="%") for name, value in grounded(places, known, None, random).items()}
    request = {
        "method": case.method,
        "url": case.path.format(**places, trial=trial.name),
        "params": grounded(case.query, known, None, random),
    }
    if isinstance(file := getattr(case.body, "data", case.body), bytes):
        return request | {"content": file}
    if case.media_type:
        return request | {"content": json.dumps(grounded(case.body, known, mutator, random), default=repr)}
    return request


@pytest.mark.parametrize("settings", ["postgresql", "sqlite"] if EFFORT > 1 else ["postgresql"], indirect=True)
def test_no_request_crashes_the_service_or_leaves_its_schema(http, admin, service, work, calls_out):
    schema = schemathesis.openapi.from_dict(http.app.openapi())
    schema.config.generation.update(with_security_parameters=False)
    operations = [each.ok() for each in schema.get_all_operations()]
    groups = {each.label: "".join(DISRUPTIVE.intersection(each.tags or ())) for each in operations}
    trials = {group: under_way(http, admin, f"t{at}") for at, group in enumerate(sorted(set(groups.values())))}
    work()
    trials["Trials"][0].post("dsmb", "/analyses/1/approve", WHY).raise_for_status()  # So that it can be amended.
    person = Person(http, service, admin, "fuzz")
    Person(http, service, admin, "guest")
    attempts, crashes, answered = calls_out(), Crashes(), Counter()
    random, mutator = Random(SEED), Mutator([KNOWN, *GOOD_BODIES.values()], {"$defs": {}})

    for operation in operations:
        trial, known = trials[groups[operation.label]]
        callers = {role: trial.headers(role) for role in Role} | {"person": bearer(person.token), "nobody": {}}

        def attempt(case, exact=None, trial=trial, known=known, callers=callers):
            request = request_for(case, trial, known, mutator, random) | (exact or {})
            for role in random.sample([*callers], len(callers)):
                with crashes.noting((role, request)):
                    response = http.request(**request, headers={"Content-Type": "application/json"} | callers[role])
                    answered[case.operation.label, response.status_code] += 1
                    assert response.status_code < 500, response.text
                    try:
                        case.validate_response(response, checks=CHECKS)
                    except FailureGroup as failures:
                        raise AssertionError(case.operation.label, failures.exceptions) from None
                    if response.status_code in (401, 403) and len(callers) > 1:
                        del callers[role]  # It has been turned away, as it would be with any other body.

        for_many(operation.as_strategy(GenerationMode.POSITIVE), 3, attempt)
        if operation.body or operation.query:
            for_many(operation.as_strategy(GenerationMode.NEGATIVE), 2, attempt)
        for body in (body for end, body in GOOD_BODIES.items() if operation.body and operation.path.endswith(end)):
            body = body | ({"randomized_at": trial.read()["now"]} if "origin" in body else {})
            case = operation.Case(path_parameters={"trial": trial.name, "site": "north"})
            for sent in [body, *(mutator.mutate(body, random)[0] for _ in range(8 * EFFORT))]:
                attempt(case, {"content": json.dumps(sent)})
        if operation.method == "post" and operation.path.endswith("/imports"):
            for sent in [FILE, *(garble(FILE, random) for _ in range(8 * EFFORT))]:
                attempt(operation.Case(path_parameters={"trial": trial.name}), {"content": sent.encode()})

    succeeded = {label for label, status in answered if status < 300}
    print(f"{answered.total():,} requests; {len(succeeded)} of {len(operations)} operations succeeded at least once")
    print("Never succeeded:", *sorted(each.rpartition("{trial}")[2] for each in groups.keys() - succeeded))
    crashes.assert_none()
    assert not attempts
    assert len(succeeded) > len(operations) / 2
