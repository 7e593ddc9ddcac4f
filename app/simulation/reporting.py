"""One endpoint's virtual outcomes: their values, and when, if ever, they reach the trial."""

import numpy as np

from app.design import Design
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.simulation.visits import Visits, outcome_draws
from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Outcomes, Window


class Reporter:
    """Dates that do not depend on the arm are written ahead, so that a look can be foreseen without randomizing."""

    def __init__(self, design: Design, scenario: Scenario, name: str, streams: Streams, day: Floats) -> None:
        self._endpoint = endpoint = design.endpoints[name]
        self._behaviour = behaviour = scenario.behaviour(name)
        self._day, self._arms, size = day, design.layout.arms, design.max_participants
        by_arm = isinstance(behaviour.dropout, dict)
        self._dropout = np.array(
            [behaviour.dropout.get(arm, 0) for arm in design.layout.arms]
            if isinstance(behaviour.dropout, dict)
            else [behaviour.dropout]
        )
        # Only a safety rule can tell that a bad outcome is known before its window closes.
        early = endpoint.type == "binary" and bool(endpoint.due_days) and any(rule.safety for rule in design.rules)
        self._visits = Visits(design, scenario, name, streams) if len(endpoint.schedule) > 1 else None
        early = early and not self._visits
        self._value = outcome_draws(design, scenario, name, streams)
        self._onset = streams.uniform(f"onset/{name}", size) if early else None
        self._loss = streams.uniform(f"dropout/{name}", size) if self._dropout.any() else None
        self._delay = (
            streams.exponential(f"delay/{name}", size) * behaviour.delay_days if behaviour.delay_days else None
        )
        self.dates_follow_arms = endpoint.accumulates or by_arm or early or bool(self._visits)
        by_arm = by_arm or bool(behaviour.dropout_odds)
        self.entry_follows_arms = endpoint.accumulates or by_arm or (early and self._delay is not None)
        self.outcomes = Outcomes(
            value=np.zeros(day.shape),
            reported=self._ahead(slice(None)),
            exposure=np.zeros(day.shape) if endpoint.has_exposure else None,
            contact_every=behaviour.contact_every_days if endpoint.accumulates else None,
        )
        early_keys = list(endpoint.series(name))[:-1]
        self._early = {key: Outcomes(np.zeros(day.shape), np.full(day.shape, np.inf)) for key in early_keys}
        self.series = self._early | {name: self.outcomes}

    def write_ahead(self, rows: Ints, future: Bools) -> None:
        self.outcomes.reported[rows] = np.where(future, self._ahead(rows), self.outcomes.reported[rows])
        for visit in self._early.values():
            visit.reported[rows] = np.where(future, np.inf, visit.reported[rows])

    def write(self, window: Window, present: Bools | None, arm: Ints, parameter: Floats) -> None:
        """Generate the outcomes of the participants who are present in the window; None is all of them."""
        endpoint, outcomes = self._endpoint, self.outcomes
        value, exposure, days = endpoint.generate(
            parameter, self._value[window], self._behaviour.spread_in(self._arms, arm)
        )
        if self.dates_follow_arms:
            wait = np.full(value.shape, endpoint.due_days or 0.0) if days is None else days
            if self._onset is not None:
                wait = np.where(value == (endpoint.sign < 0), wait * self._onset[window], wait)
            if self._visits:
                wait = wait + self._write_visits(self._visits, window, present, arm, parameter)
            elif self._loss is not None:
                dropout, loss = self._dropout[arm] if self._dropout.size > 1 else self._dropout, self._loss[window]
                if endpoint.accumulates:
                    with np.errstate(divide="ignore"):
                        lost = (endpoint.due_days or 365.25) * np.abs(np.log1p(-loss) / np.log1p(-dropout))
                    value = value * (wait <= lost)
                    wait = exposure = np.minimum(wait, lost)
                else:
                    wait = np.where(loss < dropout, np.inf, wait)
            reported = self._day[window] + wait
            put(outcomes.reported, window, present, reported if self._delay is None else reported + self._delay[window])
        put(outcomes.value, window, present, value)
        if outcomes.exposure is not None and exposure is not None:
            put(outcomes.exposure, window, present, exposure)

    def _write_visits(self, visits: Visits, window: Window, present: Bools | None, arm: Ints, mean: Floats) -> Floats:
        """Gives 0 for those who stay until the last visit, and infinity for the others."""
        loss = np.ones(arm.shape) if self._loss is None else self._loss[window]
        dropout = self._dropout[arm] if self._dropout.size > 1 else self._dropout
        values, waits, gone = visits.generate(window, arm, mean, self._value[window], dropout, loss)
        start = self._day[window] + (0 if self._delay is None else self._delay[window])
        for visit, value, wait in zip(self._early.values(), values, waits, strict=True):
            put(visit.value, window, present, value)
            put(visit.reported, window, present, start + wait)
        return gone

    def _ahead(self, rows: Ints | slice) -> Floats:
        if self.entry_follows_arms:
            return np.full_like(self._day[rows], np.inf)
        reported = self._day[rows] + (self._endpoint.due_days or 0.0)
        if self._delay is not None:
            reported += self._delay[rows]
        if self._loss is not None:
            reported[self._loss[rows] < self._dropout] = np.inf
        return reported


def put(array: Floats | Ints, window: Window, present: Bools | None, values: Floats | Ints) -> None:
    array[window] = values if present is None else np.where(present, values, array[window])
