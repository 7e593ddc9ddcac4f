"""The ranks that benchmarks/regression_calibration.py stored are uniform, and today's code still gives them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest, kstest

from tests.regression.calibration import CASES, STATISTICS, replicate
from tests.regression.trials import assert_agrees

STORED = json.loads((Path(__file__).parents[1] / "reference/regression_ranks.json").read_text())
LEVEL = 0.01 / (2 * len(CASES) * len(STATISTICS))


def ranks(case):
    return (np.array([STORED[case]["ranks"][name] for name in STATISTICS]) + 0.5) / 1000


@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case):
    for each in ranks(case):
        assert len(each) >= 500
        assert kstest(each, "uniform").pvalue > LEVEL
        assert binomtest(int((np.abs(each - 0.5) > 0.45).sum()), len(each), 0.1).pvalue > LEVEL
    assert len(STORED[case]["held"]) <= 0.01 * len(each)


@pytest.mark.parametrize("case", CASES)
def test_the_stored_ranks_are_current(case):
    for number in range(4):
        below, error, _ = replicate(case, number)
        assert_agrees((below, error), ranks(case)[:, number], np.hypot(error, 0.001))
