"""What every model has."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

from pydantic import Field

from app.errors import Problem
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.imputation.settings import Imputation
from app.stats.layout import Layout
from app.stats.part import Name, Part
from app.stats.posterior import Effort, Posterior

TREND_IGNORED = "A trend over time is ignored, and would bias it."


class BaseModel(Part):
    endpoint: Name
    impute: Imputation | None = None

    handles_domains: ClassVar[bool] = False
    batch_size: ClassVar[int] = 1000
    """The most trials that are worth simulating at a time."""
    fits_totals: ClassVar[bool] = False
    """Whether it reads only the totals of each arm, and no participant's factors."""

    @property
    def endpoints(self) -> dict[str, str]:
        """Every endpoint that it reads, by the field that names it."""
        using = self.impute.using or () if self.impute else ()
        return {"endpoint": self.endpoint} | {f"impute.using[{index}]": name for index, name in enumerate(using)}

    @abstractmethod
    def fit(self, name: str, cut: Cut, effort: Effort) -> Posterior: ...

    @abstractmethod
    def describe(self, endpoints: Mapping[str, Endpoint]) -> str: ...

    @abstractmethod
    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        """What does not fit the rest of the design. Fields are named from the model down."""

    @property
    @abstractmethod
    def treats_time(self) -> bool:
        """Whether the design says how this model treats a trend over time."""

    def estimand(self, endpoint: Endpoint) -> Endpoint:
        """The endpoint whose parameter the posterior is of."""
        return endpoint

    @property
    def has_truth(self) -> bool:
        """Whether a scenario's truth says what its parameter really is."""
        return True

    @property
    def reports_latest(self) -> bool:
        """Whether its parameters are those at the time of the latest outcomes, and not an average over time."""
        return False

    @property
    def adjusts_for(self) -> frozenset[str]:
        """The factors that it adjusts for."""
        return frozenset()


class Unadjusted(BaseModel):
    """It cannot adjust for a trend over time, so a design can only accept the bias."""

    time: Literal["ignored"] | None = Field(None, description="Required when allocation ratios change.")

    @property
    def treats_time(self) -> bool:
        return self.time is not None

    @property
    def caveat(self) -> str:
        """The end of its description."""
        return f" {TREND_IGNORED}" if self.time else ""


class Escalating(BaseModel):
    """Its doses are tried one after another, so time cannot be told from dose, and there is nothing to state."""

    @property
    def treats_time(self) -> bool:
        return True
