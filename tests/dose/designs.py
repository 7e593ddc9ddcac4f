"""Small escalations, the examples, and the peers' recorded values."""

import json
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from scipy.integrate import quad_vec

from app.design import parse_design
from app.engine import single
from app.engine.pathways import Course
from app.engine.records import Participant, Report
from tests.simulation.worlds import EXAMPLES

PEERS = json.loads((Path(__file__).parents[1] / "reference" / "dose_finding.json").read_text())["cases"]
THREE = {"kind": "three_plus_three"}
BOIN = {"kind": "boin", "target": 0.3}
CLOSEST = {"kind": "closest_dose", "estimate": "rate", "target": 0.25}


def arms(count):
    return [f"d{level}" for level in range(1, count + 1)]


def escalation(policy, doses=5, **changes):
    return {
        "format": 1,
        "title": "An escalation",
        "blinding": "open",
        "review": "none",
        "arms": [{"id": arm, "dose": 10 * level} for level, arm in enumerate(arms(doses), 1)],
        "endpoints": {"toxicity": {"type": "binary", "better": "lower", "due_days": 28}},
        "allocation": {"start": "d1"} | policy,
        "max_participants": 30,
    } | changes


def crm(skeleton=(0.05, 0.15, 0.25, 0.4, 0.6), policy=None, model=None, doses=None, **changes):
    models = {"curve": {"kind": "crm", "endpoint": "toxicity", "skeleton": skeleton} | (model or {})}
    quantities = {
        "rate": {"kind": "mean", "model": "curve"},
        "p_high": {"kind": "exceeds", "model": "curve", "value": 0.35},
    }
    return escalation(CLOSEST | (policy or {}), doses or len(skeleton), models=models, quantities=quantities, **changes)


def document_of(name, **changes):
    return YAML(typ="safe", pure=True).load(EXAMPLES / name / "design.yaml") | changes


def decision(document, history):
    return Course.after_history(parse_design(document), history).decision


def toxicities(rates, **settings):
    truth = {"toxicity": dict(zip(arms(len(rates)), rates, strict=True))}
    return {"accrual": {"per_day": 0.2}, "scenarios": {"s": {"truth": truth} | settings}}


def person(arm, factors=None, **outcomes):
    return Participant(arm, factors or {}, {name: [Report(value)] for name, value in outcomes.items()})


class Analysed:
    """One analysis at the live precision. Calling it gives a quantity's values, by arm."""

    def __init__(self, document, people):
        self.results = single.analyse_undated(parse_design(document), people)
        assert self.results["failure"] is None

    def __call__(self, name, column="value", population="all"):
        rows = self.results["quantities"]
        return [row[column] for row in rows if (row["name"], row["population"]) == (name, population)]


def posterior_means(skeleton, outcomes, events):
    """The power curve's, by adaptive quadrature."""
    skeleton, outcomes, events = map(np.array, (skeleton, outcomes, events))

    def moments(b):
        rates = skeleton ** np.exp(b)
        return (
            np.append(rates, 1) * np.exp(-(b**2) / 2.68) * (rates**events * (1 - rates) ** (outcomes - events)).prod()
        )

    found = quad_vec(moments, -12, 12, epsrel=1e-8, epsabs=0)[0]
    return found[:-1] / found[-1]
