"""One dose escalation between its looks: its toxicities by dose, and a dose that people have lowered."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, groupby

import numpy as np

from app.design.document import Design
from app.design.rules import VERDICTS
from app.engine.cohorts import follow_up_of
from app.engine.results import Row
from app.engine.state import OPEN, STATUSES, State
from app.errors import InputError, Problem
from app.stats.data import Data
from app.stats.part import listed


def lower_arms(design: Design, state: State) -> list[str]:
    below = design.layout.arms[: int(state.weights[0, 0].argmax())]
    return [arm for arm, status in zip(below, state.status[0, 0], strict=False) if status == OPEN]


def lowered(design: Design, state: State, arm: str) -> State:
    """The cohort's open places go to the arm. Its next look then fills it up to a whole cohort there."""
    if arm not in (allowed := lower_arms(design, state)):
        choice = listed(allowed, "or") if allowed else "there is none"
        raise InputError(Problem(f"expected an open dose below the design's: {choice}", "arm"))
    return replace(state, weights=np.eye(len(design.arms))[None, None, design.layout.arms.index(arm)])


def tabulate(design: Design, state: State, data: Data, day: float, cohorts: Sequence[int]) -> tuple[list[Row], str]:
    """A row for each dose, and the evaluable participants in the notation of pathways, given their cohorts' numbers."""
    cut, size = design.cut(data, np.array([day]), state.rows), len(cohorts)
    known, pending, event = (each[0, :size] for each in follow_up_of(design, cut))
    arm = data.main.arm[0, :size]
    columns = {
        "participants": True,
        "evaluable": known,
        "toxicities": event,
        "pending": pending,
        "not_evaluable": ~known & ~pending,
    }
    rows = [
        {"arm": each.id, "dose": each.dose, "status": STATUSES[state.status[0, 0, index]]}
        | {"verdict": VERDICTS[state.verdicts[0, 0, index]] or None}
        | {name: int(((arm == index) & chosen).sum()) for name, chosen in columns.items()}
        for index, each in enumerate(design.arms)
    ]
    responds = np.zeros(size, bool)
    for name in set(design.analysed_endpoints) - {design.primary_endpoint}:
        responds |= data.outcomes[name].value[0, :size] == 1
    letters = np.array(list("NETB"))[2 * event + responds]
    people = sorted(compress(zip(cohorts, arm, letters, strict=True), known))
    words = (f"{level + 1}{''.join(each[2] for each in own)}" for (_, level), own in groupby(people, lambda x: x[:2]))
    return rows, " ".join(words)
