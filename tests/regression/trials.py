"""Small designs and their analyses, for tests of models."""

import numpy as np

from app.design.checks import parse_design
from app.engine.records import Participant, Report, data_of
from app.engine.values import by_control
from app.stats.cut import Cut
from app.stats.evidence import Evidence
from app.stats.posterior import Effort, Precision
from app.stats.quantities.base import Standing

BINARY = {"type": "binary", "better": "higher"}


def design_of(model, endpoint=BINARY, arms=("control", "drug"), **settings):
    """The endpoint is `y`, the model `m`, and an arm named `control` is the control."""
    return parse_design(
        {
            "format": 1,
            "title": "A test",
            "blinding": "open",
            "review": "none",
            "arms": [arm if isinstance(arm, dict) else {"id": arm, "control": arm == "control"} for arm in arms],
            "endpoints": {"y": endpoint},
            "models": {"m": {"kind": "regression", "endpoint": "y", **model}},
            "max_participants": 100_000,
            **settings,
        }
    )


def factorial(**domains):
    """The arms of some domains, each with its control first."""
    return [{"id": arm, "domain": name, "control": arm == arms[0]} for name, arms in domains.items() for arm in arms]


def person(arm, value, day=0.0, site=0, offered=None, **factors):
    return Participant(arm, factors, {"y": [Report(value, day)]}, day=day, site=site, offered=offered)


def counted(arm, ones, size, **details):
    return [person(arm, int(index < ones), **details) for index in range(size)]


class Analysed:
    """The posterior of `m` once every outcome is in."""

    def __init__(self, design, people, precision=0.004, seed=1):
        self.design = design
        cut = Cut(design.layout, design.endpoints, data_of(design, people), np.zeros(1, int), np.full(1, 1e6))
        self.effort = Effort(Precision(1e-8, precision), np.array([seed]), design.thresholds)
        self.evidence = Evidence(design.models, cut, self.effort)
        self.posterior = self.evidence.posterior("m")
        self.control = np.array([design.layout.control])

    def quantity(self, name):
        """Values and errors, [P, A]."""
        layout, quantity = self.design.layout, self.design.quantities[name]

        def compute(control):
            return quantity.compute(self.evidence, Standing(layout.available[None], control))

        value, error = (
            by_control(layout, self.control, compute) if quantity.follows == "control" else compute(self.control)
        )
        return value[0], error[0]


def assert_agrees(found, expected, expected_error=0.0):
    """Within four combined standard errors."""
    value, error = found
    distance = np.abs(value - np.asarray(expected)) / np.hypot(error, expected_error)
    assert distance.max() <= 4, f"{value} is {distance} errors from {expected}"


def weighted(values, log_weights):
    """The importance-sampling mean of values [..., draw], and its error."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = values @ weights
    return mean, np.sqrt((values - mean[..., None]) ** 2 @ weights**2)
