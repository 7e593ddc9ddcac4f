"""A simulated trial of each example's last scenario, on one core: `python -m benchmarks.examples [NAME...]`."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from app.design import read_design
from app.simulation.checks import read_scenarios
from app.simulation.local import simulate
from app.simulation.plan import Plan

EXAMPLES = Path(__file__).parents[1] / "examples"
SECONDS = 1.0


def plan_of(name: str, trials: int) -> Plan:
    design = read_design((EXAMPLES / name / "design.yaml").read_text())
    scenarios = read_scenarios((EXAMPLES / name / "scenarios.yaml").read_text(), design)
    last = list(scenarios.scenarios)[-1]
    alone = {"scenarios": {last: scenarios.scenarios[last]}, "partial_nulls": None, "null_drift": False}
    return Plan(design, scenarios.model_copy(update=alone), trials, seed=11)


def timed(plan: Plan) -> tuple[float, float]:
    """CPU seconds and participants, both for one trial, from enough trials to take a second."""
    while True:
        began = time.process_time()
        rows = simulate(plan)["characteristics"]
        if (spent := time.process_time() - began) >= SECONDS:
            size = next(row["value"] for row in rows if (row["measure"], row["arm"]) == ("participants", None))
            return spent / plan.trials / len(plan.runs), size
        plan = replace(plan, trials=int(plan.trials * min(1.5 * SECONDS / spent, 30)) + 1)


if __name__ == "__main__":
    for example in sys.argv[1:] or sorted(path.parent.name for path in EXAMPLES.glob("*/design.yaml")):
        seconds, participants = timed(plan_of(example, 1))
        print(f"| {example} | {participants:,.0f} | {seconds * 1e3:,.2f} |", flush=True)
