"""The design document of a single-arm trial with given boundaries."""

import math
from typing import Any

from app.stats.multistage.plans import Bound, Branching, Flexible, Plan, runs

REPLACEMENTS = 0.25
"""The share of further participants that the trial may take in place of those who cannot be evaluated."""


def document(plan: Plan, poor: float, due_days: float | None = None) -> dict[str, Any]:
    """`poor` is the rate of response under the null hypothesis."""
    allocation, bounds = _stages(plan)
    rules: list[dict[str, Any]] = [
        {
            "name": f"too few responses at stage {number}",
            "when": f"completed_stage == {number} and events <= {bound}",
            "then": "stop_trial",
            "verdict": "futility",
            "binding": True,
        }
        for number, bound in enumerate(bounds, 1)
    ]
    enough = f"completed_stage == {len(bounds)} and events > {bounds[-1]}"
    return {
        "format": 1,
        "title": f"Single arm: {plan}"[:300],
        "blinding": "open",
        "review": "decisions",
        "arms": [{"id": "treatment"}],
        "endpoints": {
            "response": {"type": "binary", "better": "higher"} | ({"due_days": due_days} if due_days else {})
        },
        "models": {"rate": {"kind": "conjugate", "endpoint": "response"}},
        "quantities": {"p_active": {"kind": "exceeds", "model": "rate", "value": poor}},
        "allocation": {"kind": "stages"} | allocation,
        "max_participants": math.ceil(plan.size * (1 + REPLACEMENTS)),
        "rules": [*rules, {"name": "active", "when": enough, "then": "stop_trial", "verdict": "success"}],
    }


def _stages(plan: Plan) -> tuple[dict[str, Any], list[str]]:
    """The policy's settings, and each stage's bound as an expression."""
    if isinstance(plan, Flexible):
        sizes = {"first": plan.first[0].participants, "totals": [plan.second[0].participants]}
        return sizes | {"spare": len(plan.first) - 1}, [_by_size(plan.first), _by_size(plan.second)]
    if isinstance(plan, Branching):
        total = f"{plan.modest.participants} if events <= {plan.split} else {plan.strong.participants}"
        ends = tuple(sorted((plan.modest, plan.strong), key=lambda bound: bound.participants))
        return {"first": plan.first.participants, "totals": [total]}, [str(plan.first.responses), _by_size(ends)]
    first, *totals = (stage.participants for stage in plan.stages)
    return {"first": first, "totals": totals}, [str(stage.responses) for stage in plan.stages]


def _by_size(bounds: tuple[Bound, ...]) -> str:
    *earlier, last = (run[-1] for run in runs(bounds))
    cases = "".join(f"{each.responses} if outcomes <= {each.participants} else " for each in earlier)
    return f"({cases}{last.responses})" if earlier else str(last.responses)
