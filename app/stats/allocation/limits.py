"""Floors, caps and the control's share: from weights to the probabilities that a participant is randomized by."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Bools, Floats
from app.stats.data import MAX_ARMS
from app.stats.expressions import Expression
from app.stats.part import Part, Probability

_SLACK = 1e-9
_NEXT_TO_NOTHING = 1e-200
"""The weight of an arm that has none: it gets a share only when the others are all at their caps."""


class Limits(Part):
    """Each limit is a number, or an expression in `open_arms`, the number of arms that the participant can get."""

    floor: Expression = Expression(0)
    cap: Expression = Expression(1)
    control_share: Annotated[Literal["sqrt", "match"] | Expression | None, Field(union_mode="left_to_right")] = None
    control_floor: Probability | None = Field(None, description="The least that the control gets, whatever its weight.")

    @property
    def limited(self) -> bool:
        return bool(self.control_share or self.control_floor or self._table[0].any() or (self._table[1] < 1).any())

    @property
    def fixes_control(self) -> bool:
        return self.control_share not in (None, "match")

    @cached_property
    def _table(self) -> Floats:
        """[3, number of open arms]: floor, cap and the control's share, which is NaN where it is not fixed."""
        arms = np.maximum(np.arange(MAX_ARMS + 1.0), 2)
        share: Floats | float = np.nan
        if self.control_share == "sqrt":
            share = 1 / (1 + np.sqrt(arms - 1))
        elif isinstance(self.control_share, Expression):
            share = self.control_share.evaluate(lambda _: arms)
        floor, cap = self.floor.evaluate(lambda _: arms), self.cap.evaluate(lambda _: arms)
        return np.array(np.broadcast_arrays(floor, cap, share, arms)[:3], float)

    def shares(
        self, weights: Floats, offered: Bools, control: Bools, adapted: Bools, stated: Floats | None = None
    ) -> Floats:
        """Probabilities [..., A], all 0 where nothing is offered.

        Several controls count as one arm, and split its share. `stated` shares shrink or grow only as far as they must.
        """
        weights = weights * offered
        control = control & offered
        if self.control_share == "match":
            weights = np.where(control & adapted, (weights * ~control).max(-1, keepdims=True), weights)
        weights = (weights / np.maximum(weights.max(-1, keepdims=True), _NEXT_TO_NOTHING) + _NEXT_TO_NOTHING) * offered
        controls = np.maximum(control.sum(-1, keepdims=True), 1)
        count = offered.sum(-1, keepdims=True) - controls + 1
        floor, cap, share = self._table[:, count]
        fixed = control & (count > 1) & ~np.isnan(share)
        free, pinned = offered & ~fixed, np.asarray(np.where(fixed, share / controls, 0), float)
        if stated is not None:
            stated = stated * free
            free, rest, total = free & (stated == 0), 1 - pinned.sum(-1, keepdims=True), stated.sum(-1, keepdims=True)
            others = free.sum(-1, keepdims=True)
            granted = np.where(others, np.clip(rest - floor * others, 0, total), rest)
            pinned += stated * (granted / np.maximum(total, _NEXT_TO_NOTHING))
        shares = _within(weights, free, pinned, floor, cap)
        if self.control_floor and (short := control & (shares < self.control_floor)).any():
            lifted = _within(weights, offered & ~short, np.asarray(short * self.control_floor, float), floor, cap)
            shares = np.where(short.any(-1, keepdims=True), lifted, shares)
        return np.where(shares < _NEXT_TO_NOTHING**0.5, 0, shares)

    def range_problems(self, arms: int) -> Iterator[Problem]:
        """A pause or a stock-out can leave any number of arms, so each limit must be a probability for them all."""
        fixed = self.fixes_control
        for field, values in zip(("floor", "cap", "control_share")[: 2 + fixed], self._table, strict=False):
            inside = (values > 0) & (values < 1) if field == "control_share" else (values >= 0) & (values <= 1)
            for count in 2 + np.flatnonzero(~inside[2 : max(arms, 2) + 1])[:1]:
                yield Problem(f"with {count} open arms this is {values[count]:g}; it must lie between 0 and 1", field)

    def limit_problems(self, open_arms: int, with_control: bool) -> Iterator[Problem]:
        """Why the limits cannot hold for this many open arms."""
        floor, cap, share = self._table[:, open_arms]
        case = f"with {open_arms} open arms"
        if cap < floor:
            yield Problem(f"{case} the cap is {cap:g}, which is below the floor", "cap")
        fixed = with_control and self.fixes_control
        if fixed and not floor - _SLACK <= share <= cap + _SLACK:
            yield Problem(f"{case} the control's share is {share:g}; it must lie within floor and cap", "control_share")
        least = self.control_floor if with_control else None
        if least and (fixed or least > cap or (open_arms - 1) * floor > 1 - least + _SLACK):
            yield Problem(f"{case} it does not fit with the control's share, the floor or the cap", "control_floor")
        rest, arms = (1 - share, open_arms - 1) if fixed else (1.0, open_arms)
        left = f"the {rest:g} that the control's share leaves" if fixed else "1"
        if arms * floor > rest + _SLACK:
            yield Problem(f"{case}, {arms} floors of {floor:g} add up to more than {left}", "floor")
        if arms * cap < rest - _SLACK:
            yield Problem(f"{case}, {arms} caps of {cap:g} add up to less than {left}", "cap")

    def describe_limits(self) -> str:
        control = {
            None: "",
            "sqrt": " The control's share is the square root of the number of other arms times their mean share.",
            "match": " Once weights adapt, the control is weighted like the leading arm.",
        }.get(self.control_share, f" The control gets {self.control_share}.")
        floor = f" No open arm gets less than {self.floor}." if self._table[0].any() else ""
        cap = f" No arm gets more than {self.cap}." if (self._table[1] < 1).any() else ""
        control += f" The control gets at least {self.control_floor:g}." if self.control_floor else ""
        return control + floor + cap


def _within(weights: Floats, free: Bools, pinned: Floats, floor: Floats, cap: Floats) -> Floats:
    """Share what the pinned arms leave among the free ones in proportion, pinning those that leave their limits.

    Only the side that is violated by more in total is certain to stay pinned (Bitran and Hax, 1981), so each round
    pins one side. Limits that cannot hold, as for a last arm, give way to an even split.
    """
    even = (1 - pinned.sum(-1, keepdims=True)) / np.maximum(free.sum(-1, keepdims=True), 1)
    floor, cap = np.minimum(floor, even), np.maximum(cap, even)
    while True:
        shares = weights * free
        shares /= np.maximum(shares.sum(-1, keepdims=True), _NEXT_TO_NOTHING)
        shares *= np.maximum(1 - pinned.sum(-1, keepdims=True), 0)
        short, over = np.maximum(floor - shares, 0) * free, np.maximum(shares - cap, 0) * free
        if not (short.any() or over.any()):
            return pinned + shares
        lift = (short - over).sum(-1, keepdims=True) >= 0
        pin = np.where(lift, short, over) > 0
        pinned, free = np.where(pin, np.where(lift, floor, cap), pinned), free & ~pin
