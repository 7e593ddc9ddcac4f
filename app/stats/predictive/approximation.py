"""The predictive probability of a posterior test under a model that would have to be fitted again for every draw.

With a share r of the final information in hand, and a present posterior probability Φ(z), the final one exceeds Φ(c)
with probability Φ((z - c √r) / √(1 - r)). That is exact for a normal likelihood and a flat prior.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.cut import Participants
from app.stats.predictive.final import Region


def information(sizes: Floats) -> Floats:
    """[C]: about a contrast, from [C, 2] outcomes or events."""
    return np.asarray(sizes.prod(1) / np.maximum(sizes.sum(1), 1e-300))


def share_with_imputed(people: Participants, members: Ints, on_arm: Bools, awaited: Bools, future: Floats) -> float:
    """A pair's share of the final information. Its variance is that of complete data plus that between imputations.

    Those who are not `awaited` [n] will still be imputed in the end.
    """
    doubt, counted = people.doubt, people.observed
    assert doubt
    sides = np.zeros((2, len(counted)))
    sides[0, members], sides[1, members] = on_arm, ~on_arm
    if not (sizes := sides @ counted).all():
        return 0.0
    means = np.bincount(people.arm, people.value * counted) / np.maximum(np.bincount(people.arm, counted), 1)
    spread = np.mean(((people.value - means[people.arm]) ** 2 + doubt.variance)[counted])

    def variance(sizes: Floats, imputed: Bools) -> float:
        weights = (np.array([1, -1]) / sizes @ sides * imputed)[doubt.who]
        between = weights**2 @ doubt.variance[doubt.who] + ((weights @ doubt.shared) ** 2).sum()
        return float(spread * (1 / sizes).sum() + between)

    awaited = awaited[: len(counted)]
    return min(variance(sides @ (counted | awaited) + future, ~awaited) / variance(sizes, counted), 1.0)


def from_posterior(now: Estimate, share: Floats, region: Region) -> Estimate:
    """`now` is the present probability that the region is for."""

    def predicted(probability: Floats) -> Floats:
        z, root, rest = ndtri(probability.clip(1e-15, 1 - 1e-15)), np.sqrt(share), np.sqrt(np.maximum(1 - share, 1e-30))
        above = ndtr((z - ndtri(region.upper) * root) / rest) if region.upper < np.inf else 0
        return np.asarray(above + (ndtr((ndtri(region.lower) * root - z) / rest) if region.lower > -np.inf else 0))

    value = predicted(now.value)
    return Estimate(value, np.maximum(*(abs(predicted(now.value + each) - value) for each in (now.error, -now.error))))
