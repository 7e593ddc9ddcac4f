"""The terms of a regression as a design writes them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from app.errors import Problem
from app.stats.factors import SITE, Numeric
from app.stats.layout import Layout
from app.stats.part import Label, Name, Number, Part, Positive, listed, unknown
from app.stats.regression.terms import HalfNormal, InverseGamma

ARM, INTERVAL = "arm", "interval"
TIME = "calendar time"
"""Not a `Name`, so that no factor can have it."""

# Default priors, in units of the link scale. A log odds ratio of 2 is an odds ratio of 7.
MAIN_SD, INTERACTION_SD, GROUP_SCALE = 2.0, 1.0, 1.0
TIME_SCALE = {1: 0.5, 2: 0.2}


class HalfNormalSd(Part):
    half_normal: Positive

    @property
    def scale(self) -> HalfNormal:
        return HalfNormal(self.half_normal)

    def __str__(self) -> str:
        return f"an sd that is learnt, from a half-normal({self.half_normal:g}) prior"


class InverseGammaSd(Part):
    inverse_gamma: tuple[Positive, Positive] = Field(description="The shape and scale of the variance's prior.")

    @property
    def scale(self) -> InverseGamma:
        return InverseGamma(*self.inverse_gamma)

    def __str__(self) -> str:
        return "a variance that is learnt, from an inverse-gamma({:g}, {:g}) prior".format(*self.inverse_gamma)


def form(raw: Any) -> str | None:
    """Which of a setting's forms was written: a word, a number, or a mapping with a first key."""
    if isinstance(raw, dict | Part):
        return min(map(str, dict(raw)), default=None)
    return raw if isinstance(raw, str) else "number"


Sd = Annotated[
    Annotated[Positive, Tag("number")]
    | Annotated[Literal["learnt"], Tag("learnt")]
    | Annotated[HalfNormalSd, Tag("half_normal")]
    | Annotated[InverseGammaSd, Tag("inverse_gamma")],
    Discriminator(
        form,
        custom_error_type="sd",
        custom_error_message="expected a number, learnt, {half_normal: scale} or {inverse_gamma: [shape, scale]}",
    ),
]


class Effect(Part):
    """A name is short for `{of: [name]}`, and a list of names for their interaction."""

    model_config = ConfigDict(json_schema_extra={"type": ["object", "string", "array"]})

    of: tuple[Name, ...] = Field(
        (),
        max_length=4,
        description="Factors, `site`, `arm` or a hazard's `interval`.",
        json_schema_extra={"type": ["array", "string"]},
    )
    arms: tuple[Label, ...] | None = Field(None, min_length=1, description="The only arms that have the effect.")
    regimen: tuple[Label, ...] | None = Field(
        None, min_length=2, description="An interaction: one effect for those on one of these arms in each domain."
    )
    domains: tuple[Name, ...] | None = Field(
        None, min_length=2, max_length=3, description="An interaction for each combination of these domains' arms."
    )
    sd: Sd | None = Field(None, description="The prior sd on the link scale. One that is learnt pools the levels.")
    mean: Number = 0
    walk: Literal[1, 2] | None = Field(None, description="The order of a random walk over the first name's levels.")
    doses: dict[Label, Number] | None = Field(None, min_length=2, description="Each arm's dose, for a walk over them.")
    grid: dict[Label, tuple[Number, Number]] | None = Field(
        None, min_length=2, description="Each arm's dose and frequency, for a first-order walk over both."
    )

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, raw: Any) -> Any:
        raw = {"of": raw} if isinstance(raw, str | list | tuple) else raw
        if isinstance(raw, dict):
            raw = {"of": ARM, "walk": 1} | raw if raw.get("doses") or raw.get("grid") else raw
            return raw | {"of": [raw["of"]]} if isinstance(raw.get("of"), str) else raw
        return raw

    @property
    def positions(self) -> dict[str, tuple[float, ...]]:
        """Where a walk over arms puts each of them, in rising order."""
        found: dict[str, tuple[float, ...]] = {arm: (dose,) for arm, dose in (self.doses or {}).items()}
        found |= self.grid or {}
        return dict(sorted(found.items(), key=lambda each: each[1]))

    @property
    def pooled(self) -> bool:
        """Whether its sd is learnt."""
        return bool(self.walk or SITE in self.of) if self.sd is None else not isinstance(self.sd, float)

    @property
    def differs_by_arm(self) -> bool:
        return ARM in self.of or self.arms is not None or self.joint

    @property
    def joint(self) -> bool:
        """Whether it is an interaction of domains."""
        return bool(self.regimen or self.domains)

    def joins(self, layout: Layout) -> dict[int, list[int]]:
        """The domains whose interaction it is, each with its arms that take part."""
        arms = [layout.arms.index(arm) for arm in self.regimen or ()]
        for domain in self.domains or ():
            arms += np.flatnonzero(layout.in_domain[layout.domains.index(domain)] & ~layout.controls).tolist()
        found: dict[int, list[int]] = {}
        for arm in arms:
            found.setdefault(int(layout.domain_of[arm]), []).append(arm)
        return found

    @property
    def others(self) -> tuple[str, ...]:
        return tuple(name for name in self.of if name != ARM)

    def prior_sd(self, unit: float) -> float | HalfNormalSd | InverseGammaSd:
        """`unit` is the size of a default prior's unit on the link scale."""
        if self.sd is not None and self.sd != "learnt":
            return self.sd
        if self.pooled:
            scale = TIME_SCALE[self.walk or 1] if TIME in self.of else GROUP_SCALE
            return HalfNormalSd.model_construct(half_normal=unit * scale)
        return unit * (INTERACTION_SD if self.joint or len(self.others) + self.differs_by_arm > 1 else MAIN_SD)

    def problems(self, layout: Layout, has_intervals: bool) -> Iterator[Problem]:
        known = [ARM, SITE, *layout.factors, *[INTERVAL] * has_intervals]
        for name in self.of:
            if name not in known:
                yield Problem(unknown("factor", name, list(dict.fromkeys(known))), "of")
        strangers = [
            Problem(unknown("arm", arm, layout.arms), field)
            for field in ("arms", "doses", "grid", "regimen")
            for arm in getattr(self, field) or ()
            if arm not in layout.arms
        ]
        strangers += [
            Problem(unknown("domain", name, layout.domains), "domains")
            for name in self.domains or ()
            if name not in layout.domains
        ]
        yield from strangers or self._domain_problems(layout)
        levelled = [name for name in self.of if not isinstance(layout.factors.get(name), Numeric)]
        positions, field = self.positions, "grid" if self.grid else "doses"
        if len(set(self.of)) < len(self.of):
            yield Problem("a name is repeated", "of")
        elif not self.of and not self.differs_by_arm:
            yield Problem("name what the effect is of, or the arms that share it", "of")
        elif self.pooled and not levelled and not self.domains:
            yield Problem("an sd can be learnt only from several levels, and this term has one coefficient", "sd")
        elif self.grid and (self.doses or self.walk != 1):
            yield Problem("a grid is a first-order walk that holds the doses: leave out `doses` and `walk`", "grid")
        elif positions and (self.of[:1] != (ARM,) or self.arms or not self.walk):
            yield Problem("this makes a walk over the arms that it lists: leave out `arms`, and put arm first", field)
        elif len(set(positions.values())) < len(positions):
            yield Problem("two arms have the same dose", field)
        elif self.walk and not positions and (not self.of or self.of[0] not in levelled or self.of[0] in (ARM, SITE)):
            yield Problem("a walk needs an order: give `doses`, or put a factor with ordered levels first", "walk")
        elif self.mean and (self.pooled or self.walk):
            yield Problem("pooled levels and walks are centred on zero: give their mean a term of its own", "mean")

    def _domain_problems(self, layout: Layout) -> Iterator[Problem]:
        field = "regimen" if self.regimen else "domains"
        sharing = {layout.domain_of[layout.arms.index(arm)] for arm in self.positions or self.arms or ()}
        if self.joint and (ARM in self.of or self.arms or (self.regimen and self.domains)):
            yield Problem("an interaction of domains names its arms once: by `regimen` or by `domains`", field)
        elif self.joint and len(self.joins(layout)) < max(2, len(self.domains or ())):
            yield Problem("an interaction needs experimental arms from different domains", field)
        elif len(sharing) > 1 and (self.positions or ARM not in self.of):
            yield Problem("these arms are in different domains: for their interaction, use `regimen`", "arms")

    def describe(self, unit: float) -> str:
        what = " by ".join(self.of) or "one effect"
        if self.positions:
            doses = listed(" x ".join(f"{part:g}" for part in each) for each in self.positions.values())
            what += f" (doses {doses})"
        if self.arms:
            what += f" for {listed(self.arms)}"
        if self.regimen:
            what += f" for the combination of {listed(self.regimen)}"
        if self.domains:
            what += f" for each combination of experimental arms from {listed(self.domains)}"
        sd = self.prior_sd(unit)
        spread = f"an sd of {sd:g}" if isinstance(sd, float) else str(sd)
        if self.walk:
            return f"{what}, as a {('first', 'second')[self.walk - 1]}-order random walk whose steps have {spread}"
        if self.pooled:
            return f"{what}, as exchangeable groups with {spread}"
        return f"{what}, with a normal prior that has a mean of {self.mean:g} and {spread}"


class Time(Part):
    """The time machine (Saville et al. 2022): a random walk over buckets that count back from the latest outcome."""

    every_days: Annotated[Number, Field(ge=1, le=3653)] = Field(description="The length of a bucket.")
    latest_days: Annotated[Number, Field(ge=1, le=3653)] | None = Field(
        None, description="The length of the latest bucket, which is the reference; by default, like the others."
    )
    order: Literal[1, 2] = 1
    sd: Sd | None = Field(None, description="Of a step, on the link scale.")
    trend: bool | None = Field(None, description="A straight line beside the walk; by default, unless `sd` is stated.")

    @property
    def has_trend(self) -> bool:
        """A walk alone shrinks a slow, steady drift towards none, and what is left of it passes for an effect."""
        return self.sd in (None, "learnt") if self.trend is None else self.trend

    @property
    def effect(self) -> Effect:
        return Effect.model_construct(of=(TIME,), sd=self.sd, walk=self.order)
