"""The probability of being worse than the rival that most probably beats the arm."""

from typing import Literal

import numpy as np

from app.stats.arrays import Estimate
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.quantities.base import BaseQuantity, Standing


class Beaten(BaseQuantity):
    kind: Literal["beaten"]

    follows = "contenders"

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        posterior, contenders = evidence.posterior(self.model), standing.contenders
        value, error = np.zeros((2, *contenders.shape))
        for rival in np.flatnonzero(contenders.any((0, 1))):
            above = posterior.contrast_above(np.full(len(value), rival), "difference", 0.0)
            worse = above.complement() if evidence.endpoint(self.model).sign > 0 else above
            stronger = contenders[..., [rival]] & (worse.value > value)
            value, error = np.where(stronger, worse.value, value), np.where(stronger, worse.error, error)
        return Estimate(value, error)

    def describe(self, endpoint: Endpoint) -> str:
        return f"the highest probability that one other open arm has a {endpoint.better} {endpoint.parameter}"
