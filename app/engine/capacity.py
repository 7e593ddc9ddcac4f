"""How many more participants each arm may take."""

import numpy as np

from app.design.document import Design
from app.engine.state import State
from app.stats.arrays import Bools, Floats, Ints
from app.stats.data import Data


def places(design: Design, state: State, counts: Floats, participants: Ints) -> Floats:
    """[T, P, A], from the numbers randomized by population and arm [T, P, A] and in all [T]."""
    left = design.limits - counts
    if design.platform:
        # An arm's second stage has a size of its own.
        left = np.where(state.graduated[:, None], np.inf, left)
        left[:, 0] = np.minimum(left[:, 0], np.minimum(state.limit - counts[:, 0], state.until - participants[:, None]))
    # A winner that is now the control has no limit.
    return np.where(state.is_control & ~design.layout.controls, np.inf, left)


def room(design: Design, state: State, data: Data) -> Floats:
    """[T, K, A], counting every participant who has been assigned, present or foreseen."""
    members, main = design.layout.members, data.main
    counts = members[:, main.subtypes(state.rows)].transpose(1, 0, 2).astype(float) @ main.counts(state.rows)
    left = places(design, state, counts, main.assigned[state.rows])
    return np.stack([left[:, populations].min(1) for populations in members.T], 1)


def full_arms(design: Design, state: State, data: Data) -> Bools | bool:
    """[T, K, A]"""
    return room(design, state, data) <= 0 if design.limited else False


def full_at(design: Design, state: State, counts: Floats, participants: Ints) -> Bools | bool:
    """[T, K, A], for the counts of `places`."""
    return design.layout.in_subtypes(places(design, state, counts, participants) <= 0) if design.limited else False
