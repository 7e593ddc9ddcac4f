"""What a model is given, and what its posterior must be able to answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale


@dataclass(frozen=True)
class Precision:
    """The numerical error to aim for in a probability."""

    exact: float
    """A bound, for quadrature."""
    sampled: float
    """A standard error, for Monte Carlo."""


LIVE = Precision(exact=1e-10, sampled=0.002)
SIMULATED = Precision(exact=1e-4, sampled=0.01)


@dataclass(frozen=True, eq=False)
class Effort:
    """How precisely to compute, from which seeds, and where to say that it went wrong."""

    precision: Precision
    seeds: Ints
    """[T]"""
    thresholds: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """By model: the numbers that rules compare its quantities with."""
    failures: dict[int, str] = field(default_factory=dict)
    """By row of the data: why the trial's numbers cannot be trusted. Models and quantities add to it."""
    idle: Bools | None = None
    """[T, A]: the arms whose comparisons nobody will read, so that a model may leave them undefined."""

    def __getitem__(self, index: Ints) -> "Effort":
        return replace(self, seeds=self.seeds[index], idle=None if self.idle is None else self.idle[index])


class Posterior(Protocol):
    """The posterior of each arm's parameter in each population. Every answer is [T, P, A]."""

    def __getitem__(self, index: Ints) -> "Posterior":
        """The posterior of some of its trials."""

    def best(self, contenders: Bools) -> Estimate:
        """Pr(the arm is the best of the contenders), and 0 for the other arms."""

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        """Pr(the arm's contrast with the reference arm [T] exceeds the amount). NaN for the reference itself."""

    def contrast_mean(self, reference: Ints) -> Estimate:
        """The mean of the arm's difference from the reference arm."""

    def contrast_quantile(self, reference: Ints, scale: Scale, probability: float) -> Estimate: ...

    def above(self, value: Floats | float) -> Estimate: ...

    def mean(self) -> Estimate: ...

    def variance(self) -> Estimate: ...

    def quantile(self, probability: float) -> Estimate: ...

    def diagnostics(self, trial: int) -> dict[str, Any]:
        """How the posterior was computed and how well, as JSON."""
