"""Each way to a predictive probability, against brute force."""

import numpy as np
import pytest
from scipy import stats

from app.engine.records import Participant, Report
from app.engine.state import State
from app.errors import InputError
from app.simulation.runner import play
from app.simulation.streams import Streams
from app.stats.evidence import Evidence
from app.stats.models.regression.signatures import Signatures
from app.stats.posterior import SIMULATED, Effort
from tests.engine.trials import BY_SEVERITY, MILD, SEVERE, SEVERITY, rated, valued, waiting
from tests.prediction.cases import (
    CONTINUOUS,
    SURVIVAL,
    assert_agrees,
    computed,
    followed,
    lower_rate,
    predictive,
    two_arms,
)
from tests.simulation.worlds import example

REFERENCE = {"prior": "reference"}
REGRESSION = {"kind": "regression"}


def chi_squared(ones, sizes):
    pooled = np.clip((ones[0] + ones[1]) / sum(sizes), 1e-9, 1 - 1e-9)
    return (ones[1] / sizes[1] - ones[0] / sizes[0]) / np.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", ["now", "max", 70, {"new_trial": 41}], ids=str)
def test_a_binary_outcome_by_enumeration(seed, size):
    rng = np.random.default_rng(seed)
    seen, pending = np.array([22, 18]), np.array([8, 12])
    ones = rng.binomial(seen, [0.25, 0.5]) * (seed > 0, 1)
    people = rated(a=(ones[0], 22), c=(ones[1], 18)) + waiting("a", 8) + waiting("c", 12)
    quantities = {
        "bayes": predictive(size),
        "either": predictive(size, above=0.9, either_way=True),
        "score": predictive(size, test="proportions"),
    }
    found = computed(two_arms(quantities, max_participants=90), people)
    fresh = isinstance(size, dict)
    coming = np.array([21, 20]) if fresh else pending + {"now": 0, "max": 15, 70: 5}[size]
    more = np.ogrid[: coming[0] + 1, : coming[1] + 1]
    a, c = map(stats.betabinom.pmf, more, coming, ones + 1, seen - ones + 1)
    final = [each + old * (not fresh) for each, old in zip(more, ones, strict=True)], coming + seen * (not fresh)
    wins = {
        "bayes": lower_rate(*final) > 0.975,
        "either": abs(lower_rate(*final) - 0.5) > 0.4,
        "score": chi_squared(*final) > stats.norm.isf(0.025),
    }
    for name, won in wins.items():
        assert found[name][0] == pytest.approx((a * c * won).sum(), abs=1e-9), name


def test_a_missing_outcome_is_neither_a_failure_nor_still_to_come():
    design = two_arms({"p": predictive("now")}, {"due_days": 10})
    people = rated(a=(3, 20), c=(9, 20)) + waiting("a", 10, day=50) + waiting("c", 10, day=50)
    missing = valued("a", [None] * 9, day=50) + waiting("a", 9)
    assert computed(design, people + missing, 55) == computed(design, people, 55)
    assert computed(design, people + waiting("a", 9, day=50), 55) != computed(design, people, 55)


def test_enrichment_gives_a_population_all_who_are_to_come():
    quantities = {"mixed": predictive("max"), "enriched": predictive("max", enriched=True)}
    design = two_arms(quantities, factors=SEVERITY, populations=BY_SEVERITY, max_participants=200)
    found = computed(design, rated(MILD, a=(9, 30), c=(9, 30)) + rated(SEVERE, a=(3, 10), c=(5, 10)), population=2)
    alone = two_arms({"mixed": predictive(50), "enriched": predictive(140)})
    assert found == computed(alone, rated(a=(3, 10), c=(5, 10)))


def normal_futures(values, rng, more, draws=20_000):
    """Under the reference prior."""
    sd = values.std(ddof=1) * np.sqrt((len(values) - 1) / rng.chisquare(len(values) - 1, (draws, 1)))
    new = rng.normal(rng.normal(values.mean(), sd / len(values) ** 0.5), sd, (draws, more))
    return np.hstack([np.tile(values, (draws, 1)), new])


def test_a_t_test():
    rng = np.random.default_rng(3)
    a, c = rng.normal(100.9, 2, 14), rng.normal(100, 1, 10)
    design = two_arms({"p": predictive(64, test="t")}, CONTINUOUS, REFERENCE)
    test = stats.ttest_ind(*(normal_futures(each, rng, 20) for each in (a, c)), axis=1, equal_var=False)
    assert_agrees(computed(design, valued("a", a) + valued("c", c))["p"], (test.pvalue < 0.05) & (test.statistic > 0))


def test_a_count():
    rng, exposure = np.random.default_rng(4), 2.0
    people = [
        each
        for arm, count in (("a", 1), ("c", 2))
        for each in valued(arm, [{"count": count, "exposure": exposure}] * 6)
    ]
    design = two_arms({"p": predictive(40, draws=5000)}, {"type": "count"}, REFERENCE)
    a, c = (seen + 0.5 + rng.poisson(rng.gamma(seen + 0.5, 14 / 6, 20_000)) for seen in (6, 12))
    assert_agrees(computed(design, people)["p"], stats.beta.cdf(0.5, a, c) > 0.975)


def log_rank_z(days, events):
    """[draw], from [draw, arm, participant] with no tied events."""
    at_risk = (days[:, None, None] >= days[..., None, None]).sum(-1)
    share = at_risk[..., 0] / at_risk.sum(-1)
    excess = events[:, 0].sum(1) - (events * share).sum((1, 2))
    return excess / np.sqrt((events * share * (1 - share)).sum((1, 2)))


def test_a_time_to_event_is_followed_on_from_its_last_contact():
    rng, draws = np.random.default_rng(5), 6000
    event_day, contact = rng.exponential([[130], [55]], (2, 20)), rng.uniform(5, 80, (2, 20))
    days, events = np.minimum(event_day, contact), event_day < contact
    quantities = {
        "rank": predictive(60, test="log_rank", draws=20_000),
        "bayes": predictive(60, scale="ratio", draws=20_000),
    }
    people = followed("a", days[0], events[0]) + followed("c", days[1], events[1])
    found = computed(two_arms(quantities, SURVIVAL, {"prior": {"gamma": [1, 50]}}), people, 90)
    hazards = rng.gamma(1 + events.sum(1), 1 / (50 + days.sum(1)), (draws, 2))[..., None]
    days, events = (np.pad(each, ((0, 0), (0, 10))) for each in (days, events))
    ends = np.where(events, days, days + rng.exponential(1 / hazards, (draws, 2, 30)))
    days, events = np.minimum(ends, 100), ends < 100
    assert_agrees(found["rank"], log_rank_z(days, events) < stats.norm.ppf(0.025))
    (a, c), (own, other) = 1 + events.sum(2).T, 50 + days.sum(2).T
    assert_agrees(found["bayes"], stats.beta.cdf(own / (own + other), a, c) > 0.975)


def test_a_cumulative_incidence_with_whole_follow_up_is_the_binary_model():
    quantities = {"benefit": {"kind": "benefit", "margin": 0.05}, "p": predictive(100)}
    model = {"kind": "incidence", "at_day": 60, "hazard_prior": [1, 100]}
    people = followed("a", [10] * 4 + [70] * 16, [1] * 9 + [0] * 11) + followed(
        "c", [50] * 9 + [100] * 11, [1] * 9 + [0] * 11
    )
    binary = computed(two_arms(quantities), rated(a=(4, 20), c=(9, 20)))
    assert computed(two_arms(quantities, SURVIVAL, model), people, 200) == binary


def test_a_cumulative_incidence_imputes_those_followed_for_less():
    rng, draws = np.random.default_rng(6), 4000
    quantities = {"benefit": {"kind": "benefit"}, "p": predictive("now", above=0.9)}
    model = {"kind": "incidence", "at_day": 100, "intervals": [20], "hazard_prior": [0.5, 10]}
    people, ones = [], []
    for arm, early, late, free in (("a", 3, 2, 10), ("c", 5, 4, 6)):
        people += followed(arm, [5] * early + [50] * late + [100] * free + [10] * 15, np.arange(30) < early + late)
        first = rng.gamma(0.5 + early, 1 / (10 + 5 * early + 20 * (late + free) + 150), draws)
        second = rng.gamma(0.5 + late, 1 / (10 + 30 * late + 80 * free), draws)
        ones.append(early + late + rng.binomial(15, 1 - np.exp(-10 * first - 80 * second)))
    found = computed(two_arms(quantities, SURVIVAL, model), people, 101)
    final = lower_rate(np.ogrid[:31, :31], (30, 30))[ones[0], ones[1]]
    assert_agrees(found["benefit"], final)
    assert_agrees(found["p"], final > 0.9)


@pytest.mark.parametrize(
    "settings",
    [predictive(600, test="proportions"), predictive({"new_trial": 300}, test="proportions"), predictive(600)],
)
def test_a_regression_on_the_arm_alone_predicts_as_the_conjugate_model_does(settings):
    """The priors differ a little, and the posterior test is predicted by reweighting draws."""
    people = rated(a=(45, 150), c=(60, 150))
    exact = computed(two_arms({"p": settings}), people)["p"][0]
    assert computed(two_arms({"p": settings}, model=REGRESSION), people)["p"][0] == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize(
    "settings", [predictive(600, test="log_rank", draws=4000), predictive(600, scale="ratio", draws=4000)]
)
def test_so_does_one_of_a_time_to_event(settings):
    rng = np.random.default_rng(7)
    days = np.minimum(rng.exponential([[100], [88]], (2, 200)), 80)
    people = followed("a", days[0], days[0] < 80) + followed("c", days[1], days[1] < 80)
    plain, regression = (
        computed(two_arms({"p": settings}, SURVIVAL, REFERENCE | model), people, 90)["p"][0]
        for model in ({}, REGRESSION)
    )
    assert 0.1 < plain < 0.9
    assert regression == pytest.approx(plain, abs=0.04)


def test_signatures_together_are_what_each_is_alone(monkeypatch):
    design, scenarios = example("i-spy-2")
    cut = design.cut(play(design, scenarios.complete("no_effect"), Streams(1, range(1)), looks=3).cohort.data, 270)
    standing = State.initial(design).standing(design.layout)

    def estimates():
        evidence = Evidence(design.models, cut, Effort(SIMULATED, np.array([1])))
        assert evidence.posterior("primary").trials[0].people.doubt
        return np.stack([each.compute(evidence, standing) for each in design.quantities.values()], 1), evidence

    (together, error), evidence = estimates()
    assert Signatures.of(evidence.posterior("primary").trials[0], 0)
    monkeypatch.setattr(Signatures, "of", lambda *_: None)
    (alone, other_error), _ = estimates()
    assert (np.isnan(together) == np.isnan(alone)).all()
    assert np.nanmax(abs(together - alone) / np.hypot(error, other_error)) < 4


def test_a_regression_with_a_mixture_prior_predicts_between_its_components():
    def chance(prior):
        model = REGRESSION | {"effect_priors": {"a": prior}}
        design = two_arms({"p": predictive({"new_trial": 300}, test="proportions")}, model=model)
        return computed(design, rated(a=(12, 40), c=(16, 40)), precision=SIMULATED)["p"][0]

    hopeful, doubtful = ({"mean": mean, "sd": 0.2} for mean in (-0.8, 0))
    mixed = {"mixture": [{"weight": 0.5, "prior": each} for each in (hopeful, doubtful)]}
    assert chance(doubtful) + 0.2 < chance(mixed) < chance(hopeful) - 0.2


@pytest.mark.parametrize("model", [REFERENCE, REFERENCE | REGRESSION], ids=["conjugate", "regression"])
@pytest.mark.parametrize(
    ("endpoint", "value", "test"),
    [
        ({}, 0, "proportions"),
        (CONTINUOUS, 1.0, "t"),
        (SURVIVAL, {"days": 5, "event": 0}, "log_rank"),
        ({"type": "count"}, {"count": 0, "exposure": 1}, None),
    ],
)
def test_next_to_no_data_gives_a_probability_or_none(model, endpoint, value, test):
    quantities = {"bayes": predictive("max"), "now": predictive("now")}
    quantities |= {"test": predictive("max", test=test), "new": predictive({"new_trial": 9}, test=test)} if test else {}
    design = two_arms(quantities, endpoint, model, max_participants=30)
    one = Participant("a", {}, {"y": [Report(value)]})
    for people in ([], waiting("a", 1), [one], [one, one._replace(arm="c")]):
        for found, _ in computed(design, people, 10, SIMULATED).values():
            assert np.isnan(found) or 0 <= found <= 1


@pytest.mark.parametrize(
    ("settings", "model", "message"),
    [
        (predictive("soon"), {}, "expected now, max"),
        (predictive(500), {}, "at most 100 participants"),
        (predictive("max", alpha=0.05), {}, "no `alpha`"),
        (predictive("max", test="t"), {}, "endpoint of type continuous"),
        (predictive({"events": 9}), {}, "a count or a time to event"),
        (predictive("now", enriched=True), {}, "still to randomize"),
        (predictive({"new_trial": 50}), REGRESSION, "name a frequentist test"),
        ({"kind": "p_value", "test": "proportions"}, REGRESSION, "adjusts for nothing"),
    ],
)
def test_faults_are_named(settings, model, message):
    with pytest.raises(InputError, match=message):
        two_arms({"p": settings}, model=model, max_participants=100)
