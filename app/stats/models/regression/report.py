"""What an analysis records about a regression: how it was computed, and how well it fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from app.stats.factors import SITE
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
        "checks": _checks(trial, fits[0]) if fits and not fits[0].sampler.diagnostics.failures else [],
    }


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
    rows = {name: each for name, each in fit.cells.items() if name in fit.variables.levels and name != SITE}
    labels = {name: _labels(trial, name) for name in rows}
    if isinstance(family := fit.family, HazardFamily):
        rows = {name: np.tile(each, family.layers) for name, each in rows.items()}
        rows[INTERVAL] = np.arange(family.layers).repeat(len(fit.cells[ARM]))
        labels[INTERVAL] = [f"from day {day:g}" for day in (0, *family.cuts)]
    arms, count = trial.layout.arms, len(rows[ARM])
    if not count:
        return []
    groups: list[dict[str, str | None]] = []
    group_of = []
    for name, levels in rows.items():
        codes, group = np.unique(levels * len(arms) + rows[ARM], return_inverse=True)
        group_of.append(len(groups) + group)
        for level, arm in zip(*np.divmod(codes, len(arms)), strict=True):
            groups.append({"arm": arms[arm], "by": name, "level": labels[name][level]})
    members = csr_array((np.ones(count * len(rows)), (np.concatenate(group_of), np.tile(np.arange(count), len(rows)))))
    rng = np.random.default_rng(trial.seed)
    check = vars(predictive_check(fit.likelihood, fit.sampler.sample(REPLICATES, rng), members, rng))
    return [
        {**group, "total": feature, **{name: float(values[row, column]) for name, values in check.items()}}
        for row, group in enumerate(groups)
        for column, feature in enumerate(family.features)
    ]
