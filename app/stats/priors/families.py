"""The priors that have one component: beta, gamma, normal with unknown variance, and normal on an effect.

The updates and marginal likelihoods are those of Gelman et al., Bayesian Data Analysis, chapters 2 and 3. They take
their parameters as arrays, so that one call serves every component of a mixture.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import special

from app.stats.arrays import Floats
from app.stats.exact.distributions import Beta, Distribution, Gamma, StudentT
from app.stats.part import Number, Part, Positive

Shape = Annotated[Number, Field(ge=1e-6, le=1e6)]
Parameters = Sequence[Any] | Floats

VAGUE_EFFECT_SD = 2.0
_NORMAL = 1e15
"""Degrees of freedom at which Student's t is normal to the last digit."""


class Single(Part):
    form: ClassVar[str]
    """How a design writes it."""

    @property
    @abstractmethod
    def parameters(self) -> tuple[float, ...]: ...

    @property
    @abstractmethod
    def informative(self) -> bool:
        """Whether it is worth more than the usual vague prior of its family."""

    @abstractmethod
    def powered(self, power: float) -> Self:
        """The density raised to a power, and scaled to a total of 1 again."""

    @abstractmethod
    def vague(self, mean: float) -> Self:
        """A prior worth about one observation, to set beside one that has this mean."""

    @abstractmethod
    def describe(self) -> str: ...

    @staticmethod
    @abstractmethod
    def marginal(parameters: Parameters) -> Distribution:
        """The parameter's distribution. For a mean, it takes the sd between participants as known."""


class Updatable(Single):
    """A conjugate prior. `totals` are [statistics, ...], of values that are measured from `origin`."""

    @staticmethod
    @abstractmethod
    def posterior(parameters: Parameters, totals: Floats, origin: Floats) -> Distribution: ...

    @staticmethod
    @abstractmethod
    def log_evidence(parameters: Parameters, totals: Floats, origin: Floats) -> Floats:
        """The log marginal likelihood, but for terms that add up over participants whatever the prior."""

    @abstractmethod
    def updated(self, totals: Floats, origin: float) -> Self:
        """The posterior of one arm, as a prior."""

    @abstractmethod
    def predictive_below(self, totals: Floats, origin: float) -> float:
        """The prior predictive probability of fewer events or a lower mean, plus half that of the same."""

    def update(self, totals: Floats, origin: Floats) -> Distribution:
        return self.posterior(self.parameters, totals, origin)


class BetaPrior(Updatable):
    beta: tuple[Shape, Shape]

    form = "{beta: [a, b]}"

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.beta

    @property
    def informative(self) -> bool:
        return sum(self.beta) > 2

    def powered(self, power: float) -> Self:
        return self.model_copy(update={"beta": tuple(power * (each - 1) + 1 for each in self.beta)})

    def vague(self, mean: float) -> Self:
        return self.model_copy(update={"beta": (1.0, 1.0)})

    def describe(self) -> str:
        return f"a Beta({self.beta[0]:g}, {self.beta[1]:g}) prior"

    @staticmethod
    def marginal(parameters: Parameters) -> Beta:
        return Beta(*parameters)

    @staticmethod
    def posterior(parameters: Parameters, totals: Floats, origin: Floats) -> Beta:
        (a, b), (outcomes, ones) = parameters, totals
        return Beta(a + ones, b + outcomes - ones)

    @staticmethod
    def log_evidence(parameters: Parameters, totals: Floats, origin: Floats) -> Floats:
        (a, b), (outcomes, ones) = parameters, totals
        return np.asarray(special.betaln(a + ones, b + outcomes - ones) - special.betaln(a, b))

    def updated(self, totals: Floats, origin: float) -> Self:
        after = self.posterior(self.beta, totals, np.zeros(()))
        return self.model_copy(update={"beta": (float(after.a), float(after.b))})

    def predictive_below(self, totals: Floats, origin: float) -> float:
        outcomes, ones = totals[0], np.arange(totals[1] + 1)
        ways = -np.log1p(outcomes) - special.betaln(ones + 1, outcomes - ones + 1)
        chances = np.exp(ways + self.log_evidence(self.beta, np.array(np.broadcast_arrays(outcomes, ones)), ones))
        return float(chances.sum() - chances[-1] / 2)


class GammaPrior(Updatable):
    gamma: tuple[Shape, Annotated[Number, Field(ge=0)]] = Field(description="Events, and exposure or days.")

    form = "{gamma: [events, exposure]}"

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.gamma

    @property
    def informative(self) -> bool:
        return self.gamma[0] > 1 and self.gamma[1] > 0

    def powered(self, power: float) -> Self:
        return self.model_copy(update={"gamma": (power * (self.gamma[0] - 1) + 1, power * self.gamma[1])})

    def vague(self, mean: float) -> Self:
        return self.model_copy(update={"gamma": (1.0, 1 / mean)})

    def describe(self) -> str:
        return f"a gamma prior worth {self.gamma[0]:g} events in an exposure of {self.gamma[1]:g}"

    @staticmethod
    def marginal(parameters: Parameters) -> Gamma:
        return Gamma(*parameters)

    @staticmethod
    def posterior(parameters: Parameters, totals: Floats, origin: Floats) -> Gamma:
        _, events, exposure = totals
        rate = parameters[1] + exposure
        return Gamma(parameters[0] + events, np.where(rate > 0, rate, np.nan))

    @staticmethod
    def log_evidence(parameters: Parameters, totals: Floats, origin: Floats) -> Floats:
        (shape, rate), (_, events, exposure) = parameters, totals
        ways = special.gammaln(shape + events) - special.gammaln(shape)
        return np.asarray(ways + shape * np.log(rate) - (shape + events) * np.log(rate + exposure))

    def updated(self, totals: Floats, origin: float) -> Self:
        return self.model_copy(update={"gamma": tuple((self.gamma + totals[1:]).tolist())})

    def predictive_below(self, totals: Floats, origin: float) -> float:
        (shape, rate), (_, events, exposure) = self.gamma, totals
        counts = np.array([events, events + 1] if events else [1.0])
        return float(special.betainc(shape, counts, rate / (rate + exposure)).sum() / 2)


class NormalSettings(Part):
    mean: Number
    sd: Positive = Field(description="A guess at the standard deviation between participants.")
    weight: Annotated[Number, Field(ge=1e-6)] = Field(description="How many participants the mean is worth.")
    sd_weight: Annotated[Number, Field(ge=1)] = Field(1.0, description="How many participants the sd is worth.")


class NormalPrior(Updatable):
    normal: NormalSettings

    form = "{normal: {mean, sd, weight}}"

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.normal.mean, self.normal.sd, self.normal.weight, self.normal.sd_weight

    @property
    def informative(self) -> bool:
        return self.normal.weight > 1

    def powered(self, power: float) -> Self:
        return self._with(weight=power * self.normal.weight, sd_weight=max(power * self.normal.sd_weight, 1.0))

    def vague(self, mean: float) -> Self:
        return self._with(mean=mean, weight=1.0, sd_weight=1.0)

    def describe(self) -> str:
        prior = self.normal
        return (
            f"a prior mean of {prior.mean:g}, worth {prior.weight:g} participants, "
            f"and a prior sd of {prior.sd:g}, worth {prior.sd_weight:g}"
        )

    @staticmethod
    def marginal(parameters: Parameters) -> StudentT:
        return EffectPrior.marginal((parameters[0], parameters[1] / np.sqrt(parameters[2])))

    @staticmethod
    def posterior(parameters: Parameters, totals: Floats, origin: Floats) -> StudentT:
        """With no weight on the mean, as in the reference prior, it needs two different values."""
        (centre, sd, worth, sd_worth), (count, mean, squares) = parameters, _moments(totals)
        weight = np.where((worth > 0) | ((count > 1) & (squares > 1e-13 * totals[2])), worth + count, np.nan)
        freedom, distance = sd_worth + count + 0 * weight, centre - origin - mean
        squares = squares + sd_worth * sd**2 + worth * count / weight * distance**2
        return StudentT(mean + worth / weight * distance, np.sqrt(squares / freedom / weight), freedom)

    @staticmethod
    def log_evidence(parameters: Parameters, totals: Floats, origin: Floats) -> Floats:
        def constant(weight: Floats, freedom: Floats, variance: Floats) -> Floats:
            return special.gammaln(freedom / 2) - (np.log(weight) + freedom * np.log(freedom * variance)) / 2

        (_, sd, worth, sd_worth), after = parameters, NormalPrior.posterior(parameters, totals, origin)
        weight = worth + totals[0]
        return constant(weight, after.freedom, after.scale**2 * weight) - constant(worth, sd_worth, sd**2)

    def updated(self, totals: Floats, origin: float) -> Self:
        after, weight = self.posterior(self.parameters, totals, np.array(origin)), self.normal.weight + totals[0]
        mean, sd = after.location + origin, after.scale * np.sqrt(weight)
        return self._with(mean=float(mean), sd=float(sd), weight=float(weight), sd_weight=float(after.freedom))

    def predictive_below(self, totals: Floats, origin: float) -> float:
        """Given the spread of the values about their own mean."""
        prior, (count, mean, squares) = self.normal, _moments(totals)
        freedom = prior.sd_weight + count - 1
        variance = (prior.sd_weight * prior.sd**2 + squares) / freedom * (1 / prior.weight + 1 / count)
        return float(special.stdtr(freedom, (mean + origin - prior.mean) / np.sqrt(variance)))

    def _with(self, **settings: float) -> Self:
        return self.model_copy(update={"normal": self.normal.model_copy(update=settings)})


def _moments(totals: Floats) -> tuple[Floats, Floats, Floats]:
    count, total, squares = totals
    mean = total / np.maximum(count, 1)
    return count, mean, np.maximum(squares - total * mean, 0)


class EffectPrior(Single):
    """A normal prior on a treatment effect: a log ratio, or a difference in means."""

    mean: Number
    sd: Positive

    form = "{mean, sd}"

    @property
    def parameters(self) -> tuple[float, ...]:
        return self.mean, self.sd

    @property
    def informative(self) -> bool:
        """An effect has no natural unit, so whatever prior is stated for it is reported."""
        return True

    def powered(self, power: float) -> Self:
        return self.model_copy(update={"sd": self.sd / power**0.5})

    def vague(self, mean: float) -> Self:
        return self.model_copy(update={"mean": 0.0, "sd": VAGUE_EFFECT_SD})

    def describe(self) -> str:
        return f"a normal prior with a mean of {self.mean:g} and an sd of {self.sd:g}"

    @staticmethod
    def marginal(parameters: Parameters) -> StudentT:
        return StudentT(parameters[0], parameters[1], np.full_like(parameters[0], _NORMAL))
