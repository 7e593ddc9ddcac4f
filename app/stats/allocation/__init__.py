"""Allocation policies."""

from typing import Annotated

from pydantic import Field

from app.stats.allocation.blocks import Blocks
from app.stats.allocation.minimization import Minimization
from app.stats.allocation.weighted import Adaptive, Fixed

Allocation = Annotated[Fixed | Adaptive | Blocks | Minimization, Field(discriminator="kind")]
