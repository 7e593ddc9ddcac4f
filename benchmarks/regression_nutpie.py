"""Time the regression engine and nutpie side by side on one core, to a standard error of 0.002.

Run it from the checkout, where PyMC and nutpie are installed: python -m benchmarks.regression_nutpie [MODEL ...]

Equipoise's time includes building the model. nutpie's leaves out compilation and tuning: a short run's sampling time is
scaled by (the 90th percentile of its standard errors / 0.002)², with the better of its two mass matrices.
"""

import sys
import time

import arviz
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from app.stats.regression.sampler import Sampler
from tests.regression.reference_models import REFERENCE, build

TARGET, TUNE = 0.002, 400
DRAWS = {"M1": 40_000, "M2": 6000, "M3": 3000}


def basket(data):
    mean = pm.Normal("mean", -1, 2)
    effects = pm.Normal("z", shape=6) * pm.HalfNormal("sd", 1)
    pm.Binomial("y", data["n"], logit_p=mean + effects, observed=data["r"])
    return pt.concatenate([[mean], effects])


def platform(data):
    markers = np.column_stack([np.ones(len(data["y"])), data["markers"]])
    by_arm = pm.Normal("by_arm", 0, [1.5, 1, 1, 1], shape=(8, 4))
    shared = pm.Normal("shared", 0, [2.5, 1.5, 1.5, 1.5])
    steps = pm.Normal("z", shape=int(data["T"]) - 1) / pt.sqrt(pm.Gamma("precision", 0.1, 0.01))
    trend = pt.concatenate([[0], steps.cumsum().cumsum()])
    slopes = shared + pt.concatenate([np.zeros((1, 4)), by_arm])[data["arm"]]
    pm.Binomial("y", data["n"], logit_p=(slopes * markers).sum(1) + trend[data["bucket"]], observed=data["y"])
    return by_arm.ravel()


def factorial(data):
    effects = {name: pm.Normal(name, shape=size) for name, size in {"A": 2, "B": 3, "C": 1, "age": 5, "sex": 1}.items()}
    eta = sum(pt.concatenate([[0], each])[data[name]] for name, each in effects.items())
    eta += (pm.Normal("sites", shape=100) * pm.HalfNormal("site_sd", 1))[data["site"]]
    steps = pm.Normal("steps", shape=int(data["T"]) - 1) * pm.HalfNormal("time_sd", 0.25)
    eta += pt.concatenate([[0], steps.cumsum()])[data["bucket"]]
    cuts = pt.concatenate([[-50], pm.math.logit(pm.Dirichlet("levels", np.ones(data["K"])).cumsum()[:-1]), [50]])
    pm.Potential("y", pt.log(pt.sigmoid(cuts[data["y"] + 1] - eta) - pt.sigmoid(cuts[data["y"]] - eta)).sum())
    return pt.concatenate([effects[name] for name in "ABC"])


def equipoise_seconds(name, seed):
    start = time.process_time()
    model, keep, events = build(name)
    sampler = Sampler(model, np.random.default_rng(seed), TARGET, keep)
    assert sampler.probability(events)[1].max() <= TARGET
    return time.process_time() - start


def nutpie_seconds(name):
    with pm.Model() as model:
        data = {key: np.array(values) for key, values in REFERENCE[name]["data"].items()}
        pm.Deterministic("x", {"M1": basket, "M2": platform, "M3": factorial}[name](data))
    compiled, events = nutpie.compile_pymc_model(model, var_names=["x"]), build(name)[2]

    def run(draws, low_rank):
        start = time.process_time()
        settings = {"chains": 1, "cores": 1, "seed": 1, "progress_bar": False, "save_warmup": False}
        trace = nutpie.sample(compiled, draws=draws, tune=TUNE, low_rank_modified_mass_matrix=low_rank, **settings)
        return time.process_time() - start, trace.posterior["x"].to_numpy()[0].T

    for low_rank in (False, True):
        (tuning, _), (seconds, x) = run(1, low_rank), run(DRAWS[name], low_rank)
        varying = [each for each in events(x).astype(float) if each.std() > 0.1]
        errors = np.sort([each.std() / np.sqrt(arviz.ess(each[None], method="mean")) for each in varying])
        # The largest of many noisy estimates is too large, so take the one that a tenth of them exceed.
        yield (seconds - tuning) * (np.quantile(errors, 0.9) / TARGET) ** 2


if __name__ == "__main__":
    for name in sys.argv[1:] or DRAWS:
        theirs = list(nutpie_seconds(name))
        ours = np.median([equipoise_seconds(name, seed) for seed in range(5)])
        print(f"{name}: {ours:.3f} s; nutpie {np.round(theirs, 2)} s; {min(theirs) / ours:.0f} times", flush=True)
