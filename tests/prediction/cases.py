"""Two-arm designs with one model, and their quantities."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from app.design import parse_design
from app.engine.records import Participant, Report, data_of
from app.engine.state import State
from app.stats.evidence import Evidence
from app.stats.posterior import LIVE, Effort
from tests.engine.trials import CONTROL, document

CONTINUOUS = {"type": "continuous", "better": "higher"}
SURVIVAL = {"type": "time_to_event", "due_days": 100}


def two_arms(quantities, endpoint=None, model=None, **settings):
    raw = document(endpoint=endpoint, quantities=quantities, **{"arms": [CONTROL, {"id": "a"}]} | settings)
    raw["models"]["m"] |= model or {}
    return parse_design(raw)


def predictive(size, **settings):
    return (
        {"kind": "predictive", "size": size} | ({"alpha": 0.025} if "test" in settings else {"above": 0.975}) | settings
    )


def computed(design, participants, day=0.0, precision=LIVE, population=0, strata=None, seed=1):
    """Each quantity's value and error for the last arm."""
    cut = replace(design.cut(data_of(design, participants), day), strata=strata)
    evidence = Evidence(design.models, cut, Effort(precision, np.array([seed])))
    standing = State.initial(design).standing(design.layout)
    found = {name: each.compute(evidence, standing) for name, each in design.quantities.items()}
    assert not evidence.effort.failures
    return {name: (value[0, population, -1], error[0, population, -1]) for name, (value, error) in found.items()}


def visited(arm, keys, rows, factors=None, day=0.0):
    """One participant for each row of values, in which NaN is a value that is not in."""
    return [
        Participant(
            arm,
            factors or {},
            {key: [Report(value, day)] for key, value in zip(keys, row, strict=True) if not math.isnan(value)},
            day,
        )
        for row in rows
    ]


def followed(arm, days, events, key="y"):
    values = ({"days": float(each), "event": int(event)} for each, event in zip(days, events, strict=True))
    return [Participant(arm, {}, {key: [Report(value)]}) for value in values]


def lower_rate(ones, sizes):
    """Pr(the first rate is lower), with uniform priors. Gauss's rule is exact for these polynomials."""
    (a, c), (m, n) = (np.asarray(each)[..., None] for each in ones), sizes
    return integrate.fixed_quad(
        lambda x: stats.beta.cdf(x, a + 1, m - a + 1) * stats.beta.pdf(x, c + 1, n - c + 1), 0, 1, n=(m + n) // 2 + 2
    )[0]


def assert_agrees(found, draws):
    """With the mean of independent draws, within four combined standard errors."""
    error = math.hypot(found[1], np.std(draws) / math.sqrt(len(draws)))
    assert found[0] == pytest.approx(np.mean(draws), abs=4 * error)
