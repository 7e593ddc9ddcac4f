"""The figures that suit a design, from stored results. All of them are unblinded data."""

from app.design import Design
from app.engine.results import Row
from app.reports.course import Course
from app.reports.plots import characteristics, periods
from app.reports.plots.densities import densities
from app.reports.plots.doses import dose_curves
from app.reports.plots.forest import forests
from app.reports.plots.outcomes import kaplan_meier, level_shares
from app.reports.plots.rules import rule_tracks
from app.reports.plots.svg import Figure
from app.reports.wording import Names


def of_analysis(design: Design, results: Row, names: Names | None = None) -> list[Figure]:
    """Of the kinds forest, dose, densities, kaplan_meier and levels."""
    plots = (forests, dose_curves, densities, kaplan_meier, level_shares)
    return [figure for plot in plots for figure in plot(design, results, names or Names(design))]


def of_course(course: Course, names: Names | None = None) -> list[Figure]:
    """Of the kinds rule, probabilities and timeline."""
    names = names or Names(course.design)
    return [*rule_tracks(course.looks, names), *periods.probabilities(course, names), *periods.timeline(course, names)]


def of_simulation(result: Row) -> list[Figure]:
    """Of the kinds characteristics, by_arm and endings. `characteristics.compared` sets several side by side."""
    return [*characteristics.compared({"": result}), *characteristics.by_arm(result), *characteristics.endings(result)]
