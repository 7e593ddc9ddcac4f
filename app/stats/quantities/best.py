"""The probability of being the best of the open arms."""

from typing import Literal

import numpy as np

from app.stats.arrays import Bools, Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import Layout
from app.stats.quantities.base import BaseQuantity, Standing


class Best(BaseQuantity):
    kind: Literal["best"]

    follows = "contenders"

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        return evidence.posterior(self.model).best(standing.contenders)

    def informed(self, layout: Layout) -> Bools:
        informed = np.zeros_like(layout.available)
        for available in layout.available & layout.in_domain[:, None]:
            for_all = (layout.eligible | ~available[:, None]).all(-1)
            informed |= available & (for_all & layout.members).any(1, keepdims=True)
        return informed

    def describe(self, endpoint: Endpoint) -> str:
        extreme = "highest" if endpoint.sign > 0 else "lowest"
        return f"the probability that the arm has the {extreme} {endpoint.parameter} of the open arms"
