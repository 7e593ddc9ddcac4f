"""The data of some trials as it stood on a day."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Bools, Floats, Ints, count_up_to, pack
from app.stats.data import Data, Window
from app.stats.endpoints import Endpoint
from app.stats.endpoints.base import all_series
from app.stats.layout import Layout


class Doubt(NamedTuple):
    """How unsure the values are that stand in for imputed outcomes."""

    variance: Floats
    """[n]: of each outcome on its own, and 0 for one that was observed."""
    who: Ints
    shared: Floats
    """[who, k]: a root of the covariance that comes from the longitudinal model's parameters."""


class Participants(NamedTuple):
    """One trial's participants at a cut, [n], with their outcomes for one endpoint."""

    day: Floats
    arm: Ints
    subtype: Ints
    offered: Ints
    """The arms that each could have received, one bit an arm."""
    factors: Mapping[str, NDArray[Any]]
    observed: Bools
    """Whether the outcome may be analysed; `value` and `exposure` are 0 where not."""
    value: Floats
    exposure: Floats
    doubt: Doubt | None = None
    regimen: Ints | None = None
    """[D, n], with several domains: the arm in each, or NO_ARM. `arm` is then the first domain's."""
    later: Bools | None = None
    """[D, n]: whether that arm was given after the participant's first randomization."""

    def on(self, arm: int) -> Bools:
        return np.asarray(self.arm == arm if self.regimen is None else (self.regimen == arm).any(0))


@dataclass(frozen=True, eq=False)
class Cut:
    layout: Layout
    endpoints: Mapping[str, Endpoint]
    data: Data
    rows: Ints
    """[T]: which trials of the data."""
    day: Floats
    early: bool = False
    """Whether outcomes count as soon as they are reported, before their windows close."""
    strata: Ints | None = None
    """[T, K]: subtypes with different numbers may have been randomized at different odds. None if none were."""

    def __getitem__(self, index: Ints) -> "Cut":
        strata = None if self.strata is None else self.strata[index]
        return replace(self, rows=self.rows[index], day=self.day[index], strata=strata)

    @cached_property
    def series(self) -> Mapping[str, Endpoint]:
        """The endpoints and their early visits. Each method that takes an endpoint takes any of these."""
        return all_series(self.endpoints)

    @cached_property
    def size(self) -> Ints:
        """[T]: the number randomized."""
        return count_up_to(self.data.day, self.rows, self.day)

    @property
    def window(self) -> Window:
        """Everybody who has been randomized, and in the smaller trials some who have not."""
        return self.rows, slice(0, self.size.max())

    @cached_property
    def members(self) -> Bools:
        """[T, P, G]: whether the group belongs to the population."""
        return self.layout.members[:, self.data.main.subtypes(self.rows)].transpose(1, 0, 2)

    @cached_property
    def randomized(self) -> Floats:
        """[T, P, A]"""
        return self.pool(self.randomized_by_group)

    @cached_property
    def randomized_by_group(self) -> Floats:
        """[T, G, A]"""
        counts = self.data.totals("randomized", 0).as_of(self.rows, self.day, self.data.main.day, lambda _: ())
        return np.asarray(counts[0])

    def pool(self, by_group: Floats, chosen: Bools | None = None) -> Floats:
        """[..., T, G, A] to [..., T, P, A]: sums over the chosen groups [T, P, G], by default the population's."""
        pooled: Floats = (self.members if chosen is None else chosen).astype(float) @ by_group
        return pooled

    def entry(self, endpoint: str) -> Floats:
        """[all trials, N]: the day from which each outcome counts."""
        part, outcomes = self.series[endpoint], self.data.outcomes[endpoint]
        return self.data.derived(
            ("entry", endpoint, self.early), lambda rows: part.entry(self.data.day[rows], outcomes, rows, self.early)
        )

    def totals(self, endpoint: str) -> Floats:
        """[1 + statistics, T, G, A]: the number of outcomes, then the sums of the endpoint's statistics."""
        part, outcomes = self.series[endpoint], self.data.outcomes[endpoint]
        if part.accumulates:
            observed, value, exposure = self.observe(endpoint, self.window)
            return self.data.main.add_up(self.window, observed, (value, exposure))
        origin = self.origin(endpoint)[:, None]
        running = self.data.totals((endpoint, self.early), part.statistics)
        return running.as_of(self.rows, self.day, self.entry(endpoint), lambda at: part.summands(outcomes, at, origin))

    def origin(self, endpoint: str) -> Floats:
        """[T]: what the values in `totals` are measured from."""
        return self.series[endpoint].origin(self.data.outcomes[endpoint], self.rows)

    def participants(self, trial: int, endpoint: str) -> Participants:
        """The rows of one trial of the cut, for a model that needs more than totals."""
        one, size = self[np.array([trial])], self.size[trial]
        row, main = one.rows[0], self.data.main
        observed, value, exposure = one.observe(endpoint, (one.rows, slice(0, size)))
        people = Participants(
            day=self.data.day[row, :size],
            arm=main.arm[row, :size],
            subtype=self.data.subtype[row, :size],
            offered=main.offered(one.rows)[0, main.group[row, :size]],
            factors={name: values[row, :size] for name, values in self.data.factors.items()},
            observed=observed[0],
            value=value[0],
            exposure=exposure[0],
        )
        if main.later is None:
            return people
        regimen = main.regimen[:, row, :size]
        entered = pack(self.layout.in_domain) @ (regimen >= 0)
        return people._replace(offered=people.offered & entered, regimen=regimen, later=main.later[:, row, :size])

    def awaited(self, endpoint: str) -> Bools:
        """[T, n]: whose outcome is pending: not yet in (or, for a time to event, not complete), and not missing."""
        window, day, part = self.window, self.day[:, None], self.series[endpoint]
        randomized = self.data.day[window]
        expected = part.awaited(randomized, self.data.outcomes[endpoint], window, day, self.layout.grace_days)
        return np.asarray(expected & (randomized <= day) & (self.entry(endpoint)[window] > day))

    def observe(self, endpoint: str, window: Window) -> tuple[Bools, Floats, Floats]:
        """[T, n]: whose outcome may be analysed, with its value and exposure."""
        day = self.day[:, None]
        entered = self.entry(endpoint)[window] <= day
        return self.series[endpoint].observe(self.data.day[window], self.data.outcomes[endpoint], window, day, entered)
