"""Small designs and scenarios, and the rows of their simulations."""

import math
from pathlib import Path

import pytest

from app.design import parse_design, read_design
from app.simulation.checks import parse_scenarios, read_scenarios
from app.simulation.local import simulate
from app.simulation.plan import Plan
from app.simulation.runner import play
from app.simulation.streams import Streams

EXAMPLES = Path(__file__).parents[2] / "examples"
SUCCESS = {"name": "superior", "when": "p_benefit > 0.975", "then": "stop_trial", "verdict": "success"}


def example(name):
    design = read_design((EXAMPLES / name / "design.yaml").read_text())
    return design, read_scenarios((EXAMPLES / name / "scenarios.yaml").read_text(), design)


def document(endpoint="binary", due_days=None, **changes):
    prior = {"beta": [1, 1]} if endpoint == "binary" else "reference"
    return {
        "format": 1,
        "title": "A drug against usual care",
        "blinding": "open",
        "review": "none",
        "arms": [{"id": "usual", "control": True}, {"id": "drug"}],
        "endpoints": {"y": {"type": endpoint, "better": "lower", "due_days": due_days}},
        "models": {"main": {"kind": "conjugate", "endpoint": "y", "prior": prior, "time": "ignored"}},
        "quantities": {"p_benefit": {"kind": "benefit", "model": "main"}},
        "max_participants": 200,
        "rules": [SUCCESS],
    } | changes


def world(usual=0.3, drug=0.3, per_day=2, more=None, **settings):
    truth = {"y": {"usual": usual, "drug": drug} | (more or {})}
    return {"accrual": {"per_day": per_day}, "scenarios": {"s": {"truth": truth} | settings}}


def plan(design, scenarios, trials=2000, seed=1, **options):
    parsed = parse_design(design)
    return Plan(parsed, parse_scenarios(scenarios, parsed), trials, seed, **options)


def played(design, scenarios, trials=range(300)):
    made = plan(design, scenarios)
    return play(made.design, made.scenarios.complete("s"), Streams(1, trials))


class Rows:
    def __init__(self, design, scenarios, trials=2000):
        self.result = simulate(plan(design, scenarios, trials))

    def __call__(self, measure, arm=None, scenario="s", **where):
        wanted = {"measure": measure, "arm": arm, "scenario": scenario, **where}
        [row] = [row for row in self.result["characteristics"] if wanted.items() <= row.items()]
        return row


def assert_near(row, expected, error=0.0):
    """Within four combined standard errors."""
    assert row["value"] == pytest.approx(expected, abs=4 * math.hypot(row["error"], error) + 1e-9), row
