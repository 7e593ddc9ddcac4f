"""The engine for one trial, in plain values that can be stored as JSON. It holds no logic of its own."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace
from itertools import compress
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from app.design.document import Design
from app.engine import analysis, assignment, capacity, cohorts, schedule
from app.engine.analysis import Proposal
from app.engine.assignment import Offer
from app.engine.checks import Drawn, release_checks
from app.engine.priors import prior_rows
from app.engine.records import Participant, data_of
from app.engine.results import Row, analysis_rows, state_rows
from app.engine.sensitivity import sensitivity_rows
from app.engine.state import OPEN, PAUSED, SUSPENDED, Look, State
from app.engine.values import Key
from app.stats.allocation.balanced import Balanced
from app.stats.arrays import Bools, Estimate, pack
from app.stats.data import Data
from app.stats.factors import SITE
from app.stats.layout import ALL
from app.stats.posterior import LIVE, Precision

_Stored = TypeVar("_Stored", State, Look)
More = Callable[[Design, analysis.Analysis], Row]
"""Further results from an analysis's fits. They come last, so they can change nothing else."""


def to_json(record: State | Look) -> Row:
    return {field.name: getattr(record, field.name)[0].tolist() for field in fields(record)}


def from_json(kind: type[_Stored], stored: Row) -> _Stored:
    return kind(**{name: np.array([value]) for name, value in stored.items()})


def proposal_to_json(proposal: Proposal) -> Row:
    records = {name: to_json(getattr(proposal, name)) for name in ("look", "before", "after")}
    return records | {"unsafe": proposal.unsafe[0].tolist(), "failed": bool(proposal.failed[0])}


def proposal_from_json(stored: Row) -> Proposal:
    states = from_json(State, stored["before"]), from_json(State, stored["after"])
    return Proposal(
        from_json(Look, stored["look"]), *states, np.array([stored["unsafe"]]), np.array([stored["failed"]])
    )


def next_look(design: Design, state: State, data: Data, now: float) -> Look | None:
    """The look that is due, or will be on `look.day[0]` if nothing more is recorded."""
    look = schedule.next_look(design, state, data, now)
    return look if np.isfinite(look.day[0]) else None


def merged_looks(state: State, look: Look) -> list[int]:
    """The numbers of the planned looks that this one stands in for."""
    return list(range(int(state.position[0]) + 1, int(look.position[0])))


def could_be_due(design: Design, state: State, participants: int, outcomes: int) -> bool:
    """False if `next_look` is sure to find nothing, given only the numbers of participants and of reported values."""
    if not (state.running[0] and state.awaits_final[0]):
        return False
    looks = design.looks
    if (
        participants >= min(state.size[0], design.limits.min())
        or not assignment.offered_arms(design, state).any()
        or design.cohorts
        or design.platform
    ):
        return True
    target = min(looks.target(state.position, schedule.count_limit(design))[0], looks.final or np.inf)
    unbounded = looks.count == "calendar" or (
        looks.count == "events" and design.endpoints[design.primary_endpoint].type == "count"
    )
    return bool(
        target < np.inf if unbounded else (participants if looks.count == "participants" else outcomes) >= target
    )


def requested_look(state: State, day: float, kind: Literal["planned", "final", "unplanned", "deviation"]) -> Look:
    """A look that a person asks for. An unplanned one runs only the safety rules, and moves no planned look."""
    position = state.position + (kind in ("planned", "final"))
    return Look(
        np.array([float(day)]),
        state.position + 1,
        position,
        np.array([kind == "final"]),
        np.array([kind != "unplanned"]),
    )


def analyse(
    design: Design,
    state: State,
    data: Data,
    look: Look,
    seed: int,
    precision: Precision = LIVE,
    drawn: Drawn = (),
    more: More | None = None,
) -> tuple[Proposal, Row]:
    """The proposal and the results. In a trial that has ended, no rule acts."""
    found = analysis.analyse(design, state, data, look, precision, np.array([seed]))
    results = analysis_rows(design, found)
    if not found.failures and (failures := found.computed.evidence().effort.failures):
        # What only the report needs is computed after the rules have run, and its failure holds the release too.
        found = found._replace(proposal=replace(found.proposal, failed=np.ones(1, bool)), failures=failures)
        results = analysis_rows(design, found)
    results |= prior_rows(design, found.computed.evidence()) | {"sensitivity": sensitivity_rows(design, found)}
    results |= {"checks": release_checks(design, found, results, drawn)}
    return found.proposal, results | more(design, found) if more else results


def analyse_undated(
    design: Design, participants: Sequence[Participant], seed: int = 0, more: More | None = None
) -> Row:
    """One look at records with no dates: every window counts as closed, and an absent outcome as pending."""
    design = design.changed(grace_days=1e9)
    state, data = State.initial(design), data_of(design, participants)
    state = cohorts.taken_up(design, state, data)
    day = max(endpoint.due_days or 0.0 for endpoint in design.endpoints.values())
    look = next_look(design, state, data, day)
    if look is None or look.day[0] > day:
        look = requested_look(state, day, "planned")
    return analyse(design, state, data, replace(look, day=np.array([day])), seed, more=more)[1]


def replay(design: Design, state: State, data: Data, look: Look, results: Row) -> Proposal:
    """What the rules and weights make of the quantities stored in `results`, with no model fitted."""
    layout = design.layout

    def recorded(key: Key, *_: object) -> Estimate:
        name, early, round = key
        rows = results["safety_quantities" if early else "quantities"]
        if round:
            rows = [row for row in results["recomputed"] if (row["safety"], row["round"]) == (early, round)]
        value = np.full((1, *layout.available.shape), np.nan)
        for row in (row for row in rows if row["name"] == name):
            value[0, layout.populations.index(row["population"]), layout.arms.index(row["arm"])] = row["value"]
        return Estimate.exact(value)

    return analysis.analyse(design, state, data, look, LIVE, np.zeros(1, int), recorded).proposal


def needs_review(design: Design, results: Row) -> bool:
    decided = any(not (row["safety"] and row["action"] == "pause_arm") for row in results["decisions"])
    return design.review == "all" or (design.review == "decisions" and decided)


def resume(design: Design, state: State, arm: str) -> State | None:
    """The state with the arm's pauses lifted, or None if it has none."""
    paused = np.isin(state.status, (SUSPENDED, PAUSED)) & (np.array(design.layout.arms) == arm)
    return replace(state, status=np.where(paused, OPEN, state.status)) if paused.any() else None


def in_force(design: Design, state: State, barred: Collection[str] = ()) -> Row:
    """The rows `allocation`, `arms`, `verdicts` and `ending`."""
    return state_rows(design, state, _marked(design, barred))


def count_keys(design: Design, arm: str, factors: Mapping[str, str | float]) -> list[str]:
    """The counts that an allocation adds to: the arm's, and the arm's in each population in which it has a limit."""
    limits = design.arms[design.layout.arms.index(arm)].limits
    if limits.keys() <= {ALL}:
        return [arm]
    own = compress(design.layout.populations, design.layout.members[:, _subtype(design, factors)])
    return [_key(arm, name) for name in own if name == ALL or name in limits]


def full_arms(design: Design, state: State, counts: Mapping[str, int]) -> list[str]:
    """The keys, as `count_keys` gives them, of the counts that have reached their limits."""
    if not design.limited:
        return []
    keys = _keys(design)
    numbers = np.array([[[counts.get(key, 0) for key in row] for row in keys.tolist()]], float)
    return [str(key) for key in keys[capacity.places(design, state, numbers, numbers[:, 0].sum(1))[0] <= 0]]


def accruing(design: Design, state: State, participants: int, full: Collection[str] = ()) -> bool:
    """Whether anybody can still be randomized, now or after a pause."""
    room = schedule.can_accrue(design, state, _marked(design, full))[0]
    return bool(state.running[0] and state.awaits_final[0] and participants < state.size[0] and room)


def offer(design: Design, state: State, barred: Collection[str] = ()) -> Offer:
    """Depends on its arguments alone, so it can be kept until they change. `barred` includes the full arms."""
    return assignment.offer(design, state, _marked(design, barred))


class Place(NamedTuple):
    """Where a participant stands in an offer."""

    subtype: int
    domain: int
    offered: tuple[str, ...]
    """Empty if they have to wait."""
    tallies: tuple[str, ...]
    """The keys of the tallies that blocks or minimization need for them."""


def place(
    design: Design,
    table: Offer,
    factors: Mapping[str, str | float],
    site: int,
    domain: int = 0,
    given: Collection[str] = (),
) -> Place:
    """`site` is any number from 0 that stays the site's own. `given` are the participant's arms in other domains."""
    layout, subtype = design.layout, _subtype(design, factors)
    needed = design.nested.get(layout.domains[domain])
    offered = table.offered[0, subtype] & layout.in_domain[domain] & (not needed or not set(needed).isdisjoint(given))
    keys = []
    if isinstance(design.allocation, Balanced):
        codes = {SITE: site} | {name: design.factors[name].code(value) for name, value in factors.items()}
        group = f"{subtype}/{pack(offered)}"
        keys = [f"{group}/{cell}" for cell in assignment.tally_cells(design, design.allocation, codes).tolist()]
    arms = zip(design.layout.arms, offered.tolist(), strict=True)
    return Place(subtype, domain, tuple(arm for arm, included in arms if included), tuple(keys))


class Assigned(NamedTuple):
    arm: str
    probabilities: dict[str, float]
    """Of the offered arms, in the design's order. The arm is the first whose running sum exceeds the first draw."""
    tallies: dict[str, list[int]]


def assign(
    design: Design, table: Offer, where: Place, draws: Sequence[float], tallies: Mapping[str, Sequence[int]]
) -> Assigned:
    """`draws` are uniform on [0, 1), one for each of PURPOSES. A tally that is not given is new."""
    layout, counts = design.layout, assignment.NO_TALLIES
    if isinstance(design.allocation, Balanced):
        width = design.allocation.width
        counts = np.array([[tallies.get(key) or [0] * width(layout.whole_ratios) for key in where.tallies]])
    if len(layout.domains) > 1:
        table = table.within(layout.in_domain[where.domain])
    in_force, uniforms = table.probabilities[:, where.subtype], np.array(draws)[:, None]
    probabilities, arm, counts = assignment.draw(design, in_force, uniforms, counts)
    chances = dict(zip(layout.arms, probabilities.tolist()[0], strict=True))
    updated = dict(zip(where.tallies, counts.tolist()[0], strict=True))
    return Assigned(layout.arms[arm.item()], {name: chances[name] for name in where.offered}, updated)


def _subtype(design: Design, factors: Mapping[str, str | float]) -> int:
    return int(design.layout.subtype({name: factor.code(factors[name]) for name, factor in design.splitting.items()}))


def _key(arm: str, population: str) -> str:
    return arm if population == ALL else f"{arm} in {population}"


def _keys(design: Design) -> NDArray[np.str_]:
    """[P, A]"""
    return np.array([[_key(arm, name) for arm in design.layout.arms] for name in design.layout.populations])


def _marked(design: Design, keys: Collection[str]) -> Bools:
    """[1, K, A], from arms and the keys of `full_arms`."""
    return design.layout.in_subtypes(np.array([[[key in keys for key in row] for row in _keys(design).tolist()]]))
