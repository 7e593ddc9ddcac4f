"""The virtual participants of a batch of trials, randomized by the engine as they arrive."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.design import Design
from app.engine.assignment import PURPOSES, Offer, Tallies, assign, offer, tally_cells
from app.engine.capacity import full_arms, room
from app.engine.state import PLACES, State
from app.simulation.arrivals import Arrivals
from app.simulation.regimens import Regimens
from app.simulation.reporting import Reporter, put
from app.simulation.returning import Returning
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.simulation.truth import Truth
from app.stats.allocation.balanced import Balanced
from app.stats.arrays import Bools, Floats, Ints, count_up_to
from app.stats.data import Assignments, Data, Window
from app.stats.factors import SITE
from app.stats.layout import NO_ARM


class Cohort:
    def __init__(self, design: Design, scenario: Scenario, streams: Streams, every_factor: bool = False) -> None:
        self.design, policy, trials = design, design.allocation, len(streams.trials)
        self.truth = Truth(design, scenario, streams)
        self._balanced = policy if isinstance(policy, Balanced) else None
        factors = {name for margin in self._balanced.margins for name in margin} if self._balanced else set()
        if (
            every_factor
            or design.lines
            or not all(model.fits_totals and not model.impute for model in design.models.values())
        ):
            factors = {SITE, *design.factors}
        self.arrivals = arrivals = Arrivals(design, scenario, self.truth, streams, factors)
        self._reporters = {name: Reporter(design, scenario, name, streams, arrivals.day) for name in scenario.truth}
        outcomes = {key: each for reporter in self._reporters.values() for key, each in reporter.series.items()}
        main = Assignments(arrivals.day, len(design.arms), len(design.domains))
        self.data = Data(arrivals.day, arrivals.factors, arrivals.subtype, main, outcomes)
        purposes = PURPOSES if self._balanced else PURPOSES[:1]
        self.draws = [
            [streams.uniform(f"draw/{purpose}{suffix}", design.max_participants) for purpose in purposes]
            for suffix in ("", *(f"/{name}" for name in design.domains[1:]))
        ]
        """By domain and purpose."""
        self._regimens = {name: Regimens(self.truth, name) for name in scenario.truth if len(design.domains) > 1}
        self.returning = None
        if design.lines and scenario.returning:
            self.returning = Returning(design, design.lines, scenario.returning, streams)

        # Tallies are kept by the arms on offer in one domain, whatever the others offer.
        self._tally_groups = Assignments(arrivals.day[:, :0], len(design.arms))
        self._tallies: Ints = np.zeros(
            (trials, 0, self._balanced.width(design.layout.whole_ratios) if self._balanced else 0), np.int32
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
        self._resizes = any(rule.then == "resize" for rule in design.rules)
        self.end_follows_arms = self._dates_follow_arms or design.limited or self._resizes

    def open_to(self, state: State, day: Floats) -> Offer:
        """From the day on, only those come whom the state offers something."""
        for succession in self.truth.successions.values():
            succession.note(state, day)
        barred = full_arms(self.design, state, self.data)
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
            elif self.design.limited:  # A run no longer than the least room cannot overfill an arm.
                least = room(self.design, state, self.data).min((1, 2), where=table.offered, initial=np.inf)
            elif self._resizes:
                least = np.full(len(start), np.inf)
            else:
                return self._randomize(state.rows, table, start, end)
            end = np.minimum(np.minimum(end, state.size), start + least).astype(np.int64)
            self._randomize(state.rows, table, start, end)
            day = self.data.day[state.rows, end - 1]
            if self.design.cohorts:  # One run takes all who come in time, and nobody is accepted once it is full.
                accepted = table.offered.any(-1) & ~state.used_up(end)[:, None]
                return self._rewrite(self.arrivals.accept(state.rows, accepted, day))
            # With a look due at once and an arm still to enter, arrivals need not stop only to start again.
            if not (going := (day < until) | ~state.planned.any(1)).any():
                return None
            if not going.all():
                state, until, day = state[going], until[going], day[going]
            table = self.open_to(state, day)

    @contextmanager
    def foreseeing(self, state: State, table: Offer) -> Iterator[None]:
        """Within it, the data holds everybody who would come if the table never changed."""
        tallies, pace = deepcopy((self._tallies, self.arrivals.pace))
        with self.data.main.tentatively():
            self.enrol(state, table, np.full(len(state.rows), np.inf))
            yield
        slowed = np.flatnonzero(self.arrivals.pace.since != pace.since)
        self._tallies, self.arrivals.pace = tallies, pace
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
        put(main.group, window, some, _each(main.group_of(rows, np.arange(subtypes), table.offered), subtype))
        regimen = self._regimen(window, table, subtype, present)
        for stored, arm in zip(main.regimen, regimen, strict=True):
            put(stored, window, some, arm)
        main.assigned[rows] = end
        profile = self.arrivals.profile[window] if self.truth.levels else subtype
        day = data.day[window] if self.truth.scenario.drift or self.truth.successions else np.zeros(1)
        for name, reporter in self._reporters.items():
            if self._regimens:
                parameter = self._regimens[name].parameter(rows, profile, np.array(regimen), day)
            else:
                parameter = self.truth.parameter(name, rows, profile, regimen[0], day)
            reporter.write(window, some, regimen[0], parameter)
        if self.returning:
            self.returning.link(data, rows, start, end)
        if self._dates_follow_arms:
            data.dates_moved(rows)

    def _regimen(self, window: Window, table: Offer, subtype: Ints, present: Bools) -> list[Ints]:
        """The arms [T, n], domain by domain."""
        layout, regimen = self.design.layout, list[Ints]()
        if len(layout.domains) == 1:
            return [self._assign(window, table, subtype, present, self.draws[0])]
        for arms, needed, draws in zip(layout.in_domain, layout.nested, self.draws, strict=True):
            own = table.within(arms)
            enters = present & _each(np.asarray(own.offered.any(-1)), subtype)
            if needed.any():
                enters &= np.isin(regimen, np.flatnonzero(needed)).any(0)
            regimen.append(np.where(enters, self._assign(window, own, subtype, enters, draws), NO_ARM))
        return regimen

    def _assign(self, window: Window, table: Offer, subtype: Ints, present: Bools, draws: list[Floats]) -> Ints:
        tallies = self._tallies_for(window, table, subtype)
        arm = assign(self.design, table, subtype, present, np.stack([each[window] for each in draws]), tallies)
        if tallies:
            self._tallies[window[0]] = tallies.counts
        return arm

    def _tallies_for(self, window: Window, table: Offer, subtype: Ints) -> Tallies | None:
        if self._balanced is None:
            return None
        group = _each(self._tally_groups.group_of(window[0], np.arange(table.offered.shape[1]), table.offered), subtype)
        if missing := self._tally_groups.groups * self._cells - self._tallies.shape[1]:
            self._tallies = np.pad(self._tallies, ((0, 0), (0, missing), (0, 0)))
        factors = {name: values[window] for name, values in self.data.factors.items()}
        cells = tally_cells(self.design, self._balanced, factors) + group[..., None] * self._cells
        return Tallies(self._tallies[window[0]], cells)


def _each(by_subtype: NDArray[Any], subtype: Ints) -> NDArray[Any]:
    """From [T, K] to the participants, [T, n] or [T, 1]."""
    return np.take_along_axis(by_subtype, subtype, 1) if by_subtype.shape[1] > 1 else by_subtype
