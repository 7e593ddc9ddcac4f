"""Predictive probabilities and imputation: speed beside a peer, and long checks.

python -m benchmarks.prediction goldilocks   one core, beside R's goldilocks 0.6.0, which must be installed
python -m benchmarks.prediction i-spy-2      a simulated look of that example, in fits of a reference regression
python -m benchmarks.prediction published    that package's published cases
python -m benchmarks.prediction dropout      bias and coverage when participants leave after a bad visit
"""

import subprocess
import sys
import time

import numpy as np

from app.simulation.local import simulate
from app.simulation.plan import Plan
from app.simulation.runner import play
from app.simulation.streams import Streams
from app.stats.regression.sampler import Sampler
from tests.prediction import dropout, goldilocks
from tests.regression.reference_models import build
from tests.simulation.worlds import example

PEER = """
library(goldilocks)
spent <- system.time(sim_trials(
  hazard_treatment = -log(1 - {risk}) / 12, hazard_control = -log(0.3) / 12, N_total = 300, lambda = 5,
  interim_look = seq(100, 275, 25), end_of_study = 12, prior_surv = c(0.1, 0.1), block = 2, alternative = "two.sided",
  Fn = rep(0.1, 8), Sn = c(1, rep(0.9, 7)), prob_ha = 0.95, N_impute = 100, N_trials = {trials}, method = "logrank",
  ncores = 1, seed = 1))
cat("\\n", spent[["user.self"]] + spent[["sys.self"]])
"""


def beside_goldilocks(trials=300, peer_trials=8):
    """A whole simulation with its measures. The peer's futility binds, so ours does: type I error needs no rerun."""
    design, scenarios = example("goldilocks")
    design = design.changed(rules=tuple(rule.model_copy(update={"binding": True}) for rule in design.rules))
    for name, risk in (("effective", 0.5), ("no_effect", 0.7)):
        command = ["Rscript", "-e", PEER.format(risk=risk, trials=peer_trials)]
        theirs = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1]) / peer_trials
        start = time.process_time()
        simulate(Plan(design, scenarios.model_copy(update={"scenarios": {name: scenarios.scenarios[name]}}), trials, 1))
        ours = (time.process_time() - start) / trials
        print(f"{name}: {1000 * ours:.1f} ms a trial; goldilocks {1000 * theirs:.0f} ms; {theirs / ours:.0f} times")


def i_spy_look(trials=3):
    """Everything that simulated trials cost, by look. After each round of looks, the reference model M2 is fitted."""
    design, scenarios = example("i-spy-2")
    looks, fits = [], []

    def fit_m2(analysis, _):
        looks.append(len(analysis.proposal.failed))
        start = time.process_time()
        model, keep, events = build("M2")
        Sampler(model, np.random.default_rng(len(fits)), 0.01, keep).probability(events)
        fits.append(time.process_time() - start)

    start = time.process_time()
    for name in scenarios.scenarios:
        play(design, scenarios.complete(name), Streams(1, range(trials)), fit_m2)
    look, fit = 1000 * (time.process_time() - start - sum(fits)) / sum(looks), 1000 * np.mean(fits)
    print(f"{sum(looks)} looks: {look:.1f} ms each; M2 {fit:.1f} ms; {look / fit:.2f} fits")


def published(trials=600):
    for case in goldilocks.CASES:
        for name, value, error, theirs, their_error in goldilocks.compared(case, trials):
            print(f"{case['id']} {name}: {value:.3f} ({error:.3f}); published {theirs:.3f} ({their_error:.3f})")


def with_dropout(trials=1000):
    for endpoint in dropout.WORLDS:
        for kind in ("conjugate", "regression"):
            errors, covered = dropout.errors(endpoint, kind, trials)
            bias = "; ".join(
                f"{name} {each.mean():.4f} ({each.std() / trials**0.5:.4f})" for name, each in errors.items()
            )
            print(f"{endpoint}, {kind}: {bias}; coverage {covered.mean():.3f}", flush=True)


if __name__ == "__main__":
    {"goldilocks": beside_goldilocks, "i-spy-2": i_spy_look, "published": published, "dropout": with_dropout}[
        sys.argv[1]
    ]()
