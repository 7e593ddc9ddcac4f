"""False success of an idle arm beside one for the severely ill only: python -m benchmarks.case_mix."""

from app.design import parse_design
from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams

ADAPTIVE = {"kind": "adaptive", "weight": "sqrt(best)", "floor": 0.1}
POPULATIONS = {"mild": "severity == 'mild'", "severe": "severity == 'severe'"}
WORLD = {"truth": {"y": {"c": 0.5, "a": 0.5, "b": 0.35}}, "effects": [{"when": POPULATIONS["mild"], "value": 0.1}]}
CASES = {
    "fixed, restricted": ({"kind": "fixed"}, POPULATIONS["severe"], {}),
    "adaptive, for everybody": (ADAPTIVE, None, {}),
    "adaptive, restricted, pooled": (ADAPTIVE, POPULATIONS["severe"], {}),
    "adaptive, restricted, by population": (ADAPTIVE, POPULATIONS["severe"], POPULATIONS),
}


def false_success(allocation, eligible, populations):
    where = {"populations": list(populations) or ["all"]}
    success = {"then": "stop_trial", "verdict": "success", "arms": ["a"]}
    design = parse_design(
        {
            "format": 1,
            "title": "Case mix",
            "blinding": "open",
            "review": "none",
            "factors": {"severity": list(POPULATIONS)},
            "populations": populations,
            "arms": [{"id": "c", "control": True}, {"id": "a"}, {"id": "b", "eligible": eligible}],
            "endpoints": {"y": {"type": "binary", "better": "lower"}},
            "models": {"m": {"kind": "conjugate", "endpoint": "y", "time": "ignored"}},
            "quantities": {kind: {"kind": kind, "model": "m"} for kind in ("best", "benefit")},
            "allocation": allocation,
            "looks": {"count": "outcomes", "first": 200, "every": 100},
            "max_participants": 2000,
            "rules": [
                {"name": "inferior", "when": "benefit < 0.01", "then": "drop_arm"} | where,
                {"name": "superior", "when": "benefit > 0.995"} | success | where,
            ],
        }
    )
    scenario = parse_scenarios({"accrual": {"per_day": 5}, "scenarios": {"s": WORLD}}, design).complete("s")
    rates = (play(design, scenario, Streams(1, range(2000))).fired[1, :, :, 1] > 0).mean(0)
    return {name: f"{rates[design.layout.populations.index(name)]:.1%}" for name in where["populations"]}


if __name__ == "__main__":
    for name, case in CASES.items():
        print(name, false_success(*case))
