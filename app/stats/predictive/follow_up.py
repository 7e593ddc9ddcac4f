"""A pair's times to event: what has been seen, and how much longer each participant will be followed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.stats.arrays import Bools, Floats, Ints
from app.stats.endpoints.time_to_event import TimeToEvent
from app.stats.predictive import frequentist
from app.stats.predictive.beliefs import Belief
from app.stats.predictive.final import Final, Prospects
from app.stats.predictive.pairs import Pairs
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.counts import time_at_risk


@dataclass(frozen=True)
class FollowUp:
    """Participants [n] in three runs: those still at risk on the arm, those on the reference, and the rest."""

    days: Floats
    event: Bools
    on_arm: Bools
    until: Floats
    """For those at risk: the days that they will have if no event comes."""
    split: int
    """How many of those are on the arm."""

    @cached_property
    def _tied(self) -> bool:
        days = np.sort(self.days[self.event])
        return bool((days[1:] == days[:-1]).any())

    def log_rank(self, final: Final, belief: Belief, rng: np.random.Generator) -> Floats:
        """[draw]"""
        days, event = self._completed(belief, rng)
        return frequentist.log_rank(days, event, self.on_arm, final.amount, self._tied)

    def totals(self, belief: Belief, rng: np.random.Generator) -> Floats:
        """[statistics, draw, 2]"""
        days, event = self._completed(belief, rng)
        sides = np.stack([self.on_arm, ~self.on_arm], 1).astype(np.float32)
        return np.array(np.broadcast_arrays(sides.sum(0), event.astype(np.float32) @ sides, days @ sides), float)

    def _completed(self, belief: Belief, rng: np.random.Generator) -> tuple[Reals, Bools]:
        """[draw, n], in single precision, which doubles the speed."""
        count, at_risk = len(belief.parameter), len(self.until)
        hazards = np.maximum(belief.parameter, 1e-25).astype(np.float32)
        start, until = self.days[:at_risk].astype(np.float32), self.until.astype(np.float32)
        wait = -np.log(1 - rng.random((count, at_risk), np.float32))
        for side, run in enumerate((slice(0, self.split), slice(self.split, at_risk))):
            if hazards.ndim == 2:
                wait[:, run] /= hazards[:, side, None]
            else:
                wait[:, run] = _piecewise(wait[:, run], start[run], hazards[:, side], belief.cuts)
        wait += start
        days, event = np.empty((count, len(self.days)), np.float32), np.empty((count, len(self.days)), bool)
        days[:, :at_risk], days[:, at_risk:] = np.minimum(wait, until), self.days[at_risk:]
        event[:, :at_risk], event[:, at_risk:] = wait < until, self.event[at_risk:]
        return days, event


def _piecewise(cumulative: Reals, start: Reals, hazards: Reals, cuts: tuple[float, ...]) -> Reals:
    """The days from `start` until so much hazard has accumulated."""
    wait = np.zeros_like(cumulative)
    ahead = time_at_risk(np.array(1e9), cuts) - time_at_risk(start, cuts)
    for hazard, days in zip(hazards.T[..., None], ahead.T.astype(np.float32), strict=True):
        wait += np.clip(cumulative / hazard, 0, days)
        cumulative = cumulative - hazard * days
    return wait


class FollowUps:
    """Those still to come arrive evenly, at the trial's pace so far, and nobody more is lost."""

    def __init__(self, pairs: Pairs, name: str, prospects: Prospects) -> None:
        cut, self._pairs, self._prospects = pairs.cut, pairs, prospects
        endpoint = cut.endpoints[name]
        assert isinstance(endpoint, TimeToEvent)
        self._horizon, self._from_day = endpoint.horizon, endpoint.from_day or 0.0
        _, event, self._days = cut.observe(name, cut.window)
        self._event, self._awaited = event > 0, cut.awaited(name)

    def __getitem__(self, pair: int) -> FollowUp:
        trial, prospects = self._pairs.trial[pair], self._prospects
        who, on_arm = self._pairs.members(pair)
        if prospects.fresh:
            who, on_arm = who[:0], on_arm[:0]
        awaited = self._awaited[trial, who]
        runs, rest = (who[awaited & on_arm], who[awaited & ~on_arm]), who[~awaited]
        sides = [self.spans(pair, run, int(new)) for run, new in zip(runs, prospects.future[pair], strict=True)]
        (start, until), split = np.concatenate(sides, axis=1), len(sides[0][0])
        return FollowUp(
            days=np.concatenate([start, self._days[trial, rest]]),
            event=np.concatenate([np.zeros(len(start), bool), self._event[trial, rest]]),
            on_arm=np.concatenate([np.arange(len(start)) < split, on_arm[~awaited]]),
            until=until,
            split=split,
        )

    def spans(self, pair: int, who: Ints, newcomers: int) -> tuple[Floats, Floats]:
        """For some participants and then the newcomers: their days so far, and those they will have with no event."""
        cut, trial, arrivals = self._pairs.cut, self._pairs.trial[pair], self._prospects.arrivals[pair]
        randomized, today, size = cut.data.day[cut.rows[trial]], cut.day[trial], cut.size[trial]
        accrual = arrivals * (today - randomized[0]) / size if size else 0.0
        last = today + accrual if arrivals or not size else randomized[size - 1]
        start = np.concatenate([self._days[trial, who], np.zeros(newcomers)])
        entered = np.concatenate(
            [randomized[who], today + (np.arange(newcomers) + 0.5) * (accrual / max(newcomers, 1))]
        )
        until = np.minimum(last + cut.layout.follow_up_days - entered, self._horizon) - self._from_day
        return start, np.maximum(until, start)
