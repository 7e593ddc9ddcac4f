"""Playing a batch of trials through the engine's four steps."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, fields

import numpy as np

from app.design import Design
from app.engine.analysis import Analysis, analyse, apply, pause_for_safety, skip
from app.engine.schedule import next_look
from app.engine.state import Look, State
from app.errors import InputError, Problem
from app.simulation.cohort import Cohort
from app.simulation.scenarios import Scenario
from app.simulation.streams import Streams
from app.stats.arrays import Bools, Floats, Ints
from app.stats.posterior import SIMULATED

MAX_LOOKS = 10_000
TOO_MANY_LOOKS = Problem(f"a simulated trial has at most {MAX_LOOKS:,} looks", "looks")


@dataclass(frozen=True)
class Played:
    cohort: Cohort
    state: State
    """Each trial's last."""
    duration: Floats
    """[T]: the day of the last release."""
    fired: Ints
    """[rules, T, P, A]: the number of the look at which the rule first acted, or 0."""
    decided: Ints
    """[T, P, A]: the number of the look that gave the verdict, or 0."""
    against: Ints
    """[T, P, A]: the control when a success rule first acted."""
    concluded: Bools
    """[T, A]: the arms that left after a final analysis of their own, and not by a rule."""
    held: Ints
    """[T]: how many looks failed numerically and were not released."""
    seeds: Ints
    """[T]: the seed of each trial's first analysis. Each later one has the next number."""


def play(
    design: Design,
    scenario: Scenario,
    streams: Streams,
    watch: Callable[[Analysis, Cohort], None] | None = None,
    looks: int = MAX_LOOKS,
) -> Played:
    trials, delay = len(streams.trials), scenario.release_delay_days
    cohort, state = Cohort(design, scenario, streams, every_factor=bool(watch)), State.initial(design, trials)
    played = Played(
        cohort,
        state=State.initial(design, trials),
        duration=np.zeros(trials),
        fired=np.zeros((len(design.rules), *state.verdicts.shape), np.int32),
        decided=np.zeros_like(state.verdicts),
        against=np.full_like(state.verdicts, design.layout.control),
        concluded=np.zeros((trials, len(design.arms)), bool),
        held=np.zeros(trials, np.int64),
        seeds=(streams.uniform("analysis", 1)[:, 0] * 2**52).astype(np.int64),
    )
    for step in range(looks):
        now = played.duration[state.rows]
        look = _reach_look(design, cohort, state, now)
        if not (due := look.day < np.inf).all():
            state, look, now = state[due], look[due], now[due]
        if not due.any():
            break
        analysis = analyse(
            design, state, cohort.data, look, SIMULATED, played.seeds[state.rows] + step, reported=bool(watch)
        )
        if watch:
            watch(analysis, cohort)
        now = np.maximum(look.day, now)
        if delay:
            waiting = pause_for_safety(skip(state, look) if design.cohorts else state, analysis.proposal)
            cohort.enrol(waiting, cohort.open_to(waiting, now), now + delay)
        state = apply(state, analysis.proposal)
        _record(played, analysis, state, now + delay)
        if not state.running.any():
            break
        state = state if state.running.all() else state[state.running]
    else:
        if looks == MAX_LOOKS:
            raise InputError(TOO_MANY_LOOKS)
    return played


def _reach_look(design: Design, cohort: Cohort, state: State, now: Floats) -> Look:
    """The next look, with everybody randomized who comes before it."""
    table = cohort.open_to(state, now)
    with cohort.foreseeing(state, table) if cohort.counts_follow_arms else nullcontext():
        look = next_look(design, state, cohort.data, now)
    reached = np.maximum(look.day, now)
    cohort.enrol(state, table, reached)
    while cohort.end_follows_arms and not cohort.counts_follow_arms:
        # An arm that has filled slows the arrivals, which can put the look off.
        look = next_look(design, state, cohort.data, now)
        if not (later := look.day > reached).any():
            break
        cohort.enrol(state[later], cohort.open_to(state[later], reached[later]), look.day[later])
        reached = np.maximum(look.day, reached)
    return look


def _record(played: Played, analysis: Analysis, state: State, day: Floats) -> None:
    proposal, rows = analysis.proposal, state.rows
    for field in fields(state):
        getattr(played.state, field.name)[rows] = getattr(state, field.name)
    played.duration[rows] = day
    played.held[rows] += proposal.failed
    played.concluded[rows] |= analysis.values.concluded & ~proposal.failed[:, None]
    number = (proposal.look.number * ~proposal.failed)[:, None, None]
    for rule, fired, control in analysis.decisions:
        earlier = played.fired[rule, rows]
        if played.cohort.design.rules[rule].verdict == "success":
            first = fired & (proposal.before.verdicts == 0)
            played.against[rows] = np.where(first, control[:, None, None], played.against[rows])
        played.fired[rule, rows] = np.where(fired & (earlier == 0), number, earlier)
    if analysis.decisions:
        played.decided[rows] += number * (state.verdicts != proposal.before.verdicts)
