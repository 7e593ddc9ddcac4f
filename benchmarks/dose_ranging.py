"""Where the example astin sends participants, and which dose it selects.

python -m benchmarks.dose_ranging [TRIALS [SEED [SCENARIO...]]]
"""

import sys
from pathlib import Path

import numpy as np

from app.design import read_design
from app.design.rules import VERDICTS
from app.simulation.checks import read_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams

FOLDER = Path(__file__).parents[1] / "examples" / "astin"
DESIGN = read_design((FOLDER / "design.yaml").read_text())
SCENARIOS = read_scenarios((FOLDER / "scenarios.yaml").read_text(), DESIGN)
DOSES = DESIGN.layout.doses

# The design's quartile was chosen on its scenarios and the first three shapes. Nothing was chosen on the others.
SHAPES = {
    "hyperbola": DOSES / (DOSES + 15),
    "ramp": np.minimum(DOSES, 52),
    "umbrella": DOSES * (152 - DOSES),
    "saturating": 1 - np.exp(-DOSES / 25),
    "logistic": 1 / (1 + np.exp((65 - DOSES) / 8)),
    "early_peak": DOSES * np.exp(-DOSES / 45),
}
OTHERS = [f"{name}_sd_{sd}" for name in list(SHAPES)[3:] for sd in (12, 3)]


def world_of(name):
    """One of the example's scenarios, or a shape with a largest gain of 8 points, as in ramp_sd_3."""
    if name in SCENARIOS.scenarios:
        return SCENARIOS.complete(name)
    (shape, sd), flat = name.split("_sd_"), SCENARIOS.complete("flat")
    gains = 8 * SHAPES[shape] / SHAPES[shape].max()
    truth = dict(zip(DESIGN.layout.arms, (17 + gains).tolist(), strict=True))
    behaves = flat.endpoints["recovery"].model_copy(update={"sd": float(sd)})
    return flat.model_copy(update={"truth": {"recovery": truth}, "endpoints": {"recovery": behaves}})


def behaviour(scenario, trials, seed=1):
    world, enough = world_of(scenario), np.zeros((trials, len(DOSES)))

    def keep_the_last(analysis, _):
        if found := analysis.values.history.get(("p_enough", False, 0)):
            enough[analysis.proposal.before.rows] = found.value[:, 0]

    played = play(DESIGN, world, Streams(seed, range(trials)), keep_the_last)
    verdicts, counts = played.state.verdicts[:, 0], played.cohort.data.main.counts(played.state.rows).sum((0, 1))
    found = {
        "participants": counts.sum() / trials,
        "on placebo": counts[0] / counts.sum(),
        "on the top three doses": counts[-3:].sum() / counts.sum(),
        "futility": (verdicts == VERDICTS.index("futility")).any(1).mean(),
        "success": (won := verdicts == VERDICTS.index("success")).any(1).mean(),
        "looks held": played.held.sum(),
    }
    means = np.array([world.truth["recovery"][arm] for arm in DESIGN.layout.arms])
    if (gains := means - means[0]).any():
        ed95, selected = (gains >= 0.95 * gains.max()).argmax(), won.argmax(1)[won.any(1)]
        found |= {
            "ED95": DOSES[ed95],
            "median selected": np.median(DOSES[selected]),
            "within one dose": (abs(selected - ed95) <= 1).mean(),
            "with 90% of the gain": (gains[selected] >= 0.9 * gains.max()).mean(),
            "in the 90% interval": ((enough[:, ed95] >= 0.05) & (enough[:, ed95 - 1] <= 0.95)).mean(),
        }
    return {name: round(float(value), 2) for name, value in found.items()}


if __name__ == "__main__":
    trials, seed = int(sys.argv[1]) if sys.argv[1:] else 100, int(sys.argv[2]) if sys.argv[2:] else 2029
    for name in sys.argv[3:] or [*SCENARIOS.scenarios, *OTHERS]:
        print(name, behaviour(name, trials, seed), flush=True)
