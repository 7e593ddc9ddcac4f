"""The checks before a release. Each sets the analysis against something that did not pass through its model.

A finding that a sound trial would rarely give is a plausibility hold: the release waits for a statistician.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import betaln

from app.design.document import Design
from app.engine.analysis import Analysis, apply
from app.engine.assignment import shares
from app.engine.state import OPEN
from app.engine.values import by_control
from app.stats.allocation.weighted import Adaptive
from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Participants
from app.stats.endpoints.levels import Levels
from app.stats.posterior import Posterior

Row = dict[str, Any]
Drawn = Iterable[tuple[str, Mapping[str, float]]]
"""For each allocation of the cut: the arm, and the probabilities that it was drawn by."""

CLEAR = 3.0
"""Standard errors from which raw outcomes clearly favour an arm."""
JUMP = 0.75
GAIN = 0.05
GAP = 0.1
RARE = 1e-4


def release_checks(design: Design, analysis: Analysis, results: Row, drawn: Drawn = ()) -> Row:
    """Of one trial's analysis, given its `counts` and `decisions`. Like them, the answer is unblinded data."""
    raw, jump = _Raw(design, analysis), list(_jump(design, analysis))
    checks = {
        "direction": list(_direction(design, analysis, raw, results["decisions"])),
        "jump": [row | {"hold": row["hold"] or _gains_against_outcomes(design, raw, row, jump)} for row in jump],
        "completeness": list(_completeness(design, results["counts"])),
        "allocations": list(_allocations(design, drawn)),
    }
    holds = [row["hold"] for rows in checks.values() for row in rows if row["hold"]]
    return checks | {"summary": _summary(design, analysis, raw, jump, results["decisions"]), "holds": holds}


class _Raw:
    """Outcomes added up participant by participant, with no prior and no model."""

    def __init__(self, design: Design, analysis: Analysis) -> None:
        self.design = design
        names = {model.endpoint for model in design.models.values()}
        self.people: dict[str, Participants] = {name: analysis.values.cut.participants(0, name) for name in names}

    def compare(self, endpoint: str, population: str, arm: str, against: str) -> Row | None:
        """Two arms among those who could have received both. `z`, a score by subtype, is above 0 if the first leads."""
        layout, people = self.design.layout, self.people[endpoint]
        first, second = layout.arms.index(arm), layout.arms.index(against)
        if layout.domain_of[first] != layout.domain_of[second]:
            return None
        both = 1 << first | 1 << second
        chosen = people.observed & (people.offered & both == both) & (people.on(first) | people.on(second))
        chosen &= layout.members[layout.populations.index(population), people.subtype]
        own, value, exposure = people.on(first)[chosen], people.value[chosen], people.exposure[chosen]
        if not (exposure[own].any() and exposure[~own].any()):
            return None
        part = self.design.endpoints[endpoint]
        value = part.values[value.astype(int)] if isinstance(part, Levels) else value
        subtype = people.subtype[chosen]

        def per_exposure(amounts: Floats) -> Floats:
            totals = np.bincount(subtype, exposure)
            return np.asarray((np.bincount(subtype, amounts) / np.where(totals > 0, totals, 1))[subtype])

        score = (own - per_exposure(own * exposure)) * (value - exposure * per_exposure(value))
        # Residuals that are only rounding errors would give a statistic of any size.
        spread = math.sqrt(score @ score) + 1e-12 * np.abs(value).sum()
        return {
            "raw": float(value[own].sum() / exposure[own].sum()),
            "raw_against": float(value[~own].sum() / exposure[~own].sum()),
            "z": float(part.sign * score.sum() / spread) if spread else 0.0,
        }

    def words(self, endpoint: str, found: Row, against: str) -> str:
        part = self.design.endpoints[endpoint]
        rates = f"{found['raw']:.3g} against {found['raw_against']:.3g} for {against}"
        return f"its raw {part.parameter} of {endpoint} is {rates}, where {part.better} is better"


def _direction(design: Design, analysis: Analysis, raw: _Raw, decisions: list[Row]) -> Iterator[Row]:
    layout, state = design.layout, analysis.proposal.before
    contenders = state.contenders(layout)[0]
    control = state.control if state.control[0] >= 0 else contenders[:1].argmax(1)
    references = np.where(layout.references == layout.control, control, layout.references)
    conditions = {rule.name: rule.when for rule in design.rules}
    for name, model in design.models.items():
        endpoint, posterior = design.endpoints[model.endpoint], analysis.computed.evidence().posterior(name)
        above = _above(design, posterior, control)
        winners = {
            (row["population"], row["arm"])
            for row in decisions
            if row["verdict"] == "success" and _models(design, conditions[row["rule"]].names) == {name}
        }
        for at, index in np.argwhere(contenders & np.isfinite(above)):
            population, arm = layout.populations[at], layout.arms[index]
            against = layout.arms[references[index]]
            if arm == against or (found := raw.compare(model.endpoint, population, arm, against)) is None:
                continue
            better, hold = float(above[at, index] if endpoint.sign > 0 else 1 - above[at, index]), None
            who, facts = _named(arm, population), raw.words(model.endpoint, found, against)
            if abs(found["z"]) >= CLEAR and found["z"] * (better - 0.5) < 0:
                hold = f"The model {name} gives {who} a probability of {better:.3g} of being better, but {facts}."
            elif found["z"] <= -CLEAR and (population, arm) in winners and state.control[0] >= 0:
                hold = f"Success is declared for {who}, but {facts}."
            place = {"model": name, "arm": arm, "population": population, "against": against}
            yield place | found | {"probability_better": better, "hold": hold}


def _above(design: Design, posterior: Posterior, control: Ints) -> Floats:
    """[P, A]: the probability that each arm's parameter is above its own control's."""
    found = by_control(design.layout, control, lambda each: posterior.contrast_above(each, "difference", 0.0))
    return np.asarray(found.value[0])


def _jump(design: Design, analysis: Analysis) -> Iterator[Row]:
    """`rescaled` is the old table on the arms that stay open, so a share freed by a closure is not taken for a jump."""
    layout, before = design.layout, analysis.proposal.before
    after = apply(before, analysis.proposal)
    was_open, is_open = (layout.in_populations(state.status == OPEN) for state in (before, after))
    old, rescaled, new = (
        shares(design, state, state.weights[:, layout.members.argmax(1)], offered)[0]
        for state, offered in ((before, was_open), (before, is_open), (after, is_open))
    )
    one_table: Bools = np.array([np.ptp(design.weight_source[members]) == 0 for members in layout.members])
    # The first table has only the arms' ratios before it, so any size of step is plausible.
    comparable = before.adapted[0] and after.running[0] and before.control[0] == after.control[0]
    for at, index in np.argwhere((was_open | is_open)[0] & one_table[:, None]):
        arm, population, start, end = layout.arms[index], layout.populations[at], rescaled[at, index], new[at, index]
        hold = f"The probability of {_named(arm, population)} jumps from {start:.0%} to {end:.0%}."
        yield {
            "arm": arm,
            "population": population,
            "before": float(old[at, index]),
            "rescaled": float(start),
            "after": float(end),
            "hold": hold if comparable and end - start > JUMP else None,
        }


def _gains_against_outcomes(design: Design, raw: _Raw, row: Row, table: list[Row]) -> str | None:
    """A weight written the wrong way round: an arm gains on one that has clearly better outcomes."""
    endpoints = {design.models[name].endpoint for name in _weighing_models(design)}
    if len(endpoints) != 1 or row["after"] - row["rescaled"] < GAIN:
        return None
    (endpoint,) = endpoints
    for other in table:
        loses = other["rescaled"] - other["after"] > 0 and other["after"] < row["after"]
        if loses and other["population"] == row["population"]:
            found = raw.compare(endpoint, row["population"], row["arm"], other["arm"])
            if found and found["z"] <= -CLEAR:
                who = _named(row["arm"], row["population"])
                return f"The table favours {who}, but {raw.words(endpoint, found, other['arm'])}."
    return None


def _completeness(design: Design, counts: list[Row]) -> Iterator[Row]:
    for endpoint in design.analysed_endpoints:
        rows = [row for row in counts if (row["endpoint"], row["population"]) == (endpoint, "all")]
        missing, due = sum(row["missing"] for row in rows), sum(row["missing"] + row["observed"] for row in rows)
        for row in rows:
            own, hold = row["missing"] + row["observed"], None
            if 0 < own < due:
                share, others = row["missing"] / own, (missing - row["missing"]) / (due - own)
                if share - others >= GAP and _fisher(row["missing"], own, missing, due) < RARE:
                    hold = f"{endpoint} is missing for {share:.0%} of {row['arm']}, and for {others:.0%} of the others."
            shown = {key: row[key] for key in ("endpoint", "arm", "observed", "pending", "missing")}
            yield shown | {"complete": row["observed"] / own if own else None, "hold": hold}


def _fisher(marked: int, size: int, all_marked: int, total: int) -> float:
    """The chance of at least so many marked in a random sample of this size."""

    def log_choose(among: int, chosen: Any) -> Any:
        return -np.log1p(among) - betaln(chosen + 1, among - chosen + 1)

    counts = np.arange(marked, min(size, all_marked) + 1)
    terms = log_choose(all_marked, counts) + log_choose(total - all_marked, size - counts) - log_choose(total, size)
    return float(np.exp(terms).sum())


def _allocations(design: Design, drawn: Drawn) -> Iterator[Row]:
    observed, expected, variance = (dict.fromkeys(design.layout.arms, 0.0) for _ in range(3))
    for given, probabilities in drawn:
        observed[given] += 1
        for arm, probability in probabilities.items():
            expected[arm] += probability
            variance[arm] += probability * (1 - probability)
    for arm in design.layout.arms if any(observed.values()) else ():
        # Freedman's inequality (1975) holds though each probability depends on the allocations before it.
        gap = abs(observed[arm] - expected[arm])
        rare = gap**2 > -2 * math.log(RARE) * (variance[arm] + gap / 3)
        hold = f"{arm} has {observed[arm]:.0f} participants, where its probabilities give {expected[arm]:.1f}."
        yield {"arm": arm, "observed": int(observed[arm]), "expected": expected[arm], "hold": hold if rare else None}


def _summary(design: Design, analysis: Analysis, raw: _Raw, jump: list[Row], decisions: list[Row]) -> str:
    if not analysis.proposal.before.running[0]:
        return "No arm gains: the trial has ended."
    if analysis.proposal.failed[0]:
        return "No arm gains: the analysis failed, so the table stays."
    if not analysis.proposal.after.running[0]:
        return "No arm gains: the trial ends with this analysis."
    top = max(jump, key=lambda row: row["after"] - row["before"], default=None)
    if top is None or top["after"] - top["before"] < 0.005:
        return "No arm gains: the probabilities stay within half a point of what they were."
    gains = f"{_named(top['arm'], top['population'])} gains most, from {top['before']:.0%} to {top['after']:.0%}"
    if top["rescaled"] - top["before"] > top["after"] - top["rescaled"]:
        acts = (row for row in decisions if row["action"] not in ("declare", "end_accrual", "resize"))
        acted = " and ".join(dict.fromkeys(f"the rule {row['rule']} acts on {row['arm']}" for row in acts))
        return f"{gains}, because {acted}."
    if not isinstance(design.allocation, Adaptive):
        return f"{gains}, because the design chooses it for the next cohort."
    why = f"{gains}, because the weights follow {design.allocation.weight}"
    others = [row for row in jump if row["population"] == top["population"] and row is not top]
    domain = dict(zip(design.layout.arms, design.layout.domain_of, strict=True))
    others = [row for row in others if domain[row["arm"]] == domain[top["arm"]]] or others
    loser = max(others, key=lambda row: row["rescaled"] - row["after"])["arm"]
    for name in sorted(_weighing_models(design))[:1]:
        endpoint = design.models[name].endpoint
        if found := raw.compare(endpoint, top["population"], top["arm"], loser):
            return f"{why}: {raw.words(endpoint, found, loser)}."
    return f"{why}."


def _weighing_models(design: Design) -> set[str]:
    return _models(design, design.allocation.weight.names) if isinstance(design.allocation, Adaptive) else set()


def _models(design: Design, names: Iterable[str]) -> set[str]:
    return {design.quantities[name].model for name in names if name in design.quantities}


def _named(arm: str, population: str) -> str:
    return arm if population == "all" else f"{arm} in {population}"
