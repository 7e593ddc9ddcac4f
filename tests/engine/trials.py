"""Small designs and their participants, written compactly."""

import numpy as np

from app.design import parse_design
from app.engine import single
from app.engine.analysis import apply
from app.engine.records import Participant, Report, data_of
from app.engine.state import State

CONTROL = {"id": "c", "control": True}
SEVERITY = {"severity": ["mild", "severe"]}
MILD, SEVERE = {"severity": "mild"}, {"severity": "severe"}
BY_SEVERITY = {"mild": "severity == 'mild'", "severe": "severity == 'severe'"}
THOMPSON = {"kind": "adaptive", "weight": "best"}


def document(*, endpoint=None, prior=None, quantities=None, **settings):
    """By default the control c and the arms a and b, with a binary endpoint y that is better when lower."""
    quantities = quantities or {"best": {"kind": "best"}, "benefit": {"kind": "benefit"}}
    return {
        "format": 1,
        "title": "A trial",
        "blinding": "open",
        "review": "none",
        "arms": [CONTROL, {"id": "a"}, {"id": "b"}],
        "endpoints": {"y": {"type": "binary", "better": "lower"} | (endpoint or {})},
        "models": {
            "m": {"kind": "conjugate", "endpoint": "y", "time": "ignored"} | ({"prior": prior} if prior else {})
        },
        "quantities": {name: {"model": "m"} | each for name, each in quantities.items()},
        "max_participants": 1_000_000,
    } | settings


def design_of(**settings):
    return parse_design(document(**settings))


def rule(when, then, **settings):
    return {"name": then, "when": when, "then": then} | settings


def valued(arm, values, factors=None, day=0.0, reported=None, offered=None):
    """One participant for each value."""
    reported = day if reported is None else reported
    return [Participant(arm, factors or {}, {"y": [Report(each, reported)]}, day, offered=offered) for each in values]


def waiting(arm, size, day=0.0):
    return [Participant(arm, {}, {}, day)] * size


def rated(factors=None, day=0.0, reported=None, offered=None, **arms):
    """`a=(3, 10)` is 3 events in 10 participants of the arm a."""
    return [
        each
        for arm, (events, size) in arms.items()
        for each in valued(arm, [1] * events + [0] * (size - events), factors, day, reported, offered)
    ]


def look_at(design, participants, state=None, day=0.0, kind="planned", **options):
    """The results of a look, and the state once it is released."""
    state = State.initial(design) if state is None else state
    look = single.requested_look(state, day, kind)
    proposal, results = single.analyse(design, state, data_of(design, participants), look, 0, **options)
    return results, apply(state, proposal)


def results_of(design, participants, **options):
    return look_at(design, participants, **options)[0]


def column(rows, name, population="all"):
    return {row["arm"]: row[name] for row in rows if row.get("population", "all") == population}


def quantity(results, name, population="all", part="value"):
    return column([row for row in results["quantities"] if row["name"] == name], part, population)


def table(results, population="all"):
    return column(results["allocation"], "probability", population)


def decided(results):
    return [(row["rule"], row["arm"]) for row in results["decisions"]]


def chances(design, state, factors=None, barred=()):
    """The probabilities that one participant is randomized by, or None if they have to wait."""
    offer = single.offer(design, state, barred)
    place = single.place(design, offer, factors or {}, 0)
    return single.assign(design, offer, place, [0.5, 0.5], {}).probabilities if place.offered else None


def randomize(design, arrivals, seed=0, tallies=None, barred=()):
    """Allocate each (factors, site) in turn, as the service does."""
    offer, rng = single.offer(design, State.initial(design), barred), np.random.default_rng(seed)
    tallies, allocated = {} if tallies is None else tallies, []
    for factors, site in arrivals:
        allocated.append(
            single.assign(design, offer, single.place(design, offer, factors, site), rng.random(2), tallies)
        )
        tallies.update(allocated[-1].tallies)
    return allocated
