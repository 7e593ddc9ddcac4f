"""The model of summed triangular hazards against direct integration over its three parameters."""

import numpy as np
import pytest
from scipy.stats import beta, gamma

from tests.dose.designs import Analysed, document_of, person

COURSE = np.array([0, 1, 2, 7, 8, 9])


def planned(courses):
    return (14 * np.arange(courses)[:, None] + COURSE).ravel()


# The courses, the days followed, the event, and the days of administration if they differ from the plan.
PEOPLE = [(1, 100, 0, None), (2, 100, 0, None), (2, 19, 1, None), (3, 60, 0, None), (3, 41, 1, [0, 1, 2, 20, 21, 35])]
PEOPLE += [(4, 12, 0, None), (3, 100, 0, [0, 3, 4])]


def integrated(people):
    """Each schedule's mean risk by day 100, and the probability that it is above 0.2."""

    def grid(law, points):
        return law.ppf((np.arange(points) + 0.5) / points)

    duration = (4 + 46 * grid(beta(3.5, 8), 60))[:, None, None]
    peak = duration * grid(beta(1.5, 12), 40)[:, None]
    height = (np.arange(500) + 0.5) * 0.016 / 500

    def hazard(lags):
        return sum(np.maximum(np.minimum(lag / peak, (duration - lag) / (duration - peak)), 0) for lag in lags)

    def area(lags):
        rise = sum(np.minimum(lag, peak) ** 2 / peak for lag in lags if lag > 0)
        fall = sum(duration - peak - (duration - np.clip(lag, peak, duration)) ** 2 / (duration - peak) for lag in lags)
        return (rise + fall) / 2

    weights = gamma(1, scale=1 / 700).pdf(height)
    for courses, days, event, given in people:
        lags = days - (planned(courses) if given is None else np.array(given))
        weights = weights * np.exp(-height * area(lags)) * (height * hazard(lags)) ** event
    risks = [1 - np.exp(-height * area(100 - planned(courses))) for courses in range(1, 7)]
    weights /= weights.sum()
    return [(weights * risk).sum() for risk in risks], [(weights * (risk > 0.2)).sum() for risk in risks]


def analysed(people):
    document = document_of("tolerated-schedule")
    document["quantities"]["p_high"] = {"kind": "exceeds", "model": "hazards", "value": 0.2}
    return Analysed(
        document,
        [
            person(
                f"{courses}_course{'s' * (courses > 1)}",
                toxicity={"days": days, "event": event},
                **({"given_on": given} if given else {}),
            )
            for courses, days, event, given in people
        ],
    )


def test_risks_agree_with_direct_integration_on_the_actual_days():
    found, (means, tails) = analysed(PEOPLE), integrated(PEOPLE)
    assert found("risk") == pytest.approx(means, abs=5e-4)
    assert found("p_high") == pytest.approx(tails, abs=1e-3)
    as_planned = analysed([(*each[:3], None) for each in PEOPLE])
    assert found("risk")[2] - as_planned("risk")[2] > 0.02
