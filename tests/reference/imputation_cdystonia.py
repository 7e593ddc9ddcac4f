"""Fit a mixed model for repeated measures to the cervical dystonia trial with PyMC, for imputation_cdystonia.json.

Run it where PyMC, nutpie and pandas are installed: python imputation_cdystonia.py SAMPLES_FOLDER
It shares no code with Equipoise, and imputes nothing: each participant's visits are jointly normal.
As at an interim look, every fourth participant has been seen only to week 4, and the next only to week 8.
"""

import json
import sys
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import pymc as pm

table = pd.read_csv(Path(sys.argv[1]) / "trials/cdystonia.csv")
table = table[table.week <= 12].pivot_table("twstrs", ["site", "id", "treat"], "week")
scores, arm = table.to_numpy(float, copy=True), 3 - table.index.get_level_values("treat").to_numpy()
scores[0::4, 3:] = scores[1::4, 4:] = np.nan

with pm.Model() as model:
    means = pm.Normal("means", 45, 100, shape=(3, 5))
    root, _, _ = pm.LKJCholeskyCov("root", n=5, eta=1, sd_dist=pm.HalfNormal.dist(50))
    for number, seen in enumerate(np.unique(~np.isnan(scores), axis=0)):
        who, visits = (~np.isnan(scores) == seen).all(1), np.flatnonzero(seen)
        covariance = root[visits] @ root[visits].T
        pm.MvNormal(f"y{number}", means[arm[who]][:, visits], covariance, observed=scores[who][:, visits])

compiled = nutpie.compile_pymc_model(model)
trace = nutpie.sample(compiled, draws=5000, chains=2, cores=1, seed=1, progress_bar=False)
last = trace.posterior["means"].to_numpy()[..., -1].reshape(-1, 3)
differences = {"5000": last[:, 1] - last[:, 0], "10000": last[:, 2] - last[:, 0]}
found = {
    "source": f"{Path(__file__).name}: PyMC {pm.__version__}, nutpie {nutpie.__version__}, 2 chains of 5,000 draws",
    "week_12_against_placebo": {name: {"mean": each.mean(), "sd": each.std()} for name, each in differences.items()},
}
Path(__file__).with_suffix(".json").write_text(json.dumps(found, indent=1) + "\n")
