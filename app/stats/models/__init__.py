"""Models: each turns a cut into a posterior."""

from typing import Annotated

from pydantic import Field

from app.stats.models.conjugate import Conjugate

Model = Annotated[Conjugate, Field(discriminator="kind")]
