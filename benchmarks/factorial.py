"""One live analysis of remap-cap with 24,000 participants at 300 sites: python -m benchmarks.factorial [ERROR]"""

import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from app.design import read_design
from app.engine import single
from app.engine.records import Participant, Report, data_of
from app.engine.state import State
from app.stats.posterior import LIVE

SIZE, SITES, DAYS = 24_000, 300, 730
LOG_ODDS = {"fixed_dose": 0.1, "tocilizumab": 0.08, "sarilumab": 0.05, "moderate": 1.0, "over_69": -0.6}


def participants(design, size, rng):
    """Sites differ in size and outcomes, and each leaves out some domains. Outcomes drift."""
    layout, levels = design.layout, design.endpoints["free_days"].levels
    cuts = logit(np.cumsum([0.25, 0.15, *[0.6 / 21] * 20]))
    site_effect, takes_part = rng.normal(0, 0.3, SITES), rng.random((SITES, len(layout.domains))) < 0.8
    takes_part[:, 0] = True
    sites = rng.choice(SITES, size, p=rng.dirichlet(np.full(SITES, 2)))
    for site, day in zip(sites.tolist(), np.linspace(0, DAYS, size).tolist(), strict=True):
        codes = {name: rng.integers(len(layout.levels(name))) for name in design.factors}
        factors = {name: layout.levels(name)[code] for name, code in codes.items()}
        given, offered = [], []
        for domain in np.flatnonzero(takes_part[site]):
            arms = np.flatnonzero(layout.in_domain[domain] & layout.eligible[layout.subtype(codes)])
            if len(arms) and (layout.nested[domain, given].any() or not layout.nested[domain].any()):
                given.append(rng.choice(arms))
                offered += [layout.arms[arm] for arm in arms]
        first, *others = (layout.arms[arm] for arm in given)
        eta = site_effect[site] + 0.3 * np.sin(day / 100)
        eta += sum(LOG_ODDS.get(each, 0) for each in (first, *others, *factors.values()))
        outcome = {"free_days": [Report(levels[(rng.random() > expit(cuts - eta)).sum()], day + 21)]}
        yield Participant(first, factors, outcome, day, site, offered, others=others)


def main(precision):
    design = read_design((Path(__file__).parents[1] / "examples/remap-cap/design.yaml").read_text())
    design = design.changed(max_participants=2 * SIZE)
    people = list(participants(design, SIZE, np.random.default_rng(1)))
    start = time.process_time()
    state = State.initial(design)
    look = single.requested_look(state, DAYS + 21, "planned")
    _, results = single.analyse(design, state, data_of(design, people), look, 1, precision=precision)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    error = max(row["error"] for row in results["quantities"])
    print(f"{len(results['quantities'])} probabilities, largest error {error:.4f}: {seconds:.1f} s, {peak:.2f} GB")
    print(*results["diagnostics"]["primary"]["fits"], sep="\n")


if __name__ == "__main__":
    main(replace(LIVE, sampled=float(sys.argv[1])) if sys.argv[1:] else LIVE)
