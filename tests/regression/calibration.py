"""Simulation-based calibration of `kind: regression`, from the design document to its answers.

Each replicate draws every coefficient from the priors that its design states, and outcomes from those, with none of the
model's code. The posterior's probability of lying below the true value must then be uniform (Talts et al. 2018).
"""

import numpy as np
from scipy.special import expit, logit, ndtr, softmax

from tests.regression.trials import BINARY, Analysed, design_of, person

ARMS, SITES, BUCKETS, LEVELS = ("control", "low", "high"), 6, 4, 4
FACTORS = {"age": {"min": -10, "max": 10}, "marker": list("abc"), "country": list("xyz")}
HALF = {"half_normal": 0.7}
TERMS = [{"of": "arm", "sd": 1}, {"of": "age", "sd": 0.5}, {"of": "site", "sd": HALF}]
MORE_TERMS = [{"of": of, "sd": HALF} for of in ("country", "marker", ["arm", "marker"], ["arm", "site"])]
PRIOR = {"mean": 0, "sd": 1}
CUT = 0.5
STATISTICS = ("control", "high", "low - control", "high - control")

CASES = {
    "logit": (BINARY, {"prior": PRIOR}),
    "probit": (BINARY, {"prior": PRIOR, "link": "probit"}),
    "normal": ({**BINARY, "type": "continuous"}, {"prior": {**PRIOR, "residual_sd": 1}}),
    "poisson": ({**BINARY, "type": "count"}, {"prior": PRIOR, "counts": "poisson"}),
    "negative_binomial": ({**BINARY, "type": "count"}, {"prior": PRIOR}),
    "ordinal": ({**BINARY, "type": "ordinal", "levels": list("0123")}, {"prior": {"dirichlet": 1}}),
    "multinomial": ({**BINARY, "type": "categorical", "levels": list("012"), "scores": [0, 1, 0]}, {"prior": PRIOR}),
    "piecewise_exponential": (
        {**BINARY, "type": "time_to_event", "due_days": 2},
        {
            "prior": PRIOR,
            "intervals": [CUT],
            "at_day": 0.75,
            "terms": [*TERMS, {"of": "interval", "sd": 1}, {"of": ["arm", "interval"], "sd": 0.7}],
        },
    ),
    "six_variances": (BINARY, {"prior": PRIOR, "terms": TERMS + MORE_TERMS}),
}


def predictor(case, rows, rng):
    """[arm, participant] in the latest bucket, and each participant's effect of time."""

    def pooled(*shape):
        return abs(rng.normal(0, 0.7)) * rng.normal(size=shape)

    eta = np.append(0, rng.normal(size=2))[:, None] + rng.normal(0, 0.5) * (rows["age"] - rows["age"].mean())
    eta += pooled(SITES)[rows["site"]] + (case != "ordinal") * rng.normal()
    if case == "six_variances":
        eta += pooled(3)[rows["site"] // 2] + pooled(3)[rows["marker"]]
        eta += pooled(3, 3)[:, rows["marker"]] + pooled(3, SITES)[:, rows["site"]]
    return eta, np.append(0, pooled(BUCKETS - 1).cumsum())[rows["back"]]


def outcomes(case, rows, rng):
    """The participants' values, and each arm's parameter [arm, participant]."""
    (latest, time), own = predictor(case, rows, rng), (rows["arm"], np.arange(len(rows["arm"])))
    eta, uniform = latest[own] + time, rng.random(len(time))
    if case == "normal":
        return rng.normal(eta, np.exp(rng.normal())).tolist(), latest
    if case in ("poisson", "negative_binomial"):
        shape, exposure = np.exp(rng.normal(1, 2)), rng.uniform(0.5, 2, len(eta))
        frailty = rng.gamma(shape, 1 / shape, len(eta)) if case == "negative_binomial" else 1
        counts = rng.poisson(np.exp(eta) * exposure * frailty)
        return [{"count": n, "exposure": size} for n, size in zip(counts, exposure, strict=True)], np.exp(latest)
    if case == "ordinal":
        cuts = logit(rng.dirichlet(np.ones(LEVELS)).cumsum()[:-1])
        level = (uniform[:, None] > expit(cuts - eta[:, None])).sum(1)
        return list(map(str, level)), expit(latest[..., None] - cuts).sum(-1)
    if case == "multinomial":
        third, its_time = predictor(case, rows, rng)
        chances = softmax([0 * eta, eta, third[own] + its_time], axis=0)
        level = (uniform > chances.cumsum(0)[:2]).sum(0)
        return list(map(str, level)), softmax([0 * latest, latest, third], axis=0)[1]
    if case == "piecewise_exponential":
        later = np.exp(rng.normal() + np.append(0, rng.normal(0, 0.7, 2)))
        days = -np.log(uniform) / np.exp(eta)
        days = np.where(days < CUT, days, CUT + (days - CUT) / later[rows["arm"]])
        values = [{"days": min(day, 2), "event": int(day < 2)} for day in days]
        return values, -np.expm1(-np.exp(latest) * (CUT + 0.25 * later[:, None]))
    link = ndtr if case == "probit" else expit
    return (uniform < link(eta)).astype(int).tolist(), link(latest)


def replicate(case, number):
    """The posterior probability below each true statistic, its error, and whether the diagnostics failed."""
    rng = np.random.default_rng([list(CASES).index(case), number])
    size = rng.choice([24, 60, 150])
    rows = {"arm": rng.integers(3, size=size), "marker": rng.integers(3, size=size), "age": rng.normal(size=size)}
    rows |= {"site": rng.permutation(size) % SITES, "back": np.arange(size)[::-1] * BUCKETS // size}
    values, parameters = outcomes(case, rows, rng)
    people = [
        person(ARMS[arm], value, 30.0 * (BUCKETS - back), site, age=age, marker="abc"[marker], country="xyz"[site // 2])
        for value, arm, marker, age, site, back in zip(values, *rows.values(), strict=True)
    ]
    endpoint, model = CASES[case]
    model = {"terms": TERMS, "time": {"every_days": 30, "sd": HALF}, **model}
    analysed = Analysed(design_of(model, endpoint, ARMS, factors=FACTORS), people, 0.01, number)
    true = parameters.mean(1)
    own = analysed.posterior.above(true)
    against = analysed.posterior.contrast_above(analysed.control, "difference", true - true[0])
    above, error = (np.append(first[0, 0, ::2], second[0, 0, 1:]) for first, second in zip(own, against, strict=True))
    return 1 - above, error, bool(analysed.effort.failures)
