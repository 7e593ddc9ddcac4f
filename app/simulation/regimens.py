"""The truth of a participant who has an arm in each of several domains."""

import numpy as np

from app.simulation.truth import Truth
from app.stats.arrays import Floats, Ints

_REACH = 30.0
"""The largest effect that is searched for, on the log scale."""


class Regimens:
    """Each arm's effect against its control is added, on the endpoint's natural scale, to the first control's truth."""

    def __init__(self, truth: Truth, endpoint: str) -> None:
        self._truth, self._endpoint, design = truth, endpoint, truth.design
        table = truth.tables[endpoint]
        effects = self._effects(table[..., design.layout.references], table) * ~design.layout.controls
        # The last column is that of a participant who is not in the domain.
        self._effects_by_arm = np.pad(effects, ((0, 0), (0, 0), (0, 1)))
        self._interactions = [
            ([design.layout.arms.index(arm) for arm in effect.regimen], effect.shift)
            for effect in truth.scenario.effects
            if effect.regimen and (effect.endpoint or design.primary_endpoint) == endpoint
        ]

    def parameter(self, rows: Ints, profile: Ints, regimen: Ints, day: Floats) -> Floats:
        """For participants [T, n] with the arms [D, T, n]."""
        truth, effects, layout = self._truth, self._effects_by_arm, self._truth.design.layout
        total = effects[rows[:, None] % len(effects), profile % effects.shape[1], regimen].sum(0)
        for arms, shift in self._interactions:
            total += shift * np.all([regimen[layout.domain_of[arm]] == arm for arm in arms], axis=0)
        base = truth.parameter(self._endpoint, rows, profile, layout.control, day)
        return truth.shifted(self._endpoint, base, total, layout.control)

    def _effects(self, reference: Floats, table: Floats) -> Floats:
        if self._truth.design.endpoints[self._endpoint].support[0] == -np.inf:
            return table - reference
        effect = np.zeros_like(table)
        for step in _REACH / 2.0 ** np.arange(1, 50):
            effect += step * np.sign(table - self._truth.shifted(self._endpoint, reference, effect))
        return effect
