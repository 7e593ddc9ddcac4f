"""Allocation policies."""

from typing import Annotated

from pydantic import Field

from app.stats.allocation.adaptive_blocks import AdaptiveBlocks
from app.stats.allocation.bandit import Bandit, WinStay
from app.stats.allocation.blocks import Blocks
from app.stats.allocation.boin import Boin
from app.stats.allocation.minimization import Minimization
from app.stats.allocation.model_based import BestDose, ClosestDose
from app.stats.allocation.stages import Stages
from app.stats.allocation.three_plus_three import ThreePlusThree
from app.stats.allocation.weighted import Adaptive, Fixed

Allocation = Annotated[
    Fixed
    | Adaptive
    | AdaptiveBlocks
    | Blocks
    | Minimization
    | ThreePlusThree
    | Boin
    | ClosestDose
    | BestDose
    | Stages
    | Bandit
    | WinStay,
    Field(discriminator="kind"),
]
