"""Whether a design's parts fit together. Each stage may rely on the stages before it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from app.design import cohorts, platform, safeguards
from app.design.document import Design
from app.design.reading import MAX_PROBLEMS, read, validate, within
from app.design.rules import VARIABLES
from app.errors import InputError, Problem
from app.stats.allocation.balanced import Balanced
from app.stats.allocation.weighted import Adaptive
from app.stats.expressions import Expression, Kind
from app.stats.factors import SITE, Categorical
from app.stats.layout import ALL
from app.stats.part import unknown

MAX_COMBINATIONS = 10_000
MAX_SUBTYPES = 256

_COLUMNS = ("participant", "arm", SITE, "randomized_at")


def read_design(text: str) -> Design:
    return read(text, parse_design)


def parse_design(raw: Any) -> Design:
    design = validate(Design, raw)
    names, parts = (_names, platform.name_problems, _expressions, _subtypes), (platform.problems, _parts)
    for stage in (*names, *parts, cohorts.problems, safeguards.problems):
        if problems := list(dict.fromkeys(stage(design))):
            raise InputError(*problems[:MAX_PROBLEMS])
    return design


def _names(design: Design) -> Iterator[Problem]:
    arms, populations = [arm.id for arm in design.arms], [ALL, *design.populations]
    yield from _distinct([(f"arms[{index}].id", name) for index, name in enumerate(arms)])
    yield from _distinct([(f"rules[{index}].name", rule.name) for index, rule in enumerate(design.rules)])
    # These become the columns of a data file, where letter case does not count.
    columns = [(f"{part}.{name}", name) for part in ("factors", "endpoints") for name in getattr(design, part)]
    yield from _distinct(columns, _COLUMNS)
    yield from _distinct([(f"populations.{name}", name) for name in design.populations], [ALL])
    for name in design.quantities.keys() & {*VARIABLES, "arm", "control", "population"}:
        yield Problem(f"the name {name!r} is taken", f"quantities.{name}")
    if all(arm.control for arm in design.arms):
        yield Problem("a design needs an arm that is not the control", "arms")
    for name, model in design.models.items():
        for field, endpoint in model.endpoints.items():
            yield from known("endpoint", [endpoint], list(design.endpoints), f"models.{name}.{field}")
    for name, quantity in design.quantities.items():
        yield from known("model", [quantity.model], list(design.models), f"quantities.{name}.model")
    for index, rule in enumerate(design.rules):
        yield from known("arm", rule.arms or (), arms, f"rules[{index}].arms")
        yield from known("population", rule.populations or (), populations, f"rules[{index}].populations")
    if design.looks.endpoint:
        yield from known("endpoint", [design.looks.endpoint], list(design.endpoints), "looks.endpoint")
    if isinstance(design.allocation, Adaptive):
        yield from known("population", design.allocation.by, populations, "allocation.by")


def _distinct(names: list[tuple[str, str]], taken: Iterable[str] = ()) -> Iterator[Problem]:
    seen = set(taken)
    for field, name in names:
        if name.casefold() in seen:
            yield Problem(f"the name {name!r} is taken", field)
        seen.add(name.casefold())


def known(what: str, names: Iterable[str], among: Sequence[str], field: str) -> Iterator[Problem]:
    return (Problem(unknown(what, name, among), field) for name in names if name not in among)


def _expressions(design: Design) -> Iterator[Problem]:
    factors = {name: factor.levels for name, factor in design.factors.items() if isinstance(factor, Categorical)}
    for index, arm in enumerate(design.arms):
        yield from checked_expression(arm.eligible, factors, "condition", f"arms[{index}].eligible")
    for name, condition in design.populations.items():
        yield from checked_expression(condition, factors, "condition", f"populations.{name}")
    arms = tuple(arm.id for arm in design.arms)
    names: dict[str, Kind] = dict.fromkeys(design.quantities, "number")
    names |= VARIABLES | {"arm": arms, "control": arms, "population": (ALL, *design.populations)}
    if design.cohorts:
        for field, (expression, kind) in design.cohorts.expressions.items():
            yield from checked_expression(expression, names, kind, f"allocation.{field}", across_arms=True)
        names |= design.cohorts.variables
    for index, rule in enumerate(design.rules):
        yield from checked_expression(rule.when, names, "condition", f"rules[{index}].when", across_arms=True)
    if isinstance(design.allocation, Adaptive):
        yield from checked_expression(design.allocation.weight, names, "number", "allocation.weight", across_arms=True)
    for limit in ("floor", "cap", "control_share"):
        yield from checked_expression(
            getattr(design.allocation, limit, None), {"open_arms": "number"}, "number", f"allocation.{limit}"
        )


def checked_expression(
    expression: object, names: Mapping[str, Kind], kind: Kind, field: str, across_arms: bool = False
) -> Iterator[Problem]:
    if isinstance(expression, Expression):
        try:
            expression.check(names, kind, across_arms=across_arms)
        except ValueError as error:
            yield Problem(str(error), field)


def _subtypes(design: Design) -> Iterator[Problem]:
    combinations = math.prod(len(factor.levels) for factor in design.splitting.values())
    if combinations > MAX_COMBINATIONS or len(design.layout.eligible) > MAX_SUBTYPES:
        most = f"{MAX_COMBINATIONS:,} combinations of levels into {MAX_SUBTYPES} subtypes"
        yield Problem(f"eligibility and populations may split at most {most}", "factors")
        return
    layout = design.layout
    for index in np.flatnonzero(~layout.eligible.any(0)):
        yield Problem("nobody is eligible for this arm", f"arms[{index}].eligible")
    for index in np.flatnonzero(~layout.members.any(1)):
        yield Problem("nobody belongs to this population", f"populations.{layout.populations[index]}")
    for subtype in np.flatnonzero(~layout.eligible.any(1)):
        yield Problem(f"a participant with {layout.example(int(subtype))} is eligible for no arm", "arms")


def _parts(design: Design) -> Iterator[Problem]:
    layout, looks = design.layout, design.looks
    for name, model in design.models.items():
        yield from within(f"models.{name}", model.problems(layout, design.endpoints))
        if model.impute:
            found = model.impute.problems(model, model.endpoint, layout, design.endpoints)
            yield from within(f"models.{name}.impute", found)
    for name, quantity in design.quantities.items():
        model = design.models[quantity.model]
        endpoint = model.estimand(design.endpoints[model.endpoint])
        yield from within(f"quantities.{name}", quantity.problems(layout, endpoint))
        yield from within(f"quantities.{name}", quantity.model_problems(design.models))
        if isinstance(size := getattr(quantity, "size", None), int) and size > design.max_participants:
            yield Problem(f"the trial has at most {design.max_participants} participants", f"quantities.{name}.size")
    for index, rule in enumerate(design.rules):
        if rule.then == "resize" and (design.cohorts or (rule.to or 0) >= design.max_participants):
            yield Problem("a trial without cohorts can be resized to fewer than max_participants", f"rules[{index}].to")
    if design.sensitivity:
        yield from within(
            "sensitivity", design.sensitivity.problems(layout, design.endpoints, design.models, design.quantities)
        )
    if isinstance(design.allocation, Balanced):
        yield from within("allocation", design.allocation.problems(layout))
    if not any(arm.control for arm in design.arms):
        if getattr(design.allocation, "control_share", None):
            yield Problem("the design has no control", "allocation.control_share")
        for index in (index for index, rule in enumerate(design.rules) if rule.then == "make_control"):
            yield Problem("the design has no control to replace", f"rules[{index}].then")
    if not design.endpoints[design.primary_endpoint].has_events:
        if looks.count == "events":
            yield Problem(f"{design.primary_endpoint} has no events to count", "looks.count")
        for index in (index for index, rule in enumerate(design.rules) if "events" in rule.when.names):
            yield Problem(f"{design.primary_endpoint} has no events to count", f"rules[{index}].when")
    if looks.count in ("participants", "outcomes") and max(looks.at or [looks.first or 0]) > design.max_participants:
        yield Problem(
            f"a look falls after all {design.max_participants} participants", "looks.at" if looks.at else "looks.first"
        )
    if isinstance(design.allocation, Adaptive) and design.allocation.burn_in > design.max_participants:
        yield Problem("the burn-in is longer than the trial", "allocation.burn_in")
    for name, endpoint in design.endpoints.items():
        if endpoint.accumulates and not (endpoint.due_days or looks.final or design.follow_up_days is not None):
            cause = "follow-up would never end: give due_days here, or follow_up_days, or looks.final"
            yield Problem(cause, f"endpoints.{name}")
