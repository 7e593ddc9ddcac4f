"""Multi-source exchangeability (Kaizer, Hobbs and Koopmeiners, 2018): a control borrows from its own earlier data.

A source is an arm's participants who were offered another set of arms than those now compared, such as the controls
of an earlier comparison, or a winner's own participants. Each source either shares the current parameter or has its
own, and the posterior averages over every subset of sources.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import Problem
from app.stats.arrays import Bools, Estimate, Floats, Ints
from app.stats.contrast import Scale
from app.stats.cut import Cut
from app.stats.endpoints import Endpoint
from app.stats.exact.compare import probability_above
from app.stats.exact.distributions import Distribution
from app.stats.exact.mixture import Mixture
from app.stats.exact.posterior import ExactPosterior
from app.stats.layout import NO_ARM, Layout
from app.stats.models.base import Unadjusted
from app.stats.models.conjugate import UNIFORM
from app.stats.part import Count, Number, Part
from app.stats.posterior import Effort
from app.stats.priors.families import BetaPrior

MAX_SOURCES = 10


class Source(Part):
    events: Annotated[int, Field(strict=True, ge=0)]
    participants: Count

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.events > self.participants:
            raise ValueError(f"there are {self.events} events among {self.participants} participants")
        return self


class Borrowing(NamedTuple):
    posterior: Mixture
    """Component number c pools the sources whose bits are set in c."""
    worth: Floats
    """The effective supplemental sample size, which counts the prior too. It is 0 where there is no source."""


class Mem(Unadjusted):
    kind: Literal["mem"]
    prior: BetaPrior = UNIFORM
    inclusion: Annotated[Number, Field(ge=0, le=1)] = Field(0.5, description="A source's prior chance of being pooled.")
    empirical_bayes: bool = Field(False, description="Whether only the sources of the likeliest subset have it.")
    burn_in: Annotated[int, Field(strict=True, ge=0)] = Field(
        0, description="A comparison borrows only once its arms have more outcomes than this."
    )
    sources: tuple[Source, ...] = Field((), max_length=MAX_SOURCES, description="The first control's, from elsewhere.")

    fits_totals = True

    def fit(self, name: str, cut: Cut, effort: Effort) -> "MemPosterior":
        sign, totals = cut.endpoints[self.endpoint].sign, cut.totals(self.endpoint)

        def alone(totals: Floats, origin: Floats, arm: Ints) -> Distribution:
            return self.prior.update(totals, origin)

        return MemPosterior(cut, effort, sign, totals, cut.origin(self.endpoint), alone, model=self)

    def borrow(self, current: Floats, sources: Floats) -> Borrowing:
        """From outcomes and events [2, M] and [2, M, S]. A source with no outcomes is none."""
        count, present, none = sources.shape[-1], sources[0] > 0, np.zeros(())
        subsets = (np.arange(1 << count) >> np.arange(count)[:, None] & 1).astype(float)
        borrowed = sources @ subsets
        pooled = current[..., None] + borrowed
        possible = ~present @ subsets == 0
        evidence = np.full(possible.shape, -np.inf)
        evidence[possible] = self.prior.log_evidence(self.prior.beta, pooled[:, possible], none)
        evidence += self.prior.log_evidence(self.prior.beta, sources, none) @ (1 - subsets)
        if self.empirical_bayes:
            # Where subsets tie for the likeliest, a source of any of them counts.
            present = (evidence > evidence.max(1, keepdims=True) - 1e-9) @ subsets.T > 0
        joined, allowed = subsets.sum(0), ~present @ subsets == 0
        left_out = np.maximum(present.sum(1, keepdims=True) - joined, 0)
        with np.errstate(divide="ignore"):
            log_prior = np.log(allowed * self.inclusion**joined * (1 - self.inclusion) ** left_out)
        posterior = Mixture.weighed(evidence + log_prior, self.prior.update(pooled, none))
        worth = (posterior.weights * borrowed[0]).sum(1) + sum(self.prior.beta) * sources[0].any(1)
        return Borrowing(posterior, worth)

    def problems(self, layout: Layout, endpoints: Mapping[str, Endpoint]) -> Iterator[Problem]:
        if endpoints[self.endpoint].type != "binary" or layout.control == NO_ARM:
            yield Problem("this model is for a binary endpoint, in a design with a control", "kind")

    def describe(self, endpoints: Mapping[str, Endpoint]) -> str:
        which = "Each source in the likeliest subset" if self.empirical_bayes else "Each source"
        given = "".join(f", and {each.events} of {each.participants} from elsewhere" for each in self.sources)
        burn_in = f" A comparison borrows once it has more than {self.burn_in} outcomes." if self.burn_in else ""
        return (
            f"Each arm has its own rate for {self.endpoint}, with {self.prior.describe()}. The control borrows from "
            f"sources: its participants in each other comparison{given}. {which} has a prior probability of "
            f"{self.inclusion:g} of sharing its rate.{burn_in}{self.caveat}"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class MemPosterior(ExactPosterior):
    model: Mem

    @cached_property
    def marginal(self) -> Distribution:
        """An arm's current participants are those of the latest set of arms in which it has outcomes."""
        offered = self.cut.data.main.offered(self.cut.rows)
        known = (self.totals[0] > 0).transpose(0, 2, 1)[:, None] & self.cut.members[:, :, None]
        latest = (known * np.arange(known.shape[-1])).max(-1, initial=0)
        current = offered[:, None, None] == offered[np.arange(len(offered))[:, None, None], latest][..., None]
        everywhere = np.arange(latest.size).reshape(latest.shape)
        return self.borrowing(np.arange(latest.shape[-1]), current).posterior[everywhere]

    def borrowing(
        self, arm: Ints, current: Bools, wanted: Bools | bool = True, rivals: Floats | None = None
    ) -> Borrowing:
        """For each wanted place [T, P, A], of these arms [T, P, A] in their current groups [T, P, A, G].

        In a comparison, `rivals` [T, P, A] are the outcomes of the arms that each is compared with.
        """
        main, rows, shape = self.cut.data.main, self.cut.rows, self._shape
        trial, population, place = np.nonzero(np.broadcast_to(wanted, shape))
        arm = np.broadcast_to(arm, shape)[trial, population, place]
        current = np.broadcast_to(current, (*shape, main.groups))[trial, population, place]
        # Only the kinds of participant who can have the compared arm are like the current ones.
        alike = (
            self.cut.members[trial, population] & self.cut.layout.eligible[main.subtypes(rows)[trial], place[:, None]]
        )
        totals = self.totals[:, trial, :, arm].transpose(1, 0, 2) * alike
        sources = totals * ~current
        if len(self.cut.layout.eligible) > 1:
            offered = main.offered(rows)[trial]
            first = (offered[:, :, None] == offered[:, None, :]).argmax(-1)
            sources = np.einsum("smg,mgh->smh", sources, first[..., None] == np.arange(main.groups))
        given = np.array([(each.participants, each.events) for each in self.model.sources]).reshape(-1, 2).T
        sources = np.concatenate([given[:, None] * (arm == self.cut.layout.control)[:, None], sources], -1)
        own = (totals * current).sum(-1)
        if rivals is not None and self.model.burn_in:
            sources = sources * (own[0] + rivals[trial, population, place] > self.model.burn_in)[:, None]
        count = min(int((sources[0] > 0).sum(1).max(initial=0)), MAX_SOURCES)
        newest = np.argsort(sources[0] > 0, axis=1, kind="stable")[:, sources.shape[-1] - count :]
        return self.model.borrow(own, np.take_along_axis(sources, newest[None], -1))

    def _among(self, contenders: Bools) -> Distribution:
        current = self.alike(contenders)
        outcomes = self.cut.pool(self.totals[0], current) * contenders
        rivals = outcomes.sum(-1, keepdims=True) - outcomes
        found = self.borrowing(np.arange(contenders.shape[-1]), current[:, :, None], rivals=rivals).posterior
        return found[np.arange(contenders.size).reshape(-1, contenders.shape[-1])]

    def contrast_above(self, reference: Ints, scale: Scale, amount: Floats | float) -> Estimate:
        places, arm, other = self._compared(reference)
        amounts, found = (
            np.broadcast_to(amount, self._shape).ravel(),
            Estimate.exact(np.full(self._shape, np.nan).ravel()),
        )
        found.value[places], found.error[places] = probability_above(
            arm, other, scale, amounts[places], self.effort.precision.exact
        )
        return self._checked(found)

    def _pairs(self, reference: Ints) -> tuple[Distribution, Distribution]:
        return self._compared(reference, everywhere=True)[1:]

    def _compared(self, reference: Ints, everywhere: bool = False) -> tuple[Ints, Distribution, Distribution]:
        """The places in [T * P * A] that hold a comparison, and there the arm's and the reference's posterior."""
        wanted = (1 << np.arange(self._shape[2]) | 1 << reference[:, None].astype(np.int64))[..., None]
        both = self.cut.data.main.offered(self.cut.rows)[:, None] & wanted == wanted
        own = self.cut.pool(self.totals * both.transpose(0, 2, 1))
        itself = (np.arange(self._shape[2]) == reference[:, None])[:, None]
        needless = itself if self.effort.idle is None else itself | self.effort.idle[:, None]
        asked = np.broadcast_to(~needless | everywhere, self._shape)
        other = self.borrowing(reference[:, None, None], both[:, None], asked, own[0]).posterior
        return (
            np.flatnonzero(asked),
            self.model.prior.update(np.where(itself, np.nan, own)[:, asked], np.zeros(())),
            other,
        )
