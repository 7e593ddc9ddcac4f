"""Models: each turns a cut into a posterior."""

from typing import Annotated

from pydantic import Field

from app.stats.models.conjugate import Conjugate
from app.stats.models.regression.model import Regression

Model = Annotated[Conjugate | Regression, Field(discriminator="kind")]
