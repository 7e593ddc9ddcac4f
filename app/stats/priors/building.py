"""Priors from an expert's quantiles, and from another trial's results."""

from abc import abstractmethod
from typing import Annotated, Any, Literal, Self

import numpy as np
import scipy
from pydantic import Field, model_validator
from scipy.special import logit, ndtri

from app.errors import InputError, Problem
from app.stats.arrays import Floats
from app.stats.part import Number, Part, Positive
from app.stats.priors.families import BetaPrior, EffectPrior, GammaPrior, NormalPrior
from app.stats.priors.fitting import Family, single
from app.stats.priors.forms import MAX_COMPONENTS, Borrowed, Power, Prior, Weight, flattened
from app.stats.priors.worth import summary
from app.stats.synthesis.studies import Moderate, Totals

Row = dict[str, Any]

WORST_MISS = 0.1
MAX_SHAPE = 1e6


def offered(prior: Prior, weight: float = 1.0, power: float = 1.0, unit_sd: float | None = None) -> Row:
    """A prior as a design writes it, with what it says."""
    if weight < 1 or power < 1:
        prior = Borrowed(borrow=prior, weight=weight, power=power)
    flat = flattened(prior)
    document = _written(prior)
    return {"prior": document, "summary": summary(flat, unit_sd)}


def _written(prior: Prior) -> Row:
    if not isinstance(prior, Borrowed):
        return flattened(prior).document
    settings = {name: value for name in ("weight", "power") if (value := getattr(prior, name)) < 1}
    return settings | {"borrow": _written(prior.borrow)} | ({"vague": _written(prior.vague)} if prior.vague else {})


class Borrowing(Part):
    """How far a result is to be trusted in a new trial."""

    weight: Weight = Field(1.0, description="The prior probability that it applies. The rest goes to a vague prior.")
    power: Power = Field(1.0, description="The share of its information that is kept.")

    def check(self) -> None:
        """Raises InputError for settings that do not fit together."""

    @abstractmethod
    def run(self) -> Row: ...


class Elicitation(Borrowing):
    """Least squares on the normal scores of the stated probabilities, so two quantiles are met exactly."""

    family: Literal["beta", "gamma", "normal", "effect", "ratio"] = Field(
        description="For a rate, a rate of events, a mean, an effect, or an effect that is stated as a ratio."
    )
    quantiles: tuple[tuple[Annotated[Number, Field(ge=1e-6, le=1 - 1e-6)], Moderate], ...] = Field(
        min_length=2, max_length=20, description="Pairs of a probability and the value that has it below."
    )
    sd: Annotated[Positive, Field(le=1e12)] | None = Field(None, description="Between participants, for a mean.")

    def run(self) -> Row:
        self.check()
        shares, stated = np.array(sorted(self.quantiles)).T
        family: Family = "effect" if self.family == "ratio" else self.family
        values = np.log(stated) if self.family == "ratio" else stated
        link = logit(values) if family == "beta" else np.log(values) if family == "gamma" else values
        sd, centre = np.polyfit(ndtri(shares), link, 1)
        pair = (centre, sd) if family in ("normal", "effect") else _shapes(family, shares, values, centre, sd)
        prior = single(family, pair[0], pair[1], self.sd)
        fitted = flattened(prior).distribution.quantile(shares)
        rows = zip(shares, stated, np.exp(fitted) if self.family == "ratio" else fitted, strict=True)
        quantiles = [dict(zip(("probability", "stated", "fitted"), map(float, row), strict=True)) for row in rows]
        gap = float(np.abs(flattened(prior).distribution.cdf(values) - shares).max())
        failure = f"the nearest such distribution misses a probability by {gap:.2f}" if gap > WORST_MISS else None
        return offered(prior, self.weight, self.power, self.sd) | {"quantiles": quantiles, "failure": failure}  # type: ignore[arg-type]

    def check(self) -> None:
        shares, values = np.array(sorted(self.quantiles)).T
        low, high = {"beta": (0, 1), "gamma": (0, np.inf), "ratio": (0, np.inf)}.get(self.family, (-np.inf, np.inf))
        if self.family == "normal" and self.sd is None:
            raise InputError(Problem("a prior for a mean needs the sd between participants", "sd"))
        if not (low < values.min() and values.max() < high):
            raise InputError(Problem(f"the values must lie between {low:g} and {high:g}", "quantiles"))
        for at in np.flatnonzero((np.diff(shares) <= 0) | (np.diff(values) <= 0))[:1]:
            pairs = f"{shares[at]:g} has {values[at]:g} and {shares[at + 1]:g} has {values[at + 1]:g}"
            raise InputError(Problem(f"the values must rise with the probabilities, but {pairs}", "quantiles"))


def _shapes(family: Family, shares: Floats, values: Floats, centre: float, sd: float) -> Floats:
    kind = BetaPrior if family == "beta" else GammaPrior
    start = (np.logaddexp(0, [centre, -centre]) if family == "beta" else np.array([0, -centre])) - 2 * np.log(sd)

    def misfit(logs: Floats) -> Floats:
        return np.asarray(ndtri(kind.marginal(np.exp(logs)).cdf(values).clip(1e-300, 1 - 1e-16)) - ndtri(shares))

    with np.errstate(all="ignore"):
        return np.asarray(
            np.exp(scipy.optimize.least_squares(misfit, start.clip(-59, 59), bounds=(-60, 60), gtol=1e-12).x)
        )


class Update(Borrowing):
    """A prior, after another trial's arm if there is one."""

    prior: Prior
    data: Totals | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        flat = flattened(self.prior)
        if self.data and flat.family is not _UPDATED_BY[self.data.family]:
            raise ValueError(f"these data update a prior of the form {_UPDATED_BY[self.data.family].form}")
        if flat.family is GammaPrior and not (self.data or flat.parameters[1].all()):
            raise ValueError("a gamma prior with no exposure has no summary until it has data")
        if self.weight < 1 and len(flat.priors) >= MAX_COMPONENTS:
            raise ValueError(f"a prior has at most {MAX_COMPONENTS} components, and a weight adds one")
        if self.data and self.data.family in ("beta", "gamma"):
            events, size = self.data.numbers
            most = [events, size - events] if self.data.family == "beta" else [events]
            if (flat.parameters[: len(most)].max(1) + most).max() > MAX_SHAPE:
                raise ValueError(f"a prior is worth at most {MAX_SHAPE:,.0f} events, and as many without one")
        return self

    def run(self) -> Row:
        if self.data is None:
            return offered(self.prior, self.weight, self.power)
        flat = flattened(self.prior)
        if self.data.family == "effect":
            after, below = flat.given_estimate(*self.data.normal), flat.estimate_below(*self.data.normal)
        else:
            after, below = flat.updated(*self.data.totals), flat.predictive_below(*self.data.totals)
        prediction = [] if np.isnan(below) else [{"lower_result": below, "higher_result": 1 - below}]
        return offered(after.prior, self.weight, self.power) | {"prediction": prediction}


_UPDATED_BY: dict[Family, type[BetaPrior | GammaPrior | NormalPrior | EffectPrior]] = {
    "beta": BetaPrior,
    "gamma": GammaPrior,
    "normal": NormalPrior,
    "effect": EffectPrior,
}
