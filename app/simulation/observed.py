"""Post-simulation: scenarios moved to the accrual and the control rates that a trial has seen."""

import numpy as np
import scipy

from app.design import Design
from app.errors import InputError
from app.simulation.checks import parse_scenarios
from app.simulation.scenarios import Scenario, Scenarios
from app.simulation.streams import Streams
from app.simulation.summary import Row
from app.simulation.truth import Truth
from app.stats.cut import Cut
from app.stats.endpoints.levels import Levels
from app.stats.layout import NO_ARM


def as_observed(design: Design, document: Scenarios, cut: Cut) -> Scenarios:
    """Each scenario keeps its ramp-up, and its effects as odds ratios, differences of means or rate ratios."""
    size = int(cut.size[0])
    last = cut.data.day[cut.rows[0], size - 1 : size]
    if size < 2 or last[0] <= 0:
        raise InputError("the accrual rate cannot be observed until participants have been randomized over some time")
    moved = document.document
    for name, raw in moved["scenarios"].items():
        scenario = document.complete(name)
        assert scenario.accrual
        per_day = scenario.accrual.per_day * size / float(scenario.accrual.expected(last)[0])
        raw["accrual"] = scenario.accrual.model_dump() | {"per_day": min(max(per_day, 1e-3), 1e6)}
        shifts = (_shift(design, scenario, cut, endpoint) for endpoint in scenario.truth)
        raw["effects"] = [*raw.get("effects", ()), *filter(None, shifts)]
    return parse_scenarios(moved, design)


def _shift(design: Design, scenario: Scenario, cut: Cut, name: str) -> Row | None:
    """The effect on all arms that brings the control to what it showed; with no control, all arms pooled."""
    endpoint, people, control = design.endpoints[name], cut.participants(0, name), design.layout.control
    counted = people.observed & ((people.arm == control) | (control == NO_ARM))
    shape = scenario.behaviour(name).shape or 1.0
    values = endpoint.values[people.value.astype(int)] if isinstance(endpoint, Levels) else people.value
    total, exposure = values[counted].sum(), (people.exposure[counted] ** shape).sum()
    if not exposure:
        return None
    # A rate of 0 or 1 has no log odds, so it is moved by half an event.
    observed = np.clip(total, endpoint.support[0] * exposure + 0.5, endpoint.support[1] * exposure - 0.5) / exposure
    observed = observed if shape == 1 else observed ** (1 / shape)
    truth = Truth(design, scenario, Streams(0, range(1000)))
    share = np.bincount(people.arm[counted], minlength=len(design.arms))
    weights = truth.members[0] * truth.prevalence[:, None] * share
    table = truth.tables[name]

    def gap(shift: float) -> float:
        return float((truth.shifted(name, table, np.array(shift)).mean(0) * weights).sum() / weights.sum() - observed)

    reach = 1 + 2 * abs(gap(0)) if endpoint.type == "continuous" else 30.0
    if not gap(-reach) * gap(reach) < 0:
        raise InputError(f"no effect can move the truth of {name} to what was observed")
    return {"endpoint": name, "plus": float(scipy.optimize.brentq(gap, -reach, reach, xtol=1e-12))}
