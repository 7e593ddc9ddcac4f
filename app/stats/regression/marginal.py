"""The approximate posterior of one learnt standard deviation, as a histogram of its logarithm."""

import numpy as np

from app.stats.regression.arrays import Reals, Whole
from app.stats.regression.terms import Scale

CELLS = 128
MIDDLES = (np.arange(CELLS) + 0.5) / CELLS
# The histogram spans these natural logarithms about the prior's typical value, unless the data narrow it.
LOWEST, SPAN = -13.0, 24.0
# A share of the mass goes to a low power of the density, since the true posterior's tails may be far heavier.
FLAT_SHARE, FLAT_POWER = 0.2, 0.4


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
            height -= height.max()
            inside = np.flatnonzero(height > -30)
            if not 0 < len(inside) < CELLS / 4:
                break
            self.low, span = log_sd[inside[0]] - 2 * self.width, (inside[-1] - inside[0] + 4) * self.width
        sharp, flat = np.exp(height), np.exp(FLAT_POWER * height)
        mass = (1 - FLAT_SHARE) / sharp.sum() * sharp + FLAT_SHARE / flat.sum() * flat
        self.cumulative, self.heights = mass.cumsum(), np.log(mass / self.width)

    def quantile(self, share: float) -> float:
        return float(self.low + self.width * (self.cumulative.searchsorted(share) + 0.5))

    def cells(self, count: int, rng: np.random.Generator) -> Whole:
        """Random cells. Their log densities are in `heights`."""
        return np.asarray(self.cumulative[:-1].searchsorted(rng.random(count)))

    def within(self, cells: Whole, rng: np.random.Generator) -> Reals:
        return np.asarray(self.low + self.width * (cells + rng.random(len(cells))))

    def log_density(self, log_sd: Reals) -> Reals:
        cell = np.floor((log_sd - self.low) / self.width).astype(int)
        return np.where((cell >= 0) & (cell < CELLS), self.heights[cell.clip(0, CELLS - 1)], -np.inf)
