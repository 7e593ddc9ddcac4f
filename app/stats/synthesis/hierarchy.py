"""What the syntheses share: likelihoods for published results, a sampled fit, and summaries of its draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import logit

from app.errors import InputError, Problem
from app.stats.arrays import Floats, Ints
from app.stats.part import Number
from app.stats.priors.building import WORST_MISS, Borrowing, offered
from app.stats.priors.fitting import MOST_COMPONENTS, Family, fit_mixture, natural
from app.stats.priors.worth import QUANTILES
from app.stats.regression.arrays import Reals
from app.stats.regression.likelihoods.binomial import Logit
from app.stats.regression.likelihoods.counts import Poisson
from app.stats.regression.likelihoods.normal import Normal
from app.stats.regression.model import Likelihood, Model
from app.stats.regression.sampler import Sampler
from app.stats.regression.terms import Term
from app.stats.synthesis.studies import Size, Study

Row = dict[str, Any]
Statistic = Callable[[Reals], Reals]

MAX_COEFFICIENTS = 600
SCALES: dict[Family, str] = {"beta": "log_odds", "gamma": "log_rate", "normal": "mean", "effect": "effect"}
_LARGEST = {"heterogeneity": 10, "mean": 30, "sd": 100, "effect_sd": 100}
_LOG_SDS = np.linspace(-14, 2.5, 700)
_BINS, _CELLS = 600, 2**14


class Synthesis(Borrowing):
    heterogeneity: Size | None = Field(
        None, description="The scale of the half-normal prior of the sd between studies."
    )
    components: Annotated[int, Field(strict=True, ge=1, le=MOST_COMPONENTS)] | None = Field(
        None, description="Of each fitted mixture; by default, as many as improve it."
    )
    precision: Annotated[Number, Field(ge=0.001, le=0.02)] = Field(
        0.002, description="The standard error of a probability."
    )
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**53)] = Field(0, description="Of the draws.")

    def scale_problems(self, family: Family) -> Iterator[Problem]:
        """Settings that are far too large for a log scale, as when they are written in percent."""
        for name, most in _LARGEST.items() if family in ("beta", "gamma") else ():
            if abs(getattr(self, name, None) or 0) > most:
                yield Problem(
                    f"this is on the scale of the {SCALES[family].replace('_', ' ')}, so at most {most} in size", name
                )


def levels(labels: Sequence[Any], first: Any = None) -> tuple[list[Any], Ints]:
    """The distinct labels in order of appearance, but for `first`, and each label's number."""
    numbers = {label: at for at, label in enumerate(sorted(dict.fromkeys(labels), key=lambda each: each != first))}
    return list(numbers), np.array([numbers[label] for label in labels])


def check_size(coefficients: int) -> None:
    if coefficients > MAX_COEFFICIENTS:
        cause = f"this table needs {coefficients:,} coefficients, and the limit is {MAX_COEFFICIENTS}"
        raise InputError(Problem(cause, "studies"))


def centre_and_unit(rows: Sequence[Study]) -> tuple[float, float]:
    """On the link scale: the crude pooled value, and the unit of default priors, which for means is the pooled sd."""
    family, columns = rows[0].family, np.array([row.numbers for row in rows], float).T
    if family == "normal":
        means, sds, sizes = columns
        return float(np.average(means, weights=sizes)), float(np.sqrt(np.average(sds**2, weights=sizes)))
    events, size = columns.sum(1)
    if family == "effect":
        return 0.0, 1.0
    return float(logit((events + 0.5) / (size + 1)) if family == "beta" else np.log((events + 0.5) / size)), 1.0


class Fitted:
    """A posterior whose every probability has the precision asked for."""

    def __init__(self, settings: Synthesis, rows: Sequence[Study], blocks: Sequence[tuple[Term, Floats]]) -> None:
        """A block is a term and its columns [row, coefficient]."""
        self.settings, terms = settings, [term for term, _ in blocks]
        self._gaps = [0.0]
        self._ends = np.cumsum([0, *(term.size for term in terms)]).tolist()
        matrix, family = np.hstack([columns for _, columns in blocks]), rows[0].family
        likelihood: Likelihood
        if family in ("beta", "gamma"):
            likelihood = (Logit if family == "beta" else Poisson)(matrix, *np.array([row.numbers for row in rows]).T)
        else:
            # The errors are taken as known, so the log of the residual sd is a coefficient that is pinned to 0.
            values, errors = np.array([row.normal for row in rows]).T
            terms.append(Term(np.zeros((1, 0))))
            likelihood = Normal(np.pad(matrix, ((0, 0), (0, 1))), values, errors**-2, 0 * values, matrix.shape[1])
        self.sampler = Sampler(Model(terms, likelihood), np.random.default_rng(settings.seed), settings.precision)

    def block(self, x: Reals, number: int) -> Reals:
        return x[self._ends[number] : self._ends[number + 1]]

    def settle(self, statistic: Statistic) -> None:
        """Draw until probabilities are precise amid these values, and four times as precise in their tails."""
        draws, precision = self.sampler.draws, self.sampler.precision
        values = statistic(draws.x)
        limits = np.array([draws.quantile(values, share)[0] for share in (0.025, 0.25, 0.75, 0.975)])[..., None]
        self.sampler.probability(
            lambda x: statistic(x) < limits, lambda share: precision * np.where(abs(share - 0.5) > 0.4, 0.25, 1)
        )

    def probabilities(self, event: Statistic) -> list[Row]:
        values, errors = map(np.ravel, self.sampler.probability(event))
        return [{"value": float(value), "error": float(error)} for value, error in zip(values, errors, strict=True)]

    def summary(self, link: Reals, family: Family = "effect", moments: bool = True) -> Row:
        """Of one value for each draw, moved from the family's link scale. `errors` are Monte Carlo standard errors."""
        draws, found = self.sampler.draws, {}
        if moments:
            found["mean"] = mean, _ = draws.average(values := natural(family, link.astype(float)))
            variance, error = draws.average((values - mean) ** 2)
            found["sd"] = np.sqrt(variance), error / (2 * np.sqrt(variance))
        edges, cumulative = self._distribution(link)
        shares = np.array([*QUANTILES.values()])
        _, errors = draws.probability(link <= np.interp(shares, cumulative, edges).astype(link.dtype)[:, None])
        for name, share, error in zip(QUANTILES, shares, errors, strict=True):
            low, middle, high = natural(family, np.interp(share + error * np.array([-2, 0, 2]), cumulative, edges))
            found[name] = middle, (high - low) / 4
        return _row(found)

    def _distribution(self, values: Reals) -> tuple[Floats, Floats]:
        """Points, and the probability below each. A fine histogram is quicker than sorting."""
        edges = np.linspace(float(values.min()), float(values.max()), _CELLS + 1)
        cell = ((values - values.min()) * (_CELLS / ((edges[-1] - edges[0]) or 1))).astype(np.intp).clip(0, _CELLS - 1)
        mass = np.bincount(cell, self.sampler.draws.weights.ravel(), _CELLS)
        return edges, np.maximum.accumulate(np.append(0, mass.cumsum()))

    def spread(self, standard: Reals, scale: float) -> Row:
        """The summary of a learnt sd, from the independent values [count, draw] that it is the sd of.

        Given those, its posterior is known, so that is averaged over the draws.
        """
        draws, sds = self.sampler.draws, scale * np.exp(_LOG_SDS)
        logs = np.log(np.maximum((standard.astype(float) ** 2).sum(0), sds[0] ** 2))
        width = np.ptp(logs) / (_BINS - 1)
        cell, squares = ((logs - logs.min()) / width).round().astype(int), np.exp(logs.min() + width * np.arange(_BINS))
        heights = (1 - len(standard)) * _LOG_SDS - squares[:, None] / (2 * sds**2) - (sds / scale) ** 2 / 2
        given = np.exp(np.maximum(heights - heights.max(1, keepdims=True), -60))
        given /= given.sum(1, keepdims=True)
        below = given.cumsum(1) - given / 2
        cumulative = np.maximum.accumulate(np.bincount(cell, draws.weights.ravel(), _BINS) @ below)
        mean, mean_error = draws.average((given @ sds)[cell])
        variance, error = draws.average((given @ (sds - mean) ** 2)[cell])
        found = {"mean": (mean, mean_error), "sd": (np.sqrt(variance), error / (2 * np.sqrt(variance)))}
        for name, share in QUANTILES.items():
            _, error = draws.average(below[cell, cumulative[:-1].searchsorted(share)])
            low, middle, high = np.interp(share + error * np.array([-2, 0, 2]), cumulative, sds)
            found[name] = middle, (high - low) / 4
        return _row(found)

    def prior(self, family: Family, link: Reals, unit_sd: float | None = None) -> Row:
        """The mixture that fits these draws, as a design's prior. `gap` is how far its CDF is from theirs."""
        settings = self.settings
        flat, gap = fit_mixture(family, link, self.sampler.draws.weights, settings.components, unit_sd)
        self._gaps.append(0 if settings.components else gap)
        return offered(flat.prior, settings.weight, settings.power, unit_sd) | {"gap": gap}

    def verdict(self) -> Row:
        """Read it after the last estimate."""
        found = self.sampler.diagnostics
        measures = {name: value if np.isfinite(value) else None for name, value in found.measures.items()}
        diagnostics = {"method": found.method, "draws": found.draws, **measures, "seed": self.settings.seed}
        misfit = f"the nearest mixture misses a probability of the prediction by {max(self._gaps):.2f}"
        failures = [*found.failures, *[misfit] * (max(self._gaps) > WORST_MISS)]
        return {"diagnostics": diagnostics, "failure": "; ".join(failures) or None}


def _row(found: Mapping[str, tuple[Any, Any]]) -> Row:
    errors = {name: float(error) for name, (_, error) in found.items()}
    return {name: float(value) for name, (value, _) in found.items()} | {"errors": errors}
