"""From the table in force to each participant's arm."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.design.document import Design
from app.engine.state import DROPPED, OPEN, State
from app.stats.allocation.balanced import Balanced, whole_ratios
from app.stats.allocation.limits import Limits
from app.stats.arrays import Batch, Bools, Floats, Ints, pick
from app.stats.factors import SITE

PURPOSES = ("arm", "balance")
"""A participant's draws, in order. Only blocks (for their size) and minimization (for the ticket) use the second."""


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


def assign(
    design: Design, table: Offer, subtype: Ints, present: Bools, draws: Floats, tallies: Tallies | None
) -> tuple[Ints, Floats]:
    """Randomize a run of participants [T, n] in one domain, with their draws [purposes, T, n].

    Gives their arms, and the probabilities [T, n, A] that each had. Both mean nothing where not `present`.
    """
    policy, trials = design.allocation, np.arange(len(subtype))
    if not isinstance(policy, Balanced):
        probabilities = table.probabilities
        if probabilities.shape[1] > 1:
            probabilities = probabilities[trials[:, None], subtype]
        return pick(probabilities, draws[0]), np.broadcast_to(probabilities, (*subtype.shape, probabilities.shape[-1]))
    assert tallies is not None
    ratios = whole_ratios(design.layout)
    arms, probabilities = np.zeros(subtype.shape, np.int8), np.zeros((*subtype.shape, len(ratios)))
    for place in range(subtype.shape[1]):
        who = trials[present[:, place]]
        cells = who[:, None], tallies.cells[who, place]
        in_force = table.probabilities[who, subtype[who, place]]
        probabilities[who, place], arms[who, place], tallies.counts[cells] = policy.step(
            ratios, in_force, tallies.counts[cells], draws[:, who, place]
        )
    return arms, probabilities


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
