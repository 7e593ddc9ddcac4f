"""Time the basket models beside bhmbasket, where R has it: python -m benchmarks.baskets

Each fit gives six types' means, sds and three quantiles. bhmbasket runs its default of two chains of 10,000 iterations.
"""

import subprocess
import time

import numpy as np

from tests.regression.test_baskets import PEER, basket, people
from tests.regression.trials import Analysed

PEER_METHODS = {"hierarchical": "berry", "exnex": "exnex"}
PEER_SCRIPT = """
suppressMessages(library(bhmbasket))
trial <- createTrial(n_subjects = c({evaluable}), n_responders = c({responders}))
fit <- function() performAnalyses(trial, method_names = "{method}", target_rates = rep(0.25, 6), verbose = FALSE)
invisible(fit())
cat(median(replicate(5, sum(system.time(fit())[1:2]))))
"""


def equipoise_seconds(borrowing):
    design = basket(6, borrowing=borrowing, reference_rate=0.25)
    participants = people(PEER["responders"], PEER["evaluable"])
    start = time.process_time()
    posterior = Analysed(design, participants, 0.002).posterior
    posterior.mean(), posterior.variance(), [posterior.quantile(share) for share in (0.025, 0.5, 0.975)]
    return time.process_time() - start


def peer_seconds(method):
    counts = {name: ", ".join(map(str, PEER[name])) for name in ("evaluable", "responders")}
    script = PEER_SCRIPT.format(method=method, **counts)
    return float(subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout)


if __name__ == "__main__":
    for borrowing in ("pooled", "independent", "clusters", *PEER_METHODS):
        ours = np.median([equipoise_seconds(borrowing) for _ in range(9)])
        print(f"{borrowing}: {1000 * ours:.1f} ms", flush=True)
        if borrowing in PEER_METHODS:
            theirs = peer_seconds(PEER_METHODS[borrowing])
            print(f"  bhmbasket: {1000 * theirs:.0f} ms, {theirs / ours:.0f} times", flush=True)
