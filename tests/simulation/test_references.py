"""Operating characteristics against adaptr, and against exact enumeration."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import betaln
from scipy.stats import binom

from app.design.rules import VERDICTS
from app.engine.state import DROPPED, Ending
from app.simulation.runner import play
from app.simulation.streams import Streams
from tests.simulation.worlds import SUCCESS, Rows, assert_near, document, example, world

ADAPTR = json.loads((Path(__file__).parents[1] / "reference" / "adaptr.json").read_text())
TRIALS = 3000


def agree(ours, theirs, trials):
    """A share that the peer never saw has no error of its own, so it gets the error of ours at its number of trials."""
    mean, error = theirs
    assert_near({"value": ours.mean(), "error": ours.std() / TRIALS**0.5}, mean, error or ours.std() / trials**0.5)


def run(name, scenario, case):
    design, scenarios = example(name)
    played, peer = play(design, scenarios.complete(scenario), Streams(1, range(TRIALS))), ADAPTR[case]
    data = played.cohort.data
    agree(data.main.assigned, peer["participants"], peer["trials"])
    present = np.arange(design.max_participants) < data.main.assigned[:, None]
    agree((data.outcomes["failure"].value * present).sum(1), peer["events"], peer["trials"])
    for index, arm in enumerate(design.layout.arms):
        agree(((data.main.arm == index) & present).sum(1), peer["participants_by_arm"][arm], peer["trials"])
    return design.layout.arms, played, peer


@pytest.mark.parametrize(("scenario", "case"), [("no_difference", "adaptr_a_null"), ("d_is_best", "adaptr_a_alt")])
def test_the_best_of_four_agrees_with_adaptr(scenario, case):
    arms, played, peer = run("best-of-four", scenario, case)
    won = played.state.verdicts[:, 0] == VERDICTS.index("success")
    agree(won.any(1), peer["status"]["superiority"], peer["trials"])
    for index, arm in enumerate(arms):
        agree(won[:, index], peer["superior"][arm], peer["trials"])
        # When one arm wins, all others are inferior at the same look.
        agree(played.state.status[:, 0, index] == DROPPED, peer["inferior"][arm], peer["trials"])


@pytest.mark.parametrize(("scenario", "case"), [("no_difference", "adaptr_b_null"), ("c_is_better", "adaptr_b_alt")])
def test_a_shared_control_with_a_lag_agrees_with_adaptr(scenario, case):
    arms, played, peer = run("shared-control", scenario, case)
    state = played.state
    dropped = state.status[:, 0] == DROPPED
    alone, replaced = (~dropped).sum(1) == 1, state.control != 0
    agree(~alone, peer["status"]["max"], peer["trials"])
    agree(alone & replaced, peer["status"]["superiority"], peer["trials"])
    # adaptr relabels an arm that is inferior to the first control as futile or equivalent, so those count together.
    stopped = np.array([peer["status"]["futility"], peer["status"]["equivalence"]])
    agree(alone & ~replaced, (stopped[:, 0].sum(), stopped[0, 1]), peer["trials"])
    assert (state.ending[alone] != Ending.RUNNING).all()
    for index, arm in enumerate(arms):
        agree(alone & replaced & (state.control == index), peer["superior"][arm], peer["trials"])
        share = sum(peer[label][arm][0] for label in ("inferior", "futile", "equivalent"))
        agree(dropped[:, index], (share, (share * (1 - share) / peer["trials"]) ** 0.5), peer["trials"])


def benefit(size, events, usual):
    """Pr(the drug's rate is lower) under uniform priors, by the finite sum for whole shapes."""
    a, b, c, d = 1 + events, 1 + size - events, 1 + usual, 1 + size - usual
    steps = np.arange(c)
    return np.exp(betaln(a + steps, b + d) - np.log(d + steps) - betaln(1 + steps, d) - betaln(a, b)).sum()


def enumerated(usual, drug, futility):
    """Looks after 10, 20 and 30 in each arm: the chance of success at each, and the mean size."""
    running, successes, size = np.ones((1, 1)), [], 0.0
    for each in (10, 20, 30):
        size += 20 * running.sum()
        step = [binom.pmf(np.arange(each + 1)[:, None] - np.arange(len(running)), 10, rate) for rate in (drug, usual)]
        running = step[0] @ running @ step[1].T
        chance = np.array([[benefit(each, one, other) for other in range(each + 1)] for one in range(each + 1)])
        successes.append(running[chance > 0.975].sum())
        running = running * (chance <= 0.975) * (chance >= futility)
    return successes, size


@pytest.mark.parametrize("drug", [0.5, 0.25])
def test_a_two_arm_sequential_design_agrees_with_enumeration(drug):
    futile = {"name": "futile", "when": "p_benefit < 0.35", "then": "stop_trial", "verdict": "futility"}
    design = document(
        allocation={"kind": "blocks", "sizes": [2]},
        looks={"count": "outcomes", "at": [20, 40]},
        max_participants=60,
        rules=[SUCCESS, futile],
    )
    rows = Rows(design, world(0.5, drug), trials=40_000)
    successes, size = enumerated(0.5, drug, 0.35)
    assert_near(rows("success"), sum(successes))
    assert_near(rows("participants"), size)
    for look, chance in enumerate(successes, 1):
        assert_near(rows("success_by_look", look=look), chance)
    if drug == 0.5:  # Futility does not bind, so type I error is that of the design without it.
        assert_near(rows("type_i_error"), sum(enumerated(0.5, drug, 0)[0]))
    else:
        assert rows("power")["value"] == rows("success")["value"]
