"""How often the checks before a release hold a sound analysis: python -m benchmarks.holds [TRIALS]."""

import sys
from collections import Counter

from app.design import parse_design
from app.engine.assignment import offer
from app.engine.checks import release_checks
from app.engine.results import analysis_rows
from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams

ARMS = ("control", "a", "b")
BINARY = {"type": "binary", "better": "lower", "due_days": 28}
# The endpoint, the allocation, the outcomes between looks, and the truth. There are ten looks, and no early stop.
CASES = {
    "square root, floor 0.1, no effect": (BINARY, {"weight": "sqrt(best)", "floor": 0.1}, 100, (0.25, 0.25, 0.25)),
    "square root, floor 0.1, one effect": (BINARY, {"weight": "sqrt(best)", "floor": 0.1}, 100, (0.25, 0.25, 0.15)),
    "Thompson, no floor, no effect": (BINARY, {"weight": "best"}, 30, (0.25, 0.25, 0.25)),
    "Thompson, continuous, one effect": (BINARY | {"type": "continuous"}, {"weight": "best"}, 30, (0, 0, -0.3)),
}


def count_holds(endpoint, allocation, every, truth, trials):
    design = parse_design(
        {
            "format": 1,
            "title": "Holds",
            "blinding": "open",
            "review": "none",
            "arms": [{"id": arm, "control": arm == "control"} for arm in ARMS],
            "endpoints": {"y": endpoint},
            "models": {"m": {"kind": "conjugate", "endpoint": "y", "prior": "reference", "time": "ignored"}},
            "quantities": {"best": {"kind": "best", "model": "m"}},
            "allocation": {"kind": "adaptive"} | allocation,
            "looks": {"count": "outcomes", "every": every},
            "max_participants": 11 * every,
        }
    )
    behaviour = {"dropout": 0.1} | ({"sd": 1} if endpoint["type"] == "continuous" else {})
    world = {"truth": {"y": dict(zip(ARMS, truth, strict=True))}, "endpoints": {"y": behaviour}}
    scenario = parse_scenarios({"accrual": {"per_day": every / 60}, "scenarios": {"s": world}}, design).complete("s")
    counts, drawn, held = Counter(), [], set()

    def watch(analysis, cohort):
        table = dict(zip(ARMS, offer(design, analysis.proposal.before).probabilities[0, 0], strict=True))
        main = cohort.data.main
        drawn.extend((ARMS[arm], table) for arm in main.arm[0, len(drawn) : main.assigned[0]])
        checks = release_checks(design, analysis, analysis_rows(design, analysis), drawn)
        kinds = [each for each in checks if each not in ("summary", "holds") and any(r["hold"] for r in checks[each])]
        counts.update(["looks", *["held looks"] * bool(kinds), *kinds])
        held.update([trial] * bool(kinds))

    for trial in range(trials):
        drawn.clear()
        play(design, scenario, Streams(1, range(trial, trial + 1)), watch)
    return {"trials": trials, "held trials": len(held), **counts}


if __name__ == "__main__":
    for name, case in CASES.items():
        print(name, count_holds(*case, trials=int(sys.argv[1]) if sys.argv[1:] else 200), flush=True)
