"""Informative priors, and the analysis again under other priors."""

from collections.abc import Iterator

from app.design.sensitivity import OWN, Alternative, Sensitivity
from app.engine.results import Row
from app.engine.sensitivity import sensitivity_rows
from app.reports import wording
from app.reports.document import Block, Bullets, Table, Text, grouped, narrowed
from app.reports.meeting import Meeting
from app.reports.plots.forest import form_of, limits, measure_of
from app.reports.sections.decisions import in_words
from app.reports.sections.results import with_error

CONFLICT = 0.05


def conflicts(meeting: Meeting) -> Iterator[Block]:
    for row in meeting.ordered(meeting.results["priors"]):
        if row["conflict"] is not None and row["conflict"] < CONFLICT:
            tail = wording.probability(row["conflict"])
            yield Text(
                f"The data of {meeting.names[row['arm']]} conflict with its prior (tail probability {tail}).", "alert"
            )


def priors(meeting: Meeting) -> Iterator[Block]:
    names, results = meeting.names, meeting.results
    rows = [
        (
            f"Model {names.say(row['model'])}: {row['parameter']}",
            [
                names[row["arm"]],
                wording.interval((row["median"], row["lower"], row["upper"])),
                wording.number(row["ess_elir"]),
                *(wording.percent(row[key], 0) for key in ("prior_weight", "posterior_weight")),
                wording.NONE if row["conflict"] is None else wording.probability(row["conflict"]),
            ],
        )
        for row in meeting.ordered(results["priors"])
    ]
    header = ["Arm", "Prior median (95%)", "Worth, participants", "Weight before", "Weight now", "Tail probability"]
    note = f"The weights are those of the earlier evidence. A tail probability below {CONFLICT} is a conflict."
    yield Table("Informative priors", header, grouped(rows), note)
    if results["sensitivity"]:
        yield from _sensitivity(meeting, results["sensitivity"])
    elif found := _under_the_reference_prior(meeting):
        yield Text("The design names no other priors, so the analysis was repeated under the reference prior alone.")
        yield from _sensitivity(meeting, found)
    else:
        yield Text("The design names no other priors, so the analysis was not repeated under any.")


def _under_the_reference_prior(meeting: Meeting) -> Row | None:
    """If the first model can take it, and does not have it already."""
    design, other = meeting.design, Alternative(prior="reference")
    settings, model = Sensitivity(priors={"Reference": other}), next(iter(design.models.values()))
    unfit = any(settings.problems(design.layout, design.endpoints, design.models, design.quantities))
    if unfit or meeting.results["failure"] or other.applied(model) == model:
        return None
    found = sensitivity_rows(design.changed(sensitivity=settings), meeting.again()) or {}
    # Sampled again, the design's own results would differ a little from those in the rest of the report.
    names, results = {row["name"] for row in found["quantities"]}, meeting.results
    stored = {
        "quantities": [row for row in results["quantities"] if row["name"] in names],
        "effects": [row for row in results["effects"] if row["model"] == found["model"]],
        "decisions": results["decisions"],
    }
    for key, rows in stored.items():
        found[key] = [row | {"prior": OWN} for row in rows] + [row for row in found[key] if row["prior"] != OWN]
    return found


def _sensitivity(meeting: Meeting, found: Row) -> Iterator[Block]:
    names, design = meeting.names, meeting.design
    model = design.models[found["model"]]
    estimand = model.estimand(design.endpoints[model.endpoint])
    labels = list(dict.fromkeys([OWN, *(row["prior"] for key in ("quantities", "effects") for row in found[key])]))
    shown = ["The design's" if label == OWN else names.say(label) for label in labels]
    cells: dict[tuple[str, str], dict[str, str]] = {}

    def add(heading: str, row: Row, cell: str) -> None:
        cells.setdefault((heading, names.place(row["arm"], row["population"])), {})[row["prior"]] = cell

    for row in meeting.ordered(found["quantities"]):
        add(names.say(row["name"]), row, with_error(meeting, row))
    for row in meeting.ordered(found["effects"]):
        add(f"{measure_of(row, estimand)} (95% CrI)", row, wording.interval(limits(row), form_of(row, estimand)))
    for row in meeting.ordered(found["margins"]):
        add(
            f"Probability of a benefit above {row['margin']:g} ({wording.plain(row['scale'])})",
            row,
            wording.probability(row["value"]),
        )
    for row in meeting.ordered(found["utilities"]):
        add("Expected utility of go / no go", row, f"{wording.number(row['go'])} / {wording.number(row['no_go'])}")
    rows = [
        (heading, [place, *(own.get(label, wording.NONE) for label in labels)])
        for (heading, place), own in cells.items()
    ]
    title = f"Results under each prior: model {names.say(found['model'])}"
    header, lines = ["Arm", *shown], grouped(rows)
    if len(places := {place for _, place in cells}) == 1:  # A heading over each single row would double the table.
        header[0], lines = places.pop(), [[heading, *row[1:]] for heading, row in rows]
    yield from narrowed(Table(title, header, lines, "The other priors decide nothing."), most=4)
    if not (design.rules and meeting.state.running[0]):
        return
    failed = {row["prior"] for row in found["failures"]}
    decided = [
        [name, "The numbers fail." if label in failed else " ".join(in_words(own, names)) or "No rule acts."]
        for label, name in zip(labels, shown, strict=True)
        for own in [[row for row in found["decisions"] if row["prior"] == label]]
    ]
    yield Table("Decisions under each prior", ["Prior", "Decisions"], decided)
    yield Bullets([_tipping(meeting, row) for row in found["tipping_points"]])


def _tipping(meeting: Meeting, row: Row) -> str:
    if row["value"] is None:
        return f"The decisions are the same whatever {row['setting']} the earlier evidence is given."
    below, above = (meeting.names.say(row[side]) or "no rule acts" for side in ("below", "above"))
    point = f"a {row['setting']} of {row['value']:.2f} on the earlier evidence"
    return f"The decisions change at {point}. Below: {below}. Above: {above}."
