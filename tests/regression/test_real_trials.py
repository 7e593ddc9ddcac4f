"""Three public trials, against fits by PyMC that tests/reference/regression_real_trials.py recorded."""

import csv
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

from app.stats.regression.likelihoods.normal import Normal
from app.stats.regression.model import Model
from app.stats.regression.sampler import Sampler
from app.stats.regression.terms import HalfNormal, exchangeable, independent
from tests.regression.trials import Analysed, assert_agrees, design_of, factorial, person
from tests.samples import samples  # noqa: F401

FITS = json.loads((Path(__file__).parents[1] / "reference/regression_real_trials.json").read_text())["fits"]


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def assert_quantiles(trial, name, quantile):
    for each in FITS[trial]["quantiles"][name]:
        found = quantile(each["share"])
        assert found[1] < 5 * each["error"]
        assert_agrees(found, each["value"], each["error"])


def of_arm(estimate, arm):
    return estimate.value[0, 0, arm], estimate.error[0, 0, arm]


def effect(analysed, scale, arm):
    return lambda share: of_arm(analysed.posterior.contrast_quantile(analysed.control, scale, share), arm)


def test_streptomycin_for_tuberculosis(samples):  # noqa: F811
    people = [
        person("control" if row["arm"] == "Control" else "drug", row["rad_num"], condition=row["baseline_condition"][0])
        for row in rows_of(samples / "trials/strep_tb.csv")
    ]
    endpoint = {"type": "ordinal", "levels": list("123456"), "better": "higher"}
    design = design_of({"terms": ["arm", "condition"]}, endpoint, factors={"condition": list("123")})
    analysed = Analysed(design, people, 0.002)
    assert_quantiles("strep_tb", "odds_ratio", effect(analysed, "odds_ratio", 1))
    assert_quantiles("strep_tb", "score_difference", effect(analysed, "difference", 1))
    assert_quantiles("strep_tb", "control_score", lambda share: of_arm(analysed.posterior.quantile(share), 0))
    assert not analysed.effort.failures


def test_time_to_a_skin_event_in_the_cdisc_pilot(samples):  # noqa: F811
    header, *rows = map(json.loads, (samples / "cdisc/adtte.ndjson").read_text().splitlines())
    rows = [dict(zip([each["name"] for each in header["columns"]], row, strict=True)) for row in rows]
    arms = {0: "control", 54: "low", 81: "high"}
    people = [
        person(
            arms[row["TRTAN"]], {"days": row["AVAL"], "event": 1 - row["CNSR"]}, site=int(row["SITEID"]), age=row["AGE"]
        )
        for row in rows
    ]
    terms = ["arm", {"of": "interval", "sd": 1}, {"of": "age", "sd": 0.1}, {"of": "site", "sd": {"half_normal": 0.5}}]

    def analysed(**more):
        model = {"prior": {"mean": -5, "sd": 2}, "intervals": [20, 40, 80], "terms": terms, **more}
        endpoint = {"type": "time_to_event", "better": "lower", "due_days": 365}
        design = design_of(model, endpoint, arms.values(), factors={"age": {"min": 0, "max": 120}})
        return Analysed(design, people, 0.003)

    hazards, risks = analysed(), analysed(at_day=60)
    assert_quantiles("adtte", "low_ratio", effect(hazards, "ratio", 1))
    assert_quantiles("adtte", "high_ratio", effect(hazards, "ratio", 2))
    assert_quantiles("adtte", "high_risk_difference", effect(risks, "difference", 2))
    assert_quantiles("adtte", "placebo_risk", lambda share: of_arm(risks.posterior.quantile(share), 0))
    assert not hazards.effort.failures | risks.effort.failures


def test_repeated_scores_in_cervical_dystonia(samples):  # noqa: F811
    """A row is a visit, so this uses the engine itself: a design's regression has one outcome a participant."""
    rows = [row for row in rows_of(samples / "trials/cdystonia.csv") if row["twstrs"]]
    week, site, number, treat, score = (
        np.array([float(row[name]) for row in rows]) for name in ("week", "site", "id", "treat", "twstrs")
    )

    def dummies(values):
        return (values[:, None] == np.unique(values)).astype(float)

    blocks = [np.zeros((len(rows), 1)), dummies(week - 100 * treat), dummies(site), dummies(1000 * site + number)]
    terms = [
        independent(1, 1, np.log(10)),
        independent(18, 20, 45),
        exchangeable(9, HalfNormal(10)),
        exchangeable(blocks[3].shape[1], HalfNormal(20)),
    ]
    likelihood = Normal(np.hstack(blocks), score, np.ones(len(rows)), np.zeros(len(rows)), 0)
    sampler = Sampler(Model(terms, likelihood), np.random.default_rng(1), 0.003, np.arange(19))

    def gain(arm, x):
        """At week 4, over placebo."""
        return (x[1 + 6 * arm] - x[3 + 6 * arm]) - (x[1] - x[3])

    statistics = {"low_gain": partial(gain, 1), "high_gain": partial(gain, 2), "residual_sd": lambda x: np.exp(x[0])}
    for name, statistic in statistics.items():
        assert_quantiles("cdystonia", name, partial(sampler.quantile, statistic))
    assert not sampler.diagnostics.failures
    assert sampler.diagnostics.measures["efficiency"] > 0.7


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ([], [(-0.0462985, 0.0497347), (-0.0357211, 0.0497314)]),
        (["age", "consciousness"], [(-0.0546494, 0.0530284), (-0.0436400, 0.0530251)]),
        (
            [{"regimen": ["aspirin", "heparin"]}],
            [(-0.0019830, 0.0698124), (0.0084176, 0.0696759), (-0.0899826, 0.0994995)],
        ),
    ],
)
def test_aspirin_by_heparin_in_the_international_stroke_trial(samples, terms, expected):  # noqa: F811
    """Log odds ratios of death by day 14, and their standard errors, from glm(binomial) in R 4.2.2."""
    people = [
        person(
            "aspirin" if row["RXASP"] == "Y" else "no_aspirin",
            int(row["ID14"]),
            age=float(row["AGE"]),
            consciousness=row["RCONSC"],
        )._replace(others=("no_heparin" if row["RXHEP"] == "N" else "heparin",))
        for row in rows_of(samples / "trials/ist.csv")
    ]
    design = design_of(
        {"terms": terms},
        {"type": "binary", "better": "lower"},
        factorial(antiplatelet=("no_aspirin", "aspirin"), anticoagulant=("no_heparin", "heparin")),
        factors={"age": {"min": 0, "max": 120}, "consciousness": list("FDU")},
        quantities={"p": {"kind": "benefit", "model": "m"}},
    )
    analysed = Analysed(design, people, 0.004)
    forecast = analysed.posterior.forecast(0, 4000, np.random.default_rng(1))
    fit = forecast.view.fit
    one = {name: values[:1].repeat(4) for name, values in fit.variables.rows.items()}
    neither, aspirin, heparin, both = fit.predictors(
        fit.variables.given(one, np.array([[0, 2], [1, 2], [0, 3], [1, 3]])), forecast.x
    )[0]
    effects = [aspirin - neither, heparin - neither, both - aspirin - heparin + neither]
    for draws, (estimate, error) in zip(effects, expected, strict=False):
        assert (draws.mean(), draws.std()) == pytest.approx((estimate, error), abs=0.06 * error)
    if len(expected) == 2:
        assert analysed.quantity("p")[0][0, [1, 3]] == pytest.approx(
            [ndtr(-mean / sd) for mean, sd in expected], abs=0.016
        )
    assert not analysed.effort.failures
