"""An outcome that is 0 or 1."""

from typing import Literal

import numpy as np

from app.stats.arrays import Floats
from app.stats.endpoints.base import BaseEndpoint, Generated, flag


class Binary(BaseEndpoint):
    type: Literal["binary"]

    parameter = "rate"
    support = (0, 1)
    direction = -1

    def read(self, raw: object) -> int:
        return flag(raw, "a binary value")

    def generate(self, parameter: Floats, uniform: Floats, spread: Floats | float) -> Generated:
        return Generated((uniform < parameter).astype(float))

    def shifted(self, parameter: Floats, effect: Floats) -> Floats:
        return odds_shifted(parameter, effect)


def odds_shifted(rate: Floats, effect: Floats) -> Floats:
    raised = rate * np.exp(effect)
    shifted: Floats = raised / (1 - rate + raised)
    return shifted
