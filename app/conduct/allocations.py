"""Randomizing a participant. It reads the released table, and needs neither a posterior nor the broker."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, bindparam, select

from app.conduct.errors import ConflictError
from app.conduct.history import History, Record, changing, read_trial
from app.conduct.in_force import InForce, design_of, in_force, secret_of, site_numbers, tally_reader
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import allocations, tallies
from app.engine.assignment import PURPOSES
from app.errors import InputError, Problem
from app.stats.data import MAIN

DOMAIN, LINE = MAIN
BLINDED_COLUMNS = ("number", "participant", "domain", "line", "site", "factors", "randomized_at", "design_version")

_EARLIER = select(allocations).filter_by(
    **{name: bindparam(name) for name in ("trial", "participant", "domain", "line")}
)


def allocate(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    participant: str,
    factors: Mapping[str, object],
    domains: Sequence[str] | None = None,
    line: int | None = None,
) -> tuple[dict[str, Any], bool]:
    """The allocation, and whether it is new. A repeat is answered even after the trial has closed."""
    if unknown := [domain for domain in domains or () if domain != DOMAIN]:
        raise InputError(Problem(f"the design has no domain {unknown[0]!r}", "domains"))
    if line not in (None, LINE):
        raise InputError(Problem(f"the design has only line {LINE}", "line"))
    key = {"participant": participant, "domain": DOMAIN, "line": LINE}
    with changing(service, trial, actor) as history:
        current = in_force(service, history.connection, history.trial)
        request = key | {"site": actor.site, "factors": current.design.checked_factors(factors)}
        if earlier := history.connection.execute(_EARLIER, key | {"trial": trial}).mappings().first():
            _require_same(earlier, request)
            return dict(earlier), False
        return _randomize(history, current, request), True


def _require_same(earlier: Record, request: Record) -> None:
    who = f"Participant {request['participant']} has been randomized already"
    if earlier["site"] != request["site"]:
        raise ConflictError(f"{who}, at another site.")
    if differing := [name for name, value in request["factors"].items() if earlier["factors"].get(name) != value]:
        raise ConflictError(f"{who}, with another value of {', '.join(differing)}.")


def _randomize(history: History, current: InForce, request: dict[str, Any]) -> dict[str, Any]:
    service, connection, trial = history.service, history.connection, history.trial
    read = tally_reader(connection, trial["id"])
    full = current.full_arms(read)
    if not current.accruing(trial["participants"], full):
        raise ConflictError("The trial is closed to new participants.")
    if request["site"] not in current.sites:
        current.sites = site_numbers(connection, trial["id"])
    number, secret = trial["allocations"] + 1, secret_of(service, trial)
    draws = {purpose: service.sources.draw(secret, number, request["domain"], purpose) for purpose in PURPOSES}
    assigned = current.assign(request["factors"], request["site"], list(draws.values()), full, read)
    if assigned is None:
        raise ConflictError("This participant cannot be randomized at present. Ask the trial's coordinator.")
    if assigned.tallies:
        rows = [{"trial": trial["id"], "key": key, "value": value} for key, value in assigned.tallies.items()]
        connection.execute(service.database.upsert(tallies), rows)
    history.begin("participant.randomized")
    history.keep(allocations=number, participants=trial["participants"] + 1)
    row = {"number": number, "randomized_at": history.now, "design_version": trial["design_version"]}
    row |= {"release": current.release, "probabilities": assigned.probabilities, "draws": draws, "arm": assigned.arm}
    return history.add(allocations, request | row)


def visible_to(service: Service, actor: Actor, trial: str) -> Select[*tuple[Any, ...]]:
    """A query for the allocations, and the columns of them, that the actor may see."""
    if actor.unblinded:
        return select(allocations).filter_by(trial=trial)
    query = select(*allocations.c[BLINDED_COLUMNS]).filter_by(trial=trial)
    if actor.site is None:
        return query
    with service.database.read() as connection:
        design = design_of(connection, trial, read_trial(connection, trial)["design_version"])
    own = query.filter_by(site=actor.site)
    return own.add_columns(allocations.c.arm) if design.blinding == "open" else own
