"""Carrying a trial's state over to an amended design. What the looks have decided stays decided."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from app.design.checks import known
from app.design.document import Design
from app.engine import cohorts
from app.engine.schedule import count_limit
from app.engine.state import DROPPED, OPEN, State
from app.errors import Problem
from app.stats.arrays import Bools, Floats, Ints
from app.stats.factors import Categorical


def problems(old: Design, new: Design, closed: Collection[str]) -> Iterator[Problem]:
    """What would change the meaning of the records that the trial holds."""
    if new.blinding != old.blinding:
        yield Problem("an amendment cannot change the blinding", "design.blinding")
    if new.looks.count != old.looks.count:
        yield Problem("an amendment cannot change what the looks count", "design.looks.count")
    elif old.cohorts and new.cohorts and old.cohorts.exclusive != new.cohorts.exclusive:
        yield Problem("an amendment cannot turn escalation into randomization, or back", "design.allocation.kind")
    doses = {arm.id: arm.dose for arm in new.arms}
    controls = {arm.id: arm.control for arm in new.arms}
    for arm in old.arms:
        if arm.id not in controls:
            yield Problem(f"{arm.id} must stay, for its participants; list it in `close` instead", "design.arms")
        elif controls[arm.id] != arm.control:
            yield Problem(f"an amendment cannot change whether {arm.id} is the control", "design.arms")
        elif arm.dose not in (None, doses[arm.id]):
            yield Problem(f"{arm.id} must keep its dose; add another arm instead", "design.arms")
    for arm, kept in ((arm, each) for arm in old.arms for each in new.arms if each.id == arm.id):
        if arm.in_domain != kept.in_domain or (arm.enters and not kept.enters):
            yield Problem(f"{arm.id} must keep its domain, and a condition to enter if it has one", "design.arms")
    offered_to = {arm.id: arm.offered_to for arm in old.arms}
    for arm in new.arms:
        if arm.offered_to != offered_to.get(arm.id, arm.offered_to if arm.enters else None):
            cause = f"offered_to counts from the entry of {arm.id}, so it cannot change, and a new arm needs `enters`"
            yield Problem(cause, "design.arms")
    lines = [list(each.layout.levels(each.lines.factor)) if each.lines else [] for each in (old, new)]
    if new.lines != old.lines or lines[1][: len(lines[0])] != lines[0]:
        yield Problem("the lines of therapy must stay as they are, though later ones can follow", "design.lines")
    if any(rule.then == "graduate" for rule in old.rules) and old.populations.keys() - new.populations.keys():
        yield Problem("a population in which an arm can graduate must stay", "design.populations")
    for name, factor in old.factors.items():
        if type(new.factors.get(name)) is not type(factor):
            yield Problem("a factor must stay, and keep its kind", f"design.factors.{name}")
        elif lost := [level for level in old.layout.levels(name) if level not in new.layout.levels(name)]:
            yield Problem(f"the level {lost[0]!r} must stay", f"design.factors.{name}")
    for name, endpoint in old.endpoints.items():
        same, free = new.endpoints.get(name), {"due_days", "doses"}
        if same is None or same.model_dump(exclude=free) != endpoint.model_dump(exclude=free):
            yield Problem("an endpoint must stay as it is, but for its window", f"design.endpoints.{name}")
    yield from known("arm", closed, new.layout.arms, "close")


def carry_over(old: Design, state: State, new: Design, closed: Collection[str]) -> State:
    """One trial's state under `new`. An arm that is new to a subtype opens with the share that its ratio gives it."""
    start, layout = State.initial(new), new.layout
    arms = np.array([layout.arms.index(arm) for arm in old.layout.arms])
    status, weights, accruing = start.status.copy(), start.weights.copy(), start.accruing.copy()
    for subtype, sources in enumerate(_sources(old, new)):
        status[0, subtype, arms] = np.where(layout.eligible[subtype, arms], _status(old, state, sources), DROPPED)
        status[0, subtype, np.isin(layout.arms, list(closed))] = DROPPED
        accruing[0, subtype] = state.accruing[0, sources].all() if sources.any() else state.accruing.any()
        if state.adapted[0] and sources.any():
            weights[0, subtype] = _weights(old, state, sources, arms, layout.ratios, status[0, subtype] == OPEN)
    verdicts = start.verdicts.copy()
    for index, name in enumerate(old.layout.populations):
        if name in layout.populations:
            verdicts[0, layout.populations.index(name), arms] = state.verdicts[0, index]
    clocks = {name: getattr(start, name).copy() for name in ("signature", "limit", "share", "until", "announced")}
    for name, values in clocks.items():
        values[:, arms] = getattr(state, name)
    for arm, signature in zip(arms, state.signature[0], strict=True):
        name = old.layout.populations[signature]
        clocks["signature"][0, arm] = layout.populations.index(name) if signature >= 0 else -1
    amended = replace(
        state,
        **clocks,
        other_controls=start.other_controls,
        status=status,
        weights=weights,
        accruing=accruing,
        verdicts=verdicts,
        size=state.size if new.max_participants == old.max_participants else start.size,
        control=np.where(state.control == old.layout.control, start.control, arms[state.control]),
        position=_position(old, new, state.position),
    )

    return cohorts.carried_over(state, amended, arms) if new.cohorts else amended


def _sources(old: Design, new: Design) -> Bools:
    """[new K, old K]: whether the two subtypes share a kind of participant."""
    names = sorted({*old.splitting, *new.splitting})
    factors = [factor for name in names if isinstance(factor := new.factors[name], Categorical)]
    shared = np.zeros((len(new.layout.eligible), len(old.layout.eligible)), bool)
    for levels in product(*(factor.levels for factor in factors)):
        person = dict(zip(names, levels, strict=True))
        if all(person[name] in old.layout.levels(name) for name in old.splitting):
            shared[_subtype(new, person), _subtype(old, person)] = True
    return shared


def _subtype(design: Design, person: Mapping[str, str]) -> int:
    return int(design.layout.subtype({name: factor.code(person[name]) for name, factor in design.splitting.items()}))


def _status(old: Design, state: State, sources: Bools) -> Ints:
    """[old A]: the strictest status among the sources. An arm that none of them could get has its mildest anywhere."""
    eligible = old.layout.eligible & sources[:, None]
    strictest = state.status[0].max(0, where=eligible, initial=OPEN)
    status: Ints = np.where(eligible.any(0), strictest, state.status[0].min(0))
    return status


def _weights(old: Design, state: State, sources: Bools, arms: Ints, ratios: Floats, is_open: Bools) -> Floats:
    """[A]: the arms that had a weight keep their proportions, within the share that their ratios add up to."""
    had = np.zeros(len(ratios), bool)
    had[arms] = old.layout.eligible[sources].any(0)
    table, earlier = state.weights[0, sources], np.zeros(len(ratios))
    earlier[arms] = (table / np.maximum(table.sum(1, keepdims=True), 1e-300)).mean(0)
    total = earlier[had & is_open].sum()
    return np.where(had, earlier / total * ratios[had & is_open].sum(), ratios) if total else ratios


def _position(old: Design, new: Design, position: Ints) -> Ints:
    """On a new schedule, the looks up to the count of the latest one are done."""
    if new.looks == old.looks or not position[0]:
        return position
    return new.looks.reached(old.looks.target(position - 1, np.inf), count_limit(new))
