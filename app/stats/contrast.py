"""How an arm's parameter is set against another's."""

from typing import Any, Literal

import numpy as np

from app.stats.arrays import Floats

Scale = Literal["difference", "ratio", "odds_ratio"]


def neutral(scale: Scale) -> float:
    """The contrast of two equal arms."""
    return 0.0 if scale == "difference" else 1.0


def contrast(scale: Scale, arm: Floats, reference: Floats) -> Floats:
    if scale == "difference":
        return arm - reference
    with np.errstate(all="ignore"):
        return arm / reference if scale == "ratio" else arm * (1 - reference) / (reference * (1 - arm))


def opposite(scale: Scale, amount: Any) -> Any:
    """The contrast with the two arms swapped."""
    return -amount if scale == "difference" else 1 / amount


def moved(scale: Scale, reference: Floats, amount: Floats) -> Floats:
    """The parameter whose contrast with the reference is `amount`."""
    if scale == "difference":
        return reference + amount
    return reference * amount if scale == "ratio" else reference * amount / (1 + reference * (amount - 1))


def slope(scale: Scale, reference: Floats, amount: Floats) -> Floats | float:
    """The derivative of `moved` in the reference."""
    if scale == "difference":
        return 1.0
    return amount if scale == "ratio" else amount / (1 + reference * (amount - 1)) ** 2
