"""What was seen, with descriptive intervals, and what the models make of it, with numerical errors."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from app.engine.charts import summary
from app.engine.results import Row
from app.reports import intervals, wording
from app.reports.document import Block, Table, grouped, narrowed
from app.reports.meeting import Meeting
from app.reports.plots.forest import against, form_of, limits, measure_of
from app.stats.endpoints import Endpoint
from app.stats.layout import NO_ARM

PER_DAYS = 36_525
"""Hazards are shown per 100 years of follow-up."""


def observed(meeting: Meeting) -> Iterator[Block]:
    design, compared = meeting.design, bool(meeting.references.max() >= 0)
    for name in meeting.people:
        endpoint, rows = design.endpoints[name], []
        for seen in meeting.ordered([row for row in meeting.results["charts"]["observed"] if row["endpoint"] == name]):
            cells = [meeting.names[seen["arm"]], f"{seen['n']:,}", *seen_in_words(endpoint, seen)]
            rows.append((meeting.names.group(seen["population"]), cells + [_against(meeting, name, seen)] * compared))
        kind = "rates" if "exposure" in seen else "shares" if "events" in seen else "means"
        what, estimate, contrast, methods = _WORDS[kind]
        if endpoint.type == "time_to_event":
            what, estimate = "Events / years", "Per 100 years"
        header = ["Arm", "Analysed", what, f"{estimate} (95% CI)", *[f"{contrast} (95% CI)"] * compared]
        note = f"{endpoint.better.title()} is better. The intervals ({methods[compared]}) are descriptive: they do"
        note += " not allow for adaptation, repeated looks or trends in time."
        note += " The last column compares with the arm's control, among those who could have received both." * compared
        yield Table(f"Observed outcomes: {meeting.names.say(name)}", header, grouped(rows), note)


_WORDS = {
    "shares": ("Events", "Rate", "Difference, points", ("Wilson's", "Wilson's and Newcombe's")),
    "rates": ("Events / exposure", "Rate", "Ratio", ("exact, for a constant rate",) * 2),
    "means": ("SD", "Mean", "Difference", ("Student's", "Student's and Welch's")),
}


def seen_in_words(endpoint: Endpoint, seen: Row) -> tuple[str, str]:
    """The raw totals, and the estimate with its interval."""
    found = intervals.of_arm(seen)
    if "exposure" not in seen:
        raw = f"{seen['events']:,}" if "events" in seen else wording.number(seen["sd"])
        return raw, wording.interval(found, "percent" if "events" in seen else "number")
    scale = PER_DAYS if endpoint.type == "time_to_event" else 1
    exposure = wording.number(seen["exposure"] / (365.25 if scale > 1 else 1))
    return f"{seen['events']:,} / {exposure}", wording.interval([each and each * scale for each in found])


def estimates(meeting: Meeting) -> Iterator[Block]:
    names = meeting.names
    for name, model in meeting.design.models.items():
        estimand = model.estimand(meeting.design.endpoints[model.endpoint])
        own, effects = (
            [
                row
                for row in meeting.ordered(meeting.results[key])
                if row["model"] == name and limits(row)[0] is not None
            ]
            for key in ("estimates", "effects")
        )
        compared = {
            (row["arm"], row["population"]): wording.interval(limits(row), form_of(row, estimand)) for row in effects
        }
        rows = [
            (
                meeting.names.group(row["population"]),
                cells + [compared.get((row["arm"], row["population"]), wording.NONE)] * bool(effects),
            )
            for row in own
            for cells in [[names[row["arm"]], wording.interval(limits(row), form_of(row, estimand))]]
        ]
        header = ["Arm", *(f"{measure_of(row, estimand)} (95% CrI)" for row in own[:1] + effects[:1])]
        note = "Posterior means with credible intervals"
        note += f", and the median effect against {against(effects, names)}." if effects else "."
        yield Table(
            f"Posterior estimates: {names.say(model.endpoint)}, model {names.say(name)}", header, grouped(rows), note
        )


def quantities(meeting: Meeting) -> Iterator[Block]:
    design, say = meeting.design, meeting.names.say
    for key, title in (("quantities", "Quantities"), ("safety_quantities", "Quantities of the safety rules")):
        note = "Before any rule acted, ± the numerical error where it reaches the digits shown."
        errors = [row["error"] or 0 for row in meeting.results[key]]
        note += f" The largest is {max(errors, default=0):.1g}."
        for name in dict.fromkeys(row["name"] for row in meeting.results[key]):
            model = design.models[design.quantities[name].model]
            note += say(f" {name}: ") + _described(meeting, name, model.estimand(design.endpoints[model.endpoint]))
        table = by_quantity(meeting, title, meeting.results[key], partial(with_error, meeting))
        yield from narrowed(table._replace(note=note), most=5)


def by_quantity(meeting: Meeting, title: str, rows: Sequence[Row], cell: Callable[[Row], str]) -> Table:
    """A line for each population and arm, and a column for each quantity."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in meeting.ordered(rows):
        cells.setdefault((row["population"], row["arm"]), {})[row["name"]] = cell(row)
    columns = list(dict.fromkeys(row["name"] for row in rows))
    lines = (
        (meeting.names.group(population), [meeting.names[arm], *(own.get(name, wording.NONE) for name in columns)])
        for (population, arm), own in cells.items()
    )
    return Table(title, ["Arm", *map(meeting.names.say, columns)], grouped(lines))


def value_of(meeting: Meeting, name: str, value: float) -> str:
    """Of a quantity, or of another measure."""
    kind = getattr(meeting.design.quantities.get(name), "kind", None)
    if kind is None and value % 1 == 0:
        return wording.number(value, 1)
    summarises = kind in (None, "mean", "variance", "quantile", "effect")
    return wording.number(value, 4) if summarises or not 0 <= value <= 1 else wording.probability(value)


def with_error(meeting: Meeting, row: Row) -> str:
    shown, error = value_of(meeting, row["name"], row["value"]), row["error"] or 0
    visible = error >= 10.0 ** -len(shown.partition(".")[2].partition("e")[0]) / 2
    return f"{shown} ± {wording.number(error, 1)}" if visible else shown


def _described(meeting: Meeting, name: str, estimand: Endpoint) -> str:
    """With codes, the arms that a quantity names are replaced before it is put in words."""
    quantity = meeting.design.quantities[name]
    if against := getattr(quantity, "against", None):
        quantity = quantity.model_copy(update={"against": meeting.names[against]})
    return f"{quantity.describe(estimand)}."


def _against(meeting: Meeting, name: str, seen: Row) -> str:
    layout, people = meeting.design.layout, meeting.people[name]
    arm = layout.arms.index(seen["arm"])
    if (control := int(meeting.references[arm])) in (arm, NO_ARM):
        return wording.NONE
    both = 1 << arm | 1 << control
    members = layout.members[layout.populations.index(seen["population"]), people.subtype]
    alike = people.observed & members & (people.offered & both == both)
    sides = (alike & people.on(each) for each in (arm, control))
    found = intervals.of_contrast(
        *(summary(meeting.design.endpoints[name], people.value[own], people.exposure[own]) for own in sides)
    )
    return wording.interval(found, "points" if "events" in seen and "exposure" not in seen else "number")
