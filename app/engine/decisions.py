"""Running a design's rules at one look."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.design.document import Design
from app.design.rules import VERDICTS, Rule
from app.engine import platform
from app.engine.state import DROPPED, NEVER, OPEN, PAUSED, SUSPENDED, Ending, Look, State
from app.engine.values import Values
from app.stats.arrays import Bools, Ints


class Decision(NamedTuple):
    rule: int
    fired: Bools
    """[T, P, A]"""
    control: Ints
    """[T]: the control at the time."""


def decide(design: Design, state: State, look: Look, values: Values) -> tuple[State, list[Decision]]:
    """Run the rules in order. When one changes a trial's arms or control, that trial starts the list again."""
    layout, decisions = design.layout, []
    acted = np.zeros((len(design.rules), *state.verdicts.shape), bool)
    unsettled, efficacy = state.running, look.efficacy | (values.review.complete if values.review else False)
    while unsettled.any():
        changed = np.zeros_like(unsettled)
        for index, rule in enumerate(design.rules):
            trials = unsettled & ~changed & state.running & (efficacy | rule.safety)
            arms = layout.in_populations(state.status == (SUSPENDED if rule.then == "resume_arm" else OPEN))
            arms &= design.rule_scopes[index] & trials[:, None, None]
            if rule.at != "every":
                arms &= values.final == (rule.at == "final")
            if rule.arms is None or rule.then in ("make_control", "graduate"):
                arms &= ~state.is_control
            if rule.opens_stage:  # The trial must have room for that stage.
                arms &= (~look.final & (values.cut.size < state.size))[:, None, None]
            if design.platform and not rule.safety:
                arms &= values.in_signature
            candidates = arms & ~acted[index] & _has_effect(design, rule, state)
            if not candidates.any():
                continue
            holds, defined = values.evaluate(rule.when, arms, rule.safety)
            met = defined & holds
            if not (fired := candidates & ((met | ~arms).all(1, keepdims=True) if rule.everywhere else met)).any():
                continue
            if rule.then == "make_control":
                fired = _leader(design, rule, fired, values, np.argsort(np.argsort(layout.arms)), axis=2)
            elif rule.then == "graduate":
                fired = _leader(design, rule, fired, values, np.arange(len(layout.populations))[:, None], axis=1)
            acted[index] |= fired
            decisions.append(Decision(index, fired, state.control))
            before, state = state, _act(design, rule, fired, state, values)
            if rule.then in ("end_accrual", "resize"):
                values.state = state
            changed |= (state.signature != before.signature).any(1)
            changed |= (state.status != before.status).any((1, 2)) | (state.control != before.control)
        if (unsettled := changed).any():
            values.next_round(state)
    if design.platform:
        values.concluded = values.ended & (state.status != DROPPED).any(1)
        before, state = state, platform.admit(design, platform.conclude(state, values.ended), values.cut, look)
        if (state.status != before.status).any():
            values.next_round(state)
    none_left = ~((state.status != DROPPED) & ~state.is_control).any((1, 2))
    ending = np.where(look.final, Ending.COMPLETED.value, np.where(none_left, Ending.NO_ARM_LEFT.value, 0))
    return replace(state, ending=np.where(state.running, ending, state.ending)), decisions


def _has_effect(design: Design, rule: Rule, state: State) -> Bools | bool:
    """What has been declared, or has ended, is not decided again at each later look."""
    undeclared: Bools = state.verdicts == 0
    if rule.then == "end_accrual":
        return design.layout.in_populations(state.accruing[..., None])
    if rule.then == "graduate":
        return ~state.graduated[:, None]
    if rule.to:
        return (state.size > rule.to)[:, None, None]
    return undeclared if rule.then == "declare" else True


def _leader(design: Design, rule: Rule, fired: Bools, values: Values, order: Ints, axis: int) -> Bools:
    """Of several arms or populations, that which leads in the rule's first quantity; of equals, the first."""
    named = [name for name in rule.when.names if name in design.quantities]
    score = np.where(fired, values.quantity(named[0], early=False).value if named else 0, -np.inf)
    rank = np.where(fired & (score == score.max(axis, keepdims=True)), order, np.inf)
    leader: Bools = fired & (rank == rank.min(axis, keepdims=True))
    return leader


def _act(design: Design, rule: Rule, fired: Bools, state: State, values: Values) -> State:
    if rule.verdict:
        verdict = np.full(fired.shape[-1], VERDICTS.index(rule.verdict))
        if rule.verdict == "success":
            verdict[design.layout.controls] = VERDICTS.index("control_wins")
        state = replace(state, verdicts=np.where(fired & (state.verdicts == 0), verdict, state.verdicts))
    where, trials, status = design.layout.in_subtypes(fired), np.asarray(fired.any((1, 2))), state.status
    match rule.then:
        case "drop_arm":
            return replace(state, status=np.where(where, DROPPED, status))
        case "pause_arm":
            return replace(state, status=np.maximum(status, where * (PAUSED if rule.safety else SUSPENDED)))
        case "resume_arm":
            return replace(state, status=np.where(where & (status == SUSPENDED), OPEN, status))
        case "make_control":
            status = np.where(trials[:, None, None] & state.is_control, DROPPED, status)
            return replace(state, status=status, control=np.where(trials, fired[:, 0].argmax(1), state.control))
        case "end_accrual":
            return replace(state, accruing=state.accruing & ~where.any(-1))
        case "resize":
            return replace(state, size=np.where(trials, rule.to or 0, state.size))
        case "graduate":
            arms = np.asarray(fired.any(1))
            return replace(
                state,
                status=np.where(arms[:, None] & ~where, DROPPED, status),
                signature=np.where(arms, fired.argmax(1), state.signature),
                limit=np.where(arms, rule.to or values.cut.randomized[:, 0] + (rule.more or 0), state.limit),
                share=np.where(arms, rule.share or 0.0, state.share),
                until=np.where(arms, NEVER, state.until),
            )
        case "stop_trial":
            return replace(state, ending=np.where(trials, Ending.STOPPED_BY_RULE.value, state.ending))
        case "declare":
            return state
