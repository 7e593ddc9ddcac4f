"""The values that the names in a rule or a weight stand for, at one look."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from app.design.document import Design
from app.engine import platform
from app.engine.cohorts import Review
from app.engine.state import Look, State
from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.cut import Cut
from app.stats.evidence import Evidence
from app.stats.expressions import Expression
from app.stats.layout import Layout
from app.stats.posterior import Effort
from app.stats.quantities.base import Standing

Key = tuple[str, bool, int]
"""A quantity's name, whether it uses outcomes as soon as they are reported, and the round of rules."""

Source = Callable[[Key, Ints, Standing], Estimate]
"""Gives a quantity for some trials of the batch."""


def by_control(layout: Layout, control: Ints, compare: Callable[[Ints], Estimate]) -> Estimate:
    """[T, P, A]: each arm's comparison with its own control. A design's only control is the one in force [T]."""
    if layout.controls.sum() < 2:
        return compare(control)
    own = np.flatnonzero(layout.controls)
    found = np.array([compare(np.full_like(control, index)) for index in own])
    return Estimate(*np.take_along_axis(found, np.searchsorted(own, layout.references)[None, None, None, None], 0)[0])


class Computed:
    """The source that fits the models. A replay has another, which reads stored values."""

    def __init__(self, design: Design, cut: Cut, effort: Effort) -> None:
        self._design, self._cut, self._effort = design, cut, effort
        self._evidence: dict[bool, Evidence] = {}

    def evidence(self, early: bool = False) -> Evidence:
        if early not in self._evidence:
            cut = replace(self._cut, early=True) if early else self._cut
            self._evidence[early] = Evidence(self._design.models, cut, self._effort)
        return self._evidence[early]

    def __call__(self, key: Key, trials: Ints, standing: Standing) -> Estimate:
        name, early, _ = key
        quantity, evidence = self._design.quantities[name], self.evidence(early)[trials]
        if quantity.follows == "control" and not getattr(quantity, "against", None):
            value, error = by_control(
                self._design.layout,
                standing.control,
                lambda control: quantity.compute(evidence, standing._replace(control=control)),
            )
        else:
            value, error = quantity.compute(evidence, standing)
        if quantity.follows == "contenders" and standing.following is not None:
            value = np.where(standing.following, np.nan, value)
        return Estimate(np.where(self._design.informed[name], value, np.nan), error)


class Values:
    """A quantity is computed when first needed, and again for the trials in which a rule changed what it follows."""

    def __init__(self, design: Design, cut: Cut, look: Look, state: State, source: Source) -> None:
        self.design, self.cut, self.look, self.source = design, cut, look, source
        self.round, self.state = 0, state
        self.review = Review(design, state, cut) if design.cohorts else None
        self.first_standing = self.standing = self._standing(state)
        self.ended = self._ended(state)
        """[T, A]: the arms whose own final analysis this is."""
        self.concluded = np.zeros_like(self.ended)
        """[T, A]: those of them that no rule had dropped, once the rules have run."""
        self.history: dict[Key, Estimate] = {}
        self._current: dict[tuple[str, bool], tuple[Estimate, Bools]] = {}

    def _standing(self, state: State) -> Standing:
        design = self.design
        return platform.standing(design, state, self.cut) if design.platform else state.standing(design.layout)

    def _ended(self, state: State) -> Bools:
        if not self.design.platform:
            return np.zeros((len(state.rows), 1), bool)
        return np.asarray(
            platform.followed_up(self.design, state, self.cut) & (self.look.efficacy & state.running)[:, None]
        )

    @property
    def final(self) -> Bools:
        """[T, 1, A]: whether this is the arm's final analysis."""
        return np.asarray(self.ended | self.look.final[:, None])[:, None]

    @property
    def in_signature(self) -> Bools:
        """[T, P, A]: an arm that has graduated is judged only where it did."""
        signature = self.state.signature[:, None]
        return np.asarray((signature < 0) | (signature == np.arange(len(self.design.layout.populations))[:, None]))

    def next_round(self, state: State) -> None:
        standing, self.ended = self._standing(state), self._ended(state)
        changed = {
            "contenders": (standing.contenders != self.standing.contenders).any((1, 2)),
            "control": standing.control != self.standing.control,
        }
        for (name, _), (_, stale) in self._current.items():
            if follows := self.design.quantities[name].follows:
                stale |= changed[follows]
        self.standing, self.state = standing, state
        self.round += 1

    def quantity(self, name: str, early: bool) -> Estimate:
        if (name, early) not in self._current:
            blank = np.empty(self.standing.contenders.shape)
            self._current[name, early] = Estimate(blank, blank), np.ones(len(blank), bool)
        estimate, stale = self._current[name, early]
        if stale.any():
            trials, key = np.flatnonzero(stale), (name, early, self.round)
            estimate = self.history[key] = Estimate(estimate.value.copy(), estimate.error.copy())
            standing = Standing._make(None if each is None else each[trials] for each in self.standing)
            estimate.value[trials], estimate.error[trials] = self.source(key, trials, standing)
            self._current[name, early] = estimate, np.zeros_like(stale)
        return estimate

    def evaluate(self, expression: Expression, arms: Bools, early: bool = False) -> tuple[Any, Bools]:
        """The expression's value for the arms [T, P, A], and where every quantity in it is defined."""
        defined = np.ones_like(arms)
        for name in self.design.quantities.keys() & expression.names:
            defined &= ~np.isnan(self.quantity(name, early).value)
        value = None
        for domain in self.design.layout.in_domain:
            own = expression.evaluate(lambda name: self._named(name, early), arms & domain)
            value = own if value is None else np.where(domain, own, value)
        return value, defined

    def for_policy(self, expression: Expression) -> Floats:
        """[T, A]: the value for the whole trial, and NaN where a quantity in it is not defined."""
        value, defined = self.evaluate(expression, self.standing.contenders)
        return np.where(defined, value, np.nan)[:, 0]

    def _named(self, name: str, early: bool) -> Any:
        design, layout = self.design, self.design.layout
        if name in design.quantities:
            return self.quantity(name, early).value
        if self.review and design.cohorts and name in design.cohorts.variables:
            return self.review.variable(name, self.state, self.for_policy)
        if name in ("outcomes", "events"):
            cut = replace(self.cut, early=early)
            return cut.pool(cut.totals(design.primary_endpoint)[int(name == "events")])
        variables: dict[str, Callable[[], Any]] = {
            "n": lambda: self.cut.randomized,
            "arm_n": lambda: self.cut.randomized[:, :1],
            "dose": lambda: np.nan_to_num(layout.doses),
            "participants": lambda: self.cut.size[:, None, None],
            "max_participants": lambda: self.state.size[:, None, None],
            "accruing": lambda: layout.in_populations(
                (self.state.accruing & (self.cut.size < self.state.size)[:, None])[..., None]
            ),
            "open_arms": lambda: self.standing.contenders @ (layout.domain_of[:, None] == layout.domain_of).astype(int),
            "look": lambda: np.maximum(self.look.number - self.state.restarted_after, 1)[:, None, None],
            "stage": lambda: 1 + self.state.graduated[:, None],
            "day": lambda: self.look.day[:, None, None],
            "final": lambda: self.final,
            "arm": lambda: np.array(layout.arms),
            "control": lambda: np.array([*layout.arms, ""])[self.state.references(layout)[:, None]],
            "population": lambda: np.array(layout.populations)[:, None],
        }
        return variables[name]()
