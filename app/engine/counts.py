"""A published trial's totals by arm, as participants who have exactly those totals."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.design.document import Design
from app.engine.records import Participant, Report
from app.errors import InputError, Problem, inside
from app.stats.endpoints import Endpoint
from app.stats.factors import Categorical
from app.stats.part import Label, Name, Number, Part, listed, unknown
from app.stats.synthesis.studies import Moderate, Size, Whole, refuse

MAX_PARTICIPANTS = 1_000_000
NEEDS = {
    "binary": ("events",),
    "continuous": ("mean", "sd"),
    "count": ("events", "exposure"),
    "time_to_event": ("events", "exposure"),
    "ordinal": ("value",),
    "categorical": ("value",),
}

Groups = dict[tuple[Any, ...], dict[str, list[Any]]]
"""By arm and factors, and then by endpoint: the outcomes."""


class Counts(Part):
    """Those of one arm who have an outcome, and who share the same factors and any `value`."""

    arm: Label
    participants: Whole
    endpoint: Name | None = Field(None, description="By default, the one that the looks count.")
    factors: dict[Name, Label | Number] = Field({}, max_length=50)
    events: Annotated[int, Field(strict=True, ge=0, le=10**9)] | None = None
    exposure: Size | None = Field(None, description="In all: days at risk, for a time to event.")
    mean: Moderate | None = None
    sd: Annotated[Moderate, Field(ge=0)] | None = None
    value: Label | None = Field(None, description="A level of an ordinal or categorical endpoint.")


def check_counts(design: Design, rows: Sequence[Counts]) -> Groups:
    """Raises InputError, which names rows as `counts[index]`."""
    refuse(_design_problems(design))
    if sum(row.participants for row in rows) > MAX_PARTICIPANTS:
        raise InputError(Problem(f"the rows have at most {MAX_PARTICIPANTS:,} participants in all", "counts"))
    groups: Groups = {}
    seen, unread = set(), _unread_factors(design)
    for index, row in enumerate(rows):
        with inside(f"counts[{index}]"):
            name, factors = row.endpoint or design.primary_endpoint, design.checked_factors(unread | row.factors)
            refuse(_row_problems(design, row, name, factors))
            if (key := (row.arm, *factors.values(), name, row.value)) in seen:
                raise InputError(f"an earlier row is also for {listed(repr(each) for each in key if each is not None)}")
            seen.add(key)
            group = groups.setdefault((row.arm, *factors.values()), {})
            group.setdefault(name, []).extend(_values(design.endpoints[name], row))
    given = {name for group in groups.values() for name, values in group.items() if values}
    refuse(
        Problem(f"no row has an outcome of {name}", "counts") for name in design.analysed_endpoints if name not in given
    )
    return groups


def participants_of(design: Design, rows: Sequence[Counts]) -> list[Participant]:
    return [
        Participant(arm, factors, {name: (Report(values[at]),) for name, values in group.items() if at < len(values)})
        for (arm, *levels), group in check_counts(design, rows).items()
        for factors in [dict(zip(design.factors, levels, strict=True))]
        for at in range(max(map(len, group.values())))
    ]


def _unread_factors(design: Design) -> dict[str, str | float]:
    """Any value will do for a factor that no population, eligibility, model or quantity names."""
    named = json.dumps([design.document["models"], design.document["quantities"], design.document.get("sensitivity")])
    return {
        name: factor.levels[0] if isinstance(factor, Categorical) else factor.min
        for name, factor in design.factors.items()
        if name not in design.splitting and not re.search(rf"\b{name}\b", named)
    }


def _design_problems(design: Design) -> Iterator[Problem]:
    """Totals serve only a model whose likelihood depends on nothing else."""
    for name, model in design.models.items():
        kind, own = design.endpoints[model.endpoint].type, getattr(model, "kind", "") == "conjugate"
        reasons = {
            "reads several outcomes of a participant": len(model.endpoints) > 1 or model.impute,
            "adjusts for time": getattr(getattr(model, "time", None), "every_days", None),
            "adjusts for the site": "site" in model.adjusts_for,
            "lets counts vary between participants": kind == "count"
            and not own
            and getattr(model, "counts", "") != "poisson",
            "lets the hazard change": kind == "time_to_event" and not own and getattr(model, "intervals", None) != (),
        }
        for reason in (reason for reason, holds in reasons.items() if holds):
            yield Problem(f"the model {name} {reason}, so it needs a row for each participant", "counts")
    if design.cohorts:
        yield Problem("the design treats cohorts in order, so it needs a row for each participant", "counts")
    for name, quantity in design.quantities.items():
        if getattr(quantity, "test", None) == "log_rank":
            yield Problem(f"the quantity {name} ranks the times, so it needs a row for each participant", "counts")


def _row_problems(design: Design, row: Counts, name: str, factors: dict[str, str | float]) -> Iterator[Problem]:
    layout = design.layout
    codes = {factor: design.factors[factor].code(value) for factor, value in factors.items()}
    if row.arm not in layout.arms:
        yield Problem(unknown("arm", row.arm, layout.arms), "arm")
    elif row.participants and not layout.eligible[layout.subtype(codes), arm := layout.arms.index(row.arm)]:
        yield Problem(f"{row.arm} is only for participants with {design.arms[arm].eligible}", "arm")
    if name not in design.endpoints:
        yield Problem(unknown("endpoint", name, list(design.endpoints)), "endpoint")
        return
    kind = design.endpoints[name].type
    if kind not in NEEDS:
        yield Problem(f"an endpoint of type {kind} needs a row for each participant", "endpoint")
    elif missing := [each for each in NEEDS[kind] if getattr(row, each) is None]:
        yield from (Problem(f"this is required, as {name} is of type {kind}", each) for each in missing)
    elif row.value is not None and "value" not in NEEDS[kind]:
        yield Problem(f"{name} has no levels", "value")
    elif kind != "continuous" and (row.events or 0) > row.participants * (10**9 if kind == "count" else 1):
        yield Problem(f"there are more events ({row.events}) than participants ({row.participants})")


def _values(endpoint: Endpoint, row: Counts) -> list[Any]:
    size, events, exposure = row.participants, row.events or 0, (row.exposure or 0) / max(row.participants, 1)
    try:
        if endpoint.type == "continuous":
            # Only their mean and sd count, so the values need not keep to the endpoint's range.
            steps = np.arange(size) - (size - 1) / 2
            scaled = steps / steps.std(ddof=1) if size > 1 else steps
            return list((endpoint.read(row.mean) + (row.sd or 0) * scaled).tolist())
        if endpoint.type == "time_to_event":
            exposure += endpoint.from_day or 0
            if exposure > endpoint.horizon * (1 + 1e-9):
                raise ValueError(f"the exposure is more than {endpoint.horizon:g} days for each participant")
        if row.value is not None:
            return [endpoint.read(row.value)] * size
        each, more = divmod(events, max(size, 1))
        return [endpoint.written(each + 1, exposure) for _ in range(more > 0)] * more + [
            endpoint.written(each, exposure)
        ] * (size - more)
    except ValueError as error:
        raise InputError(str(error)) from None
