"""Whether scenarios fit a design."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from app.design import Design
from app.design.checks import MAX_COMBINATIONS, checked_expression, known
from app.design.reading import MAX_PROBLEMS, read, validate, within
from app.errors import InputError, Problem
from app.simulation.courses import missing_settings
from app.simulation.scenarios import ArmTruth, Behaviour, Normal, Scenario, Scenarios, Setting, Uncertain
from app.simulation.truth import profile_factors
from app.stats.endpoints import Endpoint
from app.stats.endpoints.levels import Levels
from app.stats.expressions import Kind
from app.stats.part import listed

_ONLY_FOR = {
    "sd": "continuous",
    "exposure": "count",
    "shape": "time_to_event",
    "hazard": "timed_binary",
    "contact_every_days": "time_to_event",
}


def read_scenarios(text: str, design: Design) -> Scenarios:
    return read(text, lambda raw: parse_scenarios(raw, design))


def parse_scenarios(raw: Any, design: Design) -> Scenarios:
    document = validate(Scenarios, raw)
    problems = list(_setting(document, design))
    if document.partial_nulls:
        problems += known("scenario", [document.partial_nulls], list(document.scenarios), "partial_nulls")
    for name, scenario in document.scenarios.items():
        problems += within(f"scenarios.{name}", _setting(scenario, design))
        problems += within(f"scenarios.{name}", _scenario(document.complete(name), design))
    if problems:
        raise InputError(*problems[:MAX_PROBLEMS])
    return document


def _setting(setting: Setting, design: Design) -> Iterator[Problem]:
    for name, prevalence in setting.factors.items():
        field = f"factors.{name}"
        if name not in design.factors:
            yield from known("factor", [name], list(design.factors), field)
        elif isinstance(prevalence, Normal) == bool(levels := design.layout.levels(name)):
            yield Problem(f"give the shares of {listed(levels)}" if levels else "give its mean and sd", field)
        elif not isinstance(prevalence, Normal):
            yield from known("level", prevalence, levels, field)
            if not math.isclose(total := sum(prevalence.values()), 1, abs_tol=1e-6):
                yield Problem(f"the shares add up to {total:g}, not 1", field)
    for name, behaviour in setting.endpoints.items():
        yield from known("endpoint", [name], list(design.endpoints), f"endpoints.{name}")
        if name in design.endpoints:
            yield from within(f"endpoints.{name}", _behaviour(behaviour, design.endpoints[name], design))
            found = behaviour.course_problems(name, design.endpoints[name], design.layout.arms)
            yield from within(f"endpoints.{name}", found)


def _behaviour(behaviour: Behaviour, endpoint: Endpoint, design: Design) -> Iterator[Problem]:
    for field, kind in _ONLY_FOR.items():
        if getattr(behaviour, field) and endpoint.type != kind:
            yield Problem(f"only an endpoint of type {kind} has this", field)
    if behaviour.shares is not None:
        yield from (Problem(cause, "shares") for cause in _share_faults(behaviour, endpoint, design.layout.arms))
    if isinstance(behaviour.dropout, dict):
        yield from known("arm", behaviour.dropout, design.layout.arms, "dropout")


def _share_faults(behaviour: Behaviour, endpoint: Endpoint, arms: tuple[str, ...]) -> Iterator[str]:
    by_arm = behaviour.shares if isinstance(behaviour.shares, dict) else dict.fromkeys(arms, behaviour.shares or ())
    if not isinstance(endpoint, Levels):
        yield "only an ordinal or categorical endpoint has this"
    elif by_arm.keys() != set(arms):
        yield f"give one list for all arms, or one for each of {listed(arms)}"
    else:
        yield from endpoint.share_faults(list(by_arm.values()))


def _scenario(scenario: Scenario, design: Design) -> Iterator[Problem]:
    if scenario.accrual is None:
        yield Problem("give `accrual` here or at the top of the document", "accrual")
    for name in design.analysed_endpoints:
        if name not in scenario.truth:
            yield Problem(f"give the truth of {name}", "truth")
    for name, by_arm in scenario.truth.items():
        yield from known("endpoint", [name], list(design.endpoints), f"truth.{name}")
        if name in design.endpoints:
            yield from within(f"truth.{name}", _truth(by_arm, design.endpoints[name], design))
            if design.endpoints[name].type == "continuous" and not scenario.behaviour(name).sd:
                yield Problem("a continuous endpoint needs its sd", f"endpoints.{name}.sd")
            behaviours = {each: scenario.behaviour(each) for each in scenario.truth}
            yield from within(f"endpoints.{name}", missing_settings(name, design.endpoints[name], behaviours))
            if isinstance(design.endpoints[name], Levels) and scenario.behaviour(name).shares is None:
                yield Problem("an endpoint with levels needs their shares", f"endpoints.{name}.shares")
    yield from known("endpoint with a truth", scenario.drift, list(scenario.truth), "drift")
    yield from _platform(scenario, design)
    names: dict[str, Kind] = {name: levels for name in design.factors if (levels := design.layout.levels(name))}
    for index, effect in enumerate(scenario.effects):
        field, name = f"effects[{index}]", effect.endpoint or design.primary_endpoint
        yield from checked_expression(effect.when, names | {"arm": design.layout.arms}, "condition", f"{field}.when")
        yield from known("endpoint with a truth", [name], list(scenario.truth), f"{field}.endpoint")
        if (endpoint := design.endpoints.get(name)) and effect.value is not None:
            yield from _in_support(effect.value, endpoint, f"{field}.value")
        if endpoint and effect.times and endpoint.support[0] == -math.inf:
            yield Problem("change a mean with `plus`", f"{field}.times")
    if math.prod(len(names[name]) for name in profile_factors(design, scenario)) > MAX_COMBINATIONS:
        yield Problem(f"the truth may depend on at most {MAX_COMBINATIONS:,} combinations of levels", "effects")


def _platform(scenario: Scenario, design: Design) -> Iterator[Problem]:
    layout = design.layout
    yield from known("endpoint with a truth", scenario.steps, list(scenario.truth), "steps")
    for name in filter(scenario.follows_entries, scenario.truth.keys() & design.endpoints.keys()):
        yield from known("arm", scenario.steps.get(name, ()), layout.arms, f"steps.{name}")
        endpoint, control = design.endpoints[name], scenario.truth[name].get(layout.arms[layout.control])
        own = control != 0 and not getattr(control, "times_control", 0)
        if layout.controls.sum() != 1 or not own or endpoint.support[0] < 0 or isinstance(endpoint, Levels):
            cause = "times_control and steps need one control, whose own truth is a rate or a hazard above 0"
            yield Problem(cause, f"truth.{name}")
    for index, effect in enumerate(scenario.effects):
        among = layout.arms if len(layout.domains) > 1 else ()
        yield from known("arm of a domain", effect.regimen, among, f"effects[{index}].regimen")
    if scenario.returning and (not design.lines or design.looks.count in ("events", "outcomes")):
        yield Problem("this needs a design with `lines`, whose looks count participants or days", "returning")


def _truth(by_arm: Mapping[str, ArmTruth], endpoint: Endpoint, design: Design) -> Iterator[Problem]:
    arms = design.layout.arms
    if absent := [arm for arm in arms if arm not in by_arm]:
        yield Problem(f"give a value for {listed(absent)}")
    for arm, truth in by_arm.items():
        yield from known("arm", [arm], arms, arm)
        if not isinstance(truth, Uncertain):
            yield from _in_support(truth, endpoint, arm)
        elif truth.same_as:
            own = [name for name, each in by_arm.items() if not getattr(each, "same_as", None)]
            yield from known("arm with a truth of its own", [truth.same_as], own, f"{arm}.same_as")
        elif bool(truth.odds_ratio) != isinstance(endpoint, Levels):
            yield Problem(
                "only an endpoint with levels has odds_ratio"
                if truth.odds_ratio
                else "give a mean score, odds_ratio or same_as",
                arm,
            )
        elif truth.median_days and not endpoint.accumulates:
            yield Problem("only a time to event has median_days", arm)
        elif (truth.normal and endpoint.support[0] == 0) or (truth.gamma and endpoint.support[1] == 1):
            yield Problem(f"that distribution gives values that a {endpoint.parameter} cannot have", arm)


def _in_support(value: float, endpoint: Endpoint, field: str) -> Iterator[Problem]:
    low, high = endpoint.support
    if not low <= value <= high:
        yield Problem(f"a {endpoint.parameter} lies between {low:g} and {high:g}, not at {value:g}", field)
