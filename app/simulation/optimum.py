"""How close a two-armed design comes to the best that is possible for a horizon of patients.

The arms' true rates are drawn from the priors. Patients beyond the trial get the arm with the higher posterior mean.
"""

import numpy as np

from app.design import Design
from app.errors import InputError, Problem
from app.simulation.checks import parse_scenarios
from app.simulation.runner import play
from app.simulation.streams import Streams
from app.simulation.summary import Row
from app.stats.arrays import Floats
from app.stats.bandit import MAX_PARTICIPANTS, Beta, perfect_information, solve

BATCH = 1000


def closeness(
    design: Design, priors: tuple[Beta, Beta], horizon: int, per_day: float, trials: int, seed: int
) -> list[Row]:
    """Rates of good outcomes among the horizon. The priors are of the rate of good outcomes."""
    size, endpoint = design.max_participants, design.endpoints[design.primary_endpoint]
    if len(design.arms) != 2 or endpoint.type != "binary" or design.analysed_endpoints != [design.primary_endpoint]:
        raise InputError("the optimum is known for two arms and one binary endpoint")
    if horizon < size:
        raise InputError(Problem(f"the horizon includes the trial's {size} participants", "horizon"))
    truth = {
        arm: {"beta": list(prior[:: endpoint.sign])} for arm, prior in zip(design.layout.arms, priors, strict=True)
    }
    raw = {"accrual": {"per_day": per_day}, "scenarios": {"priors": {"truth": {design.primary_endpoint: truth}}}}
    scenario = parse_scenarios(raw, design).complete("priors")
    good, bad = np.array(priors).T

    def regret(numbers: range) -> Floats:
        cohort = play(design, scenario, Streams(seed, numbers)).cohort
        main, rates = cohort.data.main, cohort.truth.tables[design.primary_endpoint][:, 0]
        window, values = (np.arange(len(numbers)), slice(0, size)), cohort.data.outcomes[design.primary_endpoint].value
        treated, wins = main.add_up(window, np.arange(size) < main.assigned[:, None], [values]).sum(2)
        rates, wins = (rates, wins) if endpoint.sign > 0 else (1 - rates, treated - wins)
        treated[window[0], ((good + wins) / (good + bad + treated)).argmax(1)] += horizon - main.assigned
        return np.asarray(rates.max(1) - (treated * rates).sum(1) / horizon)

    # Measuring the shortfall from the better arm leaves out most of the noise that the drawn rates bring.
    lost = np.concatenate([regret(range(at, min(at + BATCH, trials))) for at in range(0, trials, BATCH)])
    perfect, blind = perfect_information(priors), float((good / (good + bad)).max())
    found = [("no trial", blind, 0.0), ("this design", perfect - lost.mean(), lost.std() / np.sqrt(trials))]
    if size <= MAX_PARTICIPANTS:
        found.append(("optimal", solve(priors, (1.0,) * size, horizon - size, 1.0).successes / horizon, 0.0))
    return [
        {"policy": name, "rate": float(rate), "error": float(error), "patients_lost": float(perfect - rate) * horizon}
        | {"share_of_evpi": float(rate - blind) / max(perfect - blind, 1e-12)}
        for name, rate, error in [*found, ("perfect information", perfect, 0.0)]
    ]
