"""What one trial's informative priors are worth, and how well they agree with its data."""

from collections.abc import Iterator, Mapping

import numpy as np

from app.design.document import Design
from app.engine.results import Row
from app.stats.evidence import Evidence
from app.stats.models.conjugate import Conjugate
from app.stats.models.regression.effects import Effect
from app.stats.models.regression.mixture import estimated_effect
from app.stats.models.regression.model import Regression
from app.stats.models.risk_ratio import RiskRatio
from app.stats.posterior import SIMULATED, Effort
from app.stats.priors.forms import Flat, Prior, flattened
from app.stats.priors.worth import summary


def prior_rows(design: Design, evidence: Evidence) -> Row:
    """`priors` has a row for each informative prior, and `posteriors` each conjugate arm's, as a design writes one."""
    priors: list[Row] = []
    posteriors: list[Row] = []
    for name, model in design.models.items():
        if isinstance(model, Conjugate):
            for arm, row, posterior in _arms(model, evidence):
                priors += [{"model": name, "arm": arm} | row] if row else []
                posteriors += [{"model": name, "arm": arm, "prior": posterior.document}] if posterior else []
        elif isinstance(model, Regression | RiskRatio):
            priors += [{"model": name} | row for row in _effects(name, model, evidence)]
    return {"priors": priors, "posteriors": posteriors}


def _arms(model: Conjugate, evidence: Evidence) -> Iterator[tuple[str, Row | None, Flat | None]]:
    cut = evidence.cut
    endpoint, origin = cut.endpoints[model.endpoint], float(cut.origin(model.endpoint)[0])
    for arm, totals in zip(cut.layout.arms, cut.pool(cut.totals(model.endpoint))[:, 0, 0].T, strict=True):
        prior, row = flattened(model.prior_for(endpoint, arm)), None
        after = prior.updated(totals, origin) if totals[0] else None
        after = after if after and np.isfinite(after.parameters).all() else None
        if borrowed := prior.evidence:
            row = _row(endpoint.parameter, prior, after, borrowed.predictive_below(totals, origin) if after else None)
        yield arm, row, after


def _effects(name: str, model: Regression | RiskRatio, evidence: Evidence) -> Iterator[Row]:
    """Each prior is set against an estimate that does without it, taken as normal."""
    priors: Mapping[str, Prior] = model.effect_priors or {}
    if priors and isinstance(model, Regression):
        effort = Effort(SIMULATED, evidence.effort.seeds)
        vague = model.fit_with(tuple(Effect(arms=(arm,)) for arm in priors), name, evidence.cut, effort)
    for arm, stated in priors.items():
        prior = flattened(stated)
        found = model.estimated_effect(evidence.cut) if isinstance(model, RiskRatio) else estimated_effect(vague, arm)
        if found is None:
            yield {"arm": arm} | _row("effect", prior, None, None)
            continue
        estimate, error, outcomes = found
        below = (prior.evidence or prior).estimate_below(estimate, error)
        yield {"arm": arm} | _row("effect", prior, prior.given_estimate(estimate, error), below, error * outcomes**0.5)


def _row(parameter: str, prior: Flat, after: Flat | None, below: float | None, unit_sd: float | None = None) -> Row:
    """`conflict` is the two-sided tail probability of the data under the informative components (Box, 1980)."""
    weights = [None if each is None else float(each.weights @ np.array(each.borrowed)) for each in (prior, after)]
    return {
        "parameter": parameter,
        **summary(prior, unit_sd),
        "prior_weight": weights[0],
        "posterior_weight": weights[1],
        "conflict": None if below is None else max(2 * min(below, 1 - below), 0.0),
    }
