"""A reader gives a document or an InputError, and what it accepts can be used."""

import io
import json
import time
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st

from app.design import Design, describe, parse_design, read_design
from app.design.reading import read
from app.edc.mapping import Mapping
from app.edc.mapping_checks import parse_mapping, read_mapping
from app.edc.participants import read_participants
from app.engine.analysis import analyse
from app.errors import InputError
from app.simulation.checks import parse_scenarios, read_scenarios
from app.simulation.local import simulate
from app.simulation.plan import Plan
from app.simulation.scenarios import Scenarios
from app.stats.expressions import Expression
from tests.api.client import design as simple_design
from tests.fuzz.mutations import Mutator, garble, places
from tests.fuzz.search import Crashes, for_many, within_seconds

# Absurd settings may overflow, but their results must still be numbers.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXAMPLES = sorted(path.parent for path in (Path(__file__).parents[2] / "examples").glob("*/design.yaml"))
RANDOM = st.randoms(use_true_random=True)
HANGING_SECONDS, SIMULATING_SECONDS = 30, 0.4

ENDPOINTS = {
    "death": {"type": "binary", "better": "lower", "due_days": 28},
    "survival": {"type": "time_to_event", "better": "lower", "due_days": 365},
    "falls": {"type": "count", "better": "lower"},
    "change": {"type": "continuous", "better": "higher"},
}
MAPPING = {
    "format": 1,
    "participant": ["id"],
    "dates": "dmy",
    "decimal": ".",
    "time_zone": "Europe/London",
    "missing": ["UNK"],
    "recorded_at": "seen",
    "where": {"site": ["north"]},
    "arm": {"field": "arm", "pick": "only"},
    "site": "site",
    "randomized_at": "began",
    "factors": {"severity": {"field": "sev", "codes": {"1": "moderate", "2": "severe", "9": None}}},
    "endpoints": {
        "death": {"event_date": "died", "last_contact": "seen", "start": "began", "within_days": 28},
        "survival": {"days": "days", "censored": {"field": "cnsr", "observed_at": "seen"}},
        "falls": {"count": "falls", "exposure": {"field": "days", "form": "visit", "complete": True}},
        "change": {"formula": "b - a", "of": {"a": "falls", "b": {"field": "days", "pick": "last"}}},
    },
}
FILE = b"""id,site,arm,sev,began,died,seen,days,cnsr,falls,visit_complete
1,north,zzgood,1,13/01/2024,,20/03/2024,67,1,0,2
2,north,zzcontrol,2,14/01/2024,20/01/2024,20/01/2024,6,0,3,2
"""


@cache
def loaded(kind):
    return {each.name: read((each / f"{kind}.yaml").read_text(), lambda raw: raw) for each in EXAMPLES}


@cache
def designs():
    return {name: parse_design(raw) for name, raw in loaded("design").items()}


def play_two(design, scenarios, random, tally):
    name = random.choice([*scenarios.scenarios])
    one = {"scenarios": {name: scenarios.scenarios[name]}, "partial_nulls": None, "null_drift": False}
    deadline = time.process_time() + SIMULATING_SECONDS

    def while_there_is_time(*arguments, **options):
        if time.process_time() > deadline:
            raise TimeoutError
        return analyse(*arguments, **options)

    with suppress(TimeoutError), mock.patch("app.simulation.runner.analyse", while_there_is_time):
        json.dumps(simulate(Plan(design, scenarios.model_copy(update=one), 2, 1)), allow_nan=False)
        tally["simulated"] += 1


def search(count, make, use):
    """`make` gives what it changed and the arguments for `use`."""
    crashes, tally = Crashes(), Counter()

    def attempt(random):
        what, *made = make(random)
        tally["tried"] += 1
        with crashes.noting(what), suppress(InputError), within_seconds(HANGING_SECONDS):
            use(*made, random, tally)

    for_many(RANDOM, count, attempt)
    print(dict(tally))
    crashes.assert_none()
    return tally


def changed(kind, model, corpus):
    mutator = Mutator(corpus, model.model_json_schema())

    def make(random):
        name = random.choice(EXAMPLES).name
        raw, changes = mutator.mutate(loaded(kind)[name], random)
        return (name, changes), name, raw

    return make


def test_a_changed_design_is_refused_or_simulates():
    def use(name, raw, random, tally):
        design = parse_design(raw)
        assert describe(design)
        tally["accepted"] += 1
        try:
            stored = parse_design(json.loads(json.dumps(design.document)))
        except InputError as error:
            raise AssertionError(f"the stored design is refused: {error}") from None
        assert stored.hash == design.hash
        play_two(design, parse_scenarios(loaded("scenarios")[name], design), random, tally)

    corpus = [*loaded("design").values(), *(each.document for each in designs().values())]
    assert search(150, changed("design", Design, corpus), use)["simulated"] >= 5


@pytest.mark.parametrize(("name", "key"), [("battle", "sd"), ("astin", "half_normal")])
def test_a_vanishing_sd_crashes_nothing_and_a_vast_one_is_refused(name, key):
    raw = deepcopy(loaded("design")[name])
    prior = next(node for node, step, _ in places(raw["models"]) if step == key and ("kind" in node or len(node) == 1))
    prior[key] = 1e-300
    design = parse_design(raw)
    play_two(design, parse_scenarios(loaded("scenarios")[name], design), Random(1), Counter())
    prior[key] = 1e300
    with pytest.raises(InputError, match=key):
        parse_design(raw)


def test_changed_scenarios_are_refused_or_simulate():
    def use(name, raw, random, tally):
        play_two(designs()[name], parse_scenarios(raw, designs()[name]), random, tally)

    assert search(80, changed("scenarios", Scenarios, loaded("scenarios").values()), use)["simulated"] >= 5


def test_a_changed_mapping_is_refused_or_reads_a_file():
    design = parse_design(simple_design(endpoints=ENDPOINTS))
    mutator = Mutator([MAPPING], Mapping.model_json_schema())

    def use(raw, _, tally):
        mapping = parse_mapping(raw, design)
        assert parse_mapping(mapping.document, design) == mapping
        read_participants(design, io.BytesIO(FILE), mapping, datetime(2024, 6, 1, tzinfo=UTC))
        tally["read"] += 1

    assert search(300, lambda random: mutator.mutate(MAPPING, random)[::-1], use)["read"] >= 10


@pytest.mark.parametrize("kind", ["design", "scenarios", "mapping"])
def test_garbled_text_is_read_or_refused(kind):
    folder = next(each for each in EXAMPLES if each.name == "best-of-four")
    design = read_design((folder / "design.yaml").read_text())
    text, reader = {
        "design": ((folder / "design.yaml").read_text(), read_design),
        "scenarios": ((folder / "scenarios.yaml").read_text(), lambda text: read_scenarios(text, design)),
        "mapping": (json.dumps(MAPPING, indent=1), lambda text: read_mapping(text, design)),
    }[kind]
    search(30, lambda random: [garble(text, random)] * 2, lambda garbled, *_: reader(garbled))


ATOMS = st.sampled_from(
    ["x", "y", "ok", "arm", "'a'", "0", "2", "1e999", "9" * 400, "1j", "True", "None", "b''", "..."]
)
FORMS = [f"({{}} {each} {{}})" for each in ("+", "/", "**", "<", "==", "!=", "and", "or", "in", "not in", "is", "%")]
FORMS += [f"{each}({{}})" for each in ("-", "not ", "log", "sum", "any", "all", "highest", "x", "await ", "lambda: ")]
FORMS += [
    "min({}, {})",
    "({} in [{}])",
    "({} if ok else {})",
    "(0 < {} < {})",
    "{}[{}]",
    "f'{{{}}}'",
    "abs(*{})",
    "1if {}",
]
TREES = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=6)


def test_an_expression_is_refused_or_evaluates():
    vocabulary = {"x": "number", "y": "number", "ok": "condition", "arm": ("a", "b")}
    values = {
        "x": np.array([0.0, np.nan]),
        "y": np.array([3, -1]),
        "ok": np.array([True, False]),
        "arm": np.array([*"ab"]),
    }
    crashes, evaluated = Crashes(), []

    def attempt(text):
        for kind, dtypes in (("number", "if"), ("condition", "b")):
            with crashes.noting(text):
                try:
                    (expression := Expression(text)).check(vocabulary, kind, across_arms=True)
                except ValueError:
                    continue
                list(expression.thresholds())
                assert np.asarray(expression.evaluate(values.get, np.array([True, True]))).dtype.kind in dtypes
                evaluated.append(text)

    for_many(TREES | st.text(max_size=12), 250, attempt)
    crashes.assert_none()
    assert len(evaluated) >= 10
