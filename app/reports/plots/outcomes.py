"""Outcomes with no model: Kaplan-Meier curves, and the shares of an outcome's levels."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from app.design import Design
from app.engine.results import Row
from app.reports import wording
from app.reports.plots import axes, svg
from app.reports.plots.sheets import MOST_ROWS, Line, Sheet, pages
from app.reports.plots.svg import Figure, Pen
from app.reports.wording import Names
from app.stats.endpoints.levels import Levels

MOST_CURVES = 12
_WORST_TO_BEST = np.array(
    [(0x8C, 0x2D, 0x04), (0xF2, 0xA6, 0x5A), (0xE8, 0xE8, 0xE4), (0x7F, 0xB5, 0xDB), (0x08, 0x45, 0x7E)]
)
_UNADJUSTED = "Everybody in each arm, with no adjustment for when they were randomized."


def kaplan_meier(design: Design, results: Row, names: Names) -> Iterator[Figure]:
    for name, endpoint in design.endpoints.items():
        curves = {row["arm"]: row for row in results["charts"]["survival"] if row["endpoint"] == name}
        for arms, part in pages([arm for arm in names.arms if arm in curves], MOST_CURVES):
            start = getattr(endpoint, "from_day", None)
            ticks = [(day, f"{day:,}") for day in curves[arms[0]]["ticks"]]
            longest = max(1, *(row["until"] for row in curves.values()))
            x = axes.Axis(0, longest, ticks, f"Days from {f'day {start:g}' if start else 'randomization'}")
            risen = [1 - curves[arm]["free"][-1] for arm in arms if curves[arm]["free"]]
            y = axes.linear([0, 0.01, *risen], "With the event", percent=True)
            sheet, facts = Sheet(names.legend(arms)), []
            labels = [svg.fitted(names[arm], 130) for arm in arms]
            [panel] = sheet.panels([("", x, y)], indent=30 + max(map(svg.width, [*labels, "At risk"])))
            panel.below("At risk", [], svg.MUTED)
            for arm, label in zip(arms, labels, strict=True):
                row = curves[arm]
                points = [(0.0, 0.0), *((day, 1 - free) for day, free in zip(row["days"], row["free"], strict=True))]
                panel.steps(points, row["until"], names.pen(arm))
                panel.below(label, [(day, f"{n:,}") for day, n in zip(row["ticks"], row["at_risk"], strict=True)])
                facts.append(f"{names[arm]}: {wording.percent(points[-1][1])} by day {row['until']:.0f}")
            caption = f"One minus the Kaplan-Meier estimate, censored at last contact. {_UNADJUSTED}"
            yield sheet.figure("kaplan_meier", f"Kaplan-Meier: {names.say(name)}{part}", caption, facts)


def level_shares(design: Design, results: Row, names: Names) -> Iterator[Figure]:
    for name, endpoint in design.endpoints.items():
        if not isinstance(endpoint, Levels):
            continue
        rows = [row for row in results["charts"]["observed"] if row["endpoint"] == name and row["n"]]
        rows.sort(key=lambda row: (design.layout.populations.index(row["population"]), names.arms.index(row["arm"])))
        colours = _colours(endpoint)
        for some, part in pages(rows, MOST_ROWS):
            sheet = Sheet({level: Pen(colour, width=0, fill=1) for level, (colour, _) in colours.items()})
            lines = [Line(names.place(row["arm"], row["population"]), f"n = {row['n']:,}") for row in some]
            panel, facts = sheet.rows(lines, axes.between(0, 1, percent=True)), []
            for at, row in enumerate(some):
                shares = [count / row["n"] for count in row["levels"]]
                for end, share, (colour, ink) in zip(accumulate(shares), shares, colours.values(), strict=True):
                    panel.bar(at, end - share, end - 0.002, colour, 18)
                    if share * panel.width > 30:
                        panel.write(end - share / 2, at, wording.percent(share, 0), ink)
                parts = (f"{level} {share:.0%}" for level, share in zip(endpoint.levels, shares, strict=True))
                facts.append(f"{lines[at].label}: {', '.join(parts)}")
            caption = f"The levels are in the legend's order, and blue is better. {_UNADJUSTED}"
            yield sheet.figure("levels", f"Levels of {names.say(name)}{part}", caption, facts)


def _colours(endpoint: Levels) -> dict[str, tuple[str, str]]:
    """For each level, its colour and that of text on it."""
    ranks = np.argsort(np.argsort(endpoint.sign * endpoint.values, kind="stable")) / (len(endpoint.levels) - 1)
    stops = np.linspace(0, 1, len(_WORST_TO_BEST))
    mixed = np.array([np.interp(ranks, stops, channel) for channel in _WORST_TO_BEST.T]).T.round().astype(int)
    return {
        level: (f"#{bytes(colour.tolist()).hex()}", "#fff" if colour @ (0.3, 0.6, 0.1) < 120 else "#000")
        for level, colour in zip(endpoint.levels, mixed, strict=True)
    }
