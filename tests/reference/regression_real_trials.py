"""Fit three public trials with PyMC, and write regression_real_trials.json.

Run it where PyMC, nutpie and pandas are installed: python regression_real_trials.py SAMPLES_FOLDER
It shares no code with Equipoise.
"""

import json
import sys
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt


def strep_tb(folder):
    """Streptomycin for tuberculosis: six ordered levels, adjusted for the condition at baseline."""
    data = pd.read_csv(folder / "trials/strep_tb.csv")
    treated, condition = (data.arm == "Streptomycin").to_numpy(float), data.baseline_condition.str[0].astype(int) - 1
    effect, by_condition = pm.Normal("effect", 0, 2), pt.concatenate([[0], pm.Normal("condition", 0, 2, shape=2)])
    cuts = pm.math.logit(pm.Dirichlet("levels", np.ones(6)).cumsum()[:-1])
    rest = by_condition[condition.to_numpy()]
    pm.OrderedLogistic("y", effect * treated + rest, cuts, compute_p=False, observed=data.rad_num - 1)
    scores = [1 + pm.math.sigmoid((arm * effect + rest)[:, None] - cuts).sum(1).mean() for arm in (0, 1)]
    return {"odds_ratio": pt.exp(effect), "control_score": scores[0], "score_difference": scores[1] - scores[0]}


def cdystonia(folder):
    """Botulinum toxin for cervical dystonia: six visits, with an effect for each participant and each site."""
    data = pd.read_csv(folder / "trials/cdystonia.csv").dropna(subset="twstrs")
    person, _ = pd.factorize(data.site * 1000 + data.id)
    visit, arm = np.unique(data.week, return_inverse=True)[1], 3 - data.treat.to_numpy()
    means = pm.Normal("means", 45, 20, shape=(3, 6))
    site_sd, person_sd = pm.HalfNormal("site_sd", 10), pm.HalfNormal("person_sd", 20)
    sites = pm.Normal("sites", 0, 1, shape=9) * site_sd
    people = pm.Normal("people", 0, person_sd, shape=int(person.max()) + 1)
    residual = pt.exp(pm.Normal("log_sd", np.log(10), 1))
    pm.Normal("y", means[arm, visit] + sites[data.site.to_numpy() - 1] + people[person], residual, observed=data.twstrs)
    gain = means[:, 0] - means[:, 2]
    return {"low_gain": gain[1] - gain[0], "high_gain": gain[2] - gain[0], "residual_sd": residual}


def adtte(folder):
    """Time to a skin event in the CDISC pilot: hazards cut at 20, 40 and 80 days, adjusted for age and site."""
    header, *rows = map(json.loads, (folder / "cdisc/adtte.ndjson").read_text().splitlines())
    data = pd.DataFrame(rows, columns=[each["name"] for each in header["columns"]])
    arm, site = (np.unique(data[name], return_inverse=True)[1] for name in ("TRTAN", "SITEID"))
    days, edges = data.AVAL.to_numpy(float), np.array([0, 20, 40, 80, np.inf])
    baseline = pm.Normal("intercept", -5, 2) + pt.concatenate([[0], pm.Normal("interval", 0, 1, shape=3)])
    effect = pt.concatenate([[0], pm.Normal("effect", 0, 2, shape=2)])
    sites = pm.Normal("sites", 0, 1, shape=int(site.max()) + 1) * pm.HalfNormal("site_sd", 0.5)
    rest = pm.Normal("age", 0, 0.1) * (data.AGE - data.AGE.mean()).to_numpy() + sites[site]

    def cumulative(until):
        return (np.clip(np.reshape(until, (-1, 1)) - edges[:-1], 0, np.diff(edges)) * pt.exp(baseline)).sum(1)

    at_event = baseline[np.searchsorted(edges, days) - 1] + effect[arm] + rest
    pm.Potential("y", ((1 - data.CNSR.to_numpy()) * at_event - cumulative(days) * pt.exp(effect[arm] + rest)).sum())
    risk = [(1 - pt.exp(-cumulative(60.0)[0] * pt.exp(effect[each] + rest))).mean() for each in range(3)]
    ratios = {"low_ratio": pt.exp(effect[1]), "high_ratio": pt.exp(effect[2])}
    return {**ratios, "placebo_risk": risk[0], "high_risk_difference": risk[2] - risk[0]}


def fit(trial, folder):
    with pm.Model() as model:
        names = [pm.Deterministic(name, value).name for name, value in trial(folder).items()]
    compiled = nutpie.compile_pymc_model(model)
    trace = nutpie.sample(compiled, draws=15_000, chains=4, cores=1, seed=1, target_accept=0.9, progress_bar=False)
    quantiles = {}
    for name in names:
        draws = trace.posterior[name].to_numpy()
        quantiles[name] = [
            {
                "share": p,
                "value": np.quantile(draws, p),
                "error": float(np.ravel(az.mcse(draws, method="quantile", prob=p))[0]),
            }
            for p in (0.025, 0.5, 0.975)
        ]
    return {"about": trial.__doc__, "divergences": int(trace.sample_stats.diverging.sum()), "quantiles": quantiles}


if __name__ == "__main__":
    fits = {trial.__name__: fit(trial, Path(sys.argv[1])) for trial in (strep_tb, cdystonia, adtte)}
    source = f"{Path(__file__).name}: PyMC {pm.__version__}, nutpie {nutpie.__version__}, 4 chains of 15,000 draws"
    Path(__file__).with_suffix(".json").write_text(json.dumps({"source": source, "fits": fits}, indent=1) + "\n")
