"""Randomizing a participant. It reads the released table, and needs neither a posterior nor the broker."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, ScalarSelect, Select, bindparam, select

from app.conduct import cohorts, envelopes, regimens, stock
from app.conduct.confirmations import confirmed, require_true
from app.conduct.errors import ConflictError
from app.conduct.history import History, Record, changing, read_trial
from app.conduct.identities import identity_hash, warn_of_duplicate
from app.conduct.in_force import InForce, design_of, in_force, secret_of
from app.conduct.inputs import participant_key
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.sites import size_key
from app.conduct.tables import allocations
from app.conduct.tallies import store_tallies, tally_reader
from app.engine.assignment import PURPOSES
from app.infra.prepared import Prepared

BLINDED_COLUMNS = (
    *("number", "participant", "domain", "line", "site", "factors", "randomized_at", "design_version"),
    *("origin", "confirmed", "kit"),
)
_OPEN_COLUMNS = ("arm", *(name for name in BLINDED_COLUMNS if name != "kit"))
WAIT = "This participant cannot be randomized at present. Ask the trial's coordinator."

# In the order of the unique index: until it has statistics, PostgreSQL would otherwise keep a plan that scans another.
_EARLIER = Prepared(
    select(allocations).filter_by(trial=bindparam("trial"), participant_key=bindparam("key")).order_by("domain", "line")
)


def allocate(service: Service, *, actor: Actor, trial: str, **request: Any) -> tuple[dict[str, Any], bool]:
    """`randomize`, in a transaction of its own."""
    with changing(service, trial, actor) as history:
        return randomize(history, **request)


def randomize(
    history: History,
    *,
    participant: str,
    factors: Mapping[str, object],
    domains: Sequence[str] | None = None,
    line: int | None = None,
    eligible: bool | None = None,
    consent: bool | None = None,
    no_envelope: bool | None = None,
    identity: Mapping[str, str] | None = None,
    not_a_duplicate: str | None = None,
) -> tuple[dict[str, Any], bool]:
    """The first allocation as the site may see it, with all of them as `assignments`, and whether any is new.

    A repeat is answered even after closing. A request that names no domains adds none to an earlier one.
    """
    current = in_force(history.service, history.connection, history.trial)
    site = current.sites[history.actor.site or ""]
    design = current.design_at(site["design_version"])
    (line, factors), wanted = regimens.line_of(design, factors, line), regimens.domains_of(design, domains)
    before = allocations_of(history, participant)
    participant = before[0]["participant"] if before else participant
    request = {"participant": participant, "line": line, "site": site["id"], "design_version": site["design_version"]}
    request |= {"confirmed": confirmed(history.trial, eligible, consent), "randomized_at": history.now}
    request["identity"] = identity_hash(history, identity)
    own = regimens.of_line(current, request, factors, before)
    if own and not domains:
        return _for_site(current, [row for row in own if row["randomized_at"] == own[0]["randomized_at"]]), False
    held = [row for row in own if row["domain"] in wanted]
    missing = [domain for domain in wanted if all(row["domain"] != domain for row in held)]
    if not missing:
        return _for_site(current, held), False
    request["factors"] = regimens.stated_factors(design, factors, line, before)
    missing = regimens.at_site(site, missing, named=bool(domains))
    if domains:
        regimens.require_with_parents(current.design, missing)
    try:
        _require_open(history, current, request, before)
    except ConflictError:
        if held:
            return _for_site(current, held), False
        raise
    if site["id"] in current.with_envelopes:  # Only the site knows of one that is opened and not yet entered.
        require_true(history.trial, no_envelope=no_envelope)
    if not (not_a_duplicate or before):
        warn_of_duplicate(history, request)
    new: list[Record] = []
    for domain in missing:
        needed = regimens.parents(current.design, domain)
        if needed and needed.isdisjoint(row["domain"] for row in new):
            continue
        if row := _draw(history, current, request | {"domain": domain}, [*before, *new], not_a_duplicate):
            new.append(row)
    if not held + new:
        raise ConflictError(WAIT)
    return _for_site(current, held + new), bool(new)


def allocations_of(history: History, participant: str) -> list[Record]:
    found = _EARLIER.rows(history.connection, {"trial": history.trial["id"], "key": participant_key(participant)})
    return sorted(found, key=lambda row: row["number"])


def are_of(participant: str) -> ColumnElement[bool]:
    """The condition for a participant's allocations, however the id is spelled."""
    # Every domain passes. Naming it keeps SQLite on the unique index when the query has a site too.
    return (allocations.c.participant_key == participant_key(participant)) & (allocations.c.domain > "")


def spelling(trial: str, participant: str) -> ScalarSelect[Any]:
    """A subquery for the id as the trial's other tables have it."""
    own = select(allocations.c.participant).filter_by(trial=trial).where(are_of(participant))
    return own.limit(1).correlate(None).scalar_subquery()


def add_allocation(
    history: History, current: InForce, row: dict[str, Any], before: Sequence[Record] = ()
) -> dict[str, Any]:
    """Give it the next number and count it, as part of the entry in hand. `before` are the participant's others."""
    trial, site = history.trial, row["site"]
    keys = current.count_keys(row, regimens.arms_of(before))
    by_arm = trial["by_arm"] | {key: trial["by_arm"].get(key, 0) + 1 for key in keys}
    participants = trial["participants"] + all(each["line"] != row["line"] for each in before)
    history.keep(allocations=trial["allocations"] + 1, participants=participants, by_arm=by_arm)
    if current.sites[site]["max_participants"] and not before:
        store_tallies(history, {size_key(site): [_site_size(history, site) + 1]})
    if current.with_envelopes and not set(keys).isdisjoint(current.full_arms(by_arm)):
        envelopes.warn_if_outdated(history, current)
    place = {"number": trial["allocations"], "release": current.release}
    return history.add(allocations, row | place | {"participant_key": participant_key(row["participant"])})


def _site_size(history: History, site: str) -> int:
    return tally_reader(history.connection, history.trial["id"])([size_key(site)])[size_key(site)][0]


def _require_open(history: History, current: InForce, request: Record, before: Sequence[Record]) -> None:
    site, counted = current.sites[request["site"]], any(row["line"] == request["line"] for row in before)
    if before:
        regimens.require_in_follow_up(history, current.design, before[0])
    if not current.has_room(history.trial["participants"] - counted, history.trial["by_arm"]):
        raise ConflictError("The trial is closed to new participants.")
    if site["status"] != "open":
        raise ConflictError("This site is closed to new participants.")
    if None in current.paused("safety", site["id"], history.trial["counter"] + 1, history.now):
        raise ConflictError("Randomization is paused. Ask the trial's coordinator.")
    if site["max_participants"] and not before and _site_size(history, site["id"]) >= site["max_participants"]:
        raise ConflictError(f"This site has reached its limit of {site['max_participants']} participants.")
    if reason := cohorts.reason_to_wait(history.connection, history.trial, current, history.now):
        raise ConflictError(reason)


def _draw(
    history: History, current: InForce, request: dict[str, Any], before: Sequence[Record], remark: str | None
) -> Record | None:
    """In one domain. If that has nothing to offer, None, or a blank allocation if it is nested."""
    service, trial, design = history.service, history.trial, current.design
    request = request | {"entry": trial["counter"] + 1}
    blind = design.blinding == "double"
    next_kits = stock.next_kits(history, design, current.sites[request["site"]]) if blind else {}
    no_kit = [arm for arm, shelf in next_kits.items() if not shelf]
    offered = current.offered(request, trial["by_arm"], no_kit, regimens.given_to(history, design, before))
    if offered is None and request["domain"] not in design.nested:
        return None
    history.begin("participant.randomized", **({"not_a_duplicate": remark} if remark else {}))
    if offered is None:
        return add_allocation(history, current, {**request, **regimens.BLANK, "origin": "drawn"}, before)
    number, secret = trial["allocations"] + 1, secret_of(service, trial)
    draws = {purpose: service.sources.draw(secret, number, request["domain"], purpose) for purpose in PURPOSES}
    assigned = current.assign(offered, list(draws.values()), tally_reader(history.connection, trial["id"]))
    store_tallies(history, assigned.tallies)
    shelf = next_kits.get(assigned.arm)
    row = request | {"origin": "drawn", "probabilities": assigned.probabilities, "draws": draws, "no_kit": no_kit}
    row |= {"arm": assigned.arm, "kit": shelf[0]["code"] if shelf else None}
    row = add_allocation(history, current, row, before)
    if shelf:
        stock.dispense(history, shelf[0], request["participant"])
        stock.warn_if_low(history, design, request["site"], shelf)
    return row


def _for_site(current: InForce, rows: Sequence[Record]) -> dict[str, Any]:
    columns = _OPEN_COLUMNS if current.design.blinding == "open" else BLINDED_COLUMNS
    shown = [{name: row[name] for name in columns} for row in rows if row["arm"]]
    if not shown:
        raise ConflictError(f"Participant {rows[0]['participant']} did not enter the domain {rows[0]['domain']}.")
    local_time = rows[0]["randomized_at"].astimezone(ZoneInfo(current.sites[rows[0]["site"]]["time_zone"]))
    several = len(current.design_at(rows[0]["design_version"]).domains) > 1
    return shown[0] | {"local_time": local_time, "assignments": shown, "several": several}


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
    return (
        own.add_columns(allocations.c.arm).where(allocations.c.arm.is_not(None)) if design.blinding == "open" else own
    )
