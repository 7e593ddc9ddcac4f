"""From the table in force to each participant's arm."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.design.document import Design
from app.engine.state import DROPPED, OPEN, State
from app.stats.allocation.balanced import Balanced
from app.stats.allocation.limits import Limits
from app.stats.arrays import Batch, Bools, Floats, Ints, pick
from app.stats.factors import SITE

PURPOSES = ("arm", "balance")
"""A participant's draws, in order. Only blocks (for their size) and minimization (for the ticket) use the second."""

NO_TALLIES: Ints = np.zeros((1, 0, 0), int)


@dataclass(frozen=True)
class Offer(Batch):
    """What a participant of each subtype can get, [T, K, A]. A subtype that is offered nothing has to wait."""

    offered: Bools
    probabilities: Floats
    """For blocks and minimization, those of the long run."""

    def within(self, arms: Bools) -> "Offer":
        """Of one domain's arms [A]."""
        return Offer(self.offered & arms, self.probabilities * arms)


class Tallies(NamedTuple):
    """The memory of blocks or minimization, which `assign` updates in place."""

    counts: Ints
    """[T, cells, width]"""
    cells: Ints
    """[T, n, margins]: the cells that each participant of the run uses."""


def offered_arms(design: Design, state: State, barred: Bools | bool = False) -> Bools:
    """[T, K, A]. `barred` marks the arms that are full, or unavailable for a reason outside the design."""
    offered = (state.status == OPEN) & np.logical_not(barred) & state.running[:, None, None]
    if design.cohorts and design.cohorts.exclusive:
        offered &= state.weights > 0
    return _compared(design, state, offered)


def in_prospect(design: Design, state: State, barred: Bools | bool) -> Bools:
    """[T, K, A]: the experimental arms that would be offered if no arm were paused or still to enter."""
    return np.asarray(_compared(design, state, (state.status != DROPPED) & np.logical_not(barred)) & ~state.is_control)


def _compared(design: Design, state: State, able: Bools) -> Bools:
    """Of the arms that could be given, those for which the design's comparison still stands."""
    layout, control, offered = design.layout, state.is_control, able & state.accruing[..., None]
    for index, arm in enumerate(design.arms):
        if arm.against:
            offered[..., index] &= offered[..., layout.references[index]]
    for arms, needed in zip(layout.in_domain, layout.nested, strict=True):
        controls, others = control & arms, ~control & arms
        compared = (layout.eligible & controls).any(-1) & (layout.eligible & others).any(-1)
        experimental = (offered & others).sum(-1)
        control_waits = (controls & (state.status != DROPPED)).any(-1) & ~(offered & controls).any(-1)
        lost = (compared & (experimental <= control_waits)) | ~experimental.any(1, keepdims=True)
        if needed.any():
            lost |= ~(offered & needed).any(-1)
        offered &= ~(lost[..., None] & arms)
    return np.asarray(offered)


def offer(design: Design, state: State, barred: Bools | bool = False) -> Offer:
    offered = offered_arms(design, state, barred)
    return Offer(offered, shares(design, state, state.weights, offered))


def shares(design: Design, state: State, weights: Floats, offered: Bools) -> Floats:
    """[T, ..., A]: the weights of the offered arms as probabilities, with the design's limits applied."""
    limits = design.allocation if isinstance(design.allocation, Limits) else _NO_LIMITS
    stated = state.share[:, None] if design.platform else None
    by_domain = (
        limits.shares(weights, offered & arms, state.is_control, state.adapted[:, None, None], stated)
        for arms in design.layout.in_domain
    )
    return reduce(np.add, by_domain)


def assign(design: Design, table: Offer, subtype: Ints, present: Bools, draws: Floats, tallies: Tallies | None) -> Ints:
    """Randomize a run of participants [T, n] in one domain, with their draws [purposes, T, n].

    Gives their arms, which mean nothing where not `present`.
    """
    trials = np.arange(len(subtype))
    if tallies is None:
        in_force = table.probabilities[trials[:, None], subtype] if table.offered.shape[1] > 1 else table.probabilities
        return draw(design, in_force, draws, NO_TALLIES)[1]
    arms = np.zeros(subtype.shape, np.int8)
    for place in range(subtype.shape[1]):
        who = trials[present[:, place]]
        cells, in_force = (who[:, None], tallies.cells[who, place]), table.probabilities[who, subtype[who, place]]
        _, arms[who, place], tallies.counts[cells] = draw(design, in_force, draws[:, who, place], tallies.counts[cells])
    return arms


def draw(design: Design, in_force: Floats, draws: Floats, counts: Ints) -> tuple[Floats, Ints, Ints]:
    """One step of `assign`: the probabilities [T, A], the arm, and what becomes of the participant's tallies."""
    if isinstance(design.allocation, Balanced):
        return design.allocation.step(design.layout.whole_ratios, in_force, counts, draws)
    return in_force, pick(in_force, draws[0]), counts


def tally_cells(design: Design, policy: Balanced, factors: Mapping[str, ArrayLike]) -> Ints:
    """[..., margins]: each participant's cells within their group. The site comes first, as it has no limit."""
    offset, cells = 0, []
    for margin in policy.margins:
        names = sorted(name for name in margin if name != SITE)
        cell = np.zeros_like(factors[SITE], np.int64)
        size = 1
        for name in names:
            cell, size = cell + size * np.asarray(factors[name], np.int64), size * len(design.layout.levels(name))
        cells.append(cell + offset)
        offset += size
    sites = np.asarray(factors[SITE], np.int64)
    return np.stack(
        [cell + sites * offset * (SITE in margin) for cell, margin in zip(cells, policy.margins, strict=True)], -1
    )


_NO_LIMITS = Limits()
