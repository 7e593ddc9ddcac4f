"""An analysis proposes a new state, and `apply` puts it in force."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.design.document import Design
from app.design.safeguards import strata
from app.engine.decisions import Decision, decide
from app.engine.state import DROPPED, PAUSED, PLACES, Look, State
from app.engine.values import Computed, Source, Values
from app.stats.allocation.weighted import Adaptive
from app.stats.arrays import Bools, Estimate, Ints
from app.stats.data import Data
from app.stats.posterior import Effort, Precision


@dataclass(frozen=True)
class Proposal:
    look: Look
    before: State
    after: State
    unsafe: Bools
    """[T, K, A]: the arms that a safety rule acted on."""
    failed: Bools
    """[T]: whether the numbers cannot be trusted."""


class Analysis(NamedTuple):
    proposal: Proposal
    decisions: list[Decision]
    failures: dict[int, str]
    """The causes, by row of the data."""
    values: Values
    computed: Computed

    def initial(self, name: str, early: bool = False) -> Estimate:
        """A quantity of the first trial, before any rule acted."""
        key, standing = (name, early, 0), self.values.first_standing
        return self.values.history.get(key) or self.computed(key, np.zeros(1, int), standing)


def analyse(
    design: Design,
    state: State,
    data: Data,
    look: Look,
    precision: Precision,
    seeds: Ints,
    recorded: Source | None = None,
    reported: bool = True,
) -> Analysis:
    """Compute what the rules and weights need, or take it from what was `recorded`, and propose the next state."""
    cut = design.cut(data, look.day, state.rows)
    if (kinds := strata(design)).any() and (uneven := (state.steady >= 0) & (cut.size > state.steady)).any():
        cut = replace(cut, strata=uneven[:, None] * kinds)
    effort = Effort(precision, seeds, design.thresholds, idle=None if reported else _idle(design, state))
    computed = Computed(design, cut, effort)
    values = Values(design, cut, look, state, recorded or computed)
    after, decisions = decide(design, state, look, values)
    if isinstance(design.allocation, Adaptive):
        after = _reweigh(design, design.allocation, after, values, effort)
    elif values.review:
        after = values.review.granted(after, values.for_policy)
    moved = (state.steady < 0) & (after.adapted | (after.status != state.status).any((1, 2)))
    after = replace(after, steady=np.where(moved, cut.size, state.steady))
    unsafe = np.zeros(state.status.shape, bool)
    for decision in decisions:
        if (rule := design.rules[decision.rule]).safety and rule.then != "declare":
            unsafe |= design.layout.in_subtypes(decision.fired)
    proposal = Proposal(look, state, after, unsafe, np.isin(state.rows, list(effort.failures)))
    return Analysis(proposal, decisions, dict(effort.failures), values, computed)


def _idle(design: Design, state: State) -> Bools | None:
    """[T, A]: the arms of a platform that have left, and those still to enter unless their weight is a comparison."""
    if not design.platform:
        return None
    named = design.allocation.weight.names if isinstance(design.allocation, Adaptive) else ()
    weighed = any(each.follows == "control" for name, each in design.quantities.items() if name in named)
    return np.asarray((state.status == DROPPED).all(1) | (state.planned & (not weighed)))


def pause_for_safety(state: State, proposal: Proposal) -> State:
    """What takes effect at once, whatever becomes of the proposal."""
    return replace(state, status=np.where(proposal.unsafe & (state.status != DROPPED), PAUSED, state.status))


def skip(state: State, look: Look) -> State:
    """Mark the look as done, and keep the table and the arms. A cohort's places lapse, as they may be stale."""
    done = {"position": np.maximum(state.position, look.position), "day": np.maximum(state.day, look.day)}
    if state.cohort.size:
        done["cohort"] = state.cohort * (np.arange(state.cohort.shape[1]) != PLACES)
    return replace(state, awaits_final=state.awaits_final & ~look.final, **done)


def apply(state: State, proposal: Proposal) -> State:
    """Release the proposal, unless it failed. It changes only the arms that it decided on, so it undoes no pause."""
    before, after = proposal.before, proposal.after
    decided = (after.status != before.status) & ((state.status < PAUSED) | (after.status == DROPPED))
    released = replace(after, status=np.where(decided, after.status, state.status))
    done = skip(pause_for_safety(released.where(~proposal.failed, state), proposal), proposal.look)
    if done.cohort.size:
        return replace(done, cohort=np.where(proposal.failed[:, None], done.cohort, after.cohort))
    return done


def _reweigh(design: Design, policy: Adaptive, state: State, values: Values, effort: Effort) -> State:
    """The new table. Where an arm has too little data for a quantity, its population keeps the domain's old one."""
    source = design.weight_source
    due = values.cut.size >= policy.burn_in if policy.burn_in else np.ones(len(state.rows), bool)
    arms = values.standing.contenders & due[:, None, None]
    if policy.control_share:
        arms &= ~state.is_control
    if not arms.any():
        return state
    weights, defined = values.evaluate(policy.weight, arms)
    together = (design.layout.domain_of[:, None] == design.layout.domain_of).astype(float)
    weights, ready = np.where(arms, weights, 0), ((arms & ~defined) @ together == 0) & (arms @ together > 0)
    weights, arms, ready = weights[:, source], arms[:, source], ready[:, source]
    weights = np.where(ready, weights, 0)
    valid = np.asarray(((weights >= 0) & (weights < np.inf)).all(-1))
    for row in state.rows[~valid.all(1) & state.running]:
        effort.failures[int(row)] = f"the weight {policy.weight} is negative or not a finite number for some arm"
    # An arm that returns before the next look gets an average weight.
    weights = np.where(valid[..., None], weights, 0)
    weights = np.where(arms, weights, (weights / np.maximum(arms @ together, 1)) @ together)
    usable = ready & valid[..., None]
    return replace(state, weights=np.where(usable, weights, state.weights), adapted=state.adapted | usable.any((1, 2)))
