"""Whose outcomes are imputed in one trial, and from what distribution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.endpoints.base import BaseEndpoint
from app.stats.endpoints.levels import Ordinal
from app.stats.imputation.chain import Chain
from app.stats.imputation.history import History, Imputer, Law
from app.stats.imputation.linear import Linear
from app.stats.imputation.settings import Imputation


@dataclass(frozen=True)
class Gaps:
    endpoint: BaseEndpoint
    who: Ints
    awaited: Bools
    """Whether each is pending. The others are missing."""
    imputer: Imputer
    delta: Floats | None = None

    @property
    def counts(self) -> dict[str, int]:
        return {"imputed_pending": int(self.awaited.sum()), "imputed_missing": int((~self.awaited).sum())}

    def law(self, rng: np.random.Generator, count: int) -> Law:
        return self.adjusted(self.imputer.law(rng, count))

    def merged(self, cell: Ints) -> tuple["Gaps", Ints, Ints]:
        """One participant for all in a cell [n] who have the same chance, with their cell and their number."""
        if not isinstance(self.imputer, Chain):
            return self, cell, np.ones_like(cell)
        _, one, count = np.unique(self.imputer.kinds * (cell.max() + 1) + cell, return_index=True, return_counts=True)
        delta = None if self.delta is None else self.delta[one]
        return Gaps(self.endpoint, self.who[one], self.awaited[one], self.imputer[one], delta), cell[one], count

    def adjusted(self, law: Law) -> Law:
        return law if self.delta is None else law._replace(mean=self.endpoint.shifted(law.mean, self.delta))


def find_gaps(settings: Imputation, outcome: str, cut: Cut) -> Iterator[Gaps | None]:
    """For each trial of the cut; None where there is nobody to impute, or too little to go by.

    Somebody with no measurement at all tells nothing, and is left out unless a delta applies to them.
    """
    layout, data, endpoint = cut.layout, cut.data, cut.endpoints[outcome]
    measurements = settings.measurements(outcome, cut.endpoints)
    window = cut.window
    seen, values = zip(*(cut.observe(key, window)[:2] for key in measurements), strict=True)
    seen_by_trial, awaited = np.stack(seen, 1), cut.awaited(outcome)
    coded = np.stack([_coded(settings, endpoint, *each) for each in zip(measurements.items(), values, strict=True)], 1)
    cells = data.main.arm[window] + data.subtype[window].astype(np.intp) * len(layout.arms)
    shifts = np.array([(settings.delta or {}).get(arm, 0.0) for arm in layout.arms])
    for trial, (row, size) in enumerate(zip(cut.rows, cut.size, strict=True)):
        history = History(seen_by_trial[trial, :, :size], coded[trial, :, :size], cells[trial, :size])
        delta = shifts[data.main.arm[row, :size]] * ~awaited[trial, :size]
        who = np.flatnonzero(~history.seen[-1] & ((history.latest >= 0) | (delta != 0)))
        factors = {name: data.factors[name][row, :size] for name in settings.by}
        imputer: Imputer | None = None
        if who.size and endpoint.type == "binary":
            stratum = np.zeros(size, np.intp)
            for name, levels in factors.items():
                stratum = np.unique(stratum * len(layout.levels(name)) + levels.astype(np.intp), return_inverse=True)[1]
            imputer = Chain(settings, history, [settings.states(*each) for each in measurements.items()], stratum, who)
        elif who.size:
            columns = [_columns(each, bool(layout.levels(name))) for name, each in factors.items()]
            linear = Linear(settings, history, np.hstack([np.empty((size, 0)), *columns]), who)
            imputer = linear if linear.usable else None
        moved = delta[who] if delta[who].any() else None
        yield Gaps(endpoint, who, awaited[trial, who], imputer, moved) if imputer else None


def _coded(settings: Imputation, outcome: Endpoint, series: tuple[str, Endpoint], values: Floats) -> Floats:
    """States for a chain, or numbers for a regression."""
    key, part = series
    if cuts := settings.cuts(key):
        return np.searchsorted(cuts, values, side="right").astype(float)
    return part.values[values.astype(np.intp)] if isinstance(part, Ordinal) and outcome.type != "binary" else values


def _columns(factor: Floats, has_levels: bool) -> Floats:
    columns = (factor[:, None] == np.unique(factor)[1:]).astype(float) if has_levels else factor[:, None].astype(float)
    spread = columns.std(0)
    return np.asarray((columns - columns.mean(0)) / np.where(spread > 0, spread, 1))
