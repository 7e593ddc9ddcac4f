"""Writes synthesis.json: long NUTS runs of the network and the time-to-event meta-analysis. Needs PyMC and nutpie.

The models are written out from their definitions, and share no code with Equipoise. The network's data are simulated.
"""

import csv
import json
import time
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import expit

HERE = Path(__file__).parent
DESIGNS = ["AB", "AB", "AC", "AC", "AC", "ACD", "BCD", "AD", "BC", "CD", "ABCD", "AB", "BD", "AC"]


def network_rows():
    rng, truth = np.random.default_rng(5), {"A": 0, "B": 0.4, "C": 0.8, "D": 1.0}
    rows = []
    for number, arms in enumerate(DESIGNS, 1):
        baseline, size = rng.normal(-2.2, 0.6), 12 if number == 2 else int(rng.integers(40, 400))
        for arm in arms:
            events = int(rng.binomial(size, expit(baseline + truth[arm] + rng.normal(0, 0.3))))
            rows.append({"study": f"S{number}", "arm": arm, "participants": size, "events": events})
    rows[2]["events"] = 0
    return rows


def network(rows):
    """Dias et al.'s conditional form for multi-arm studies."""
    events, sizes = (np.array([row[name] for row in rows]) for name in ("events", "participants"))
    crude = (events.sum() + 0.5) / (sizes.sum() + 1)
    d = pt.concatenate([[0], pm.Normal("d", 0, 2, shape=3)])
    tau, z = pm.HalfNormal("tau", 0.5), pm.Normal("z", shape=len(rows) - len(DESIGNS))
    baseline, eta, used = pm.Normal("baseline", np.log(crude / (1 - crude)), 5, shape=len(DESIGNS)), [], 0
    for study, arms in enumerate(DESIGNS):
        errors = [0]
        for k in range(2, len(arms) + 1):
            errors.append(sum(errors) / (k - 1) + tau * np.sqrt(k / (2 * (k - 1))) * z[used])
            used += 1
        gaps = [d["ABCD".index(arm)] - d["ABCD".index(arms[0])] for arm in arms]
        eta += [baseline[study] + gap + error for gap, error in zip(gaps, errors, strict=True)]
    pm.Binomial("y", sizes, logit_p=pt.stack(eta), observed=events)
    found = {"heterogeneity": tau} | {f"best {arm}": pt.eq(pt.argmax(d), at) for at, arm in enumerate("ABCD")}
    return found | {f"{'ABCD'[i]} against {'ABCD'[j]}": pt.exp(d[i] - d[j]) for i in range(4) for j in range(i)}


def survival(rows):
    arms, strata = ["placebo", "aspirin", "pravastatin", "both"], ["under_65", "over_65"]
    arm, stratum = (
        np.array([among.index(row[name]) for row in rows]) for name, among in (("arm", arms), ("stratum", strata))
    )
    study, year = (np.array([int(row[name][-1]) - 1 for row in rows]) for name in ("study", "year"))
    events, exposure = (np.array([float(row[name]) for row in rows]) for name in ("events", "exposure"))

    def pooled(name, sd, shape):
        return sd * pm.Normal(name, shape=shape)

    base = pm.Normal("year", np.log((events.sum() + 0.5) / exposure.sum()), 2, shape=5)
    older, tau = pm.Normal("older", 0, 2), pm.HalfNormal("tau", 0.25)
    effect = pt.concatenate([[0], pm.Normal("arm", 0, 2, shape=3)])[:, None]
    effect += pooled("arm_year", pm.HalfNormal("arm_year_sd", 0.25), (4, 5))
    eta = base[year] + older * stratum + effect[arm, year] + pooled("study", pm.HalfNormal("study_sd", 1), 5)[study]
    eta += pooled("study_year", pm.HalfNormal("study_year_sd", 0.25), (5, 5))[study, year]
    eta += pooled("study_arm", tau / np.sqrt(2), (5, 4))[study, arm]
    pm.Poisson("y", exposure * pt.exp(eta), observed=events)
    share = exposure[(year == 0) & (stratum == 1)].sum() / exposure[year == 0].sum()
    hazard = pt.exp(base + effect).sum(1)
    risk = 1 - (1 - share) * pt.exp(-hazard) - share * pt.exp(-hazard * pt.exp(older))
    found = {"heterogeneity": tau} | {f"risk {name}": risk[at] for at, name in enumerate(arms)}
    for scale, x in (("log_hazard", effect.mean(1)), ("risk", risk)):
        found |= {f"beats_control {arms[at]} {scale}": x[at] < x[0] for at in (1, 2, 3)}
        found[f"beats_both_components both {scale}"] = (x[3] < x[1]) & (x[3] < x[2])
        found[f"synergy both {scale}"] = x[3] - x[0] < x[1] - x[0] + x[2] - x[0]
    return found | {f"ratio {arms[at]}": pt.exp((effect[at] - effect[0]).mean()) for at in (1, 2, 3)}


def fit(build, rows):
    started = time.process_time()
    with pm.Model():
        names = list(found := build(rows))
        pm.Deterministic("found", pt.stack([pt.cast(each, "float64") for each in found.values()]))
        trace = pm.sample(
            10_000, chains=4, cores=1, target_accept=0.95, nuts_sampler="nutpie", random_seed=1, progressbar=False
        )
    result = {}
    for name, x in zip(names, np.moveaxis(trace.posterior["found"].values, -1, 0), strict=True):
        if np.isin(x, (0, 1)).all():
            result[name] = {"value": [x.mean(), az.mcse(x) if x.std() else 0]}
        else:
            shares = {"lower": 0.025, "median": 0.5, "upper": 0.975}
            result[name] = {
                key: [np.quantile(x, p), az.mcse(x, method="quantile", prob=p)] for key, p in shares.items()
            }
    result = {
        name: {key: [float(f"{np.ravel(x)[0]:.5g}") for x in pair] for key, pair in own.items()}
        for name, own in result.items()
    }
    divergences = int(trace.sample_stats["diverging"].sum())
    return {
        "values_and_errors": result,
        "divergences": divergences,
        "cpu_seconds": round(time.process_time() - started),
    }


if __name__ == "__main__":
    with (HERE.parents[1] / "examples/pravigard/studies.csv").open() as file:
        years = list(csv.DictReader(file))
    document = {
        "source": f"PyMC {pm.__version__} with nutpie, 4 chains of 5,000 draws; written by synthesis.py",
        "network": {"studies": network_rows()} | fit(network, network_rows()),
        "survival": fit(survival, years),
    }
    (HERE / "synthesis.json").write_text(json.dumps(document) + "\n")
