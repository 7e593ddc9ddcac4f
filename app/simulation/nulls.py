"""The null scenarios that are run beside those that the user wrote."""

from itertools import combinations, product

import numpy as np

from app.design import Design
from app.design.safeguards import ratios_change
from app.errors import InputError, Problem
from app.simulation.hypotheses import claim, false_claims, null_values, possible_controls, success_rules
from app.simulation.scenarios import Scenario, Scenarios
from app.simulation.streams import Streams
from app.simulation.truth import Truth
from app.stats.arrays import Bools
from app.stats.layout import NO_ARM
from app.stats.part import listed

MAX_PARTIAL_ARMS = 6
LOG_DRIFT = 0.5
"""The default drift, towards better outcomes, in log odds, log rate or log hazard."""
SD_DRIFT = 0.3
"""The same for a mean, in standard deviations."""


def expanded(design: Design, document: Scenarios) -> dict[str, Scenario]:
    scenarios = {name: document.complete(name) for name in document.scenarios}
    if document.partial_nulls:
        scenarios = scenarios | _partial(design, scenarios[document.partial_nulls]) | scenarios
    if document.null_drift and ratios_change(design):
        for name, scenario in list(scenarios.items()):
            if not scenario.drift and is_global_null(design, scenario):
                scenarios.setdefault(f"{name} + drift", _drifting(design, scenario))
    return scenarios


def has_null(design: Design, scenario: Scenario) -> bool:
    truth = _truth(design, scenario)
    claims = product(success_rules(design).values(), possible_controls(design, truth))
    return any(scenario.uncertain or false_claims(design, rule, truth, control).any() for rule, control in claims)


def has_effect(design: Design, scenario: Scenario) -> bool:
    return bool(success_rules(design)) and not is_global_null(design, scenario)


def is_global_null(design: Design, scenario: Scenario) -> bool:
    layout = design.layout
    return bool(_false(design, scenario)[:, layout.available & ~layout.controls].all())


def _truth(design: Design, scenario: Scenario) -> Truth:
    return Truth(design, scenario, Streams(0, range(100)))


def _false(design: Design, scenario: Scenario) -> Bools:
    """[draws of the truth, P, A]"""
    truth = _truth(design, scenario)
    claims = [false_claims(design, rule, truth) for rule in success_rules(design).values()]
    claims = claims or [false_claims(design, None, truth)]
    return np.asarray(np.any(np.broadcast_arrays(*claims), axis=0))


def _drifting(design: Design, scenario: Scenario) -> Scenario:
    drift = {}
    for name in scenario.truth:
        sd = scenario.behaviour(name).sd
        drift[name] = design.endpoints[name].sign * (SD_DRIFT * sd if sd else LOG_DRIFT)
    return scenario.model_copy(update={"drift": drift})


def _partial(design: Design, scenario: Scenario) -> dict[str, Scenario]:
    layout = design.layout
    rule = next(iter(success_rules(design).values()), None)
    name, _ = claim(design, rule)
    world = Truth(design, scenario.model_copy(update={"effects": ()}), Streams(0, range(2)))
    table = world.tables[name]
    arms = [index for index in range(len(layout.arms)) if not layout.controls[index]]
    if (
        scenario.uncertain
        or scenario.follows_entries(name)
        or len(arms) > MAX_PARTIAL_ARMS
        or any(effect.when and "arm" in effect.when.names for effect in scenario.effects)
    ):
        cause = f"needs at most {MAX_PARTIAL_ARMS} experimental arms, each with a fixed truth and no effect of its own"
        raise InputError(Problem(cause, "partial_nulls"))
    stated, sign = table[0, 0], design.endpoints[name].sign
    best, level = sign * (sign * stated[arms]).max(), stated
    if layout.control == NO_ARM:
        level = np.full_like(stated, sign * (sign * stated).min())
    null = np.where(
        layout.controls,
        stated,
        null_values(design, rule, world, level, layout.references) if len(level) > 1 or rule else level,
    )
    found = {}
    for working in (chosen for count in range(len(arms)) for chosen in combinations(arms, count)):
        values = np.where(np.isin(np.arange(len(stated)), working), best, null)
        truth = scenario.truth | {name: dict(zip(layout.arms, values.tolist(), strict=True))}
        label = f"null but for {listed(layout.arms[arm] for arm in working)}" if working else "global null"
        found[label] = scenario.model_copy(update={"truth": truth})
    return found
