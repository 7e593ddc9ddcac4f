"""Forest plots: each arm's effect against the control or, with no control, its own parameter."""

from collections.abc import Iterator, Sequence

from app.design import Design
from app.engine.results import Row
from app.reports import wording
from app.reports.plots import axes
from app.reports.plots.sheets import GUIDE, Line, Sheet, under_headings
from app.reports.plots.svg import Figure
from app.reports.wording import Names
from app.stats.endpoints import Endpoint


def forests(design: Design, results: Row, names: Names) -> Iterator[Figure]:
    for name, model in design.models.items():
        estimand = model.estimand(design.endpoints[model.endpoint])
        effects = [row for row in results["effects"] if row["model"] == name and row["median"] is not None]
        rows = effects or [row for row in results["estimates"] if row["model"] == name and row["mean"] is not None]
        rows.sort(key=lambda row: (design.layout.populations.index(row["population"]), names.arms.index(row["arm"])))
        what = f"Effect against {against(effects, names)}" if effects else "Estimates"
        entries = [
            (
                names.group(row["population"]),
                Line(names[row["arm"]], wording.interval(limits(row), form_of(row, estimand))),
                row,
            )
            for row in rows
        ]
        for lines, placed, part in under_headings(entries):
            title = f"{what}: {names.say(model.endpoint)}, model {names.say(name)}{part}"
            yield _forest(title, lines, placed, rows, estimand, names)


def against(effects: Sequence[Row], names: Names) -> str:
    controls = {row["against"] for row in effects}
    return names[controls.pop()] if len(controls) == 1 else "each arm's own control"


def limits(row: Row) -> tuple[float | None, float | None, float | None]:
    return row["median" if "against" in row else "mean"], row["lower"], row["upper"]


def form_of(row: Row, estimand: Endpoint) -> str:
    """For `wording.interval`."""
    if not wording.is_rate(estimand) or row.get("scale", "difference") != "difference":
        return "number"
    return "points" if "against" in row else "percent"


def measure_of(row: Row, estimand: Endpoint) -> str:
    parameter = estimand.parameter + (" per day" if estimand.parameter == "hazard" and "against" not in row else "")
    if "against" not in row:
        return wording.capital(parameter)
    if row["scale"] == "difference":
        return f"Difference in {parameter}" + ", percentage points" * wording.is_rate(estimand)
    return (
        "Odds ratio"
        if row["scale"] == "odds_ratio"
        else f"{wording.capital(parameter.removesuffix(' of events'))} ratio"
    )


def _forest(
    title: str, lines: list[Line], placed: list[tuple[int, Row]], rows: list[Row], estimand: Endpoint, names: Names
) -> Figure:
    """`rows` are those of all its parts, which share one scale."""
    first = rows[0]
    compared, ratio, form = (
        "against" in first,
        first.get("scale", "difference") != "difference",
        form_of(first, estimand),
    )
    unit = 100 if form == "points" else 1
    values = [unit * each for row in rows for each in limits(row) if each is not None] + [float(ratio)] * compared
    label = f"{measure_of(first, estimand)} ({estimand.better} is better)"
    x = axes.logarithmic(values, label) if ratio else axes.linear(values, label, percent=form == "percent")
    sheet, centre = Sheet(), "median" if compared else "mean"
    panel = sheet.rows(lines, x, f"{centre.title()} (95% interval)")
    for at, row in placed:
        if compared:
            panel.line([(float(ratio), at - 0.5), (float(ratio), at + 0.5)], GUIDE._replace(dash=None, width=1.4))
        middle, low, high = (unit * (each or 0) for each in limits(row))
        pen = names.pen(row["arm"])._replace(dash=None, width=2.2)
        panel.line([(low, at), (high, at)], pen)
        panel.marks([(middle, at)], pen)
    facts = (f"{names.place(row['arm'], row['population'])}: {lines[at].note}" for at, row in placed)
    return sheet.figure("forest", title, f"Posterior {centre}s with 95% credible intervals.", facts)
