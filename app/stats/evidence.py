"""The posteriors of a cut, each fitted when it is first needed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from app.stats.arrays import Ints
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.imputation.posterior import fit
from app.stats.models import Model
from app.stats.posterior import Effort, Posterior


@dataclass(frozen=True, eq=False)
class Evidence:
    models: Mapping[str, Model]
    cut: Cut
    effort: Effort
    _whole: "tuple[Evidence, Ints] | None" = None
    _posteriors: dict[str, Posterior] = field(default_factory=dict)

    def __getitem__(self, index: Ints) -> "Evidence":
        """The evidence of some of its trials, in order. It shares the fits of the whole."""
        if len(index) == len(self.cut.rows):
            return self
        return Evidence(self.models, self.cut[index], self.effort[index], (self, index))

    def posterior(self, model: str) -> Posterior:
        if model not in self._posteriors:
            if self._whole is None:
                self._posteriors[model] = fit(self.models[model], model, self.cut, self.effort)
            else:
                whole, index = self._whole
                self._posteriors[model] = whole.posterior(model)[index]
        return self._posteriors[model]

    def endpoint(self, model: str) -> Endpoint:
        return self.models[model].estimand(self.cut.endpoints[self.models[model].endpoint])
