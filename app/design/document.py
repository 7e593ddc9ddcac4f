"""The design document."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from app.design.arms import Arm, Lines
from app.design.conduct import Conduct
from app.design.looks import Looks
from app.design.rules import Rule
from app.design.sensitivity import Sensitivity
from app.errors import InputError, Problem
from app.stats.allocation import Allocation
from app.stats.allocation.cohorts import Cohorts
from app.stats.allocation.weighted import Adaptive, Fixed
from app.stats.arrays import Bools, Floats, Ints
from app.stats.cut import Cut
from app.stats.data import MAX_ARMS, Data
from app.stats.endpoints import Endpoint
from app.stats.expressions import Expression
from app.stats.factors import Categorical, Factor
from app.stats.layout import ALL, NO_ARM, Layout, partition
from app.stats.models import Model
from app.stats.part import Count, Days, Label, Name, Part, unknown
from app.stats.quantities import Quantity


class Design(Part):
    """Use `parse_design` or `read_design`, which also check that the parts fit together."""

    format: Literal[1]
    title: str = Field(min_length=1, max_length=300)
    blinding: Literal["open", "double"]
    review: Literal["none", "decisions", "all"] = Field(description="Which releases wait for a person's approval.")
    factors: dict[Name, Factor] = Field({}, max_length=50)
    populations: dict[Name, Expression] = Field({}, max_length=64, description="Conditions on the factors.")
    arms: tuple[Arm, ...] = Field(min_length=1, max_length=MAX_ARMS)
    nested: dict[Name, Annotated[tuple[Label, ...], Field(min_length=1)]] = Field(
        {}, description="Domains that only the participants on these arms of earlier domains enter."
    )
    lines: Lines | None = None
    endpoints: dict[Name, Endpoint] = Field(min_length=1, max_length=50)
    models: dict[Name, Model] = Field({}, max_length=20)
    quantities: dict[Name, Quantity] = Field({}, max_length=100)
    allocation: Allocation = Fixed(kind="fixed")
    looks: Looks = Field(Looks(count="on_demand"), validate_default=True)
    max_participants: Count
    grace_days: Days = Field(28.0, description="Days after its window closes from which an absent outcome is missing.")
    follow_up_days: Days | None = Field(
        None, description="The final analysis comes at most this long after the last participant is randomized."
    )
    rules: tuple[Rule, ...] = Field((), max_length=200, validate_default=True)
    sensitivity: Sensitivity | None = Field(None, description="Other priors under which each analysis is repeated.")
    conduct: Conduct = Conduct()

    @field_validator("looks")
    @classmethod
    def _looks_follow_cohorts(cls, looks: Looks, info: ValidationInfo) -> Looks:
        unstated = looks.count == "on_demand" and isinstance(info.data.get("allocation"), Cohorts)
        return looks.model_copy(update={"count": "cohorts"}) if unstated else looks

    @field_validator("rules")
    @classmethod
    def _with_the_policys_rules(cls, rules: tuple[Rule, ...], info: ValidationInfo) -> tuple[Rule, ...]:
        implied = map(Rule.model_validate, getattr(info.data.get("allocation"), "rules", ()))
        return (*rules, *(rule for rule in implied if rule not in rules))

    @cached_property
    def cohorts(self) -> Cohorts | None:
        """The allocation policy, if it treats participants cohort by cohort."""
        policy: Part = self.allocation
        return policy if isinstance(policy, Cohorts) else None

    @property
    def document(self) -> dict[str, Any]:
        """As JSON with every default written out, so that a later change of a default cannot change it."""
        return self.model_dump(mode="json", exclude_none=True)

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps(self.document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    @cached_property
    def platform(self) -> bool:
        """Whether arms have their own clocks, and so a final analysis each."""
        graduates = any(rule.then == "graduate" for rule in self.rules)
        return graduates or any(arm.enters or arm.offered_to for arm in self.arms)

    @cached_property
    def domains(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(arm.in_domain for arm in self.arms))

    @cached_property
    def references(self) -> Ints:
        """[A]: each arm's own control."""
        index = {arm.id: number for number, arm in enumerate(self.arms)}
        shared = {arm.domain: arm.id for arm in self.arms if arm.control}
        named = (arm.id if arm.control else arm.against or shared.get(arm.domain, "") for arm in self.arms)
        return np.array([index.get(name, NO_ARM) for name in named])

    @cached_property
    def eligibility(self) -> list[Expression | None]:
        """Each arm's own condition, with its backbone's, and with no backbone given twice."""
        found = []
        for arm, reference in zip(self.arms, self.references, strict=True):
            conditions = [arm.eligible, self.arms[reference].eligible if arm.against else None]
            if self.lines and reference != NO_ARM:
                conditions.append(Expression(f"{self.lines.previous} != {self.arms[reference].id!r}"))
            stated = [each for each in conditions if each]
            found.append(Expression(" and ".join(f"({each})" for each in stated)) if stated[1:] else (*stated, None)[0])
        return found

    @cached_property
    def splitting(self) -> dict[str, Categorical]:
        """The factors that eligibility or a population depends on."""
        conditions = [*filter(None, self.eligibility), *self.populations.values()]
        named = {name for condition in conditions for name in condition.names}
        return {
            name: each for name, each in sorted(self.factors.items()) if name in named and isinstance(each, Categorical)
        }

    @cached_property
    def layout(self) -> Layout:
        subtypes, met = partition(self.splitting, [*self.eligibility, None, *self.populations.values()])
        return Layout(
            arms=tuple(arm.id for arm in self.arms),
            control=next((index for index, arm in enumerate(self.arms) if arm.control), NO_ARM),
            references=self.references,
            domains=self.domains,
            domain_of=np.array([self.domains.index(arm.in_domain) for arm in self.arms]),
            nested=np.array([[arm.id in self.nested.get(name, ()) for arm in self.arms] for name in self.domains]),
            planned=np.array([arm.enters is not None for arm in self.arms]),
            ratios=np.array([arm.ratio for arm in self.arms]),
            doses=np.array([arm.dose for arm in self.arms], float),
            capacity=self.limits[0],
            max_participants=self.max_participants,
            grace_days=self.grace_days,
            follow_up_days=np.inf if self.follow_up_days is None else self.follow_up_days,
            factors=self.factors,
            populations=(ALL, *self.populations),
            eligible=met[:, : len(self.arms)],
            members=met[:, len(self.arms) :].T,
            splitting=tuple(self.splitting),
            subtypes=subtypes,
        )

    @property
    def primary_endpoint(self) -> str:
        """The endpoint that looks count, and that `outcomes` and `events` refer to."""
        return self.looks.endpoint or next(
            (model.endpoint for model in self.models.values()), next(iter(self.endpoints))
        )

    @property
    def analysed_endpoints(self) -> list[str]:
        """The endpoints that the final analysis waits for."""
        used = {self.primary_endpoint, *(name for model in self.models.values() for name in model.endpoints.values())}
        return [name for name in self.endpoints if name in used]

    def cut(self, data: Data, day: Floats | float, rows: Ints | None = None) -> Cut:
        """The data of some trials, by default the first, as of a day."""
        return Cut(
            self.layout, self.endpoints, data, np.zeros(1, np.int64) if rows is None else rows, np.atleast_1d(day)
        )

    def changed(self, **settings: Any) -> "Design":
        """A copy with other settings, unchecked."""
        return Design.model_construct(**{name: getattr(self, name) for name in Design.model_fields} | settings)

    @cached_property
    def limits(self) -> Floats:
        """[P, A]: the most participants."""
        return np.array(
            [[arm.limits.get(name, np.inf) for arm in self.arms] for name in (ALL, *self.populations)], float
        )

    @cached_property
    def limited(self) -> bool:
        """Whether an arm can be full."""
        return self.platform or bool(np.isfinite(self.limits).any())

    def settled(self, data: Data, rows: Ints | slice) -> Floats:
        """[T, N]: the day from which nothing that the final analysis waits for is still to come."""
        day = data.day[rows]
        each = (
            self.endpoints[name].settled(day, data.outcomes[name], rows, self.grace_days)
            for name in self.analysed_endpoints
        )
        return reduce(np.maximum, each)

    @cached_property
    def weight_source(self) -> Ints:
        """[K]: the population whose weights each subtype is randomized by."""
        source = np.zeros(len(self.layout.eligible), np.int64)
        for name in reversed(self.allocation.by) if isinstance(self.allocation, Adaptive) else ():
            index = self.layout.populations.index(name)
            source[self.layout.members[index]] = index
        return source

    @cached_property
    def rule_scopes(self) -> list[Bools]:
        """For each rule, [P, A]: the populations and arms that it may be evaluated for."""
        layout = self.layout
        return [
            layout.available
            & np.isin(layout.arms, rule.arms or layout.arms)
            & ~np.isin(layout.arms, [arm for own in self.rules if own.replaces == rule.name for arm in own.arms or ()])
            & np.isin(
                layout.populations, ALL if rule.then == "make_control" else rule.populations or layout.populations
            )[:, None]
            for rule in self.rules
        ]

    @cached_property
    def second_stages(self) -> Bools:
        """[A]: the arms that a rule can send to a second stage."""
        scopes = [scope for rule, scope in zip(self.rules, self.rule_scopes, strict=True) if rule.opens_stage]
        return np.asarray(np.any(scopes, axis=(0, 1) if scopes else 0) & ~self.layout.controls)

    @cached_property
    def informed(self) -> dict[str, Bools]:
        """For each quantity, [P, A]: where it has a value."""
        return {name: quantity.informed(self.layout) for name, quantity in self.quantities.items()}

    @cached_property
    def thresholds(self) -> dict[str, tuple[float, ...]]:
        """For each model, the numbers that rules compare its quantities with."""
        found = [pair for rule in self.rules for pair in rule.when.thresholds() if pair[0] in self.quantities]
        return {
            model: tuple(value for name, value in found if self.quantities[name].model == model)
            for model in self.models
        }

    def checked_factors(self, given: Mapping[str, object]) -> dict[str, str | float]:
        """A participant's factors in their canonical form. Raises InputError for one that is unknown or wrong."""
        problems = [
            Problem(unknown("factor", name, list(self.factors)), f"factors.{name:.64}")
            for name in given
            if name not in self.factors
        ]
        checked: dict[str, str | float] = {}
        for name, factor in self.factors.items():
            try:
                if given.get(name) is None:
                    raise ValueError(f"this is required: {factor.describe()}")
                checked[name] = factor.read(given[name])
            except ValueError as error:
                problems.append(Problem(str(error), f"factors.{name}"))
        if problems:
            raise InputError(*problems[:20])
        return checked

    def checked_outcome(self, endpoint: str, value: object) -> Any:
        """A reported value in its canonical JSON form; None is missing. Raises InputError."""
        if endpoint not in self.endpoints:
            raise InputError(Problem(unknown("endpoint", endpoint, list(self.endpoints)), "endpoint"))
        try:
            return None if value is None else self.endpoints[endpoint].read(value)
        except ValueError as error:
            raise InputError(Problem(str(error), "value")) from None
