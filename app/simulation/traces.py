"""One simulated trial, look by look, in the rows that a live analysis has."""

from app.design import Design
from app.engine.analysis import Analysis
from app.engine.results import Row, analysis_rows
from app.simulation.cohort import Cohort
from app.simulation.runner import MAX_LOOKS, Played, play
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams


def trace(design: Design, scenario: Scenario, seed: int, trial: int) -> list[Row]:
    """The trial of that number in a simulation with that seed."""
    return traced(design, scenario, seed, trial)[1]


def traced(
    design: Design, scenario: Scenario, seed: int, trial: int, looks: int = MAX_LOOKS
) -> tuple[Played, list[Row]]:
    rows: list[Row] = []

    def watch(analysis: Analysis, cohort: Cohort) -> None:
        rows.append({"day": float(analysis.proposal.look.day[0])} | analysis_rows(design, analysis))

    return play(design, scenario, Streams(seed, range(trial, trial + 1)), watch, looks), rows
