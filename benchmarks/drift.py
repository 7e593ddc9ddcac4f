"""A late arm's false positives when outcomes drift and no arm has an effect: python -m benchmarks.drift [TRIALS]

The late arm enters half-way through 1,000 participants, and is judged once, at a one-sided 2.5%.
"""

import sys

import numpy as np
from scipy.special import ndtr

from app.design import parse_design
from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams
from app.stats.evidence import Evidence
from app.stats.posterior import SIMULATED, Effort

CONTROL, LATE = 0, 2
DESIGN = {
    "format": 1,
    "title": "A late arm",
    "blinding": "open",
    "review": "none",
    "arms": [{"id": "control", "control": True}, {"id": "early"}, {"id": "late", "enters": {"day": 500}}],
    "endpoints": {"response": {"type": "binary", "better": "higher"}},
    "models": {
        "concurrent": {"kind": "conjugate", "endpoint": "response", "time": "ignored"},
        "time_machine": {"kind": "regression", "endpoint": "response", "time": {"every_days": 50}},
    },
    "max_participants": 1000,
}


def claims(drift, trials, effect=0.0):
    """By analysis: whether each trial calls the late arm better. `drift` is the rise in log odds over the trial."""
    design = parse_design(DESIGN)
    truth = {"control": 0.3, "early": 0.3, "late": 0.3 + effect}
    world = {"truth": {"response": truth}, "drift": {"response": drift}}
    scenario = parse_scenarios({"accrual": {"per_day": 1}, "scenarios": {"s": world}}, design).complete("s")
    played = play(design, scenario, Streams(1, range(trials)))
    cut = design.cut(played.cohort.data, played.duration, played.state.rows)
    evidence = Evidence(design.models, cut, Effort(SIMULATED, played.seeds, dict.fromkeys(design.models, (0.975,))))

    # No model pools earlier controls unadjusted, so that analysis is made here from each arm's own posterior.
    own = evidence.posterior("concurrent")
    mean, variance = own.mean().value[:, 0], own.variance().value[:, 0]
    chances = {"pooled": ndtr((mean[:, LATE] - mean[:, CONTROL]) / np.sqrt(variance[:, [CONTROL, LATE]].sum(1)))}
    for name in design.models:
        above = evidence.posterior(name).contrast_above(np.full(trials, CONTROL), "difference", 0.0)
        chances[name] = above.value[:, 0, LATE]
    assert not evidence.effort.failures
    return {name: chance > 0.975 for name, chance in chances.items()}


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    for drift, effect in ((0, 0), (0.8, 0), (0, 0.12)):
        rates = {name: claimed.mean() for name, claimed in claims(drift, count, effect).items()}
        cells = (f"{name} {rate:.3f} ({np.sqrt(rate * (1 - rate) / count):.3f})" for name, rate in rates.items())
        print(f"drift {drift}, effect {effect}:", ", ".join(cells), flush=True)
