"""Participants as the rows of a regression."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.stats.arrays import Ints
from app.stats.cut import Participants
from app.stats.factors import SITE, Numeric
from app.stats.layout import NO_ARM, Layout
from app.stats.models.regression.domains import arm_variables
from app.stats.models.regression.effects import ARM, INTERVAL, TIME, Time
from app.stats.models.regression.settings import Settings

Rows = dict[str, NDArray[Any]]
"""By variable: each row's level or number."""

OFFSET = "the offset"


@dataclass(frozen=True)
class Variables:
    """One trial's participants. A variable has `levels`, or is a number about its mean and has a `spread`."""

    rows: Rows
    levels: Mapping[str, int]
    spreads: Mapping[str, float]
    arms: tuple[str, ...] = (ARM,)
    """The variable that holds each domain's arm, which is NO_ARM for those not randomized there."""
    strata: tuple[str, ...] = ()
    """Variables that tell apart those who had different choices in a domain."""

    def in_domains(self, layout: Layout, regimen: Ints, strata: Ints) -> "Variables":
        """With the arms and the strata [D, n] of several domains."""
        arms = dict(zip(arm_variables(layout), regimen, strict=True))
        choices = {f"choice in {name}": each for name, each in zip(layout.domains, strata, strict=True) if each.any()}
        levels = dict.fromkeys(arms, len(layout.arms)) | {name: int(each.max()) + 1 for name, each in choices.items()}
        return Variables(self.rows | arms | choices, {**self.levels, **levels}, self.spreads, (*arms,), (*choices,))

    def given(self, rows: Rows, regimen: Ints) -> Rows:
        """The rows, had they received the arms [row, D]. NO_ARM leaves a domain as it is."""
        pairs = zip(self.arms, regimen.T, strict=True)
        return rows | {name: np.where(arm == NO_ARM, rows[name], arm) for name, arm in pairs}

    @classmethod
    def of(cls, settings: Settings, layout: Layout, people: Participants) -> "Variables":
        rows: Rows = {ARM: people.arm.astype(np.intp)}
        levels, spreads = {ARM: len(layout.arms)}, {}
        for name in settings.variables:
            if name == SITE:
                sites, rows[name] = np.unique(people.factors[name], return_inverse=True)
                levels[name] = max(len(sites), 1)
            elif isinstance(layout.factors.get(name), Numeric):
                values = people.factors[name].astype(float)
                rows[name] = values - values.mean() if len(values) else values
                spreads[name] = float(values.std()) if len(values) and np.ptp(values) > 0 else 1.0
            elif name != INTERVAL:
                rows[name], levels[name] = people.factors[name].astype(np.intp), len(layout.levels(name))
        if isinstance(settings.offset, str):
            rows[OFFSET] = people.factors[settings.offset].astype(float)
        if isinstance(settings.time, Time):
            days = people.day[people.observed]
            # The margin keeps a whole number of buckets whole, however the days were rounded.
            every = settings.time.every_days
            start = (days[-1] if len(days) else 0) - (settings.time.latest_days or every)
            back = (start - people.day) / every + 1 + 1e-6
            rows[TIME] = np.maximum(back, 0).astype(np.intp)
            levels[TIME] = int(rows[TIME].max(initial=0)) + 1
        return cls(rows, levels, spreads)

    def distinct(self, rows: Rows, apart: Iterable[Ints] = ()) -> tuple[Rows, Ints]:
        """The distinct rows, and which of them each row is. Rows that differ in `apart` are distinct too."""
        count = len(rows[ARM])
        if rows.keys() - self.levels.keys():
            return rows, np.arange(count)
        code, size = np.zeros(count, np.intp), 1
        for values in (*rows.values(), *apart):
            width = int(values.max(initial=0)) + 1 - NO_ARM
            code, size = code * width + (values - NO_ARM), size * width
            if size > 10 * count:
                code, size = np.unique(code, return_inverse=True)[1], count
        example = np.full(size, -1)
        example[code] = np.arange(count)
        seen = example >= 0
        return take(rows, example[seen]), (seen.cumsum() - 1)[code]


def take(rows: Rows, index: NDArray[Any]) -> Rows:
    return {name: values[index] for name, values in rows.items()}
