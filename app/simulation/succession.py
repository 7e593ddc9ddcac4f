"""Truths that depend on a platform's history: an arm that is added to the control of its day, and steps in time."""

import numpy as np

from app.design import Design
from app.engine.state import State
from app.simulation.scenarios import Scenario
from app.stats.arrays import Floats, Ints


class Succession:
    """One endpoint's factors on the stated truth, which the entries of arms fix trial by trial."""

    def __init__(self, design: Design, scenario: Scenario, endpoint: str, table: Floats, trials: int) -> None:
        arms, steps = design.layout.arms, scenario.steps.get(endpoint, {})
        self._relative = np.array([bool(getattr(scenario.truth[endpoint][arm], "times_control", 0)) for arm in arms])
        self._steps = {arms.index(arm): factor for arm, factor in steps.items()}
        self._stated = np.broadcast_to(table[:, 0] / table[:, 0, [design.layout.control]], (trials, len(arms)))
        self._scale, self._entered = np.ones((trials, len(arms))), np.full((trials, len(arms)), np.inf)

    def note(self, state: State, day: Floats) -> None:
        """The arms that are no longer planned have entered by the day."""
        trials, arms = np.nonzero(~state.planned & (self._entered[state.rows] == np.inf))
        rows, control = state.rows[trials], state.control[trials]
        self._entered[rows, arms] = day[trials]
        on_top = self._scale[rows, control] * self._stated[rows, control]
        self._scale[rows, arms] = np.where(self._relative[arms], on_top, 1)

    def factor(self, rows: Ints, arm: Ints | int, day: Floats) -> Floats:
        """For participants [T, n]."""
        factor: Floats = self._scale[rows[:, None], arm]
        for index, step in self._steps.items():
            factor = factor * np.where(day > self._entered[rows, index, None], step, 1)
        return factor
