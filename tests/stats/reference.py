"""Posteriors from textbook formulas and scipy's distributions, compared by scipy's adaptive integration."""

import numpy as np
from scipy import integrate, stats

_EDGES = np.array([0, 1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 0.1, 0.5])
EDGES = np.concatenate([_EDGES, 1 - _EDGES[-2::-1]])


def beta(events, size, prior=(1, 1)):
    return stats.beta(prior[0] + events, prior[1] + size - events)


def gamma(events, exposure, prior):
    return stats.gamma(prior[0] + events, scale=1 / (prior[1] + exposure))


def student(values, prior=None):
    size, mean, squares = len(values), np.mean(values), np.var(values) * len(values)
    if prior is None:
        return stats.t(size - 1, mean, stats.sem(values))
    weight, freedom = prior["weight"] + size, prior["sd_weight"] + size
    squares += prior["sd_weight"] * prior["sd"] ** 2 + prior["weight"] * size / weight * (mean - prior["mean"]) ** 2
    return stats.t(
        freedom, (prior["weight"] * prior["mean"] + size * mean) / weight, np.sqrt(squares / freedom / weight)
    )


def expectation(own, function, steep=()):
    """E function(X), over X's quantiles, cut also at the values where the function is steep."""
    edges = np.unique(np.concatenate([EDGES, *(own.cdf(each) for each in steep)]))
    wide = np.diff(edges) > 1e-14
    found = integrate.tanhsinh(
        lambda u: function(own.ppf(u)), edges[:-1][wide], edges[1:][wide], atol=1e-14, maxlevel=6
    )
    assert found.error.sum() < 1e-11
    return found.integral.sum()


def best(posteriors, arm, better):
    rivals = [each for name, each in posteriors.items() if name != arm]
    return expectation(
        posteriors[arm],
        lambda x: np.prod([each.cdf(x) if better == "higher" else each.sf(x) for each in rivals], axis=0),
        [each.ppf(EDGES) for each in rivals],
    )


def above(own, other, amount, scale="difference"):
    """Pr(the contrast of `own` with `other` exceeds the amount)."""

    def moved(x, by):
        return {"difference": lambda: x + by, "ratio": lambda: x * by, "odds_ratio": lambda: x * by / (1 - x + x * by)}[
            scale
        ]()

    back = -amount if scale == "difference" else 1 / amount
    return expectation(own, lambda x: other.cdf(moved(x, back)), [moved(other.ppf(EDGES), amount)])
