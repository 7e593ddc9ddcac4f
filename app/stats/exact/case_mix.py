"""Totals in which the compared arms have the same mix of participants.

Once the odds between arms have differed by stratum, plain sums would compare case mixes. So each arm is standardised to
one mix, by Mantel and Haenszel's weights, and scaled to the information that is left, by Kish's effective size.
"""

import numpy as np

from app.stats.arrays import Bools, Floats
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint


def by_stratum(cut: Cut, by_group: Floats, chosen: Bools) -> Floats:
    """[statistics, T, G, A] to [statistics, strata, T, P, A]: sums over the chosen groups [T, P, G]."""
    assert cut.strata is not None
    strata = np.take_along_axis(cut.strata, cut.data.main.subtypes(cut.rows), 1)[:, None]
    return np.stack([cut.pool(by_group, chosen & (strata == each)) for each in range(cut.strata.max() + 1)], 1)


@np.errstate(divide="ignore", invalid="ignore")
def same_mix(totals: Floats, compared: Bools | bool, endpoint: Endpoint) -> Floats:
    """[statistics, strata, ..., arms] to [statistics, ..., arms]. Arms that have the same mix keep their plain sums."""
    size = totals[2 if endpoint.has_exposure else 0]
    compared = compared & (size.sum(0) > 0)
    # A stratum in which some arm has nobody says nothing about the comparison, and its share is 0.
    share = 1 / np.where(compared, 1 / size, 0).sum(-1, keepdims=True)
    weight = np.where(compared & (size > 0), share / size, 0)
    variance = size * _variance_per_unit(totals * compared, endpoint)
    weight = np.nan_to_num(weight * (weight * variance).sum(0) / (weight**2 * variance).sum(0))
    several = ((size * compared).sum(-1, keepdims=True) > 0).sum(0) > 1
    return np.asarray((totals * np.where(compared & several, weight, 1)).sum(1))


def _variance_per_unit(totals: Floats, endpoint: Endpoint) -> Floats | float:
    """Of each stratum, up to a common factor: one with more events adds more noise for its weight."""
    if not endpoint.has_events:
        return 1.0
    count, events, *exposure = totals.sum(-1, keepdims=True)
    if endpoint.has_exposure:
        return np.where(exposure[0] > 0, (events + 0.5) / exposure[0], 0)
    return np.asarray((events + 0.5) * (count - events + 0.5) / (count + 1) ** 2)
