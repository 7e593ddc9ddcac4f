"""Multi-source exchangeability and sequential platforms, against Kaizer, Hobbs and Koopmeiners (2018)."""

import numpy as np
import pytest

from app.simulation.runner import play
from app.simulation.streams import Streams
from app.simulation.traces import traced
from app.stats.models.mem import Mem
from tests.priors.cases import PEERS, agrees, analysed, benefit, modelled, one
from tests.simulation.worlds import example

CONSTRAINED = {"inclusion": 0.1, "empirical_bayes": True}


def borrowing(events, **settings):
    """Each source has 100 participants, and the first is the current one."""
    totals = np.array([[100] * len(events), events], float)
    return Mem(kind="mem", endpoint="y", **settings).borrow(totals[:, :1], totals[:, None, 1:])


@pytest.mark.parametrize(
    ("settings", "weights", "worth"),
    [({}, [0.0529, 0.3479, 0.1013, 0.4980], 146.5), (CONSTRAINED, [0.4855, 0.3548, 0.1033, 0.0564], 59.1)],
)
def test_the_published_weights(settings, weights, worth):
    found = borrowing([25, 25, 35, 75], **settings)
    assert found.posterior.weights[0, :4] == pytest.approx(weights, abs=5e-5)
    assert found.worth[0] == pytest.approx(worth, abs=0.05)


@pytest.mark.parametrize(
    ("name", "settings"), [("equal", {}), ("EB_0.1", CONSTRAINED), ("EB_0.5", CONSTRAINED | {"inclusion": 0.5})]
)
def test_the_weights_are_those_of_the_authors_code(name, settings):
    case = PEERS["kaizer_mem_weights"]
    found, expected = borrowing(case["inputs"]["events"], **settings), case["outputs"][name]
    order = np.array(case["outputs"]["models"])[:, 1:] @ [1, 2, 4]
    assert found.posterior.weights[0, order] == pytest.approx(expected["weights"], abs=1e-10)
    assert (found.posterior.mean()[0], found.worth[0]) == pytest.approx((expected["post_mean"], expected["esss"]))


def test_unconstrained_empirical_bayes_pools_the_likeliest_sources_and_a_burn_in_none():
    sources = [{"events": 40, "participants": 100}, {"events": 90, "participants": 100}]
    model, data = {"kind": "mem", "inclusion": 1, "empirical_bayes": True, "sources": sources}, {"drug": (8, 36)}
    pooled, alone = (benefit(analysed(modelled(), usual=own, **data)) for own in ((53, 135), (13, 35)))
    assert alone == pytest.approx(0.912127, abs=1e-6)  # PREVAIL II.
    for burn_in, expected in ((70, pooled), (71, alone)):
        assert benefit(analysed(modelled(burn_in=burn_in, **model), usual=(13, 35), **data)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("case", "name", "scenario"),
    [
        ("prevail_null", "prevail-ii", "no_effect"),
        ("prevail_drug3", "prevail-ii", "drug_3_works"),
        ("prevail_drift_null", "prevail-ii", "falling_mortality"),
        ("mem_eb10_null", "prevail-mem", "no_effect"),
        ("mem_eb10_drug3", "prevail-mem", "drug_3_works"),
    ],
)
def test_the_platforms_against_the_authors_25000_trials(case, name, scenario):
    """`python -m benchmarks.priors --calibrate 4` does this with more of ours."""
    (design, scenarios), peer, trials = example(name), PEERS[f"kaizer_{case}"], 500
    played = play(design, scenarios.complete(scenario), Streams(1, range(trials)))
    published, main = peer["published"], played.cohort.data.main
    adopted = (played.state.verdicts[:, 0, 1:] > 0).mean(0)
    for found, expected, error in zip(adopted, published["p_adopt"], published["mcse"], strict=True):
        assert agrees(found, (expected * (1 - expected) / trials) ** 0.5, expected, error)
    size = peer["outputs"]["sample_size"]
    assert agrees(main.assigned.mean(), size["mcse"] * (peer["n_sims"] / trials) ** 0.5, size["mean"], size["mcse"])
    later = main.counts(np.arange(trials))[:, 1:]
    newest = np.log2(main.offered(np.arange(trials))[:, 1:5]).astype(int)
    share = np.take_along_axis(later[:, :4], newest[..., None], -1).sum((1, 2)) / later.sum((1, 2))
    expected = peer["outputs"]["share_new_arm_segments_2_5"]
    assert agrees(share.mean(), share.std() / trials**0.5, expected["mean"], expected["mcse"])


def test_a_block_makes_up_for_what_the_control_borrows():
    design, scenarios = example("prevail-mem")
    played, looks = traced(design, scenarios.complete("no_effect"), 1, 0, looks=10)
    arm, died = played.cohort.data.main.arm[0], played.cohort.data.outcomes["death"].value[0]
    assert [look["participants"] for look in looks[6:]] == [200, 240, 260, 288]
    assert (arm[200:260] == 0).sum() == 30
    totals = np.array([[30, 100], [died[200:260][arm[200:260] == 0].sum(), died[:200][arm[:200] == 0].sum()]])
    share = (design.models["primary"].borrow(totals[:, :1], totals[:, None, 1:]).worth[0] / 140 + 1) / 2
    assert share > 0.52
    assert one(looks[8]["allocation"], arm="drug_2")["probability"] == pytest.approx(share)
    assert (arm[260:288] == 2).sum() == round(28 * share)


def test_comparisons_that_a_simulation_skips_change_no_trial():
    design, scenarios = example("prevail-mem")
    quick, watched = (
        play(design, scenarios.complete("drug_3_works"), Streams(2, range(12)), watch)
        for watch in (None, lambda *_: None)
    )
    assert (quick.cohort.data.main.arm == watched.cohort.data.main.arm).all()
    assert (quick.state.verdicts == watched.state.verdicts).all()
