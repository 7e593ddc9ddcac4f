"""Calibrate each likelihood of the regression by simulation, and store the ranks that a test checks.

python -m benchmarks.regression_calibration [CASE ...]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import kstest

from tests.regression.calibration import CASES, STATISTICS, replicate

REPLICATES = 500
STORE = Path(__file__).parents[1] / "tests/reference/regression_ranks.json"


def main(cases: list[str]) -> None:
    stored = json.loads(STORE.read_text()) if STORE.exists() else {}
    for case in cases or CASES:
        start = time.process_time()
        below, _, failed = map(np.array, zip(*(replicate(case, number) for number in range(REPLICATES)), strict=True))
        ranks = np.minimum(below * 1000, 999).astype(int).T.tolist()
        stored[case] = {"ranks": dict(zip(STATISTICS, ranks, strict=True)), "held": np.flatnonzero(failed).tolist()}
        STORE.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
        uniform = [f"{kstest(each, 'uniform').pvalue:.3f}" for each in below.T]
        print(
            f"{case}: p of uniformity {uniform}, {failed.sum()} held, {time.process_time() - start:.0f} s", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1:])
