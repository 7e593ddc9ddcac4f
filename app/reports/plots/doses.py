"""Dose-toxicity and dose-response: what was seen at each dose, and the models' curves."""

from collections.abc import Iterator

from app.design import Design
from app.engine.charts import outcome_endpoints
from app.engine.results import Row
from app.reports import intervals, wording
from app.reports.plots import axes, svg
from app.reports.plots.sheets import Sheet
from app.reports.plots.svg import Figure, Pen
from app.reports.wording import Names
from app.stats.layout import ALL

SEEN, TARGET = Pen(svg.INK, svg.CONTROL.shape, width=1.2), Pen(svg.ALERT, dash="7 3", width=1.2)


def dose_curves(design: Design, results: Row, names: Names) -> Iterator[Figure]:
    dosed = sorted((arm for arm in design.arms if arm.dose is not None), key=lambda arm: arm.dose or 0)
    if len(dosed) < 2:
        return
    arms = [arm.id for arm in dosed]
    for name, endpoint in outcome_endpoints(design).items():
        seen = _by_arm(results["charts"]["observed"], endpoint=name)
        observed = [intervals.of_arm(seen[arm]) for arm in arms]
        curves = {
            model: _by_arm(results["estimates"], model=model)
            for model, each in design.models.items()
            if each.endpoint == name and each.estimand(endpoint).parameter == endpoint.parameter
        } | {row["model"]: _by_arm(row["rows"]) for row in results["charts"]["curves"] if row["endpoint"] == name}
        toxicity = name == design.primary_endpoint and endpoint.better == "lower" and design.cohorts is not None
        target = getattr(design.cohorts, "target", None) if toxicity else None
        fitted = [row[limit] for curve in curves.values() for row in curve.values() for limit in ("lower", "upper")]
        rate = wording.is_rate(endpoint)
        values = [*fitted, *(value for each in observed for value in each), target, 0 if rate else None]
        y = axes.linear(values, wording.capital(endpoint.parameter), percent=rate)
        x = axes.levels([svg.fitted(names[arm], 600 / len(arms)) for arm in arms])
        pens = {model: svg.pen(index) for index, model in enumerate(curves)}
        legend = {f"Model {model}": pen for model, pen in pens.items()} | {"Observed": SEEN}
        sheet = Sheet(legend | ({f"Target {wording.percent(target, 0)}": TARGET} if target else {}))
        [panel] = sheet.panels([("", x, y)], indent=84)
        for model, curve in curves.items():
            rows = [(at, curve[arm]) for at, arm in enumerate(arms) if curve.get(arm, {}).get("mean") is not None]
            band = [(at, row["lower"]) for at, row in rows] + [(at, row["upper"]) for at, row in reversed(rows)]
            panel.line(band, pens[model]._replace(width=0, fill=0.14))
            panel.series([(at, row["mean"]) for at, row in rows], pens[model])
        if target:
            panel.line([(x.low, target), (x.high, target)], TARGET)
        tallies = [
            f"{each['events']:,}/{each['n']:,}" if rate else f"{each['n']:,}" for each in (seen[arm] for arm in arms)
        ]
        for at, (value, lower, upper) in enumerate(observed):
            if value is not None:
                panel.line([(at + 0.08, each) for each in (lower, upper) if each is not None], SEEN)
                panel.marks([(at + 0.08, value)], SEEN)
        panel.below("Dose", [(at, f"{arm.dose:g}") for at, arm in enumerate(dosed)])
        panel.below("Events/n" if rate else "Outcomes", list(enumerate(tallies)))
        caption = "Observed values with 95% confidence intervals, at doses drawn evenly apart."
        caption += " The line is the posterior mean, and the band its 95% credible interval." * bool(curves)
        facts = (f"{names[arm]}: {wording.number(each.value)}" for arm, each in zip(arms, observed, strict=True))
        yield sheet.figure("dose", f"Dose-{'toxicity' if toxicity else 'response'}: {name}", caption, facts)


def _by_arm(rows: list[Row], **wanted: str) -> dict[str, Row]:
    return {row["arm"]: row for row in rows if row.items() >= (wanted | {"population": ALL}).items()}
