"""Each limit of docs/limits.md is refused under the caps, with the figure that the page states."""

import io
import json
import tempfile
import zipfile
import zlib

import pytest

from app.design import parse_design, read_design
from app.design.reading import validate
from app.edc.readers import read_table
from app.edc.table import Wanted
from app.engine.counts import Counts, check_counts
from app.errors import InputError
from app.simulation import runner
from app.simulation.checks import parse_scenarios
from app.simulation.plan import Plan
from app.simulation.streams import Streams
from app.stats.synthesis.network import Network
from app.stats.synthesis.predictive import Predictive
from app.stats.synthesis.survival import Survival
from tests.api.client import ARMS, GOOD, INFERIOR, design
from tests.api.fixtures import one_database
from tests.limits.caps import CAP_BYTES, STATED, capped, names_its_figure

GOOD_DESIGN = design()
SCENARIO = {"truth": {"death": dict.fromkeys(ARMS, 0.2)}}
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 18))
MEGABYTE = b" " * 1_000_000


def designed(**changes):
    return parse_design(design(**changes))


def many(count, value):
    return {f"x{at}": value for at in range(count)}


def copies(part, count):
    return designed(**{part: GOOD_DESIGN[part] | many(count, next(iter(GOOD_DESIGN[part].values())))})


def split(factors):
    names = many(factors, ["a", "b"])
    return designed(factors=names, populations={f"in_{name}": f"{name} == 'a'" for name in names})


def interacting(domains):
    names = [*many(domains, 0)]
    arms = [{"id": f"{name}_{at}", "domain": name, "control": at == 0} for name in names for at in range(2)]
    terms = [{"of": "arm", "sd": 1}, *({"domains": names[at : at + 2], "sd": 1} for at in range(domains - 1))]
    return regression(terms, arms=arms)


def regression(terms, **changes):
    model = {"kind": "regression", "endpoint": "death", "terms": terms, "time": "ignored"}
    return designed(models={"primary": model}, **changes)


def planned(trials=1, examples=0, scenarios=1, **changes):
    made = designed(**changes)
    return Plan(
        made,
        parse_scenarios({"accrual": {"per_day": 5}, "scenarios": many(scenarios, SCENARIO)}, made),
        trials,
        1,
        examples,
    )


def read(content):
    return read_table(io.BytesIO(content), Wanted(["id"], ["id"], None))


def large_file():
    with tempfile.TemporaryFile() as file:
        file.truncate(200_000_001)
        read_table(file, Wanted(["id"], ["id"], None))


def packed_json():
    packer = zlib.compressobj(1)
    read(b"".join([*(packer.compress(MEGABYTE) for _ in range(201)), packer.flush()]))


def packed_workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = 400_000_001
    read(content.getvalue())


def studies(count):
    return [{"study": f"S{at // 2}", "arm": f"A{at % 2 and at}", "participants": 9, "events": 1} for at in range(count)]


def network(count):
    return validate(Network, {"studies": studies(count), "better": "lower"}).run()


INPUTS = {
    "Characters in a document": lambda: read_design("#" * 10**7),
    "Values in a document, with YAML aliases written out": lambda: read_design(ALIASES),
    "Depth of a document": lambda: read_design("- " * 100_000),
    "Characters in an expression": lambda: designed(rules=[INFERIOR | {"when": "(" * 10**6}]),
    "Depth of an expression": lambda: designed(rules=[INFERIOR | {"when": "not " * 200 + "final"}]),
    "Arms": lambda: designed(arms=[{"id": name} for name in many(10_000, 0)]),
    "Regimens of domains that interact": lambda: interacting(24),
    "Factors": lambda: copies("factors", 1000),
    "Levels of a factor": lambda: designed(factors={"wide": [*many(10_000, 0)]}),
    "Populations": lambda: designed(populations=many(1000, "severity == 'severe'")),
    "Subtypes": lambda: split(13),
    "Combinations of the levels that subtypes depend on": lambda: split(50),
    "Endpoints": lambda: copies("endpoints", 1000),
    "Models": lambda: copies("models", 1000),
    "Quantities": lambda: copies("quantities", 1000),
    "Rules": lambda: designed(rules=[INFERIOR] * 1000),
    "Coefficients of a regression": lambda: regression(
        [{"of": "arm", "sd": 1}, {"of": ["x0", "x1"], "sd": 1}], factors=many(2, [*many(100, 0)])
    ),
    "Participants in a trial": lambda: designed(max_participants=10**12),
    "Sensitivity priors": lambda: designed(sensitivity={"priors": many(1000, {"prior": "reference"})}),
    "Sensitivity margins": lambda: designed(sensitivity={"margins": [0.1] * 1000}),
    "Scenarios": lambda: planned(scenarios=1000),
    "Trials a scenario": lambda: planned(trials=10**12),
    "Participants in a simulation": lambda: planned(trials=10**7),
    "Looks in a simulated trial": lambda: planned(looks={"count": "outcomes", "first": 1, "every": 1}),
    "Example trials": lambda: planned(trials=100, examples=100),
    "Size of a file": large_file,
    "Rows in a file": lambda: read(b"id\n" + b"1\n" * 2_000_001),
    "Compressed JSON, unpacked": packed_json,
    "A workbook, unpacked": packed_workbook,
    "Depth of XML": lambda: read(b"<ODM>" + b"<a>" * 10**6),
    "Participants in a file of counts": lambda: check_counts(
        designed(), [Counts(arm=GOOD, participants=600_000, events=1)] * 2
    ),
    "Studies in a MAP prior": lambda: validate(Predictive, {"studies": studies(501)}),
    "Rows in a network": lambda: network(502),
    "Arms in a network": lambda: network(80),
    "Rows of times to an event": lambda: validate(Survival, {"studies": [YEAR] * 5001}),
}
YEAR = {"study": "S", "arm": "A", "year": 1, "events": 1, "exposure": 9}

# The role, the path and the body. Without a body, it is a GET.
REQUESTS = {
    "Size of a body": ("site", "/allocations", lambda: b" " * 17_000_000),
    "Values in a body": ("site", "/allocations", lambda: b"[" + b"{}," * 5_000_000 + b"{}]"),
    "Values in a body of outcomes": ("edc", "/outcomes", lambda: b"[" + b"{}," * 5_000_000 + b"{}]"),
    "Keys of one object": ("edc", "/outcomes", lambda: json.dumps(many(500_000, 0))),
    "Outcomes in a request": ("edc", "/outcomes", lambda: json.dumps({"outcomes": [{}] * 100_001})),
    "Kits in a list": (
        "statistician",
        "/kits",
        lambda: json.dumps({"lot": "L", "expires_on": "2099-01-01", "counts": {GOOD: 9000, ARMS[0]: 9000}}),
    ),
    "Items in a page": ("site", "/allocations?limit=1001", lambda: None),
}
IN_TEST_TURNS = {"A client's requests a minute", "A client's requests at once", "A client's requests waiting"}
IN_TEST_STRANGERS = {"An address's requests a minute without a valid token"}


def test_every_stated_limit_has_a_test():
    assert STATED.keys() == {*INPUTS, *REQUESTS, *IN_TEST_TURNS, *IN_TEST_STRANGERS}


def test_a_trial_that_reaches_the_limit_on_looks_is_not_reported_as_finished(monkeypatch):
    plan = planned(looks={"count": "calendar", "every": 1}, max_participants=100)
    monkeypatch.setattr(runner, "MAX_LOOKS", 3)
    with pytest.raises(InputError, match="looks"):
        runner.play(plan.design, plan.runs[0].scenario, Streams(1, range(1)), looks=3)


def test_the_cap_on_memory_holds():
    with capped(), pytest.raises(MemoryError):
        bytearray(2 * CAP_BYTES)


@pytest.mark.parametrize("limit", INPUTS)
def test_input_past_a_limit_is_refused(limit):
    with capped(), pytest.raises(InputError) as refusal:
        INPUTS[limit]()
    assert names_its_figure(limit, str(refusal.value)), refusal.value


@one_database
def test_a_request_past_a_limit_is_refused(new_trial):
    trial = new_trial(design(blinding="double"), activate=False)
    for limit, (role, path, body) in REQUESTS.items():
        with capped():
            content = body()
            method = "POST" if content else "GET"
            response = trial.http.request(method, trial.path + path, content=content, headers=trial.headers(role))
        assert response.status_code in (413, 422), limit
        assert names_its_figure(limit, response.json()["detail"]), (limit, response.text)


@one_database
def test_a_deep_body_is_refused_wherever_it_goes(trial):
    for depth in (100, 400, 900, 100_000):
        deep = "[" * depth + "]" * depth
        for role, path, body in (
            ("site", "/allocations", '{"participant": "P", "factors": {"severity": %s}}'),
            ("edc", "/mappings", '{"format": 1, "missing": %s}'),
            ("statistician", "/simulations", '{"scenarios": {"scenarios": %s}}'),
        ):
            with capped():
                response = trial.http.post(trial.path + path, content=body % deep, headers=trial.headers(role))
            assert response.status_code == 422, (path, depth)
