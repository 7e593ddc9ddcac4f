"""Designs that would run, but would give biased answers or probabilities outside their own limits."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from app.design.document import Design
from app.design.reading import within
from app.errors import Problem
from app.stats.allocation.limits import Limits
from app.stats.allocation.weighted import Adaptive
from app.stats.arrays import Bools, Ints, pack
from app.stats.layout import NO_ARM
from app.stats.quantities.base import Comparison
from app.stats.quantities.best import Best
from app.stats.quantities.p_value import Tested


def problems(design: Design) -> Iterator[Problem]:
    yield from _limits(design)
    yield from _drift(design)
    yield from _like_with_like(design)
    yield from _confounding(design)
    yield from _weights(design)
    yield from _walkovers(design)


def ratios_change(design: Design) -> bool:
    """Whether two arms that are both open can have different odds at different times."""
    allocation = design.allocation
    return (
        isinstance(allocation, Adaptive)
        or any(rule.share for rule in design.rules)
        or (isinstance(allocation, Limits) and _bends_ratios(design, allocation) and bool(_closable(design).any()))
    )


def _bends_ratios(design: Design, limits: Limits) -> bool:
    equal = np.ptp(design.layout.ratios) == 0 and not limits.control_share
    return limits.limited and not equal and len(design.arms) > 2


def _judged(design: Design) -> Iterator[tuple[int, Bools]]:
    """Each rule's index and the [P, A] that it can act on."""
    replaceable = any(rule.then == "make_control" for rule in design.rules)
    experimental = ~design.layout.controls
    for index, (rule, scope) in enumerate(zip(design.rules, design.rule_scopes, strict=True)):
        yield index, scope if rule.arms else scope & (experimental | (replaceable and rule.then == "make_control"))


def _closable(design: Design) -> Bools:
    """[K, A]: the arms that can leave a subtype's offer while the trial goes on."""
    layout = design.layout
    closable: Bools = layout.eligible & layout.in_subtypes(np.isfinite(design.limits)[None])[0]
    if design.platform:
        closable = closable | (layout.eligible & ~layout.controls)
    for index, scope in _judged(design):
        if design.rules[index].then in ("drop_arm", "pause_arm", "make_control"):
            closable = closable | (layout.in_subtypes(scope[None])[0] & layout.eligible)
    return closable


def _limits(design: Design) -> Iterator[Problem]:
    if not isinstance(limits := design.allocation, Limits):
        return
    layout = design.layout
    if outside := list(limits.range_problems(len(layout.arms))):
        yield from within("allocation", iter(outside))
        return
    control = layout.controls
    replaceable = any(rule.then == "make_control" for rule in design.rules)
    cases = set()
    for arms, (in_subtype, closable) in product(layout.in_domain, zip(layout.eligible, _closable(design), strict=True)):
        eligible = in_subtype & arms
        others = range((eligible & ~closable & ~control).sum(), (eligible & ~control).sum() + 1)
        if (eligible & control).any():
            cases |= {(count + 1, True) for count in others}
        if replaceable:
            cases |= {(count, True) for count in others}
        named = any(np.isin(layout.arms, rule.arms or ())[control].any() for rule in design.rules)
        stays = (eligible & control & ~closable).any() or (replaceable and eligible.all() and not named)
        if not stays:
            cases |= {(count, False) for count in others}
    found = (
        each for count, kept in sorted(cases, reverse=True) if count > 1 for each in limits.limit_problems(count, kept)
    )
    yield from within("allocation", iter({each.field: each for each in reversed(list(found))}.values()))


def _drift(design: Design) -> Iterator[Problem]:
    for name, model in design.models.items():
        if not model.treats_time and ratios_change(design):
            cause = (
                "the allocation ratios change during the trial, so a trend over time would bias this model; "
                "adjust for time, or accept the bias with `time: ignored`"
            )
            yield Problem(cause, f"models.{name}.time")


def _like_with_like(design: Design) -> Iterator[Problem]:
    layout = design.layout
    uses = [(design.rules[index].when, scope) for index, scope in _judged(design)]
    if isinstance(design.allocation, Adaptive):
        sources = np.isin(np.arange(len(layout.populations)), design.weight_source)
        uses.append((design.allocation.weight, layout.available & sources[:, None]))
    for name, informed in design.informed.items():
        needed = [scope for expression, scope in uses if name in expression.names]
        against = getattr(design.quantities[name], "against", None)
        domain = layout.in_domain[layout.domain_of[layout.arms.index(against)]] if against else True
        needed.append(layout.available & ~informed.any(0) & domain)
        for population, arm in np.argwhere(np.any(needed, axis=0) & ~informed)[:1]:
            cause = (
                f"nobody in the population {layout.populations[population]!r} is eligible both for {layout.arms[arm]} "
                "and for what it is compared with, so like cannot be compared with like"
            )
            yield Problem(cause, f"quantities.{name}")


def _odds(design: Design, arms: Bools) -> Ints:
    """[K]: a number that is the same for subtypes in which a domain's arms stand at the same odds to the control."""
    layout, share = design.layout, getattr(design.allocation, "control_share", None)
    # A matched control follows whichever offered arm leads, and any other share the number of offered arms.
    eligible = layout.eligible & arms
    kinds = (eligible & ~layout.controls).sum(1) * len(arms) + (eligible & layout.controls).sum(1)
    offer = pack(eligible) if share == "match" else kinds * bool(share)
    return np.unique(np.stack([design.weight_source, offer], 1), axis=0, return_inverse=True)[1].ravel()


def _pooled(design: Design, odds: Ints) -> Iterator[tuple[int, str, str]]:
    """Each rule, quantity and population in which a comparison pools subtypes at other odds [D, K], unadjusted."""
    layout = design.layout
    for index, scope in _judged(design):
        for name in (name for name in design.rules[index].when.names if name in design.quantities):
            quantity = design.quantities[name]
            if quantity.follows is None or design.models[quantity.model].adjusts_for >= set(layout.splitting):
                continue
            against = getattr(quantity, "against", None)
            for population, arm in np.argwhere(scope):
                pair = [arm, layout.arms.index(against) if against else layout.references[arm]]
                domain = layout.domain_of[arm]
                rivals = layout.available[population] & layout.in_domain[domain]
                compared = rivals if quantity.follows == "contenders" else pair
                if len(set(odds[domain, layout.members[population] & layout.eligible[:, compared].all(1)])) > 1:
                    yield index, name, layout.populations[population]
                    break


def _remedy(design: Design) -> str:
    factors = ", ".join(design.layout.splitting)
    return f"name `populations` that are randomized alike, or use a model that adjusts for {factors}"


def _confounding(design: Design) -> Iterator[Problem]:
    """Subtypes that are randomized at different odds make a pooled comparison one of case mix."""
    for index, name, population in _pooled(design, np.array([_odds(design, arms) for arms in design.layout.in_domain])):
        pools = f"{name} pools participants of {population!r} who are randomized at different odds"
        yield Problem(f"{pools}, so case mix would bias it; {_remedy(design)}", f"rules[{index}]")
    for index, name, population in _pooled(design, np.tile(strata(design), (len(design.domains), 1))):
        if isinstance(design.quantities[name], Tested):  # A test works on plain totals, which are not standardised.
            pools = f"{name} pools participants of {population!r} whose odds will come to differ"
            yield Problem(f"{pools}, so case mix would bias it; {_remedy(design)}", f"rules[{index}]")


def strata(design: Design) -> Ints:
    """[K]: the same number for subtypes that the design always randomizes alike.

    They have the same arms and the same weights, and no rule closes an arm to one without the other.
    """
    layout, closing = design.layout, ("drop_arm", "pause_arm", "graduate")
    if len(layout.eligible) == 1 or not ratios_change(design):
        return np.zeros(len(layout.eligible), np.int64)
    scopes = [scope.any(1) for index, scope in _judged(design) if design.rules[index].then in closing]
    apart = layout.members[np.any(scopes, axis=0)] if scopes and len(layout.arms) > 2 else layout.members[:1]
    marks = np.column_stack(
        [layout.eligible, apart.T, layout.members[np.isfinite(design.limits).any(1)].T, design.weight_source]
    )
    return np.unique(marks, axis=0, return_inverse=True)[1].ravel()


def cautions(design: Design) -> list[str]:
    """Comparisons whose case mix moves with the table. A conjugate model standardises the mix by itself."""
    return [
        f"{name} pools participants of {population!r} who can be offered different arms. As the probabilities move, "
        f"the compared arms get different mixes of them. If their outcomes differ, false verdicts become much more "
        f"common: {_remedy(design)}."
        for name, population in dict.fromkeys(
            each[1:] for each in _pooled(design, np.tile(strata(design), (len(design.domains), 1)))
        )
        if design.models[design.quantities[name].model].kind != "conjugate"
    ]


def _weights(design: Design) -> Iterator[Problem]:
    if not isinstance(allocation := design.allocation, Adaptive):
        return
    layout = design.layout
    for name in allocation.weight.names:
        if isinstance(quantity := design.quantities.get(name), Comparison):
            control = quantity.against is None or (
                layout.control != NO_ARM and quantity.against == layout.arms[layout.control]
            )
            if not (control and allocation.control_share):
                remedy = "; give the control a `control_share`" if control else ""
                yield Problem(
                    f"{quantity.other} has no {name}, so it would have no weight{remedy}", "allocation.weight"
                )


def _walkovers(design: Design) -> Iterator[Problem]:
    """Rules that would leave an arm the winner, or the only choice, of participants in whom it faced no other."""
    layout = design.layout
    for index, scope in _judged(design):
        rule = design.rules[index]
        if rule.verdict == "success" and any(isinstance(design.quantities.get(each), Best) for each in rule.when.names):
            for population, arm in np.argwhere(scope & (layout.available.sum(1, keepdims=True) == 1))[:1]:
                alone = f"{layout.arms[arm]} is the only arm of the population {layout.populations[population]!r}"
                yield Problem(f"{alone}, so it would be the best with no data", f"rules[{index}]")
        if rule.then == "make_control":
            barred = layout.eligible[:, [layout.control]] & ~layout.eligible & scope[0]
            for subtype, arm in np.argwhere(barred)[:1]:
                cause = (
                    f"a participant with {layout.example(int(subtype))} cannot get {layout.arms[arm]}, "
                    "and would be left with no control if it won; name the `arms` that can replace the control"
                )
                yield Problem(cause, f"rules[{index}]")
