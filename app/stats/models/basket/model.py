"""Baskets: pooled, independent, hierarchical (Berry et al. 2013), EXNEX (Neuenschwander et al. 2016), or clustered."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Literal

from app.errors import Problem
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.endpoints.binary import Binary
from app.stats.layout import Layout
from app.stats.models.base import Unadjusted
from app.stats.models.basket.posterior import BasketPosterior
from app.stats.models.basket.settings import Settings
from app.stats.part import Name, listed, unknown
from app.stats.posterior import Effort

MOST_CLUSTERED = 12
_ONLY_FOR = {
    "mean": ("pooled", "hierarchical", "exnex", "clusters"),
    "sd": ("hierarchical", "exnex", "clusters"),
    "alone": ("independent", "exnex"),
    "exchangeable": ("exnex",),
    "concentration": ("clusters",),
}


class RateByType(Binary):
    """What a basket estimates."""

    types: tuple[Name, ...]


def rates_by_type(rates: float | Mapping[str, float], types: tuple[str, ...], field: str) -> Iterator[Problem]:
    if isinstance(rates, Mapping) and rates.keys() != set(types):
        yield Problem(f"give one rate, or one for each of {listed(types)}", field)


class Basket(Settings, Unadjusted):
    kind: Literal["basket"]

    batch_size = 250

    def estimand(self, endpoint: Endpoint) -> Endpoint:
        return RateByType(type="binary", better=endpoint.better, due_days=endpoint.due_days, types=self.types)

    def fit(self, name: str, cut: Cut, effort: Effort) -> BasketPosterior:
        return BasketPosterior(self, cut, effort, cut.endpoints[self.endpoint].sign, cut.totals(self.endpoint))

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        if (kind := endpoints[self.endpoint].type) != "binary":
            yield Problem(f"a basket needs a binary endpoint; for a {kind} one, use a regression", "endpoint")
        for setting, kinds in _ONLY_FOR.items():
            if getattr(self, setting) is not None and self.borrowing not in kinds:
                yield Problem(f"this is a setting for borrowing that is {listed(kinds, 'or')}", setting)
        if self.clustering and len(self.types) > MOST_CLUSTERED:
            yield Problem(f"at most {MOST_CLUSTERED} types can be clustered", "types")
        yield from rates_by_type(self.reference_rate, self.types, "reference_rate")
        members = dict(zip(layout.populations, layout.members, strict=True))
        for name in self.types:
            if name not in members:
                yield Problem(unknown("population", name, layout.populations), "types")
        for first, second in combinations([name for name in self.types if name in members], 2):
            if (both := members[first] & members[second]).any():
                yield Problem(f"a participant with {layout.example(both.argmax())} is in {first} and {second}", "types")
                break

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        sd, alone, mean = self.sd_prior, self.alone_prior, self.mean_prior
        spread = f"about a mean that has {mean}, with {f'an sd of {sd:g}' if isinstance(sd, float) else sd}"
        effects = {
            "pooled": f"All types have one effect, which has {mean}",
            "independent": f"Each type's effect has {alone}",
            "hierarchical": f"The effects scatter {spread}",
            "exnex": f"With chance {self.chance_exchangeable:g} an effect scatters {spread}; otherwise it has {alone}",
            "clusters": f"A Dirichlet process with a concentration of {self.clustering or 0:g} puts the types in "
            f"clusters. In each, the effects scatter {spread}",
        }[self.borrowing]
        references = listed(f"{rate:g}" for rate in self.by_type(self.reference_rate))
        reference = references if isinstance(self.reference_rate, dict) else f"{self.reference_rate:g}"
        return (
            f"Each arm has a rate of {self.endpoint} in each of the types {listed(self.types)}. A type's effect is "
            f"its distance from a rate of {reference}, on the {self.link} scale. {effects}.{self.caveat}"
        )
