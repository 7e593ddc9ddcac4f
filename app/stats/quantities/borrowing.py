"""What a control borrows under multi-source exchangeability, and the allocation that makes up for it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.errors import Problem
from app.stats.arrays import Estimate, Floats
from app.stats.endpoints import Endpoint
from app.stats.evidence import Evidence
from app.stats.models.base import BaseModel
from app.stats.models.mem import Mem, MemPosterior
from app.stats.part import Count
from app.stats.quantities.base import BaseQuantity, Standing


class OfMem(BaseQuantity):
    follows = "contenders"

    def model_problems(self, models: Mapping[str, BaseModel]) -> Iterator[Problem]:
        if not isinstance(models[self.model], Mem):
            yield Problem("this quantity needs a model of kind mem", "model")

    def sizes(self, evidence: Evidence, standing: Standing) -> tuple[Floats, Floats]:
        """[T, P, A]: those randomized among the open arms, and what the control borrows."""
        posterior, cut = evidence.posterior(self.model), evidence.cut
        assert isinstance(posterior, MemPosterior)
        current, arms = posterior.alike(standing.contenders), np.arange(standing.contenders.shape[-1])
        control = standing.contenders & (arms == standing.control[:, None, None])
        borrowed = np.zeros(control.shape)
        borrowed[control] = posterior.borrowing(arms, current[:, :, None], control).worth
        return cut.pool(cut.randomized_by_group, current), borrowed


class Borrowed(OfMem):
    kind: Literal["borrowed"]

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        return Estimate.exact(self.sizes(evidence, standing)[1])

    def describe(self, endpoint: Endpoint) -> str:
        return "how many participants the control's prior and its borrowing are worth, and 0 for the other arms"


class InformationBalance(OfMem):
    """Hobbs, Carlin and Sargent (2013). With two arms, the other's share is ((ESSS + n0 - n1) / remaining + 1) / 2."""

    kind: Literal["information_balance"]
    participants: Count = Field(description="How many the open arms will share in all.")
    burn_in: Annotated[int, Field(strict=True, ge=0)] = Field(0, description="Shares are equal until they have these.")

    def compute(self, evidence: Evidence, standing: Standing) -> Estimate:
        (randomized, borrowed), arms = self.sizes(evidence, standing), standing.contenders
        so_far = (randomized * arms).sum(-1, keepdims=True)
        remaining = np.maximum(self.participants - so_far, 1)
        worth = np.where(arms, (randomized + borrowed) * (so_far >= self.burn_in), 1e300)
        # Those who remain fill the arms up to one level. An arm that is above it already gets none.
        levels = (remaining + np.sort(worth).cumsum(-1)) / np.arange(1, arms.shape[-1] + 1)
        return Estimate.exact(np.where(arms, np.maximum(levels.min(-1, keepdims=True) - worth, 0) / remaining, 0))

    def describe(self, endpoint: Endpoint) -> str:
        burn_in = f" (equal until they have {self.burn_in})" if self.burn_in else ""
        return (
            f"the share of those still to come{burn_in} that leaves the open arms with equal information, borrowing "
            f"included, once they have {self.participants} participants"
        )
