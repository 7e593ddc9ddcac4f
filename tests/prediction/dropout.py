"""Trials in which participants leave after a bad visit, analysed in three ways."""

import numpy as np

from app.stats.evidence import Evidence
from app.stats.posterior import SIMULATED, Effort
from tests.simulation.worlds import document, played, world

VISITS = {"first": 30, "second": 60, "last": 90}
LEAVING = {"dropout": {"usual": 0.05, "drug": 0.3}, "correlation": 0.8, "dropout_odds": 3}
WORLDS = {
    "continuous": (-1.0, -2.0, {"sd": 2, "visits": {"first": {"share": 0.3}, "second": {"share": 0.7}}}),
    "binary": (0.4, 0.25, {"visits": {"first": {"plus": 1}, "second": {"plus": 0.4}}}),
}


def errors(endpoint, kind, trials):
    """By method, each trial's error in the difference between the arms; and whether the imputed interval covers it."""
    usual, drug, behaviour = WORLDS[endpoint]
    model = {"kind": kind, "endpoint": "y", "prior": "reference"}
    raw = document(endpoint, max_participants=400, rules=[], quantities={})
    raw["models"] = {"complete": model, "imputed": model | {"impute": {}}}
    raw["endpoints"]["y"]["visits"] = VISITS
    run = played(raw, world(usual, drug, endpoints={"y": LEAVING | behaviour}), range(trials))
    design, data, control = run.cohort.design, run.cohort.data, np.zeros(trials, int)
    cut = design.cut(data, run.duration, np.arange(trials))
    evidence = Evidence(design.models, cut, Effort(SIMULATED, run.seeds))
    found = {name: evidence.posterior(name).contrast_mean(control).value[:, 0, 1] for name in design.models}

    latest = np.full(data.day.shape, np.nan)
    for key in cut.series:
        latest = np.where(*cut.observe(key, cut.window)[:2], latest)
    means = [np.nanmean(latest, axis=1, where=data.main.arm == arm) for arm in (0, 1)]
    found["carried forward"] = means[1] - means[0]
    above = evidence.posterior("imputed").contrast_above(control, "difference", drug - usual).value[:, 0, 1]
    return {name: each - (drug - usual) for name, each in found.items()}, abs(above - 0.5) < 0.475
