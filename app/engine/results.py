"""One trial's analysis and state as tidy rows of JSON."""

from typing import Any

import numpy as np

from app.design.document import Design
from app.design.rules import VERDICTS
from app.engine.analysis import Analysis, apply
from app.engine.assignment import shares
from app.engine.capacity import full_at
from app.engine.state import DROPPED, OPEN, STATUSES, Ending, State
from app.engine.values import by_control
from app.stats.arrays import Bools, Estimate, Floats
from app.stats.contrast import Scale
from app.stats.cut import Cut
from app.stats.endpoints.treatment import Treatment
from app.stats.evidence import Evidence

Row = dict[str, Any]
LEVEL = 0.95


def analysis_rows(design: Design, analysis: Analysis) -> Row:
    proposal, computed, values = analysis.proposal, analysis.computed, analysis.values
    before, after = proposal.before, apply(proposal.before, proposal)
    evidence = computed.evidence()

    def initial(name: str, early: bool) -> list[Row]:
        return estimate_rows(design, name, analysis.initial(name, early))

    # A simulation has only the endpoints that its scenario gives a truth, and nobody owes a report of treatment.
    outcomes = values.cut.data.outcomes
    reported = [name for name, each in design.endpoints.items() if name in outcomes and not isinstance(each, Treatment)]
    safety = {name for rule in design.rules if rule.safety for name in rule.when.names}
    return {
        "look": int(proposal.look.number[0]),
        "final": bool(proposal.look.final[0]),
        "participants": int(values.cut.size[0]),
        "quantities": [row for name in design.quantities for row in initial(name, False)],
        "safety_quantities": [row for name in design.quantities if name in safety for row in initial(name, True)],
        "recomputed": [
            row | {"safety": early, "round": round}
            for (name, early, round), estimate in sorted(values.history.items())
            if round > 0
            for row in estimate_rows(design, name, estimate)
        ],
        "decisions": decision_rows(design, analysis),
        **state_rows(design, after, full_at(design, after, values.cut.randomized, values.cut.size)),
        "counts": [row for name in reported for row in _counts(design, values.cut, name)],
        "estimates": [row for name in design.models for row in _summaries(design, evidence, name)],
        "effects": [row for name in design.models for row in effect_rows(design, evidence, name, before)],
        "diagnostics": {name: evidence.posterior(name).diagnostics(0) for name in design.models},
        "failure": analysis.failures.get(0),
    }


def decision_rows(design: Design, analysis: Analysis) -> list[Row]:
    """What the rules did, and then the arms that left or entered by their own clocks."""
    before, after = analysis.proposal.before, analysis.proposal.after
    moves = {
        "conclude_arm": analysis.values.concluded,
        "enter_arm": before.planned & ~after.planned,
    }
    by_clock = [
        {"rule": "appendix", "action": action, **place, "verdict": None, "safety": False}
        for action, arms in moves.items()
        for _, place in _places(design, arms)
    ]
    return [
        {"rule": rule.name, "action": rule.then, **place, "verdict": rule.verdict, "safety": rule.safety}
        | ({"verdict": "control_wins"} if rule.verdict == "success" and design.layout.controls[at[1]] else {})
        for decision in analysis.decisions
        for rule in [design.rules[decision.rule]]
        for at, place in _places(design, decision.fired[0])
    ] + by_clock


def state_rows(design: Design, state: State, full: Bools | bool) -> Row:
    layout = design.layout
    status = np.stack([state.status[0, members].min(0) for members in layout.members])
    offered = layout.in_populations((state.status == OPEN) & np.logical_not(full))
    probabilities = shares(design, state, state.weights[:, layout.members.argmax(1)], offered)[0]
    one_table = np.array([np.ptp(design.weight_source[members]) == 0 for members in layout.members])
    everywhere = np.ones_like(layout.available)
    return {
        "allocation": [
            place | {"probability": float(probabilities[at])}
            for at, place in _places(design, everywhere & one_table[:, None])
        ],
        "arms": [
            place
            | {"status": STATUSES[status[at]], "control": bool(state.is_control[0, 0, at[1]] and status[at] != DROPPED)}
            | (_clock(design, state, at, status[at] == OPEN and not offered[0][at]) if design.platform else {})
            for at, place in _places(design, layout.available)
        ],
        "verdicts": [
            place | {"verdict": VERDICTS[state.verdicts[0][at]]} for at, place in _places(design, state.verdicts[0] > 0)
        ],
        "max_participants": int(state.size[0]),
        "ending": None if state.running[0] else Ending(int(state.ending[0])).name.lower(),
    }


def _clock(design: Design, state: State, at: tuple[int, int], full: bool) -> Row:
    signature = state.signature[0, at[1]]
    return {
        "signature": design.layout.populations[signature] if signature >= 0 else None,
        "announced": bool(state.announced[0, at[1]]),
    } | ({"status": "following"} if full else {})


def _places(design: Design, chosen: Bools) -> list[tuple[tuple[int, int], Row]]:
    layout = design.layout
    return [
        ((population, arm), {"arm": layout.arms[arm], "population": layout.populations[population]})
        for population, arm in np.argwhere(chosen).tolist()
    ]


def _number(value: Floats, at: tuple[int, int]) -> float | None:
    return float(value[0][at]) if np.isfinite(value[0][at]) else None


def estimate_rows(design: Design, name: str, estimate: Estimate) -> list[Row]:
    return [
        {"name": name, **place, "value": _number(estimate.value, at), "error": _number(estimate.error, at)}
        for at, place in _places(design, np.isfinite(estimate.value[0]))
    ]


def _counts(design: Design, cut: Cut, name: str) -> list[Row]:
    endpoint, people = design.endpoints[name], cut.participants(0, name)
    settled = endpoint.settled(cut.data.day, cut.data.outcomes[name], slice(None), design.grace_days)
    missing = ~people.observed & (settled[cut.rows[0], : len(people.day)] <= cut.day[0])
    columns = {"randomized": 1, "observed": people.observed, "pending": ~people.observed & ~missing, "missing": missing}
    columns |= {"events": people.value} if endpoint.has_events else {}
    rows = []
    for (population, arm), place in _places(design, design.layout.available):
        chosen = people.on(arm) & design.layout.members[population, people.subtype]
        sums = {column: int((chosen * values).sum()) for column, values in columns.items()}
        exposure = {"exposure": float(people.exposure[chosen].sum())} if endpoint.has_exposure else {}
        rows.append({"endpoint": name, **place, **sums, **exposure})
    return rows


def _summaries(design: Design, evidence: Evidence, name: str) -> list[Row]:
    posterior = evidence.posterior(name)
    columns = {
        "mean": posterior.mean().value,
        "lower": posterior.quantile((1 - LEVEL) / 2).value,
        "upper": posterior.quantile((1 + LEVEL) / 2).value,
    }
    return [
        {"model": name, **place, **{column: _number(values, at) for column, values in columns.items()}, "level": LEVEL}
        for at, place in _places(design, design.layout.available)
    ]


def effect_rows(design: Design, evidence: Evidence, name: str, state: State) -> list[Row]:
    if state.control[0] < 0:
        return []
    layout, posterior = design.layout, evidence.posterior(name)
    scale: Scale = "ratio" if evidence.endpoint(name).has_exposure else "difference"

    def quantile(probability: float) -> Floats:
        return by_control(
            layout, state.control, lambda each: posterior.contrast_quantile(each, scale, probability)
        ).value

    columns = {"median": quantile(0.5), "lower": quantile((1 - LEVEL) / 2), "upper": quantile((1 + LEVEL) / 2)}
    references = state.references(layout)[0]
    return [
        {"model": name, **place, "against": layout.arms[references[at[1]]], "scale": scale}
        | {column: _number(values, at) for column, values in columns.items()}
        | {"level": LEVEL}
        for at, place in _places(design, layout.comparable(references) & ~state.is_control[0] & ~state.planned)
    ]
