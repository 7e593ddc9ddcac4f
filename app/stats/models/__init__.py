"""Models: each turns a cut into a posterior."""

from typing import Annotated

from pydantic import Field

from app.stats.models.basket.model import Basket
from app.stats.models.conjugate import Conjugate
from app.stats.models.crm import Crm
from app.stats.models.efftox import EffTox
from app.stats.models.emax import Emax
from app.stats.models.incidence import CumulativeIncidence
from app.stats.models.mem import Mem
from app.stats.models.multi_stage import MultiStage
from app.stats.models.regression.model import Regression
from app.stats.models.risk_ratio import RiskRatio
from app.stats.models.schedule import Schedule

Model = Annotated[
    Conjugate
    | Mem
    | RiskRatio
    | Regression
    | CumulativeIncidence
    | Basket
    | Crm
    | EffTox
    | Schedule
    | Emax
    | MultiStage,
    Field(discriminator="kind"),
]
