"""The models of tests/reference/regression_posteriors.json, each with the events whose probabilities it records."""

import json
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

from app.stats.regression.likelihoods.binomial import Logit
from app.stats.regression.likelihoods.ordinal import Ordinal
from app.stats.regression.model import Model
from app.stats.regression.terms import HalfNormal, InverseGamma, exchangeable, independent, walk

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/regression_posteriors.json").read_text())["models"]


def is_largest(values):
    return values == values.max(axis=-2, keepdims=True)


def with_reference_level(effects):
    return np.concatenate([np.zeros_like(effects[..., :1, :]), effects], axis=-2)


def basket(data, scale):
    matrix = np.hstack([np.ones((6, 1)), np.eye(6)])
    model = Model([independent(1, 2, -1), exchangeable(6, scale)], Logit(matrix, data["r"], data["n"]))

    def events(x):
        logits = x[:1] + x[1:]
        return np.vstack([logits > -np.log(3), is_largest(logits)])

    return model, None, events


def platform(data, intercept_sd, main_sd, interaction_sd):
    markers = np.column_stack([np.ones(len(data["y"])), data["markers"]])
    by_arm = (np.eye(9)[data["arm"], 1:, None] * markers[:, None]).reshape(-1, 32)
    matrix = np.hstack([by_arm, markers, np.eye(data["T"])[data["bucket"]]])
    terms = [
        independent(32, [main_sd, *[interaction_sd] * 3] * 8),
        independent(4, [intercept_sd, *[main_sd] * 3]),
        walk(range(data["T"]), 2, InverseGamma(0.1, 0.01)),
    ]
    subtypes = np.array([(1, *each) for each in product((0, 1), repeat=3)], np.float32)
    contrasts = np.einsum("sk,ab->sabk", subtypes, np.eye(8, dtype=np.float32)).reshape(64, 32)

    def events(x):
        effects = (contrasts @ x).reshape(8, 8, -1)
        return np.vstack([effects.reshape(64, -1) > 0, is_largest(with_reference_level(effects)).reshape(72, -1)])

    return Model(terms, Logit(matrix, data["y"], data["n"])), np.arange(32), events


def factorial(data):
    def dummies(name, size, first=1):
        return sparse.eye_array(size, format="csr")[data[name]][:, first:]

    blocks = [dummies("A", 3), dummies("B", 4), dummies("C", 2), dummies("age", 6), dummies("sex", 2)]
    blocks += [dummies("site", 100, 0), dummies("bucket", data["T"], 0), sparse.csr_array((5000, data["K"] - 1))]
    matrix = sparse.hstack(blocks, format="csr")
    likelihood = Ordinal(matrix, np.array(data["y"]), np.ones(5000), np.ones(data["K"]), 112 + data["T"])
    terms = [independent(12, 1), exchangeable(100, HalfNormal(1)), walk(range(data["T"]), 1, HalfNormal(0.25))]

    def events(x):
        return np.vstack([x > 0, *(is_largest(with_reference_level(domain)) for domain in (x[:2], x[2:5], x[5:]))])

    return Model([*terms, likelihood.cutpoints.term], likelihood), np.arange(6), events


BUILDERS = {
    "M1": lambda data: basket(data, HalfNormal(1)),
    "M1ig": lambda data: basket(data, InverseGamma(0.0005, 0.000005)),
    "M2": lambda data: platform(data, 2.5, 1.5, 1),
    "M2e": lambda data: platform(data, 2.5, 1.5, 1),
    "M2v": lambda data: platform(data, 10, 10, 10),
    "M3": factorial,
}


def build(name):
    """The model, the coefficients to keep, and the events as a function of those."""
    return BUILDERS[name](REFERENCE[name]["data"])
