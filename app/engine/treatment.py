"""Putting what participants were actually given into one trial's data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app.design.document import Design
from app.stats.data import Data
from app.stats.endpoints.treatment import Administrations, DoseReceived


def as_treated(design: Design, data: Data, reports: Sequence[Mapping[str, Sequence[Any]]]) -> Data:
    """`reports` are each participant's, in the data's order."""
    for name, endpoint in design.endpoints.items():
        if isinstance(endpoint, DoseReceived):
            dose = data.outcomes[name].value
            stated = ~np.isnan(dose)
            data.main.arm[stated] = np.searchsorted(endpoint.doses, dose[stated])
        elif isinstance(endpoint, Administrations):
            latest = [(own[name][-1].value if own.get(name) else None) or [] for own in reports]
            days = np.full((*data.day.shape, max(map(len, latest), default=0)), np.inf)
            for row, given in zip(days[0], latest, strict=False):
                row[: len(given)] = given
            data.outcomes[name].days = days
    return data
