"""The approximate posterior of one learnt standard deviation, as a histogram of its logarithm."""

import numpy as np

from app.stats.regression.arrays import Reals
from app.stats.regression.terms import Scale

CELLS = 128
MIDDLES = (np.arange(CELLS) + 0.5) / CELLS
# The histogram spans these natural logarithms about the prior's typical value, unless the data narrow it.
LOWEST, SPAN = -13.0, 24.0
# A power below 1 fattens the tails, which the true posterior may have heavier.
TEMPER = 0.9


class Marginal:
    """Given the quadratic likelihood `linear @ u - curvature @ u² / 2` of the block that the scale governs."""

    def __init__(self, scale: Scale, curvature: Reals, linear: Reals) -> None:
        self.low, span = np.log(scale.typical) + LOWEST, SPAN
        for _ in range(4):
            self.width = span / CELLS
            log_sd = self.low + span * MIDDLES
            precision = curvature[:, None] + np.exp(-2 * log_sd)
            height = (linear**2 @ (1 / precision) - np.log(precision).sum(axis=0)) / 2 - len(linear) * log_sd
            height += scale.log_density(log_sd)
            height = TEMPER * (height - height.max())
            inside = np.flatnonzero(height > -20)
            if not 0 < len(inside) < CELLS / 4:
                break
            self.low, span = log_sd[inside[0]] - 2 * self.width, (inside[-1] - inside[0] + 4) * self.width
        self.cumulative = np.cumsum(np.exp(height))
        self.heights = height - np.log(self.cumulative[-1] * self.width)
        self.cumulative /= self.cumulative[-1]

    def quantile(self, share: float) -> float:
        return float(self.low + self.width * (self.cumulative.searchsorted(share) + 0.5))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Reals, Reals]:
        """Values of the logarithm, and their log density."""
        pick, within = rng.random((2, count))
        cell = self.cumulative[:-1].searchsorted(pick)
        return self.low + self.width * (cell + within), self.heights[cell]

    def log_density(self, log_sd: Reals) -> Reals:
        cell = np.floor((log_sd - self.low) / self.width).astype(int)
        return np.where((cell >= 0) & (cell < CELLS), self.heights[cell.clip(0, CELLS - 1)], -np.inf)
