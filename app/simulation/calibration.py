"""The threshold that gives a type I error, or the size that gives a power.

Every step of a search faces the same participants, so its curve is as good as monotone. That also fits the answer
to those participants, which is why it is then confirmed on others.
"""

import ast
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache

from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from app.design import Design, parse_design
from app.design.checks import known
from app.errors import InputError, Problem
from app.simulation import nulls
from app.simulation.hypotheses import success_rules
from app.simulation.plan import MAX_SEED, Plan
from app.simulation.summary import Row
from app.stats.part import listed

Simulate = Callable[[Plan], Row]

MIN_HITS = 20
"""A search needs this many trials on the rarer side of its target."""
_PROBITS = (-4.5, 4.5)
_LARGEST_GROWTH = 64


def calibrate_threshold(plan: Plan, simulate: Simulate, target: float, rule: str | None, scenario: str | None) -> Row:
    """The loosest threshold at which the family-wise type I error is at most the target in every null scenario."""
    design, index = plan.design, _rule(plan.design, rule)
    search = _Search(plan, simulate, "type_i_error", target, scenario)
    tree = deepcopy(design.rules[index].when.tree)
    constant = _threshold(design, index, tree)

    def at(probit: float) -> float:
        tail = float(f"{ndtr(-abs(probit)):.3g}")
        return round(1 - tail, 10) if probit > 0 else tail

    def changed(threshold: float) -> Design:
        document, constant.value = design.document, threshold
        document["rules"][index]["when"] = ast.unparse(tree)
        return parse_design(document)

    excess = cache(lambda threshold: search.measure(threshold, changed(threshold)) - target)
    search.require_bracket(excess(at(_PROBITS[0])), excess(at(_PROBITS[1])), "threshold of this rule")
    brentq(lambda probit: excess(at(probit)) or -1e-12, *_PROBITS, xtol=0.004)
    met = [step for step in search.steps if step["value"] <= target]
    loose = -1 if excess(at(_PROBITS[0])) > 0 else 1
    found = max(met, key=lambda step: loose * step["setting"])["setting"]
    return search.confirmed(f"rules[{index}].when", changed(found), ast.unparse(tree)) | {"threshold": found}


def calibrate_size(plan: Plan, simulate: Simulate, target: float, scenario: str | None) -> Row:
    """The least max_participants, to 0.5%, with at least the target power in every scenario that has an effect."""
    design = plan.design
    search = _Search(plan, simulate, "power", target, scenario)

    def changed(size: int) -> Design:
        return parse_design(design.document | {"max_participants": size})

    def enough(size: int) -> bool:
        try:
            candidate = changed(size)
        except InputError:  # Too small for its own looks or burn-in.
            return False
        return search.measure(size, candidate) >= target

    low, high = 0, design.max_participants
    while not enough(high):
        low, high = high, 2 * high
        if high > _LARGEST_GROWTH * design.max_participants:
            search.require_bracket(-1, -1, f"size up to {low:,}")
    while high - low > max(1, high // 200):
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return search.confirmed("max_participants", changed(high), high)


class _Search:
    def __init__(self, plan: Plan, simulate: Simulate, measure: str, target: float, scenario: str | None) -> None:
        if not 0 < target < 1:
            raise InputError(Problem("expected a probability between 0 and 1", measure))
        if plan.trials < (needed := math.ceil(MIN_HITS / min(target, 1 - target))):
            raise InputError(Problem(f"a target of {target:g} needs at least {needed:,}", "trials"))
        self.plan, self.simulate, self.name, self.target = plan, simulate, measure, target
        self.steps: list[Row] = []
        design, written = plan.design, plan.scenarios.model_copy(update={"null_drift": False})
        among = nulls.expanded(design, plan.scenarios if scenario else written)
        if problems := list(known("scenario", [scenario] if scenario else [], list(among), "scenario")):
            raise InputError(*problems)
        fits = nulls.has_null if measure == "type_i_error" else nulls.has_effect
        chosen = {name: each for name, each in among.items() if scenario in (None, name) and fits(design, each)}
        if not chosen:
            kind = "false" if measure == "type_i_error" else "true"
            raise InputError(
                Problem(f"no success of this design can be {kind} in {scenario or 'any of them'}", "scenarios")
            )
        self.scenarios = written.model_copy(update={"scenarios": chosen, "partial_nulls": None})

    def measure(self, setting: float, design: Design) -> float:
        worst = self._worst(self.simulate(replace(self.plan, design=design, scenarios=self.scenarios)))
        self.steps.append({"setting": setting} | worst)
        return float(worst["value"])

    def require_bracket(self, one: float, other: float, what: str) -> None:
        if (one > 0) == (other > 0):
            values = [step["value"] for step in self.steps]
            raise InputError(
                Problem(
                    f"no {what} gives {self.target:g}: it ranged from {min(values):.4g} to {max(values):.4g}", self.name
                )
            )

    def confirmed(self, field: str, design: Design, value: object) -> Row:
        result = self.simulate(replace(self.plan, design=design, seed=(self.plan.seed + 1) % (MAX_SEED + 1)))
        worst = self._worst(result)
        # The search had an error as large as the confirmation's.
        error = math.sqrt(2 * self.target * (1 - self.target) / self.plan.trials)
        shortfall = (worst["value"] - self.target) * (1 if self.name == "type_i_error" else -1)
        return {
            "measure": self.name,
            "target": self.target,
            "field": field,
            "value": value,
            "search": self.steps,
            "confirmation": worst | {"seed": result["seed"], "confirmed": bool(shortfall <= ndtri(0.995) * error)},
            "design": design.document,
            "simulation": result,
        }

    def _worst(self, result: Row) -> Row:
        rows = [
            {key: row[key] for key in ("scenario", "value", "error")}
            for row in result["characteristics"]
            if (row["measure"], row["arm"]) == (self.name, None) and row["scenario"] in self.scenarios.scenarios
        ]
        return (max if self.name == "type_i_error" else min)(rows, key=lambda row: row["value"])


def _rule(design: Design, name: str | None) -> int:
    names = [rule.name for rule in design.rules]
    candidates = [name] if name else [rule.name for rule in success_rules(design).values()]
    if len(candidates) != 1:
        raise InputError(
            Problem(f"name the rule to calibrate; those that declare success are {listed(candidates)}", "rule")
        )
    if problems := list(known("rule", candidates, names, "rule")):
        raise InputError(*problems)
    return names.index(candidates[0])


def _threshold(design: Design, index: int, tree: ast.expr) -> ast.Constant:
    """The first number between 0 and 1 that a quantity is compared with."""
    found = [
        side
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        and any(isinstance(part, ast.Name) and part.id in design.quantities for part in ast.walk(node))
        for side in (node.left, *node.comparators)
        if isinstance(side, ast.Constant) and isinstance(side.value, float) and 0 < side.value < 1
    ]
    if not found:
        raise InputError(Problem("it compares no quantity with a number between 0 and 1", f"rules[{index}].when"))
    return min(found, key=lambda constant: constant.col_offset)
