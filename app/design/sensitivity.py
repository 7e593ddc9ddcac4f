"""The other priors under which every analysis is repeated, and what else it reports about them."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from app.design.reading import validate, within
from app.errors import InputError, Problem
from app.stats.contrast import Scale
from app.stats.endpoints import Endpoint
from app.stats.layout import NO_ARM, Layout
from app.stats.models import Model
from app.stats.models.conjugate import ArmPrior
from app.stats.part import Label, Name, Number, Part, listed, unknown
from app.stats.priors.families import Single
from app.stats.priors.forms import Borrowed, MixturePrior, Power, Prior, Weight, reborrowed
from app.stats.quantities import Quantity
from app.stats.quantities.benefit import Benefit

OWN = "design"
"""What the results call the model's own priors."""
_HOLDERS = ("prior", "arm_priors", "effect_priors")


class Alternative(Part):
    """Settings that replace the model's. `weight` and `power` then apply to each of its informative priors."""

    model: Model | None = Field(None, description="A whole model, for a prior that the design's own cannot state.")
    prior: ArmPrior | None = None
    arm_priors: dict[Label, ArmPrior] | None = None
    effect_priors: dict[Label, Prior] | None = None
    weight: Weight | None = None
    power: Power | None = None

    def applied(self, model: Model) -> Model:
        """Raises InputError if the model has no such setting."""
        model, stated = self.model or model, self.model_dump(mode="json", exclude_none=True)
        if replaced := {name: stated[name] for name in _HOLDERS if name in stated}:
            model = validate(type(model), model.model_dump(mode="json", exclude_none=True) | replaced)
        borrowing = {name: stated[name] for name in ("weight", "power") if name in stated}

        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {arm: changed(prior) for arm, prior in value.items()}
            return reborrowed(value, **borrowing) if isinstance(value, Single | MixturePrior | Borrowed) else value  # type: ignore[arg-type]

        holders = [name for name in _HOLDERS if borrowing and hasattr(model, name)]
        if model.kind != "conjugate":
            holders = [name for name in holders if name != "prior"]
        return model.model_copy(update={name: changed(getattr(model, name)) for name in holders})


class Costs(Part):
    false_go: Annotated[Number, Field(gt=0, le=1e15)] = Field(description="Of going on with an arm that does not work.")
    false_no_go: Annotated[Number, Field(gt=0, le=1e15)] = Field(description="Of giving up one that does.")
    margin: Number = Field(0.0, description="An arm works if it beats the control by more than this.")


class Sensitivity(Part):
    model: Name | None = Field(None, description="By default, the first.")
    priors: dict[Label, Alternative] = Field({}, max_length=20)
    tipping: tuple[Literal["weight", "power"], ...] = Field(
        ("weight", "power"), max_length=2, description="What is varied to find where the decisions change."
    )
    margins: tuple[Number, ...] = Field((), max_length=50, description="For a table of Pr(better by more than this).")
    scale: Scale = Field("difference", description="Of the margins, as for a quantity of kind benefit.")
    costs: Costs | None = None

    def model_name(self, models: Mapping[str, Model]) -> str:
        return self.model or next(iter(models), "")

    def benefit(self, model: str, margin: float) -> Benefit:
        return Benefit(kind="benefit", model=model, margin=margin, scale=self.scale)

    def problems(
        self,
        layout: Layout,
        endpoints: Mapping[str, Endpoint],
        models: Mapping[str, Model],
        quantities: Mapping[str, Quantity],
    ) -> Iterator[Problem]:
        if (name := self.model_name(models)) not in models:
            yield Problem(unknown("model", name, list(models)), "model")
            return
        model = models[name]
        for label, alternative in self.priors.items():
            if label == OWN:
                yield Problem(f"the name {OWN!r} is taken", f"priors.{label}")
            try:
                other = alternative.applied(model)
            except InputError as error:
                yield from within(f"priors.{label}", iter(error.problems))
                continue
            if (other.endpoints, other.impute) != (model.endpoints, model.impute):
                yield Problem(f"the model must read and impute the same endpoints as {name}", f"priors.{label}.model")
                continue
            if model.treats_time and not other.treats_time:
                yield Problem(f"say how the model treats time, as {name} does", f"priors.{label}.model.time")
            yield from within(f"priors.{label}", other.problems(layout, endpoints))
            if other.impute:
                yield from within(f"priors.{label}", other.impute.problems(other, other.endpoint, layout, endpoints))
            estimand = other.estimand(endpoints[other.endpoint])
            for own, quantity in quantities.items():
                faults = (
                    [*quantity.problems(layout, estimand), *quantity.model_problems({**models, name: other})]
                    if quantity.model == name
                    else []
                )
                yield from (Problem(f"for the quantity {own}, {each.cause}", f"priors.{label}") for each in faults)
            if (alternative.weight is not None or alternative.power) and not borrows(other):
                yield Problem("the model has no informative prior to give a weight or a power", f"priors.{label}")
        margins = [("margins", each) for each in self.margins]
        for field, margin in margins + ([("costs.margin", self.costs.margin)] if self.costs else []):
            if layout.control == NO_ARM:
                yield Problem("this compares each arm with the control, and the design has none", field)
                continue
            for each in self.benefit(name, margin).problems(layout, model.estimand(endpoints[model.endpoint])):
                yield Problem(each.cause, field if each.field == "margin" else each.field)

    def describe(self, endpoints: Mapping[str, Endpoint], models: Mapping[str, Model]) -> list[str]:
        name = self.model_name(models)
        lines = [f"{label}: {each.applied(models[name]).describe(endpoints)}" for label, each in self.priors.items()]
        lines[:0] = [f"Each analysis is repeated with these in place of {name}. They decide nothing."] * bool(lines)
        if self.tipping and borrows(models[name]):
            lines.append(f"It reports the {listed(self.tipping)} of earlier evidence at which its decisions change.")
        if self.margins:
            margins = listed(f"{margin:g}" for margin in self.margins)
            lines.append(f"It reports the probability of a benefit above {margins} ({self.scale.replace('_', ' ')}).")
        if costs := self.costs:
            errors = f"{costs.false_go:g} for a false go and {costs.false_no_go:g} for a false no-go"
            lines.append(f"It reports expected utilities, at a cost of {errors}.")
        return lines


def borrows(model: Model) -> bool:
    """Whether it has a prior that a weight or a power would change."""
    return Alternative(power=0.5).applied(model) != Alternative(power=1).applied(model)
