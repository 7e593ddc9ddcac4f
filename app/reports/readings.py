"""The comparisons in a rule's condition, read at a look from its stored results."""

import ast
import math
import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from app.design import Design
from app.design.rules import Rule
from app.reports.course import Analysed
from app.stats.expressions import Expression

NEAR = 3
"""A value within this many numerical errors of its threshold is flagged."""
_SIGNS = {ast.Lt: ("<", ">"), ast.LtE: ("≤", "≥"), ast.Gt: (">", "<"), ast.GtE: ("≥", "≤")}
_HOLDS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
_COUNTS = {"n": "randomized", "outcomes": "observed", "events": "events"}
_OF_THE_LOOK = frozenset({"look", "day", "participants", "max_participants", "final"})
_ELEMENTWISE = frozenset({"sqrt", "log", "exp", "abs", "min", "max"})


class Comparison(NamedTuple):
    measure: Expression
    sign: str
    bound: Expression

    def threshold(self, look: Analysed) -> float:
        return float(self.bound.evaluate(_facts(look).__getitem__))


class Reading(NamedTuple):
    arm: str
    population: str
    value: float
    error: float | None
    """Known where the measure is one quantity."""
    threshold: float
    holds: bool

    @property
    def near(self) -> bool:
        return bool(self.error) and abs(self.value - self.threshold) <= NEAR * (self.error or 0)


def comparisons(design: Design, rule: Rule) -> list[Comparison]:
    """Those of an arm's own numbers with a bound that all arms share. The ones of quantities come first."""
    # The stored counts wait for windows to close, and a safety rule's do not.
    known = frozenset(design.quantities) | (frozenset({"n"} if rule.safety else _COUNTS))
    found = _comparisons(rule.when, known)
    return sorted(found, key=lambda each: design.quantities.keys().isdisjoint(each.measure.names))


def readings(look: Analysed, rule: Rule, comparison: Comparison) -> Iterator[Reading]:
    """For each arm and population that the rule judges, before any rule acted."""
    design, results, names = look.design, look.results, comparison.measure.names
    values: dict[tuple[str, str], dict[str, float]] = {}
    errors = {}
    for row in results["safety_quantities" if rule.safety else "quantities"]:
        if row["name"] in names:
            values.setdefault((row["arm"], row["population"]), {})[row["name"]] = row["value"]
            errors[row["arm"], row["population"]] = row["error"]
    for row in results["counts"] if not _COUNTS.keys().isdisjoint(names) else ():
        if row["endpoint"] == design.primary_endpoint:
            own = {name: row[column] for name, column in _COUNTS.items() if column in row}
            values.setdefault((row["arm"], row["population"]), {}).update(own)
    layout, facts, threshold = design.layout, _facts(look), comparison.threshold(look)
    scope, simple = design.rule_scopes[design.rules.index(rule)], isinstance(comparison.measure.tree, ast.Name)
    controls = {row["against"] for row in results["effects"]} if rule.arms is None else set()
    absent = controls | {row["arm"] for row in results["arms"] if row["status"] == "planned"}
    absent |= {row["arm"] for row in results["decisions"] if row["action"] == "enter_arm"}
    for (arm, population), own in values.items():
        known = facts | own
        judged = scope[layout.populations.index(population), layout.arms.index(arm)] and arm not in absent
        if judged and known.keys() >= set(names):
            value = known[names[0]] if simple else float(comparison.measure.evaluate(known.__getitem__))
            if math.isfinite(value):
                holds = _HOLDS[comparison.sign](value, threshold)
                yield Reading(
                    arm, population, value, errors.get((arm, population)) if simple else None, threshold, holds
                )


def _facts(look: Analysed) -> dict[str, Any]:
    return {name: look.results[name] for name in _OF_THE_LOOK - {"day"}} | {"day": look.day}


@lru_cache(1024)
def _comparisons(condition: Expression, known: frozenset[str]) -> tuple[Comparison, ...]:
    found = []
    for node in ast.walk(condition.tree):
        if isinstance(node, ast.Compare):
            sides = [Expression(ast.unparse(side)) for side in (node.left, *node.comparators)]
            for (left, right), relation in zip(pairwise(sides), node.ops, strict=True):
                for sign, measure, bound in zip(
                    _SIGNS.get(type(relation), ()), (left, right), (right, left), strict=False
                ):
                    own = not known.isdisjoint(measure.names) and _only(measure, known | _OF_THE_LOOK)
                    if own and _only(bound, _OF_THE_LOOK):
                        found.append(Comparison(measure, sign, bound))
    return tuple(dict.fromkeys(found))


def _only(expression: Expression, names: frozenset[str]) -> bool:
    return all(node.id in names | _ELEMENTWISE for node in ast.walk(expression.tree) if isinstance(node, ast.Name))
