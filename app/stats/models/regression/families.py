"""For each type of endpoint: its likelihood, the centre and unit of its default priors, and its parameter."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from app.stats.arrays import Floats, Ints
from app.stats.endpoints import Endpoint
from app.stats.endpoints.levels import Levels
from app.stats.models.regression.settings import DirichletPrior, InterceptPrior, Settings
from app.stats.regression.arrays import Matrix, Reals
from app.stats.regression.likelihoods.binomial import Logit, Probit
from app.stats.regression.likelihoods.counts import NegativeBinomial, Poisson, time_at_risk
from app.stats.regression.likelihoods.multinomial import Multinomial
from app.stats.regression.likelihoods.normal import Normal
from app.stats.regression.likelihoods.ordinal import Ordinal, level_chances
from app.stats.regression.model import Likelihood
from app.stats.regression.terms import Term, independent

INTERCEPT_SD = 2.5
PROBIT_UNIT = 0.6
EVENTS_AN_INTERVAL, MOST_INTERVALS = 20, 5


class Family(ABC):
    """Made for the outcomes of one fit. Its own coefficients, such as cutpoints, come first in the model."""

    has_intercept: ClassVar[bool] = True
    centre, unit = 0.0, 1.0
    layers = 1
    """How many predictors a participant has: one for each interval of a hazard, or each category."""
    own = 0
    """How many coefficients of its own."""
    features: tuple[str, ...] = ("events",)
    """What a predictive check adds up."""
    apart: Ints | None = None
    """Participants who differ in this cannot share a row."""
    noise: Floats | float = 0.0
    """The variance of each outcome, where its value is only the mean of its imputations."""

    def __init__(self, settings: Settings, endpoint: Endpoint, value: Floats, exposure: Floats) -> None:
        self.settings, self.endpoint, self.value, self.exposure = settings, endpoint, value, exposure
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Set whichever of the attributes above it changes."""

    @abstractmethod
    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        """Its own terms, and the likelihood. `matrix` has the rows (layer, cell), and `cell` is each participant's."""

    @abstractmethod
    def law(self, eta: Reals, x: Reals) -> Reals:
        """From predictors [layer, row, draw] to the rate, mean, hazards or chances of an outcome [..., row, draw]."""

    def parameter(self, eta: Reals, x: Reals) -> Reals:
        """[row, draw]: what the quantities are about."""
        return np.asarray(self.law(eta, x)[0])

    @property
    def intercept(self) -> tuple[float, float]:
        """The mean and sd of its prior."""
        prior = self.settings.prior
        return (prior.mean, prior.sd) if isinstance(prior, InterceptPrior) else (self.centre, INTERCEPT_SD * self.unit)


class BinaryFamily(Family):
    def prepare(self) -> None:
        self.kind: type[Logit | Probit] = Probit if self.settings.link == "probit" else Logit
        self.unit = PROBIT_UNIT if self.kind is Probit else 1.0

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        return [], self.kind(matrix, np.bincount(cell, self.value), np.bincount(cell), offset)

    def law(self, eta: Reals, x: Reals) -> Reals:
        return self.kind.rate(eta)


class ContinuousFamily(Family):
    """Under the reference prior the outcomes' own mean and sd set the scale, so it needs two different values."""

    own, features = 1, ("total", "sum of squares")

    def prepare(self) -> None:
        if isinstance(prior := self.settings.prior, InterceptPrior):
            self.unit = prior.residual_sd or np.nan
        elif len(self.value) and np.ptp(self.value) > 0:
            self.centre, self.unit = float(self.value.mean()), float(self.value.std(ddof=1))
        else:
            self.unit = np.nan

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        counts = np.bincount(cell)
        means = np.bincount(cell, self.value) / counts
        squares = np.bincount(cell, (self.value - means[cell]) ** 2 + self.noise)
        return [independent(1, 1, np.log(self.unit))], Normal(matrix, means, counts, squares, 0, offset)

    def law(self, eta: Reals, x: Reals) -> Reals:
        return eta


class RateFamily(Family):
    """Poisson counts. Under the reference prior the crude rate is the centre, so it needs some exposure."""

    def prepare(self) -> None:
        exposure = self.exposure.sum()
        self.centre = float(np.log((self.value.sum() + 0.5) / exposure)) if exposure > 0 else np.nan

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        return [], Poisson(matrix, np.bincount(cell, self.value), np.bincount(cell, self.exposure), offset)

    def law(self, eta: Reals, x: Reals) -> Reals:
        return np.exp(eta)


class OverdispersedFamily(RateFamily):
    own, features = 1, ("events", "participants without an event")

    def prepare(self) -> None:
        super().prepare()
        self.apart = np.arange(len(self.value))

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        events, exposure = np.bincount(cell, self.value), np.bincount(cell, self.exposure)
        return [independent(1, 2, 1)], NegativeBinomial(matrix, events, exposure, 0, 0 if offset is None else offset)


class HazardFamily(RateFamily):
    """The parameter is the hazard averaged over the intervals by their days at risk, or the cumulative incidence."""

    def prepare(self) -> None:
        # To about a second. Where the prior's directions tie, the last digit of a clock would choose other draws.
        self.exposure = self.exposure.round(5)
        super().prepare()
        if self.settings.intervals is None:
            days = self.exposure[self.value > 0]
            pieces = min(len(days) // EVENTS_AN_INTERVAL, MOST_INTERVALS)
            cuts = np.unique(np.quantile(days, np.arange(1, pieces) / pieces)) if pieces > 1 else np.empty(0)
            self.cuts = cuts[(cuts > 0) & (cuts < self.exposure.max(initial=0))]
        else:
            self.cuts = np.array(self.settings.intervals, float)
        self.layers = len(self.cuts) + 1
        self.at_risk = time_at_risk(self.exposure, self.cuts).T

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        rows = matrix.shape[0]
        events = np.bincount(self.cuts.searchsorted(self.exposure) * (rows // self.layers) + cell, self.value, rows)
        return [], Poisson(matrix, events, np.concatenate([np.bincount(cell, each) for each in self.at_risk]), offset)

    def parameter(self, eta: Reals, x: Reals) -> Reals:
        day = self.settings.at_day
        days = time_at_risk(np.array(day), self.cuts) if day else self.at_risk.sum(axis=1) + 1e-100
        total = np.tensordot((days if day else days / days.sum()).astype(eta.dtype), self.law(eta, x), 1)
        return -np.expm1(-total) if day else total


class LevelsFamily(Family):
    """The parameter is the mean score."""

    endpoint: Levels  # type: ignore[assignment]

    def prepare(self) -> None:
        self.level, self.size = self.value.astype(int), len(self.endpoint.levels)
        self.features = tuple(f"participants at {level}" for level in self.endpoint.levels)

    def parameter(self, eta: Reals, x: Reals) -> Reals:
        return np.tensordot(self.endpoint.values.astype(eta.dtype), self.law(eta, x), 1)


class OrdinalFamily(LevelsFamily):
    has_intercept = False

    def prepare(self) -> None:
        super().prepare()
        self.own, self.apart = self.size - 1, self.level

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        weight = prior.dirichlet if isinstance(prior := self.settings.prior, DirichletPrior) else 1.0
        levels = np.empty(matrix.shape[0], int)
        levels[cell] = self.level
        ordinal = Ordinal(
            matrix, levels, np.bincount(cell), np.full(self.size, weight), 0, 0 if offset is None else offset
        )
        self.cutpoints = ordinal.cutpoints
        return [self.cutpoints.term], ordinal

    def _cuts(self, x: Reals) -> Reals:
        with np.errstate(divide="ignore"):
            return self.cutpoints.cuts(x[: self.own]).astype(x.dtype)

    def law(self, eta: Reals, x: Reals) -> Reals:
        return level_chances(self._cuts(x)[:, None], eta)

    def parameter(self, eta: Reals, x: Reals) -> Reals:
        """The lowest score, and each step up times the chance of taking it. Odds save an exponential for each level."""
        odds, scores = np.exp(eta[0].clip(-40, 40)), self.endpoint.values
        total, work = np.zeros_like(odds), np.empty_like(odds)
        for step, cut in zip(np.diff(scores).tolist(), np.exp(self._cuts(x).clip(-60, 60)), strict=True):
            total += np.divide(step, np.add(odds, cut, out=work), out=work)
        return np.asarray(float(scores[0]) + odds * total)


class CategoricalFamily(LevelsFamily):
    """Every term has coefficients for each category but the first."""

    def prepare(self) -> None:
        super().prepare()
        self.layers = self.size

    def likelihood(self, matrix: Matrix, cell: Ints, offset: Floats | None) -> tuple[list[Term], Likelihood]:
        cells = matrix.shape[0] // self.size
        counts = np.bincount(cell * self.size + self.level, minlength=cells * self.size).reshape(cells, self.size)
        return [], Multinomial([matrix[k * cells : (k + 1) * cells] for k in range(self.size)], counts)

    def law(self, eta: Reals, x: Reals) -> Reals:
        return np.asarray(softmax(eta, axis=0))


FAMILIES: dict[str, type[Family]] = {
    "binary": BinaryFamily,
    "continuous": ContinuousFamily,
    "count": OverdispersedFamily,
    "time_to_event": HazardFamily,
    "ordinal": OrdinalFamily,
    "categorical": CategoricalFamily,
}


def family_of(settings: Settings, endpoint: Endpoint) -> type[Family]:
    return RateFamily if settings.counts == "poisson" else FAMILIES[endpoint.type]
