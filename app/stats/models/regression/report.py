"""What an analysis records about a regression: how it was computed, and how well it fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from app.stats.factors import SITE
from app.stats.layout import NO_ARM
from app.stats.models.regression.effects import ARM, INTERVAL, TIME
from app.stats.models.regression.families import HazardFamily
from app.stats.models.regression.fit import Fit
from app.stats.models.regression.trial import Trial
from app.stats.regression.checks import predictive_check

REPLICATES = 400


def report(trial: Trial) -> dict[str, Any]:
    """Each fit that the quantities have needed, and predictive checks of the one with the most outcomes."""
    fits = sorted(filter(None, trial.fits.values()), key=lambda fit: -fit.included.sum())
    return {
        "method": "regression",
        "standard_error": trial.precision,
        "fits": [_sampling(fit) for fit in fits],
        **({"regimens": _regimens(trial)} if trial.regimens else {}),
        "checks": _checks(trial, fits[0]) if fits and not fits[0].sampler.diagnostics.failures else [],
    }


def _regimens(trial: Trial) -> list[dict[str, Any]]:
    """Where domains interact, each combination's probability of being the best, before any rule acted."""
    layout = trial.layout
    return [
        {
            "population": layout.populations[population],
            "arms": [layout.arms[arm] for arm in arms if arm != NO_ARM],
            "best": float(value),
            "error": float(error),
        }
        for (population, _), found in trial.regimens.items()
        for arms, value, error in zip(*found, strict=True)
    ]


def _sampling(fit: Fit) -> dict[str, Any]:
    found = fit.sampler.diagnostics
    return {
        "outcomes": int(fit.included.sum()),
        "coefficients": fit.columns.starts[-1],
        "time_buckets": fit.variables.levels.get(TIME),
        "sampler": found.method,
        "draws": found.draws,
        **{name: value if np.isfinite(value) else None for name, value in found.measures.items()},
        "failures": list(found.failures),
    }


def _labels(trial: Trial, name: str) -> Sequence[str]:
    if name == TIME:
        return [f"{back} buckets back" for back in range(trial.variables.levels[TIME])]
    return trial.layout.arms if name == ARM else trial.layout.levels(name)


def _checks(trial: Trial, fit: Fit) -> list[dict[str, Any]]:
    """Totals in each arm at each level of each variable, where a term that the model lacks would show."""
    variables = fit.variables
    rows = {name: fit.cells[name] for name in variables.levels if name not in (SITE, *variables.strata)}
    labels = {name: _labels(trial, ARM if name in variables.arms else name) for name in rows}
    if isinstance(family := fit.family, HazardFamily):
        rows = {name: np.tile(each, family.layers) for name, each in rows.items()}
        rows[INTERVAL] = np.arange(family.layers).repeat(len(fit.cells[ARM]))
        labels[INTERVAL] = [f"from day {day:g}" for day in (0, *family.cuts)]
    arms, count = trial.layout.arms, len(rows[ARM])
    if not count:
        return []
    groups: list[dict[str, str | None]] = []
    group_of, row_of = [], []
    for index, own in enumerate(variables.arms):
        for name in (name for name in rows if name not in variables.arms[:index]):
            counted = np.flatnonzero((rows[own] != NO_ARM) & (rows[name] != NO_ARM))
            codes, group = np.unique((rows[name] * len(arms) + rows[own])[counted], return_inverse=True)
            group_of.append(len(groups) + group)
            row_of.append(counted)
            by = ARM if name in variables.arms else name
            for level, arm in zip(*np.divmod(codes, len(arms)), strict=True):
                groups.append({"arm": arms[arm], "by": by, "level": labels[name][level]})
    at = np.concatenate(group_of), np.concatenate(row_of)
    members = csr_array((np.ones(len(at[0])), at), (len(groups), count))
    rng = np.random.default_rng(trial.seed)
    check = vars(predictive_check(fit.likelihood, fit.sampler.sample(REPLICATES, rng), members, rng))
    return [
        {**group, "total": feature, **{name: float(values[row, column]) for name, values in check.items()}}
        for row, group in enumerate(groups)
        for column, feature in enumerate(family.features)
    ]
