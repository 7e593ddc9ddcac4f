"""One look at a file's participants, from the design's initial state."""

from dataclasses import replace

import numpy as np

from app.design.document import Design
from app.edc.participants import Cohort
from app.engine import single
from app.engine.records import data_of
from app.engine.results import Row
from app.engine.state import State


def analyse_cohort(design: Design, cohort: Cohort, more: single.More | None = None) -> Row:
    """It is the latest look that has fallen due, or else the first, and it sees all the data up to the cut."""
    if cohort.day is None:
        return single.analyse_undated(design, cohort.participants, more=more)
    state, data = State.initial(design), data_of(design, cohort.participants)
    look = single.next_look(design, state, data, cohort.day)
    if look is None or look.day[0] > cohort.day:
        look = single.requested_look(state, cohort.day, "planned")
    return single.analyse(design, state, data, replace(look, day=np.array([cohort.day])), seed=0, more=more)[1]
