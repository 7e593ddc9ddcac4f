"""What a trial is running under: its design, the released state, its sites and their pauses."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson
from cryptography.fernet import InvalidToken
from sqlalchemy import Connection, select

from app.conduct.errors import ConflictError
from app.conduct.history import History, Record
from app.conduct.service import Service
from app.conduct.tables import designs, envelopes, pauses, releases, sites, trials
from app.conduct.tallies import Tallies
from app.design import Design, parse_design
from app.engine import single
from app.engine.assignment import Offer
from app.engine.state import State
from app.infra.keys import ServerKey
from app.stats.allocation.minimization import Minimization
from app.stats.layout import NO_ARM

_BALANCED = {"arms", "factors", "populations", "allocation"}


class Version(NamedTuple):
    design: Design
    earlier_factors: Mapping[str, Any]
    """Each factor that an amendment added, with its value for those who were randomized without it."""

    @classmethod
    def of(cls, row: Record) -> "Version":
        return cls(_parsed(orjson.dumps(row["document"])), row["earlier_factors"])

    def factors(self, stated: Mapping[str, Any], given: Sequence[str] = ()) -> Mapping[str, Any]:
        """An allocation's factors in full. `given` are the participant's earlier arms, in order."""
        factors, lines, layout = {**self.earlier_factors, **stated}, self.design.lines, self.design.layout
        if lines and lines.previous not in stated:
            factors[lines.previous] = layout.arms[layout.references[layout.arms.index(given[-1])]]
        return factors


class Offered(NamedTuple):
    """What one participant can get."""

    table: Offer
    place: single.Place


@dataclass
class InForce:
    """Randomizes by one release. The service and the replay both go through it.

    A `request` is an allocation's row as far as it is known before the draw, and `given` are the participant's
    earlier arms, in other domains or lines, after any backbones that an earlier line ruled out.
    """

    versions: Sequence[Version]
    """All up to the one in force."""
    state: State
    release: int
    sites: Mapping[str, Record]
    pauses: Sequence[Record]
    with_envelopes: Collection[str] = ()
    """The sites that hold sealed ones."""

    def __post_init__(self) -> None:
        self.design, self.earlier_factors = self.versions[-1]
        self._offer = lru_cache(256)(lambda barred: single.offer(self.design, self.state, barred))
        self.accruing, self._places = lru_cache(16)(self._accruing), lru_cache(4096)(self._place)
        # A tally is indexed by arms and levels, so it starts again when an amendment changes them.
        balanced = [each.model_dump(mode="json", include=_BALANCED) for each, _ in self.versions]
        self._epoch = sum(one != other for one, other in pairwise(balanced))

    def design_at(self, version: int) -> Design:
        return self.versions[version - 1].design

    def full_arms(self, by_arm: Mapping[str, int]) -> tuple[str, ...]:
        return tuple(single.full_arms(self.design, self.state, by_arm))

    def has_room(self, participants: int, by_arm: Mapping[str, int]) -> bool:
        return participants < int(self.state.size[0]) and self.accruing(self.full_arms(by_arm))

    def _accruing(self, full: tuple[str, ...]) -> bool:
        return single.accruing(self.design, self.state, 0, full)

    def paused(self, kind: str, site: str | None, entry: int, moment: datetime) -> set[str | None]:
        """The arms under a pause of this kind at the site, with None if it is the site or the whole trial."""
        return {
            pause["arm"]
            for pause in self.pauses
            if (pause["kind"] == kind and pause["site"] in (None, site))
            and pause["entry"] < entry <= (pause["lifted"] or entry)
            and pause["starts_at"] <= moment
            and not (pause["ends_at"] and pause["ends_at"] <= moment)
        }

    def count_keys(self, row: Record, given: Sequence[str]) -> list[str]:
        """The running totals that an allocation adds to."""
        if row["arm"] is None:
            return []
        return single.count_keys(self.design, row["arm"], self.versions[-1].factors(row["factors"], given))

    def offered(
        self, request: Record, by_arm: Mapping[str, int], no_kit: Collection[str], given: tuple[str, ...] = ()
    ) -> Offered | None:
        """None if the participant has to wait. It is settled before the draw, so a refusal says nothing of the arm."""
        when = request["site"], request["entry"], request["randomized_at"]
        unsafe, lacking = self.paused("safety", *when), self.paused("stock", *when) | set(no_kit)
        randomized = (by_arm.get(arm.id, 0) for arm in self.design.arms)
        if None in unsafe or (self.design.cohorts and self.state.used_up(sum(randomized))[0]):
            return None
        barred = {*self.full_arms(by_arm), *self._unapproved(request, given), *self.spent(given)}
        found = whole = self._placed(request, given, barred)
        if unsafe:
            found = self._placed(request, given, barred | unsafe)
        if not lacking.isdisjoint(found.place.offered):
            if self.design.conduct.pauses_site(self.design.blinding):
                return None
            found = self._placed(request, given, barred | unsafe | lacking)
        return found if len(found.place.offered) >= min(len(whole.place.offered), 2) > 0 else None

    def assign(self, offered: Offered, draws: Sequence[float], read: Tallies) -> single.Assigned:
        """The arm, and the tallies to store."""
        keys = offered.place.tallies
        return single.assign(self.design, *offered, draws, read(keys) if keys else {})

    def tallies_after(self, request: Record, arm: str, read: Tallies, given: tuple[str, ...]) -> dict[str, list[int]]:
        """Count an allocation that was made elsewhere. Minimization balances it too; blocks go on as they were."""
        offered = self._placed(request, given, self._unapproved(request, given) | self.spent(given))
        if not isinstance(self.design.allocation, Minimization) or arm not in offered.place.offered:
            return {}
        chances = self.assign(offered, [0, 0], read).probabilities
        ends = dict(zip(chances, np.cumsum(list(chances.values())).tolist(), strict=True))
        return self.assign(offered, [ends[arm] - chances[arm] / 2, 0], read).tallies

    def _placed(self, request: Record, given: tuple[str, ...], barred: Collection[str | None]) -> Offered:
        return self._places(
            frozenset(barred), tuple(request["factors"].items()), request["site"], request["domain"], given
        )

    def _place(
        self,
        barred: frozenset[str | None],
        stated: Iterable[tuple[str, Any]],
        site: str,
        domain: str,
        given: Sequence[str],
    ) -> Offered:
        table, factors = self._offer(barred), self.versions[-1].factors(dict(stated), given)
        place = single.place(
            self.design, table, factors, self.sites[site]["number"], self.design.domains.index(domain), given
        )
        return Offered(table, place._replace(tallies=tuple(f"{self._epoch}/{key}" for key in place.tallies)))

    def spent(self, given: Sequence[str]) -> set[str]:
        """At a later line, the arms on any backbone of `given`. The factor `previous` can name only the last."""
        if not self.design.lines:
            return set()
        backbones = dict(zip(self.design.layout.arms, self.design.layout.references.tolist(), strict=True))
        had = {backbones[arm] for arm in given} - {NO_ARM}
        return {arm for arm, backbone in backbones.items() if backbone in had}

    def _unapproved(self, request: Record, given: Sequence[str]) -> set[str]:
        """The arms that only a version later than the site's would give this participant."""
        if request["design_version"] == len(self.versions):
            return set()
        factors = self.versions[-1].factors(request["factors"], given)
        return eligible_arms(self.design, factors) - eligible_arms(self.design_at(request["design_version"]), factors)


def eligible_arms(design: Design, factors: Mapping[str, Any]) -> set[str]:
    layout = design.layout
    subtype = layout.subtype({name: factor.code(factors[name]) for name, factor in design.splitting.items()})
    return {arm for arm, eligible in zip(layout.arms, layout.eligible[subtype], strict=True) if eligible}


def in_force(service: Service, connection: Connection, trial: Record) -> InForce:
    """Read again only after a release, or a change to a site, a pause or an envelope. Call it before such a change."""
    require_active(trial)
    key, cached = service.cache.get(trial["id"], (None, None))
    if key != (trial["release"], trial["conditions"]):
        standing = select(pauses).filter_by(trial=trial["id"], lifted=None)
        sealed = select(envelopes.c.site).filter_by(trial=trial["id"], status="sealed").distinct()
        cached = InForce(
            versions_of(connection, trial["id"])[: trial["design_version"]],
            state_of(connection, trial["id"], trial["release"]),
            trial["release"],
            sites_of(connection, trial["id"]),
            connection.execute(standing).mappings().all(),
            set(connection.scalars(sealed)),
        )
        service.cache[trial["id"]] = (trial["release"], trial["conditions"]), cached
    assert isinstance(cached, InForce)
    return cached


def conditions_changed(history: History) -> None:
    """Make every process read the sites, pauses and envelopes again."""
    history.keep(conditions=history.trial["counter"])


def require_active(trial: Record) -> None:
    if trial["activated_at"] is None:
        raise ConflictError("The trial has not been activated.")


def versions_of(connection: Connection, trial: str) -> list[Version]:
    query = select(designs).filter_by(trial=trial).order_by(designs.c.version)
    return [Version.of(row) for row in connection.execute(query).mappings()]


def version_of(connection: Connection, trial: str, version: int) -> Version:
    return Version.of(connection.execute(select(designs).filter_by(trial=trial, version=version)).mappings().one())


def design_of(connection: Connection, trial: str, version: int) -> Design:
    return version_of(connection, trial, version).design


@lru_cache(256)
def _parsed(document: bytes) -> Design:
    return parse_design(orjson.loads(document))


def state_of(connection: Connection, trial: str, release: int) -> State:
    query = select(releases.c.state).filter_by(trial=trial, number=release)
    return single.from_json(State, connection.scalars(query).one())


def sites_of(connection: Connection, trial: str) -> dict[str, Record]:
    return {row["id"]: row for row in connection.execute(select(sites).filter_by(trial=trial)).mappings()}


def secret_of(service: Service, trial: Record) -> bytes:
    try:
        return _unseal(service.key, trial["secret"])
    except InvalidToken:
        raise ConflictError("The server's key is not the one that sealed this trial. Tell its operator.") from None


@lru_cache(1024)
def _unseal(key: ServerKey, sealed: str) -> bytes:
    return key.decrypt(sealed)


def add_release(
    history: History, state: State, *, cause: str, analysis: int | None = None, arm: str | None = None
) -> Record:
    """Switch the table and the arms' states together, as part of the entry in hand."""
    number = 0 if history.trial["release"] is None else history.trial["release"] + 1
    row: dict[str, Any] = {"number": number, "at": history.now, "cause": cause, "analysis": analysis, "arm": arm}
    row |= {"design_version": history.trial["design_version"], "state": single.to_json(state)}
    history.change(trials, history.trial, release=number)
    return history.add(releases, row)
