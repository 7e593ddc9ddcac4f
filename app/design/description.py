"""A design in plain words, for the people who sign it."""

from app.design.document import Design
from app.design.safeguards import cautions
from app.stats.part import listed

_REVIEW = {
    "none": "Each analysis takes effect at once.",
    "decisions": "New probabilities take effect at once, unless a rule has acted: then the release waits for approval.",
    "all": "Every release waits for approval.",
}
_OWN_FINAL = "An arm that no longer recruits has its own, at the first look after its follow-up. Then it leaves."


def describe(design: Design) -> str:
    blinding = "An open-label" if design.blinding == "open" else "A double-blind"
    endpoints = design.endpoints
    estimands = {name: model.estimand(endpoints[model.endpoint]) for name, model in design.models.items()}
    deadline = (
        "" if design.follow_up_days is None else f", at most {design.follow_up_days:g} days after the last of them"
    )
    sections = {
        design.title: [
            f"{blinding} trial of at most {design.max_participants:,} participants.",
            f"{_REVIEW[design.review]} A safety pause never waits.",
        ],
        "Factors": [f"{name}: {factor.describe()}." for name, factor in design.factors.items()],
        "Populations": [f"{name}: participants with {condition}." for name, condition in design.populations.items()],
        "Arms": [
            *(arm.describe() for arm in design.arms),
            *(f"Only those on {listed(arms, 'or')} enter the domain {name}." for name, arms in design.nested.items()),
            *([design.lines.describe()] if design.lines else []),
        ],
        "Endpoints": [
            f"{name} ({each.type.replace('_', ' ')}): {each.describe()}." for name, each in endpoints.items()
        ],
        "Models": [
            f"{name}: {model.describe(endpoints)}"
            + (f" {model.impute.describe(model.endpoint, endpoints)}" if model.impute else "")
            for name, model in design.models.items()
        ],
        "Quantities": [
            f"{name}: {each.describe(estimands[each.model])}, under the model {each.model}."
            for name, each in design.quantities.items()
        ],
        "Allocation": [design.allocation.describe()],
        "Looks": [
            design.looks.describe(design.primary_endpoint),
            f"The final analysis follows the follow-up of all participants{deadline}.",
            *([_OWN_FINAL] if design.platform else []),
            f"An outcome that is absent {design.grace_days:g} days after it was due counts as missing.",
        ],
        "Rules, in order": [f"{rule.name}: {rule.describe()}" for rule in design.rules],
        "Sensitivity": design.sensitivity.describe(endpoints, design.models) if design.sensitivity else [],
        "Conduct": design.conduct.describe(design.blinding),
        "Cautions": cautions(design),
    }
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in sections.items() if lines)
