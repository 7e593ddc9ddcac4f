"""The design and the released state that a trial is running under."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import Connection, bindparam, select

from app.conduct.errors import ConflictError
from app.conduct.history import History, Record
from app.conduct.service import Service
from app.conduct.tables import designs, releases, sites, tallies, trials
from app.design import Design, parse_design
from app.engine import single
from app.engine.state import State

ARM_COUNTS = "arms"  # The tally of participants by arm, kept where an arm has a maximum.

# Given some keys, finds the tallies that exist.
Tallies = Callable[[Sequence[str]], Mapping[str, Sequence[int]]]

_TALLIES = select(tallies.c.key, tallies.c.value).where(
    tallies.c.trial == bindparam("trial"), tallies.c.key.in_(bindparam("keys", expanding=True))
)


@dataclass
class InForce:
    """Randomizes by one release. The service and the replay both go through it."""

    design: Design
    state: State
    release: int
    sites: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._capped = any(arm.max_participants for arm in self.design.arms)
        self._offer = lru_cache(64)(lambda full: single.offer(self.design, self.state, full))

    def full_arms(self, read: Tallies) -> tuple[str, ...]:
        return tuple(single.full_arms(self.design, self._counts(read))) if self._capped else ()

    def accruing(self, participants: int, full: tuple[str, ...]) -> bool:
        return single.accruing(self.design, self.state, participants, full)

    def assign(
        self, factors: Mapping[str, Any], site: str, draws: Sequence[float], full: tuple[str, ...], read: Tallies
    ) -> single.Assigned | None:
        """The arm and the tallies to store, or None if the participant has to wait."""
        offer = self._offer(full)
        place = single.place(self.design, offer, factors, self.sites[site])
        if not place.offered:
            return None
        assigned = single.assign(self.design, offer, place, draws, read(place.tallies) if place.tallies else {})
        if self._capped:
            assigned.tallies[ARM_COUNTS] = [count + (arm == assigned.arm) for arm, count in self._counts(read).items()]
        return assigned

    def _counts(self, read: Tallies) -> dict[str, int]:
        arms = self.design.layout.arms
        return dict(zip(arms, read([ARM_COUNTS]).get(ARM_COUNTS, [0] * len(arms)), strict=True))


def in_force(service: Service, connection: Connection, trial: Record) -> InForce:
    """Read once for each release: a release never changes."""
    require_active(trial)
    cached: InForce | None = service.cache.get(trial["id"])
    if cached is None or cached.release != trial["release"]:
        design = design_of(connection, trial["id"], trial["design_version"])
        cached = InForce(design, state_of(connection, trial["id"], trial["release"]), trial["release"])
        service.cache[trial["id"]] = cached
    return cached


def require_active(trial: Record) -> None:
    if trial["activated_at"] is None:
        raise ConflictError("The trial has not been activated.")


def design_of(connection: Connection, trial: str, version: int) -> Design:
    return parse_design(connection.scalars(select(designs.c.document).filter_by(trial=trial, version=version)).one())


def state_of(connection: Connection, trial: str, release: int) -> State:
    query = select(releases.c.state).filter_by(trial=trial, number=release)
    return single.from_json(State, connection.scalars(query).one())


def site_numbers(connection: Connection, trial: str) -> dict[str, int]:
    return dict(connection.execute(select(sites.c.id, sites.c.number).filter_by(trial=trial)).all())


def tally_reader(connection: Connection, trial: str) -> Tallies:
    return lambda keys: dict(connection.execute(_TALLIES, {"trial": trial, "keys": list(keys)}).all())


def secret_of(service: Service, trial: Record) -> bytes:
    try:
        return _unseal(service.key, trial["secret"])
    except InvalidToken:
        raise ConflictError("The server's key is not the one that sealed this trial. Tell its operator.") from None


_unseal = lru_cache(1024)(Fernet.decrypt)


def add_release(
    history: History, state: State, *, cause: str, analysis: int | None = None, arm: str | None = None
) -> None:
    """Switch the table and the arms' states together, as part of the entry in hand."""
    number = 0 if history.trial["release"] is None else history.trial["release"] + 1
    row = {"number": number, "at": history.now, "cause": cause, "analysis": analysis, "arm": arm}
    history.add(releases, row | {"state": single.to_json(state)})
    history.change(trials, history.trial, release=number)
