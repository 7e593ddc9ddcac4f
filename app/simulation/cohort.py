"""The virtual participants of a batch of trials, randomized by the engine as they arrive."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np

from app.design import Design
from app.engine.assignment import PURPOSES, Offer, Tallies, assign, offer, tally_cells
from app.engine.state import PLACES, State
from app.simulation.arrivals import Arrivals
from app.simulation.reporting import Reporter, put
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.simulation.truth import Truth
from app.stats.allocation.balanced import Balanced, whole_ratios
from app.stats.arrays import Bools, Floats, Ints, count_up_to
from app.stats.data import MAIN, Assignments, Data
from app.stats.factors import SITE
from app.stats.models.conjugate import Conjugate


class Cohort:
    def __init__(self, design: Design, scenario: Scenario, streams: Streams, every_factor: bool = False) -> None:
        self.design, policy, trials = design, design.allocation, len(streams.trials)
        self.truth = Truth(design, scenario, streams)
        self._balanced = policy if isinstance(policy, Balanced) else None
        factors = {name for margin in self._balanced.margins for name in margin} if self._balanced else set()
        if every_factor or not all(
            isinstance(model, Conjugate) and not model.impute for model in design.models.values()
        ):
            factors = {SITE, *design.factors}
        self.arrivals = arrivals = Arrivals(design, scenario, self.truth, streams, factors)
        self._reporters = {name: Reporter(design, scenario, name, streams, arrivals.day) for name in scenario.truth}
        outcomes = {key: each for reporter in self._reporters.values() for key, each in reporter.series.items()}
        main = Assignments(arrivals.day, len(design.arms))
        self.data = Data(arrivals.day, arrivals.factors, arrivals.subtype, {MAIN: main}, outcomes)
        purposes = PURPOSES if self._balanced else PURPOSES[:1]
        self.draws = [streams.uniform(f"draw/{purpose}", design.max_participants) for purpose in purposes]

        self._room = np.tile(design.capacity, (trials, 1)) if np.isfinite(design.capacity).any() else None
        self._tallies: Ints = np.zeros(
            (trials, 0, self._balanced.width(whole_ratios(design.layout)) if self._balanced else 0), np.int32
        )
        if self._balanced:
            last = {SITE: scenario.sites - 1} | {name: len(design.layout.levels(name)) - 1 for name in design.factors}
            self._cells = int(tally_cells(design, self._balanced, last).max()) + 1
        counted = design.looks.count
        self.counts_follow_arms = (
            bool(design.cohorts)
            or counted == "events"
            or (counted == "outcomes" and self._reporters[design.primary_endpoint].entry_follows_arms)
        )
        self._dates_follow_arms = any(reporter.dates_follow_arms for reporter in self._reporters.values())
        self._resizes = any(rule.to for rule in design.rules)
        self.end_follows_arms = self._dates_follow_arms or self._room is not None or self._resizes

    def open_to(self, state: State, day: Floats) -> Offer:
        """From the day on, only those come whom the state offers something."""
        barred = False if self._room is None else self._room[state.rows, None] <= 0
        if self.design.cohorts:
            barred = state.used_up(self.data.main.assigned[state.rows])[:, None, None]
        if self._resizes:
            barred = barred | (self.data.main.assigned[state.rows] >= state.size)[:, None, None]
        table = offer(self.design, state, barred)
        self._rewrite(self.arrivals.accept(state.rows, np.asarray(table.offered.any(-1)), day))
        return table

    def enrol(self, state: State, table: Offer, until: Floats) -> None:
        """Randomize all who arrive by that day, by the table that `open_to` gave for the state."""
        main, until = self.data.main, np.minimum(until, np.finfo(float).max)
        while True:
            start, end = main.assigned[state.rows], count_up_to(self.data.day, state.rows, until)
            if not (busy := end > start).any():
                return None
            if not busy.all():
                state, table, start, end, until = state[busy], table[busy], start[busy], end[busy], until[busy]
            if self.design.cohorts:
                least = state.cohort[:, PLACES] - start
            elif self._room is not None:  # A run no longer than the least room cannot overfill an arm.
                least = np.where(table.offered.any(1), self._room[state.rows], np.inf).min(1)
            elif self._resizes:
                least = np.inf
            else:
                return self._randomize(state.rows, table, start, end)
            end = np.minimum(np.minimum(end, state.size), start + least).astype(np.int64)
            self._randomize(state.rows, table, start, end)
            table = self.open_to(state, self.data.day[state.rows, end - 1])

    @contextmanager
    def foreseeing(self, state: State, table: Offer) -> Iterator[None]:
        """Within it, the data holds everybody who would come if the table never changed."""
        main, arrivals = self.data.main, self.arrivals
        saved = deepcopy((main.assigned, self._room, self._tallies, arrivals.pace))
        self.enrol(state, table, np.full(len(state.rows), np.inf))
        yield
        slowed = np.flatnonzero(arrivals.pace.since != saved[3].since)
        main.assigned, self._room, self._tallies, arrivals.pace = saved
        self._rewrite(slowed)

    def _rewrite(self, rows: Ints) -> None:
        if rows.size:
            future = np.arange(self.design.max_participants) >= self.data.main.assigned[rows, None]
            self.arrivals.write(rows, future)
            for reporter in self._reporters.values():
                reporter.write_ahead(rows, future)
            self.data.dates_moved(rows)

    def _randomize(self, rows: Ints, table: Offer, start: Ints, end: Ints) -> None:
        data, main = self.data, self.data.main
        window = (rows, slice(start.min(), end.max()))
        places = np.arange(start.min(), end.max())
        present: Bools = (places >= start[:, None]) & (places < end[:, None])
        some = None if present.all() else present
        subtypes = table.offered.shape[1]
        subtype = data.subtype[window] if subtypes > 1 else np.broadcast_to(0, present.shape)
        group = main.group_of(rows, np.arange(subtypes), table.offered)
        group = np.take_along_axis(group, subtype, 1) if subtypes > 1 else group
        tallies = self._tallies_for(rows, window[1], group)
        arm, _ = assign(self.design, table, subtype, present, np.stack([each[window] for each in self.draws]), tallies)
        if tallies:
            self._tallies[rows] = tallies.counts
        put(main.arm, window, some, arm)
        put(main.group, window, some, group)
        main.assigned[rows] = end
        if self._room is not None:
            self._room[rows] -= main.add_up(window, present, ())[0].sum(1)
        profile = self.arrivals.profile[window] if self.truth.levels else subtype
        day = data.day[window] if self.truth.scenario.drift else np.zeros(1)
        for name, reporter in self._reporters.items():
            reporter.write(window, some, arm, self.truth.parameter(name, rows, profile, arm, day))
        if self._dates_follow_arms:
            data.dates_moved(rows)

    def _tallies_for(self, rows: Ints, places: slice, group: Ints) -> Tallies | None:
        if self._balanced is None:
            return None
        if missing := self.data.main.groups * self._cells - self._tallies.shape[1]:
            self._tallies = np.pad(self._tallies, ((0, 0), (0, missing), (0, 0)))
        factors = {name: values[rows, places] for name, values in self.data.factors.items()}
        return Tallies(
            self._tallies[rows], tally_cells(self.design, self._balanced, factors) + group[..., None] * self._cells
        )
