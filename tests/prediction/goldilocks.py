"""The goldilocks example, measured as the R package of that name measures it."""

import json
from pathlib import Path

import numpy as np

from app.design import read_design
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.simulation.worlds import EXAMPLES, example

CASES = json.loads((Path(__file__).parents[1] / "reference/goldilocks.json").read_text())["cases"]


def compared(case, trials):
    """For each measure: its name, our mean and error, and the published ones. The package's test is two-sided."""
    alpha, text = case["two_sided_alpha"] / 2, (EXAMPLES / "goldilocks/design.yaml").read_text()
    design = read_design(text.replace("0.025", f"{alpha:g}").replace("0.975", f"{1 - alpha:g}"))
    run = play(design, example("goldilocks")[1].complete(case["scenario"]), Streams(1, range(trials)))
    enough, futile, superior, harmful = run.fired[:, :, 0, 1] > 0
    measures = {
        "p_success": superior | harmful,
        "p_stop_expected_success": enough,
        "p_stop_futility": futile,
        "p_stop_and_fail": enough & ~superior & ~harmful,
        "sample_size": run.cohort.data.main.assigned,
    }
    return [(name, each.mean(), each.std() / np.sqrt(trials), *case[name]) for name, each in measures.items()]
