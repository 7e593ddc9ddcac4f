"""Operating characteristics across scenarios, of one design or of several side by side."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from app.engine.results import Row
from app.reports import wording
from app.reports.intervals import Z
from app.reports.plots import axes, svg
from app.reports.plots.sheets import Line, Sheet, pages, under_headings
from app.reports.plots.svg import Figure, Pen

MEASURES = {
    "success": "Probability of success",
    "type_i_error": "Type I error",
    "power": "Power",
    "futility": "Probability of a futility verdict",
    "selected": "Probability of selection",
    "participants": "Mean number of participants",
    "duration_days": "Mean duration in days",
    "failures_avoided": "Failures avoided against equal allocation",
}
SHARES = ("success", "type_i_error", "power", "futility", "selected", "allocation", "dropped", "rule")
MOST_CURVES = 12

# A group's heading, and each of its rows with a label and a pen.
Group = tuple[str, list[tuple[str, Pen, Row]]]


def compared(results: Mapping[str, Row]) -> Iterator[Figure]:
    """The whole trial's measures, from simulations' results by the name to show for each."""
    for measure, title in MEASURES.items():
        groups: dict[str, list[tuple[str, Pen, Row]]] = {}
        for index, (label, result) in enumerate(results.items()):
            for row in _rows(result, measure):
                if row["arm"] is None:
                    heading, name = (row["scenario"], label) if len(results) > 1 else ("", row["scenario"])
                    groups.setdefault(heading, []).append((name, svg.pen(index), row))
        if any(row["value"] for rows in groups.values() for _, _, row in rows):
            yield from _bars("characteristics", title, measure, list(groups.items()))


def by_arm(result: Row) -> Iterator[Figure]:
    """In the scenarios that were stated, without the nulls that were made from them."""
    stated = result["scenarios"]["scenarios"]
    for measure in ("success", "selected", "participants"):
        rows = [row for row in _rows(result, measure) if row["arm"] is not None and row["scenario"] in stated]
        arms = list(dict.fromkeys(row["arm"] for row in rows))
        groups: dict[str, list[tuple[str, Pen, Row]]] = {}
        for row in rows:
            groups.setdefault(row["scenario"], []).append((row["arm"], svg.pen(arms.index(row["arm"])), row))
        if len(arms) > 1 and any(row["value"] for row in rows):
            yield from _bars("by_arm", f"{MEASURES[measure]}, by arm", measure, list(groups.items()))


def endings(result: Row) -> Iterator[Figure]:
    """The chance of having ended by each look."""
    shares: dict[str, dict[int, float]] = {}
    for row in _rows(result, "ending_by_look"):
        shares.setdefault(row["scenario"], {})[row["look"]] = row["value"]
    last = max((look for by_look in shares.values() for look in by_look), default=0)
    for scenarios, part in pages(list(shares) if last > 1 else [], MOST_CURVES):
        sheet = Sheet({name: svg.pen(index) for index, name in enumerate(scenarios)})
        x = axes.linear([1, last], "Look", whole=True)
        [panel], facts = sheet.panels([("", x, axes.between(0, 1, "Trials that have ended", percent=True))]), []
        for index, name in enumerate(scenarios):
            points = list(enumerate(accumulate(shares[name].get(look, 0) for look in range(last + 1))))
            panel.series(points[1:], svg.pen(index))
            facts.append(f"{name}: half by look {next((look for look, share in points if share >= 0.5), last)}")
        yield sheet.figure("endings", f"When trials end{part}", "By a rule, or at the final analysis.", facts)


def estimate(row: Row) -> str:
    """With its Monte Carlo standard error."""
    if row["measure"].removesuffix("_by_population") in SHARES or "coverage" in row["measure"]:
        decimals = 2 if 0 < row["error"] < 0.001 else 1
        return f"{wording.percent(row['value'], decimals)} ± {100 * row['error']:.{decimals}f}"
    return f"{wording.number(row['value'])} ± {wording.number(row['error'], 1)}"


def _rows(result: Row, measure: str) -> list[Row]:
    return [row for row in result["characteristics"] if row["measure"] == measure]


def _bars(kind: str, title: str, measure: str, groups: Sequence[Group]) -> Iterator[Figure]:
    flat = [(heading, *each) for heading, rows in groups for each in rows]
    share = measure in SHARES
    ends = [row["value"] + side * Z * row["error"] for *_, row in flat for side in (-1, 1)]
    x = axes.linear([0, *(min(max(each, 0), 1) if share else each for each in ends)], percent=share)
    entries = [(heading, Line(label, estimate(row)), (heading, label, pen, row)) for heading, label, pen, row in flat]
    for lines, placed, part in under_headings(entries):
        sheet = Sheet()
        panel = sheet.rows(lines, x)
        for at, (_, _, pen, row) in placed:
            panel.bar(at, min(row["value"], 0), max(row["value"], 0), pen.colour, 12)
            panel.line([(row["value"] + side * Z * row["error"], at) for side in (-1, 1)], Pen(svg.INK, width=1.6))
        facts = (f"{heading} {label}: {estimate(row)}".strip() for _, (heading, label, _, row) in placed)
        caption = "Each value is given ± its Monte Carlo standard error, and drawn with its 95% interval."
        yield sheet.figure(kind, title + part, caption, facts)
