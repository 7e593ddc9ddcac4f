"""Quantities: the numbers, per arm and population, that rules and allocation weights are written in."""

from typing import Annotated

from pydantic import Field

from app.stats.quantities.beaten import Beaten
from app.stats.quantities.benefit import Benefit
from app.stats.quantities.best import Best
from app.stats.quantities.borrowing import Borrowed, InformationBalance
from app.stats.quantities.equivalence import Equivalence
from app.stats.quantities.exceeds import Exceeds
from app.stats.quantities.p_value import PValue
from app.stats.quantities.predictive import Predictive
from app.stats.quantities.summaries import Effect, Moment, Quantile
from app.stats.quantities.target_dose import TargetDose, TargetGain, VarianceReduction
from app.stats.quantities.trade_off import Desirability, Efficacy
from app.stats.quantities.types import AllExceed, UnseenExceeds
from app.stats.quantities.utility import Utility

Quantity = Annotated[
    Best
    | Beaten
    | Efficacy
    | Desirability
    | TargetDose
    | TargetGain
    | VarianceReduction
    | Utility
    | Borrowed
    | InformationBalance
    | Benefit
    | Equivalence
    | Exceeds
    | Moment
    | Quantile
    | Effect
    | Predictive
    | PValue
    | AllExceed
    | UnseenExceeds,
    Field(discriminator="kind"),
]
