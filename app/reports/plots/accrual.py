"""Accrual against plan. It holds nothing by arm, so any role may see it."""

from collections.abc import Sequence

from app.reports.course import Course
from app.reports.plots import axes, svg
from app.reports.plots.sheets import GUIDE, Sheet
from app.reports.plots.svg import Figure, Pen

ACTUAL, PLAN = Pen(width=2.2), Pen(svg.pen(1).colour, dash="7 3")


def accrual(course: Course, totals: Sequence[tuple[float, int]]) -> Figure:
    """`totals` are days in order, each with the number randomized by then."""
    most, planned = course.design.max_participants, course.design.conduct.planned_days
    reached = totals[-1][1] if totals else 0
    # Early in a long trial, the whole plan would squeeze what has happened into a corner.
    last_day = max(course.day, min(planned or 0, 3 * course.day), 1)
    expected = most * min(last_day / planned, 1) if planned else 0
    near_the_end = max(reached, expected) * 3 >= most
    legend = {"Randomized": ACTUAL} | ({"Plan": PLAN} if planned else {}) | ({"Maximum": GUIDE} if near_the_end else {})
    sheet = Sheet(legend)
    y = axes.linear([0, reached, expected, most * near_the_end], "Participants", whole=True)
    [panel] = sheet.panels([("", axes.calendar(course.began, last_day), y)])
    if near_the_end:
        panel.line([(0, most), (last_day, most)], GUIDE)
    facts = [f"{reached:,} of at most {most:,} participants have been randomized"]
    if planned:
        panel.line([(0, 0), (min(planned, last_day), expected), (last_day, expected)], PLAN)
        facts.append(
            f"the plan, which is even over {planned:g} days, has {most * min(course.day / planned, 1):,.0f} by now"
        )
    panel.steps([(0, 0), *totals], course.day, ACTUAL)
    return sheet.figure("accrual", "Accrual against plan" if planned else "Accrual", "; ".join(facts) + ".", facts)
