"""CPU times of priors, meta-analyses and the borrowing platform: python -m benchmarks.priors

--kaizer FILE times the authors' R functions in turn with ours. --calibrate N runs the platforms N thousand times each.
"""

import argparse
import csv
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from app.design import read_design
from app.design.reading import validate
from app.engine import single
from app.engine.counts import Counts, participants_of
from app.simulation.checks import read_scenarios
from app.simulation.runner import Played, play
from app.simulation.streams import Streams
from app.stats.synthesis.network import Network
from app.stats.synthesis.predictive import Predictive
from app.stats.synthesis.survival import Survival

ROOT = Path(__file__).parents[1]
PLATFORMS = {
    "prevail_null": ("prevail-ii", "no_effect"),
    "prevail_drug3": ("prevail-ii", "drug_3_works"),
    "prevail_drift_null": ("prevail-ii", "falling_mortality"),
    "mem_eb10_null": ("prevail-mem", "no_effect"),
    "mem_eb10_drug3": ("prevail-mem", "drug_3_works"),
}
KAIZER = """
source(commandArgs(TRUE)[1])
one <- function(seed) ebola.sim(p = rep(0.4, 5), arm.RR = c(1, 1, 0.7, 1, 1), nvec = rep(100, 6), seed = seed,
  pp = c(0.975, 0.97125, 0.96625, 0.95875, 0.9575), MEM = TRUE, prior = "opt.source_constrain", constraint = 0.1,
  AR = TRUE, n.burn = 60, block.num = 5, int.mont = TRUE)
for (seed in 1:3) one(seed)
cat(sum(system.time(for (seed in 1:40) one(seed))[1:2]) / 40)
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def studies(kind: str, count: int, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Of 20 to 400 participants, with a heterogeneity of up to 0.6."""
    rows, centre, spread = [], rng.uniform(-3, 0), rng.uniform(0, 0.6)
    for number in range(count):
        size, link = int(rng.integers(20, 400)), rng.normal(centre, spread)
        totals = {
            "binary": {"participants": size, "events": int(rng.binomial(size, expit(link)))},
            "continuous": {"participants": size, "mean": rng.normal(link, 2 / size**0.5), "sd": 2.0},
            "rate": {"exposure": size, "events": int(rng.poisson(size * np.exp(link)))},
        }
        rows.append({"study": f"S{number}", **totals[kind]})
    return rows


def table(path: str) -> list[dict[str, Any]]:
    with (ROOT / "examples" / path).open() as file:
        return [
            {name: json.loads(text) if text[0].isdigit() else text for name, text in row.items()}
            for row in csv.DictReader(file)
        ]


def platform(name: str, scenario: str) -> Callable[[range], Played]:
    design = read_design((ROOT / "examples" / name / "design.yaml").read_text())
    scenarios = read_scenarios((ROOT / "examples" / name / "scenarios.yaml").read_text(), design)
    return lambda trials: play(design, scenarios.complete(scenario), Streams(1, trials))


def syntheses() -> None:
    rng = np.random.default_rng(8)
    validate(Predictive, {"studies": studies("binary", 3, rng)}).run()
    for kind, count, tables in (("binary", 10, 9), ("continuous", 10, 9), ("rate", 10, 9), ("binary", 100, 3)):
        times = [seconds(validate(Predictive, {"studies": studies(kind, count, rng)}).run) for _ in range(tables)]
        print(f"MAP prior, {count} {kind} studies: median {statistics.median(times):.2f} s, most {max(times):.2f} s")
    network = json.loads((ROOT / "tests/reference/synthesis.json").read_text())["network"]["studies"]
    print(f"Network of 14 studies: {seconds(validate(Network, {'studies': network, 'better': 'higher'}).run):.2f} s")
    survival = validate(Survival, {"studies": table("pravigard/studies.csv")})
    print(f"Time to event, 5 studies: {seconds(survival.run):.2f} s")
    design = read_design((ROOT / "examples/eolia/design.yaml").read_text())
    people = participants_of(design, [validate(Counts, row) for row in table("eolia/counts.csv")])
    print(f"EOLIA under five priors: {seconds(lambda: single.analyse_undated(design, people)):.2f} s")


def borrowing(peer: Path | None) -> None:
    run, ours, theirs = platform("prevail-mem", "drug_3_works"), [], []
    run(range(20))
    for turn in range(5):
        ours.append(seconds(partial(run, range(1000 * turn, 1000 * (turn + 1)))))
        if peer:
            done = subprocess.run(["Rscript", "-e", KAIZER, str(peer)], capture_output=True, text=True, check=True)
            theirs.append(1000 * float(done.stdout))
    print(f"prevail-mem: {statistics.median(ours):.2f} ms a trial")
    if theirs:
        ratio = statistics.median(other / own for own, other in zip(ours, theirs, strict=True))
        print(f"The authors' R code: {statistics.median(theirs):.1f} ms a trial, {ratio:.1f} times as long")


def calibrate(thousands: int) -> None:
    peers = json.loads((ROOT / "tests/reference/borrowing.json").read_text())
    for case, names in sorted(PLATFORMS.items()):
        run, published = platform(*names), peers[f"kaizer_{case}"]["published"]
        batches = (run(range(start, start + 1000)) for start in range(0, 1000 * thousands, 1000))
        rows = np.vstack([np.c_[each.state.verdicts[:, 0, 1:] > 0, each.cohort.data.main.assigned] for each in batches])
        adopted, error = rows[:, :5].mean(0), rows[:, :5].std(0) / len(rows) ** 0.5
        gaps = np.abs(adopted - published["p_adopt"]) / np.hypot(error, published["mcse"])
        print(f"{case}: {adopted.round(4)} against {published['p_adopt']}, at most {gaps.max():.1f} errors apart;")
        size = f"size {rows[:, 5].mean():.1f} against {published['mean_sample_size']}"
        print(f"  any adopted {rows[:, :5].any(1).mean():.4f}; {size}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaizer", type=Path, metavar="FILE", help="the R file that defines ebola.sim")
    parser.add_argument("--calibrate", type=int, metavar="N", help="thousands of trials for each published case")
    arguments = parser.parse_args()
    if arguments.calibrate:
        calibrate(arguments.calibrate)
    else:
        syntheses()
        borrowing(arguments.kaizer)
