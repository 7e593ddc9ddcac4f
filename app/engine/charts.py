"""What an analysis keeps for its figures, so that drawing them fits no model and reads no participant."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import exprel

from app.design.document import Design
from app.engine.analysis import Analysis
from app.engine.marginals import Drawn, marginals
from app.engine.results import LEVEL, Row
from app.stats.arrays import Floats
from app.stats.cut import Cut, Participants
from app.stats.endpoints import Endpoint
from app.stats.endpoints.levels import Levels
from app.stats.endpoints.treatment import Treatment
from app.stats.evidence import Evidence
from app.stats.layout import ALL
from app.stats.posterior import Effort, Posterior, Precision

BINS = 20
TAIL = 0.001
MOST_SKEW = 20
MOST_DENSITIES = 48
"""Of one model. With more arms and populations, only those of the whole trial are kept."""
MOST_STEPS = 120
ROUGH = Precision(exact=1e-6, sampled=0.01)
_DAYS_BETWEEN_TICKS = (1, 2, 7, 14, 30, 60, 90, 180, 365, 730, 1825, 3650, 10_950)


def chart_rows(design: Design, analysis: Analysis) -> Row:
    """Call it once the results are complete: a sampler may draw more for it."""
    cut = analysis.values.cut
    people = {name: cut.participants(0, name) for name in outcome_endpoints(design)}
    timed = [name for name in people if design.endpoints[name].type in ("time_to_event", "timed_binary")]
    evidence = analysis.computed.evidence()
    return {
        "charts": {
            "observed": [row for name, each in people.items() for row in _observed(design, name, each)],
            "survival": [row for name in timed for row in _survival(design, name, people[name])],
            "densities": [] if analysis.failures else list(_densities(design, evidence)),
            "curves": [] if analysis.failures else list(_efficacy(design, evidence)),
        }
    }


def outcome_endpoints(design: Design) -> dict[str, Endpoint]:
    """Without those that record the treatment given."""
    return {name: each for name, each in design.endpoints.items() if not isinstance(each, Treatment)}


def scores(endpoint: Endpoint, value: Floats) -> Floats:
    """Outcomes on the scale of the endpoint's parameter."""
    return endpoint.values[value.astype(int)] if isinstance(endpoint, Levels) else value


def summary(endpoint: Endpoint, value: Floats, exposure: Floats) -> Row:
    """Some observed outcomes, with no model. An unfinished window counts only towards a hazard."""
    if endpoint.accumulates and endpoint.type != "time_to_event":
        value = value[endpoint.complete(value, exposure) | (value > 0)]
    found: Row = {"n": len(value)}
    if endpoint.has_events and not isinstance(endpoint, Levels):
        rate = endpoint.has_exposure and endpoint.support != (0, 1)
        return found | {"events": int(value.sum())} | ({"exposure": float(exposure.sum())} if rate else {})
    numbers = scores(endpoint, value)
    found["mean"] = float(numbers.mean()) if len(value) else None
    found["sd"] = float(numbers.std(ddof=1)) if len(value) > 1 else None
    if isinstance(endpoint, Levels):
        found["levels"] = np.bincount(value.astype(int), minlength=len(endpoint.levels)).tolist()
    return found


def kaplan_meier(days: Floats, event: Floats) -> tuple[Floats, Floats]:
    """The days with an event, and the share still free of it after each."""
    times, events = np.unique(days[event > 0], return_counts=True)
    at_risk = len(days) - np.searchsorted(np.sort(days), times)
    return times, np.cumprod(1 - events / at_risk, dtype=float)


def _observed(design: Design, name: str, people: Participants) -> Iterator[Row]:
    layout = design.layout
    for population, members in enumerate(layout.members):
        inside = people.observed & members[people.subtype]
        for arm in np.flatnonzero(layout.available[population]).tolist():
            chosen = inside & people.on(arm)
            place = {"endpoint": name, "arm": layout.arms[arm], "population": layout.populations[population]}
            yield place | summary(design.endpoints[name], people.value[chosen], people.exposure[chosen])


def _survival(design: Design, name: str, people: Participants) -> Iterator[Row]:
    longest = people.exposure.max(initial=0)
    step = next((each for each in _DAYS_BETWEEN_TICKS if each * 7 > longest), _DAYS_BETWEEN_TICKS[-1])
    ticks = np.arange(math.floor(longest / step) + 1) * step
    for arm, label in enumerate(design.layout.arms):
        if (chosen := people.observed & people.on(arm)).any():
            days = people.exposure[chosen]
            times, free = kaplan_meier(days, people.value[chosen])
            # Of steps too close together to be seen apart, the last is kept.
            kept = np.flatnonzero(np.diff(np.floor(times / max(longest, 1) * MOST_STEPS), append=np.inf))
            yield {
                "endpoint": name,
                "arm": label,
                "days": _rounded(times[kept]),
                "free": _rounded(free[kept]),
                "until": float(days.max()),
                "ticks": ticks.tolist(),
                "at_risk": (days[:, None] >= ticks).sum(0).tolist(),
            }


def _densities(design: Design, evidence: Evidence) -> Iterator[Row]:
    """The mass in each of some bins. The prior is the same model fitted before anybody was randomized."""
    layout, cut = design.layout, evidence.cut
    shown = layout.available.copy()
    shown[1:] &= shown.sum() <= MOST_DENSITIES
    empty = Cut(layout, cut.endpoints, cut.data, cut.rows, np.full(1, -1.0))
    for name, model in design.models.items():
        posterior = marginals(evidence.posterior(name), shown)
        low, median, high = (posterior.quantile(each).value[0] for each in (TAIL, 0.5, 1 - TAIL))
        defined = shown & np.isfinite(low + high) & (high > low)
        if not defined.any():
            continue
        least, most = evidence.endpoint(name).support
        start = np.where(defined, low, np.inf).min(1, keepdims=True)
        end = np.where(defined, high, -np.inf).max(1, keepdims=True)
        with np.errstate(all="ignore"):
            skew = np.nan_to_num((high - median) / (median - low), nan=1).clip(1 / MOST_SKEW, MOST_SKEW)
            masses = _masses(posterior, low, high, skew)
            start, end = np.maximum(start - (end - start) / 4, least), np.minimum(end + (end - start) / 4, most)
            effort = Effort(ROUGH, evidence.effort.seeds)
            before = _masses(marginals(model.fit(name, empty, effort), defined), start, end, np.ones(1))
        for population, arm in np.argwhere(defined).tolist():
            at = population, arm
            proper = not effort.failures and np.isfinite(before[at]).all()
            yield {
                "model": name,
                "arm": layout.arms[arm],
                "population": layout.populations[population],
                "posterior": _bins(low[at], high[at], masses[at]) | {"skew": float(skew[at])},
                "prior": _bins(start[population, 0], end[population, 0], before[at]) if proper else None,
            }


def _efficacy(design: Design, evidence: Evidence) -> Iterator[Row]:
    """The second curve of a joint model of toxicity and efficacy."""
    for name, model in design.models.items():
        if second := getattr(evidence.posterior(name), "efficacy", None):
            columns = (second.mean(), second.quantile((1 - LEVEL) / 2), second.quantile((1 + LEVEL) / 2))
            values = np.array([each.value[0, 0] for each in columns]).T.tolist()
            rows = [
                {"arm": arm, "population": ALL, "mean": mean, "lower": lower, "upper": upper}
                for arm, (mean, lower, upper) in zip(design.layout.arms, values, strict=True)
            ]
            yield {"model": name, "endpoint": model.endpoints["efficacy"], "rows": rows}


def spaced(steps: Floats, skew: Floats | float) -> Floats:
    """From 0 to 1, like `steps`, but with the upper half of them `skew` times as long as the lower."""
    rate = 2 * np.log(skew)
    return np.asarray(steps * exprel(rate * steps) / exprel(rate))


def _masses(posterior: Posterior | Drawn, low: Floats, high: Floats, skew: Floats) -> Floats:
    """[P, A, BINS]"""
    shares = spaced(np.linspace(0, 1, BINS + 1)[:, None, None], skew)
    edges = np.nan_to_num(low + shares * (high - low), posinf=0, neginf=0)
    return -np.diff(np.stack([posterior.above(edge[None]).value[0] for edge in edges], -1))


def _bins(low: float, high: float, masses: Floats) -> Row:
    return {"low": float(low), "high": float(high), "masses": _rounded(masses.clip(0))}


def _rounded(values: Floats) -> list[float]:
    return [round(each, 5) for each in values.tolist()]
