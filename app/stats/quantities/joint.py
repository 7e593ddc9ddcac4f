"""What the quantities that read joint draws of all doses share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from app.errors import Problem
from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.layout import NO_ARM, Layout
from app.stats.models.base import BaseModel
from app.stats.particles import RESAMPLED, draws_for
from app.stats.quantities.base import BaseQuantity, Standing

Singles = NDArray[np.float32]
KINDS = ("regression", "emax")


class Joint(NamedTuple):
    """One model's draws for one trial and population."""

    parameters: Singles
    """[A, S]"""
    spread: float
    """The residual sd, where the outcome is continuous."""


_DRAWN: WeakKeyDictionary[Any, dict[tuple[int, int], Joint | None]] = WeakKeyDictionary()
"""By posterior, so that all quantities of a look read the same draws."""


class OverDoses(BaseQuantity):
    """It is found among the open arms with a dose above 0. Other arms get 0."""

    follows = "contenders"

    @property
    def models(self) -> dict[str, str]:
        """By the field that names each."""
        return {"model": self.model}

    @abstractmethod
    def of_draws(self, evidence: Evidence, draws: Mapping[str, Joint], doses: Ints) -> tuple[Ints | slice, Estimate]:
        """The arms that have a value, and their values."""

    def in_order(self, layout: Layout, doses: Bools) -> Ints:
        arms = np.flatnonzero(doses)
        return arms[layout.doses[arms].argsort(kind="stable")]

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        layout, shape = evidence.cut.layout, standing.contenders.shape
        value, error = np.full(shape, np.nan), np.zeros(shape)
        for at in np.ndindex(shape[:2]):
            doses = self.in_order(layout, standing.contenders[at] & (layout.doses > 0))
            draws = {name: found for name in self.models.values() if (found := _joint(evidence, name, *at))}
            if doses.size and len(draws) == len(set(self.models.values())):
                value[at] = 0
                arms, (value[at][arms], error[at][arms]) = self.of_draws(evidence, draws, doses)
        return Estimate(value, error)

    def problems(self, layout: Layout, endpoint: Endpoint) -> Iterator[Problem]:
        if layout.control == NO_ARM or layout.doses[layout.control] > 0:
            yield Problem("doses are measured against a placebo: the design needs a control without a dose", "kind")
        if not (layout.doses > 0).any():
            yield Problem("give the arms that are doses their `dose`", "kind")

    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        for field, name in self.models.items():
            if getattr(models.get(name), "kind", None) not in KINDS:
                yield Problem(f"expected the name of a model of kind {' or '.join(KINDS)}, not {name!r}", field)


def averaged(values: NDArray[Any]) -> Estimate:
    """Over the last axis. An event that no draw shows has the error of a single draw."""
    count, mean = values.shape[-1], values.mean(-1, dtype=float)
    variance: Floats = mean * (1 - mean) + 1 / count if values.dtype == bool else values.var(-1, dtype=float)
    return Estimate(mean, np.sqrt(variance / count / RESAMPLED))


def _joint(evidence: Evidence, model: str, trial: int, population: int) -> Joint | None:
    posterior: Any = evidence.posterior(model)
    drawn = _DRAWN.setdefault(posterior, {})
    if (trial, population) not in drawn:
        rng = np.random.default_rng([int(evidence.effort.seeds[trial]), crc32(model.encode()), population])
        found = posterior.forecast(trial, draws_for(evidence.effort.precision.sampled), rng, population)
        drawn[trial, population] = found and Joint(found.parameters.astype(np.float32), float(found.spread.mean()))
    return drawn[trial, population]
