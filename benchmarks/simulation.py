"""Simulation beside adaptr, which must be installed: `python -m benchmarks.simulation [peer] [cores] [memory]`."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.design import read_design

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS, PEER_TRIALS, TRIALS = 3, 150, 50_000
FOUR = "arms=c('A','B','C','D'), min_probs=rep(0.1,4), data_looks=seq(200,2000,100), soften_power=0.5"
ADAPTR = {
    "four arms": f"setup_trial_binom({FOUR}, true_ys=c(0.25,0.25,0.3,0.18))",
    "lagged": """setup_trial_binom(arms=c('A','B','C'), true_ys=c(0.25,0.25,0.18), control='A',
        start_probs=c(0.4,0.3,0.3), fixed_probs=c(0.4,NA,NA), control_prob_fixed=c(0.4,0.5), soften_power=0.5,
        data_looks=seq(300,1500,150), randomised_at_looks=pmin(seq(400,1600,150),1500),
        equivalence_prob=0.9, equivalence_diff=0.05, equivalence_only_first=TRUE,
        futility_prob=0.9, futility_diff=0.05, futility_only_first=TRUE)""",
    "continuous": f"setup_trial_norm({FOUR}, true_ys=c(0,0,0.1,-0.17), sds=rep(1,4))",
}


def documents(case: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The same design and truth as adaptr is given."""
    design = read_design(
        (EXAMPLES / ("shared-control" if case == "lagged" else "best-of-four") / "design.yaml").read_text()
    ).document
    truth = {"four arms": (0.25, 0.25, 0.3, 0.18), "lagged": (0.25, 0.25, 0.18), "continuous": (0, 0, 0.1, -0.17)}[case]
    scenario: dict[str, Any] = {"truth": {"failure": dict(zip("ABCD", truth, strict=False))}}
    if case == "continuous":
        design["endpoints"]["failure"]["type"], design["models"]["primary"]["prior"] = "continuous", "reference"
        scenario["endpoints"] = {"failure": {"sd": 1}}
    accrual = {"per_day": 1, "spacing": "even" if case == "lagged" else "poisson"}
    return design, {"accrual": accrual, "scenarios": {"effect": scenario}}


def ours(case: str, trials: int, jobs: int = 1) -> tuple[float, float, int, float]:
    """The whole command, start-up included: CPU seconds, wall seconds, peak megabytes, and the mean size."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("design.json", "scenarios.json")]
        for path, document in zip(paths, documents(case), strict=True):
            path.write_text(json.dumps(document))
        command = [sys.executable, "-m", "app", "simulate", *paths, f"--trials={trials}", f"--jobs={jobs}", "--json"]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.stdout
            rows = json.load(child.stdout)["characteristics"]
            usage = os.wait4(child.pid, 0)[2]
    size = next(row["value"] for row in rows if (row["measure"], row["arm"]) == ("participants", None))
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss // 1024, size


def adaptr(case: str, seed: int) -> tuple[float, float]:
    """CPU seconds of `run_trials` alone, and the mean size."""
    script = f"""suppressMessages(library(adaptr)); spec <- {ADAPTR[case]}
        spent <- system.time(found <- run_trials(spec, {PEER_TRIALS}, base_seed={seed}, cores=1))
        cat(spent[[1]] + spent[[2]], mean(extract_results(found)$final_n))"""
    seconds, size = subprocess.run(
        ["Rscript", "-"], input=script, text=True, check=True, capture_output=True
    ).stdout.split()
    return float(seconds), float(size)


def peer() -> None:
    for case in ADAPTR:
        rounds = [(ours(case, TRIALS), adaptr(case, seed)) for seed in range(ROUNDS)]
        own = statistics.median(each[0] for each, _ in rounds) / TRIALS
        other = statistics.median(each[0] for _, each in rounds) / PEER_TRIALS
        sizes = f"mean size {rounds[0][0][3]:.0f} and {statistics.mean(each[1] for _, each in rounds):.0f}"
        print(f"{case}: {own * 1e3:.3f} ms a trial, adaptr {other * 1e3:.1f} ms: {other / own:.0f} times ({sizes})")


def cores() -> None:
    one, two = (ours("four arms", 200_000, jobs)[1] for jobs in (1, 2))
    print(f"200,000 trials: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f} times")


def memory() -> None:
    _, wall, megabytes, _ = ours("four arms", 1_000_000)
    print(f"1,000,000 trials: {wall:.0f} s, peak {megabytes} MB")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (peer, cores, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
