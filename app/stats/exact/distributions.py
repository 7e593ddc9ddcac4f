"""Beta, gamma and Student's t distributions with array parameters.

Each has a natural scale x, and a scale z that covers the real line (logit, log, identity). The methods on z stay
accurate for tiny shapes, whose mass lies closer to 0 than a float can tell.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from app.stats.arrays import Batch, Floats
from app.stats.contrast import Scale

_UNDERFLOW = -600.0
_SPIKE = 1.0
"""Below this shape, the peak is a spike at the edge that no fixed rule's nodes would see."""


@dataclass(frozen=True)
class Distribution(Batch, ABC):
    """Parameters are NaN where the distribution is not defined."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def variance(self) -> Floats: ...

    @abstractmethod
    def quantile(self, probability: Floats | float) -> Floats: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draws of a shape that the parameters broadcast to."""

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def window(self, reach: float) -> tuple[Floats, Floats]:
        """An interval with a mass of at most exp(-reach² / 2) outside each end."""

    def spread(self) -> Floats:
        """The width of the density's peak."""
        return np.sqrt(self.variance())

    def rounding(self) -> Floats:
        """The relative error of the density, whose logarithm is a difference of large terms."""
        return np.zeros_like(self.spread())

    @abstractmethod
    def knots_z(self, offsets: Floats) -> Floats:
        """[..., knots]: the points on z that are these many peak widths from a peak."""

    @abstractmethod
    def log_density_z(self, z: Floats) -> Floats: ...

    @abstractmethod
    def cdf_z(self, z: Floats) -> Floats: ...

    @abstractmethod
    def moved_z(self, scale: Scale, z: Floats, amount: Floats) -> Floats:
        """`contrast.moved` on z, infinite beyond the support."""


def _around(place: Floats, width: Floats, offsets: Floats) -> Floats:
    return place[..., None] + width[..., None] * offsets


@dataclass(frozen=True)
class Beta(Distribution):
    a: Floats
    b: Floats

    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    def variance(self) -> Floats:
        mean = self.mean()
        return mean * (1 - mean) / (self.a + self.b + 1)

    def quantile(self, probability: Floats | float) -> Floats:
        return np.asarray(special.betaincinv(self.a, self.b, probability), float)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return rng.beta(self.a, self.b, shape)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.betainc(self.a, self.b, np.clip(x, 0, 1)), float)

    def log_density(self, x: Floats) -> Floats:
        density = (self.a - 1) * np.log(x)
        density += (self.b - 1) * np.log(1 - x)
        density -= special.betaln(self.a, self.b)
        return density

    def spread(self) -> Floats:
        return np.sqrt(self.variance()) * (np.minimum(self.a, self.b) >= _SPIKE)

    def rounding(self) -> Floats:
        return _cancelled(self.a + self.b)

    def window(self, reach: float) -> tuple[Floats, Floats]:
        mean, half = self.mean(), reach * np.sqrt(self.variance())
        skew = reach**2 / 2 * (1 - 2 * mean) / (self.a + self.b)
        return np.maximum(mean - half + np.minimum(skew, 0), 0), np.minimum(mean + half + np.maximum(skew, 0), 1)

    def knots_z(self, offsets: Floats) -> Floats:
        return _around(np.log(self.a / self.b), np.sqrt(1 / self.a + 1 / self.b), offsets)

    def log_density_z(self, z: Floats) -> Floats:
        return self.a * special.log_expit(z) + self.b * special.log_expit(-z) - special.betaln(self.a, self.b)

    def cdf_z(self, z: Floats) -> Floats:
        near, far, depth = np.where(z < 0, self.a, self.b), np.where(z < 0, self.b, self.a), -np.abs(z)
        leading_term = np.exp(near * depth - np.log(near) - special.betaln(near, far))
        tail = np.where(depth < _UNDERFLOW, leading_term, special.betainc(near, far, special.expit(depth)))
        return np.where(z < 0, tail, 1 - tail)

    def moved_z(self, scale: Scale, z: Floats, amount: Floats) -> Floats:
        if scale == "odds_ratio":
            return z + np.log(amount)
        if scale == "difference":
            return np.where(amount == 0, z, special.logit(np.clip(special.expit(z) + amount, 0, 1)))
        log_x = np.minimum(special.log_expit(z) + np.log(amount), 0)
        return np.where(amount == 1, z, log_x - np.log(np.abs(np.expm1(log_x))))


@dataclass(frozen=True)
class Gamma(Distribution):
    shape: Floats
    rate: Floats

    def mean(self) -> Floats:
        return self.shape / self.rate

    def variance(self) -> Floats:
        return self.shape / self.rate**2

    def quantile(self, probability: Floats | float) -> Floats:
        return special.gammaincinv(self.shape, probability) / self.rate

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return rng.standard_gamma(self.shape, shape) / self.rate

    def cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, np.maximum(x, 0) * self.rate)

    def log_density(self, x: Floats) -> Floats:
        standard = self.rate * x
        return (self.shape - 1) * np.log(standard) - standard + (np.log(self.rate) - special.gammaln(self.shape))

    def spread(self) -> Floats:
        return np.sqrt(self.variance()) * (self.shape >= _SPIKE)

    def rounding(self) -> Floats:
        return _cancelled(self.shape)

    def window(self, reach: float) -> tuple[Floats, Floats]:
        half = reach * np.sqrt(self.shape)
        return np.maximum(self.shape - half, 0) / self.rate, (self.shape + half + reach**2 / 2) / self.rate

    def knots_z(self, offsets: Floats) -> Floats:
        return _around(np.log(self.mean()), 1 / np.sqrt(self.shape), offsets)

    def log_density_z(self, z: Floats) -> Floats:
        standard = z + np.log(self.rate)
        return self.shape * standard - np.exp(standard) - special.gammaln(self.shape)

    def cdf_z(self, z: Floats) -> Floats:
        standard = z + np.log(self.rate)
        leading_term = np.exp(self.shape * standard - special.gammaln(self.shape + 1))
        return np.where(standard < _UNDERFLOW, leading_term, special.gammainc(self.shape, np.exp(standard)))

    def moved_z(self, scale: Scale, z: Floats, amount: Floats) -> Floats:
        if scale == "ratio":
            return z + np.log(amount)
        return np.where(amount == 0, z, np.log(np.maximum(np.exp(z) + amount, 0)))


@dataclass(frozen=True)
class StudentT(Distribution):
    location: Floats
    scale: Floats
    freedom: Floats

    def mean(self) -> Floats:
        return np.where(self.freedom > 1, self.location, np.nan)

    def variance(self) -> Floats:
        return self.scale**2 * self.freedom / np.where(self.freedom > 2, self.freedom - 2, np.nan)

    def spread(self) -> Floats:
        return self.scale

    def quantile(self, probability: Floats | float) -> Floats:
        return self.location + self.scale * special.stdtrit(self.freedom, probability)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return self.location + self.scale * rng.standard_t(self.freedom, shape)

    def cdf(self, x: Floats) -> Floats:
        return special.stdtr(self.freedom, (x - self.location) / self.scale)

    def log_density(self, x: Floats) -> Floats:
        width = self.scale * np.sqrt(self.freedom)
        density = np.log1p(((x - self.location) / width) ** 2)
        density *= -(self.freedom + 1) / 2
        density -= np.log(width) + special.betaln(self.freedom / 2, 0.5)
        return density

    def window(self, reach: float) -> tuple[Floats, Floats]:
        half = self.scale * np.sqrt(self.freedom * np.expm1(reach**2 / self.freedom))
        return self.location - half, self.location + half

    def knots_z(self, offsets: Floats) -> Floats:
        return _around(self.location, self.scale, offsets)

    def log_density_z(self, z: Floats) -> Floats:
        return self.log_density(z)

    def cdf_z(self, z: Floats) -> Floats:
        return self.cdf(z)

    def moved_z(self, scale: Scale, z: Floats, amount: Floats) -> Floats:
        return z + amount


def _cancelled(size: Floats) -> Floats:
    return np.asarray(5e-16 * size * np.log1p(size))
