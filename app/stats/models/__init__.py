"""Models: each turns a cut into a posterior."""

from typing import Annotated

from pydantic import Field

from app.stats.models.basket.model import Basket
from app.stats.models.conjugate import Conjugate
from app.stats.models.crm import Crm
from app.stats.models.regression.model import Regression

Model = Annotated[Conjugate | Regression | Basket | Crm, Field(discriminator="kind")]
