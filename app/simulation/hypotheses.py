"""Which successes are false. A rule claims what its first quantity is the probability of."""

import numpy as np

from app.design import Design
from app.design.rules import Rule
from app.simulation.truth import Truth
from app.stats.arrays import Bools, Floats, Ints
from app.stats.contrast import moved
from app.stats.layout import NO_ARM
from app.stats.quantities import Quantity
from app.stats.quantities.base import Margin
from app.stats.quantities.equivalence import Equivalence
from app.stats.quantities.exceeds import Exceeds


def claim(design: Design, rule: Rule | None) -> tuple[str, Quantity | None]:
    """The endpoint and the quantity that the rule's success is about."""
    named = [design.quantities[name] for name in (rule.when.names if rule else ()) if name in design.quantities]
    if rule and len(design.arms) == 1:  # A single arm's boundary may be written in counts.
        named = named or list(design.quantities.values())
    return (design.models[named[0].model].endpoint, named[0]) if named else (design.primary_endpoint, None)


def _at_margin(truth: Truth, quantity: Margin, table: Floats, amount: float, references: Ints) -> Floats:
    """[..., A]: the parameter whose contrast with the reference arm, in the truth [..., A], is the amount."""
    layout, model = truth.design.layout, truth.design.models[quantity.model]
    arm = np.array([layout.arms.index(quantity.against)]) if quantity.against else references
    if quantity.scale == "odds_ratio" and truth.design.endpoints[model.endpoint].type == "ordinal":
        return truth.shifted(model.endpoint, table[..., arm], np.log(np.array([amount])), arm)
    reference = truth.estimand(model, table[..., arm])
    return truth.estimand(model, moved(quantity.scale, reference, np.array(amount)), inverse=True)


def null_values(design: Design, rule: Rule | None, truth: Truth, table: Floats, references: Ints) -> Floats:
    """[..., A]: the best that each arm can be, in the truth [..., A], with the rule's claim still false."""
    name, quantity = claim(design, rule)
    endpoint, layout = design.endpoints[name], design.layout
    if isinstance(quantity, Exceeds):
        return truth.estimand(design.models[quantity.model], np.full_like(table, quantity.value), inverse=True)
    if isinstance(quantity, Margin):
        worst = (min if endpoint.sign > 0 else max)(quantity.amounts(endpoint))
        return np.broadcast_to(_at_margin(truth, quantity, table, worst, references), table.shape)
    if layout.control != NO_ARM:
        return table[..., references]
    others = np.where(np.eye(len(layout.arms), dtype=bool), -np.inf, endpoint.sign * table[..., None, :])
    return np.asarray(endpoint.sign * others.max(-1))


def false_claims(design: Design, rule: Rule | None, truth: Truth, control: int | None = None) -> Bools:
    """[T or 1, P, A]: whether the claim holds for nobody in the population. The original control has no claim."""
    name, quantity = claim(design, rule)
    endpoint, layout, table = design.endpoints[name], design.layout, truth.tables[name]
    references = layout.references if control in (None, layout.control) else np.full(len(layout.arms), control)
    null = null_values(design, rule, truth, table, references)
    holds = (endpoint.sign * (table - null) > 0) & ~np.isclose(table, null, rtol=1e-9, atol=0)
    if isinstance(quantity, Equivalence):
        amount = (max if endpoint.sign > 0 else min)(quantity.amounts(endpoint))
        best = _at_margin(truth, quantity, table, amount, references)
        holds &= (endpoint.sign * (best - table) > 0) & ~np.isclose(table, best, rtol=1e-9, atol=0)
    experimental = layout.available & ~layout.controls
    false: Bools = ~(holds[:, None] & truth.members).any(2) & experimental
    return np.asarray(false & (np.arange(len(layout.arms)) != control))


def possible_controls(design: Design, truth: Truth) -> list[int]:
    """The arms that a claim may be made against. A truth that follows the control is stated against the original."""
    scopes = (
        scope for rule, scope in zip(design.rules, design.rule_scopes, strict=True) if rule.then == "make_control"
    )
    winners = {int(arm) for scope in scopes for arm in np.flatnonzero(scope.any(0)) if not truth.successions}
    return sorted(winners | {design.layout.control})


def success_rules(design: Design) -> dict[int, Rule]:
    return {index: rule for index, rule in enumerate(design.rules) if rule.verdict == "success"}
