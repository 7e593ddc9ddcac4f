"""Recorded values, and short ways to ask for results."""

import json
import math
from pathlib import Path

import pytest

from app.design import parse_design
from app.design.reading import validate
from app.engine import single
from app.engine.counts import Counts, participants_of
from tests.simulation.worlds import document

REFERENCE, EXAMPLES = Path(__file__).parents[1] / "reference", Path(__file__).parents[2] / "examples"
PEERS = json.loads((REFERENCE / "borrowing.json").read_text())
NAMES = {"mean": "mean", "sd": "sd", "q025": "lower", "q50": "median", "q975": "upper"}
OPERATIONS = PEERS["rbest_mixture_ops"]["outputs"]


def mixture(peer):
    rows = zip(peer["w"], peer["a"], peer["b"], strict=True)
    return {"mixture": [{"weight": weight, "beta": [a, b]} for weight, a, b in rows]}


def one(rows, **where):
    [row] = [row for row in rows if where.items() <= row.items()]
    return row


def agrees(found, error, expected, expected_error=0.0):
    """Within four combined standard errors."""
    return found == pytest.approx(expected, abs=4 * math.hypot(error, expected_error))


def modelled(of="binary", changes=None, **model):
    return document(of, models={"main": {"kind": "conjugate", "endpoint": "y"} | model}, **changes or {})


def analysed(design, **arms):
    """`drug=(3, 10)` is 3 events in 10 participants; a dictionary is any other totals."""
    parsed = parse_design(design)
    totals = {
        arm: own if type(own) is dict else {"events": own[0], "participants": own[1]} for arm, own in arms.items()
    }
    rows = [validate(Counts, {"arm": arm} | own) for arm, own in totals.items()]
    results = single.analyse_undated(parsed, participants_of(parsed, rows))
    assert results["failure"] is None
    return json.loads(json.dumps(results, allow_nan=False))


def benefit(results):
    return one(results["quantities"], name="p_benefit")["value"]
