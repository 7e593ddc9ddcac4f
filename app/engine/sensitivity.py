"""One trial's analysis again under other priors. Nothing here changes what the trial does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from app.design.document import Design
from app.design.sensitivity import OWN, Alternative, Sensitivity, borrows
from app.engine.analysis import Analysis, analyse
from app.engine.results import Row, decision_rows, effect_rows, estimate_rows
from app.engine.values import by_control
from app.stats.arrays import Estimate
from app.stats.part import listed

_STEPS = np.linspace(0, 1, 11).tolist()
_HALVINGS = 8
_LEAST = {"weight": 0.0, "power": 1e-4}


def sensitivity_rows(design: Design, analysis: Analysis) -> Row | None:
    if (settings := design.sensitivity) is None:
        return None
    study = _Study(design, settings, settings.model_name(design.models), analysis)
    tables: dict[str, list[Row]] = {name: [] for name in ("quantities", "decisions", "effects", "margins", "utilities")}
    failures = []
    for label, alternative in {OWN: None, **settings.priors}.items():
        other, again = study.under(alternative) if alternative else (design, analysis)
        for name, rows in study.tables(other, again).items():
            tables[name] += [{"prior": label} | row for row in rows]
        if alternative:
            failures += [
                {"prior": label, "cause": cause} for cause in again.computed.evidence().effort.failures.values()
            ]
    tipping = [row for setting in dict.fromkeys(settings.tipping) for row in study.tipping_points(setting)]
    return {"model": study.model, **tables, "tipping_points": tipping, "failures": failures}


@dataclass(frozen=True)
class _Study:
    design: Design
    settings: Sensitivity
    model: str
    analysis: Analysis

    def under(self, alternative: Alternative) -> tuple[Design, Analysis]:
        """With the same data, state and seed."""
        models, proposal, evidence = self.design.models, self.analysis.proposal, self.analysis.computed.evidence()
        other = self.design.changed(models=models | {self.model: alternative.applied(models[self.model])})
        effort = evidence.effort
        return other, analyse(other, proposal.before, evidence.cut.data, proposal.look, effort.precision, effort.seeds)

    def tables(self, design: Design, analysis: Analysis) -> dict[str, list[Row]]:
        before, evidence = analysis.proposal.before, analysis.computed.evidence()
        standing = before.standing(design.layout)

        def benefit(margin: float) -> list[Row]:
            quantity = self.settings.benefit(self.model, margin)
            value, error = by_control(
                design.layout,
                standing.control,
                lambda control: quantity.compute(evidence, standing._replace(control=control)),
            )
            found = Estimate(np.where(quantity.informed(design.layout), value, np.nan), error)
            rows = [{name: row[name] for name in row if name != "name"} for row in estimate_rows(design, "", found)]
            return [{"margin": margin, "scale": quantity.scale} | row for row in rows]

        utilities = []
        if costs := self.settings.costs:
            for row in benefit(costs.margin):
                go, no_go = -costs.false_go * (1 - row["value"]), -costs.false_no_go * row["value"]
                utilities.append(row | {"go": go, "no_go": no_go, "choice": "go" if go > no_go else "no_go"})
        own = [name for name, quantity in design.quantities.items() if quantity.model == self.model]
        return {
            "quantities": [row for name in own for row in estimate_rows(design, name, analysis.initial(name))],
            "decisions": decision_rows(design, analysis),
            "effects": effect_rows(design, evidence, self.model, before),
            "margins": [row for margin in self.settings.margins for row in benefit(margin)],
            "utilities": utilities,
        }

    def tipping_points(self, setting: str) -> Iterator[Row]:
        """Each value at which the decisions change. With none, one row that has no value."""
        design, model = self.design, self.design.models[self.model]
        least = Alternative.model_validate({setting: _LEAST[setting]}).applied(model)
        if not (design.rules and borrows(model)) or any(least.problems(design.layout, design.endpoints)):
            return

        def decided(value: float) -> str:
            other, again = self.under(Alternative.model_validate({setting: value}))
            acts = (
                f"{row['rule']}: {row['arm']}" + (f" in {row['population']}" if row["population"] != "all" else "")
                for row in decision_rows(other, again)
            )
            return "the numbers fail" if again.failures else listed(sorted(acts))

        found = [(value, decided(value)) for value in (_LEAST[setting], *_STEPS[1:])]
        changes = [_narrowed(decided, *ends) for ends in pairwise(found) if ends[0][1] != ends[1][1]]
        for row in changes or [{"value": None, "error": None, "below": found[0][1], "above": found[0][1]}]:
            yield {"setting": setting} | row


def _narrowed(decided: Callable[[float], str], low: tuple[float, str], high: tuple[float, str]) -> Row:
    for _ in range(_HALVINGS):
        middle = (low[0] + high[0]) / 2
        low, high = ((middle, low[1]), high) if (found := decided(middle)) == low[1] else (low, (middle, found))
    return {"value": (low[0] + high[0]) / 2, "error": (high[0] - low[0]) / 2, "below": low[1], "above": high[1]}
