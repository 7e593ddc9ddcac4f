"""A regression in plain words."""

from app.stats.endpoints import Endpoint
from app.stats.models.base import TREND_IGNORED
from app.stats.models.regression.effects import MAIN_SD, Time
from app.stats.models.regression.families import INTERCEPT_SD, MOST_INTERVALS, PROBIT_UNIT
from app.stats.models.regression.settings import DirichletPrior, InterceptPrior, Settings
from app.stats.part import listed


def describe(settings: Settings, name: str, endpoint: Endpoint) -> str:
    prior = settings.prior
    unit = PROBIT_UNIT if settings.link == "probit" else 1.0
    if isinstance(prior, InterceptPrior) and prior.residual_sd:
        unit = prior.residual_sd
    sentences = [f"A {_family(settings, endpoint)} regression of {name}.", _baseline(settings, endpoint, unit)]
    if any(not term.others and not term.joint for term in settings.terms):
        sentences.append(f"An arm that no term covers has its own effect, with a prior sd of {MAIN_SD * unit:g}.")
    else:
        sentences.append(
            f"Each arm has its own effect, and the difference of two has a prior sd of {MAIN_SD * unit:g}."
        )
    if settings.terms:
        sentences.append(f"Its terms are {'; '.join(term.describe(unit) for term in settings.terms)}.")
    if settings.offset:
        source = settings.offset if isinstance(settings.offset, str) else f"set by {listed(settings.offset)}"
        sentences.append(f"The offset is {source}.")
    if isinstance(time := settings.time, Time):
        latest = f" ({time.latest_days:g} for the latest)" if time.latest_days else ""
        sentences.append(f"In buckets of {time.every_days:g} days{latest} it adjusts for {time.effect.describe(unit)}.")
        if time.has_trend:
            sentences.append(f"It adds a steady trend, whose whole change has a prior sd of {MAIN_SD * unit:g}.")
    elif time:
        sentences.append(TREND_IGNORED)
    parameter = f"cumulative incidence by day {settings.at_day:g}" if settings.at_day else endpoint.parameter
    when = ", at the time of the latest outcomes" if isinstance(time, Time) else ""
    if settings.prevalence:
        total = sum(settings.prevalence.values())
        when += f", weighted as {listed(f'{name} {share / total:.1%}' for name, share in settings.prevalence.items())}"
    return " ".join([*sentences, f"An arm's {parameter} is its average over the population's participants{when}."])


def _family(settings: Settings, endpoint: Endpoint) -> str:
    return {
        "binary": "probit" if settings.link == "probit" else "logistic",
        "continuous": "linear",
        "count": "Poisson" if settings.counts == "poisson" else "negative binomial",
        "time_to_event": "piecewise-exponential",
        "ordinal": "proportional-odds",
        "categorical": "multinomial logistic",
    }[endpoint.type]


def _baseline(settings: Settings, endpoint: Endpoint, unit: float) -> str:
    prior = settings.prior
    if endpoint.type == "ordinal":
        weight = prior.dirichlet if isinstance(prior, DirichletPrior) else 1
        return f"The levels' chances have a Dirichlet prior with a weight of {weight:g} each."
    if isinstance(prior, InterceptPrior):
        guess = f", and the residual sd is guessed at {prior.residual_sd:g}" if prior.residual_sd else ""
        text = f"The intercept has a normal prior with a mean of {prior.mean:g} and an sd of {prior.sd:g}{guess}."
    elif endpoint.type == "continuous":
        text = "Priors are centred on the outcomes' mean, and those left to their defaults are in units of their sd."
    else:
        centre = "the log of the crude rate" if endpoint.has_exposure else "0"
        text = f"The intercept has a normal prior about {centre}, with an sd of {INTERCEPT_SD * unit:g}."
    if endpoint.type != "time_to_event":
        return text
    if settings.intervals is None:
        return f"{text} The hazard has up to {MOST_INTERVALS} intervals, with equal numbers of events."
    days = listed(f"{day:g}" for day in settings.intervals)
    return f"{text} The hazard {f'may change on day {days}' if settings.intervals else 'is constant'}."
