"""Where the example astin sends participants, and which dose it selects: python -m benchmarks.dose_ranging [TRIALS]."""

import sys
from pathlib import Path

import numpy as np

from app.design import read_design
from app.design.rules import VERDICTS
from app.simulation.checks import read_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams

FOLDER = Path(__file__).parents[1] / "examples" / "astin"


def behaviour(scenario, trials):
    design = read_design((FOLDER / "design.yaml").read_text())
    world = read_scenarios((FOLDER / "scenarios.yaml").read_text(), design).complete(scenario)
    played, doses = play(design, world, Streams(1, range(trials))), design.layout.doses
    verdicts, counts = played.state.verdicts[:, 0], played.cohort.data.main.counts(played.state.rows).sum((0, 1))
    found = {
        "participants": counts.sum() / trials,
        "on placebo": counts[0] / counts.sum(),
        "on the top three doses": counts[-3:].sum() / counts.sum(),
        "futility": (verdicts == VERDICTS.index("futility")).any(1).mean(),
        "success": (won := verdicts == VERDICTS.index("success")).any(1).mean(),
    }
    means = np.array([world.truth["recovery"][arm] for arm in design.layout.arms])
    if (gains := means - means[0]).any():
        ed95, selected = (gains >= 0.95 * gains.max()).argmax(), won.argmax(1)[won.any(1)]
        found |= {
            "ED95": doses[ed95],
            "median selected": np.median(doses[selected]),
            "within one dose": (abs(selected - ed95) <= 1).mean(),
            "within two": (abs(selected - ed95) <= 2).mean(),
            "with 90% of the gain": (gains[selected] >= 0.9 * gains.max()).mean(),
        }
    return {name: round(float(value), 2) for name, value in found.items()}


if __name__ == "__main__":
    for name in ("flat", "small_gain", "early_plateau", "late_plateau", "less_noise"):
        print(name, behaviour(name, int(sys.argv[1]) if sys.argv[1:] else 50), flush=True)
