"""A model's posterior with its outcomes imputed."""

from dataclasses import replace

from app.stats.cut import Cut
from app.stats.exact.posterior import ExactPosterior
from app.stats.imputation.conjugate import ImputedPosterior
from app.stats.imputation.gaps import find_gaps
from app.stats.imputation.regression import with_imputed
from app.stats.models.base import BaseModel
from app.stats.models.regression.posterior import RegressionPosterior
from app.stats.posterior import Effort, Posterior


def fit(model: BaseModel, name: str, cut: Cut, effort: Effort) -> Posterior:
    posterior = model.fit(name, cut, effort)
    if model.impute is None:
        return posterior
    gaps = list(find_gaps(model.impute, model.endpoint, cut))
    if isinstance(posterior, ExactPosterior):
        return ImputedPosterior.of(name, posterior, gaps)
    assert isinstance(posterior, RegressionPosterior)
    trials = [with_imputed(trial, each) if each else trial for trial, each in zip(posterior.trials, gaps, strict=True)]
    return replace(posterior, trials=trials)
