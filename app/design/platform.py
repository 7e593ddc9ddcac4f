"""Whether the parts of a master protocol fit together: appendices, controls, domains, stages and lines."""

from collections.abc import Iterator

from app.design.document import Design
from app.errors import Problem
from app.stats.allocation.limits import Limits
from app.stats.factors import Categorical
from app.stats.layout import ALL
from app.stats.part import unknown
from app.stats.quantities.best import Best

_BY_DOMAIN = ("best", "benefit", "equivalence", "exceeds", "mean", "variance", "quantile", "effect")
"""The quantities that mean the same in a trial of several domains."""


def name_problems(design: Design) -> Iterator[Problem]:
    """What must hold before the design has a layout."""
    for index, arm in enumerate(design.arms):
        field, earlier = f"arms[{index}]", [other.id for other in design.arms[:index] if not other.control]
        controls = [other.id for other in design.arms if other.control and other.domain == arm.domain]
        if arm.control and (arm.against or arm.enters or arm.offered_to):
            yield Problem("a control has no against, enters or offered_to", field)
        elif arm.against and arm.against not in controls:
            yield Problem(unknown("control", arm.against, controls), f"{field}.against")
        elif len(controls) > 1 and not (arm.control or arm.against):
            yield Problem("there are several controls, so name this arm's", f"{field}.against")
        if arm.enters and arm.enters.after and arm.enters.after not in earlier:
            yield Problem(unknown("earlier experimental arm", arm.enters.after, earlier), f"{field}.enters.after")
        for name in arm.limits.keys() - {ALL, *design.populations}:
            yield Problem(unknown("population", name, [ALL, *design.populations]), f"{field}.max_participants")
        if not arm.domain and any(other.domain for other in design.arms):
            yield Problem("other arms have a domain, so this one needs one", f"{field}.domain")
    if all(arm.control or arm.enters for arm in design.arms) and any(arm.enters for arm in design.arms):
        yield Problem("an experimental arm must be open from the start", "arms")
    for index, rule in enumerate(design.rules):
        masters = [other.name for other in design.rules if other is not rule and not other.replaces]
        if rule.replaces and rule.replaces not in masters:
            yield Problem(unknown("rule", rule.replaces, masters), f"rules[{index}].replaces")
    yield from _nesting(design)
    yield from _lines(design)


def _nesting(design: Design) -> Iterator[Problem]:
    if design.nested and design.blinding == "double":
        yield Problem("entering a nested domain would tell a blinded site the earlier arm", "nested")
    for name, arms in design.nested.items():
        if name not in design.domains:
            yield Problem(unknown("domain", name, design.domains), f"nested.{name}")
            continue
        earlier = [arm.id for arm in design.arms if arm.domain in design.domains[: design.domains.index(name)]]
        for arm in (arm for arm in arms if arm not in earlier):
            yield Problem(unknown("arm of an earlier domain", arm, earlier), f"nested.{name}")


def _lines(design: Design) -> Iterator[Problem]:
    if not design.lines:
        return
    levels = {name: factor.levels for name, factor in design.factors.items() if isinstance(factor, Categorical)}
    for field, name in design.lines:
        if name not in levels:
            yield Problem(unknown("factor with levels", name, list(levels)), f"lines.{field}")
    if len(levels.get(design.lines.factor, ())) > 2:
        yield Problem("a design has at most two lines", "lines.factor")
    if design.blinding == "double":
        yield Problem("what a second line offers would tell a blinded site the first line's backbone", "lines")
    for arm in (arm.id for arm in design.arms if arm.control and design.lines.previous in levels):
        if arm not in levels[design.lines.previous]:
            yield Problem(f"{design.lines.previous} needs a level for the backbone {arm!r}", "lines.previous")
    for name, endpoint in design.endpoints.items():
        if endpoint.type != "time_to_event" or endpoint.due_days:
            yield Problem("with several lines, an endpoint is a time to event with no due_days", f"endpoints.{name}")


def problems(design: Design) -> Iterator[Problem]:
    layout = design.layout
    several = layout.controls.sum() > 1
    if design.cohorts and (design.platform or several or design.lines):
        yield Problem("cohorts cannot be combined with the parts of a master protocol", "allocation.kind")
    for index, rule in enumerate(design.rules):
        if rule.then == "make_control" and several:
            yield Problem("a winner can replace the control only where there is just one", f"rules[{index}].then")
        ranks = any(isinstance(design.quantities.get(name), Best) for name in rule.when.names)
        if design.platform and ranks and (rule.at == "final" or rule.verdict == "success"):
            cause = "an arm that no longer recruits has no chance of being best, so judge it against its control"
            yield Problem(cause, f"rules[{index}].when")
        if rule.share and not (isinstance(design.allocation, Limits) and design.allocation.fixes_control):
            yield Problem("a fixed share needs a fixed `control_share` in the allocation", f"rules[{index}].share")
    if len(layout.domains) > 1:
        yield from _domains(design)


def _domains(design: Design) -> Iterator[Problem]:
    layout = design.layout
    for name, arms in zip(layout.domains, layout.in_domain, strict=True):
        if not (arms & layout.controls).any() or not (arms & ~layout.controls).any():
            yield Problem(f"the domain {name} needs a control and another arm", "arms")
    for index in (index for index, arm in enumerate(design.arms) if arm.offered_to):
        yield Problem("with several domains, limit an arm by max_participants", f"arms[{index}].offered_to")
    if design.lines:
        yield Problem("a design has several domains or several lines, not both", "lines")
    for name, model in design.models.items():
        if model.impute or not model.handles_domains:
            yield Problem("several domains need a conjugate or regression model without `impute`", f"models.{name}")
    for name, quantity in design.quantities.items():
        if quantity.kind not in _BY_DOMAIN:
            yield Problem(f"a trial of several domains has no {quantity.kind}", f"quantities.{name}.kind")
