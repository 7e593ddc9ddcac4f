"""A regression on imputed outcomes: one fit to their means, widened by the variance between imputations."""

from dataclasses import replace

import numpy as np

from app.stats.cut import Doubt
from app.stats.imputation.gaps import Gaps
from app.stats.models.regression.trial import Trial


def imputations(precision: float) -> int:
    """So many keep the error that their variance leaves in a probability to about half the precision."""
    return int(0.025 / precision**2)


def with_imputed(trial: Trial, gaps: Gaps) -> Trial:
    count, people = imputations(trial.precision), trial.people
    plain = gaps.imputer.law(np.random.default_rng([*trial.seed, 1]), count)
    law = gaps.adjusted(plain)
    mean = law.mean.mean(0)
    observed, value, variance = people.observed.copy(), people.value.copy(), np.zeros(len(people.day))
    observed[gaps.who], variance[gaps.who] = True, law.variance.mean(0)
    # The mean before any delta is known exactly, so the draws need only say what the delta adds.
    value[gaps.who] = gaps.imputer.expected() + mean - plain.mean.mean(0)
    if law.sd is None:
        value = value.clip(0, 1)
    doubt = Doubt(variance, gaps.who, (law.mean - mean).T / np.sqrt(count - 1))
    return replace(trial, people=people._replace(observed=observed, value=value, doubt=doubt), fits={}, _views={})
