"""What a policy that treats cohorts adds to a design, and what it asks of the rest."""

from collections.abc import Iterator

from app.design.document import Design
from app.design.reading import within
from app.errors import Problem
from app.stats.endpoints.treatment import DoseReceived


def problems(design: Design) -> Iterator[Problem]:
    policy = design.cohorts
    if (policy is not None) != (design.looks.count == "cohorts"):
        cause = "a look follows each cohort: leave out `looks`" if policy else "this allocation has no cohorts"
        yield Problem(cause, "looks.count")
    for name, each in design.endpoints.items():
        if isinstance(each, DoseReceived) and not (policy and policy.exclusive):
            yield Problem(
                "a randomized trial is analysed as allocated; this is for dose escalation", f"endpoints.{name}"
            )
        elif isinstance(each, DoseReceived) and list(each.doses) != [arm.dose for arm in design.arms]:
            yield Problem("list the doses of the arms, in their order", f"endpoints.{name}.doses")
    if policy is None:
        return
    if len(design.layout.eligible) > 1 or design.populations:
        yield Problem("a cohort is open to everybody, so leave out `eligible` and `populations`", "allocation.kind")
    for index in (index for index, arm in enumerate(design.arms) if arm.limits):
        yield Problem("a cohort cannot be cut short by a maximum; end the trial with a rule on n", f"arms[{index}]")
    for name in design.quantities.keys() & policy.variables.keys():
        yield Problem(f"the name {name!r} is taken", f"quantities.{name}")
    endpoint = design.endpoints[design.primary_endpoint]
    yield from within("allocation", policy.problems(design.layout, endpoint, design.max_participants))
