"""Randomizing a participant. It reads the released table, and needs neither a posterior nor the broker."""

import hmac
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import orjson
from sqlalchemy import Select, bindparam, select

from app.conduct import cohorts, stock
from app.conduct.errors import ConflictError, LikelyDuplicateError
from app.conduct.history import History, Record, changing, read_trial
from app.conduct.in_force import InForce, design_of, in_force, secret_of, store_tallies, tally_reader
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.sites import size_key
from app.conduct.tables import allocations
from app.engine.assignment import PURPOSES
from app.errors import InputError, Problem
from app.infra.prepared import Prepared
from app.stats.data import MAIN

DOMAIN, LINE = MAIN
BLINDED_COLUMNS = (
    *("number", "participant", "domain", "line", "site", "factors", "randomized_at", "design_version"),
    *("origin", "confirmed", "kit"),
)
WAIT = "This participant cannot be randomized at present. Ask the trial's coordinator."

_OF_TRIAL = select(allocations).filter_by(trial=bindparam("trial"))
_EARLIER = Prepared(_OF_TRIAL.filter_by(participant=bindparam("participant")))
_ALIKE = Prepared(_OF_TRIAL.filter_by(identity=bindparam("identity")).limit(1))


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
    identity: Mapping[str, str] | None = None,
    not_a_duplicate: str | None = None,
) -> tuple[dict[str, Any], bool]:
    """The allocation as the site may see it, and whether it is new. A repeat is answered even after closing."""
    if unknown := [domain for domain in domains or () if domain != DOMAIN]:
        raise InputError(Problem(f"the design has no domain {unknown[0]!r}", "domains"))
    if line not in (None, LINE):
        raise InputError(Problem(f"the design has only line {LINE}", "line"))
    current = in_force(history.service, history.connection, history.trial)
    request: dict[str, Any] = {"participant": participant, "domain": DOMAIN, "line": LINE, "site": history.actor.site}
    request["confirmed"] = confirmed(history.trial, eligible, consent)
    if earlier := repeated(history, current, request, factors):
        return _for_site(current, earlier), False
    version = current.sites[request["site"]]["design_version"]
    request |= {"design_version": version, "factors": current.design_at(version).checked_factors(factors)}
    request |= {"entry": history.trial["counter"] + 1, "randomized_at": history.now}
    request["identity"] = identity_hash(history, identity)
    _require_open(history, current, request)
    if request["identity"] and not not_a_duplicate:
        _warn_of_duplicate(history, request)
    return _for_site(current, _draw(history, current, request, not_a_duplicate)), True


def confirmed(trial: Record, eligible: bool | None, consent: bool | None) -> bool:
    """Whether both were confirmed. Only a test trial may leave them out."""
    answers = {"eligible": (eligible, "is eligible"), "consent": (consent, "has given consent")}
    problems = [
        Problem(f"confirm with true that the participant {fact}", field)
        for field, (answer, fact) in answers.items()
        if answer is False or (answer is None and trial["mode"] == "live")
    ]
    if problems:
        raise InputError(*problems)
    return bool(eligible and consent)


def allocations_of(history: History, participant: str) -> list[Record]:
    found = _EARLIER.rows(history.connection, {"trial": history.trial["id"], "participant": participant})
    return sorted(found, key=lambda row: row["number"])


def repeated(history: History, current: InForce, request: Record, factors: Mapping[str, object]) -> Record | None:
    """The allocation that the request repeats, judged by the version of the design that it was made under."""
    who = f"Participant {request['participant']} has been randomized already"
    for earlier in allocations_of(history, request["participant"]):
        if earlier["site"] != request["site"]:
            raise ConflictError(f"{who}, at another site.")
        if (earlier["domain"], earlier["line"]) == (request["domain"], request["line"]):
            design = current.design_at(earlier["design_version"])
            added = current.design.factors.keys() - design.factors.keys()
            given = design.checked_factors({name: value for name, value in factors.items() if name not in added})
            if differing := [name for name, value in given.items() if earlier["factors"][name] != value]:
                raise ConflictError(f"{who}, with another value of {', '.join(differing)}.")
            return earlier
    return None


def identity_hash(history: History, identity: Mapping[str, str] | None) -> str | None:
    """The details are not stored. Case, accents, spaces and punctuation do not count, and the key is never exported."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))

    if not identity:
        return None
    details = sorted((plain(name), plain(value)) for name, value in identity.items())
    key = history.service.key.derive(f"identity:{history.trial['id']}")
    return hmac.digest(key, orjson.dumps(details), "sha256")[:16].hex()


def add_allocation(history: History, current: InForce, row: dict[str, Any]) -> dict[str, Any]:
    """Give it the next number and count it, as part of the entry in hand."""
    trial, site = history.trial, row["site"]
    by_arm = trial["by_arm"] | {row["arm"]: trial["by_arm"].get(row["arm"], 0) + 1}
    history.keep(allocations=trial["allocations"] + 1, participants=trial["participants"] + 1, by_arm=by_arm)
    if current.sites[site]["max_participants"]:
        store_tallies(history, {size_key(site): [_site_size(history, site) + 1]})
    return history.add(allocations, row | {"number": trial["allocations"], "release": current.release})


def _site_size(history: History, site: str) -> int:
    return tally_reader(history.connection, history.trial["id"])([size_key(site)])[size_key(site)][0]


def _require_open(history: History, current: InForce, request: Record) -> None:
    site = current.sites[request["site"]]
    if not current.has_room(history.trial["participants"], history.trial["by_arm"]):
        raise ConflictError("The trial is closed to new participants.")
    if site["status"] != "open":
        raise ConflictError("This site is closed to new participants.")
    if None in current.paused("safety", site["id"], request["entry"], history.now):
        raise ConflictError("Randomization is paused. Ask the trial's coordinator.")
    if site["max_participants"] and _site_size(history, site["id"]) >= site["max_participants"]:
        raise ConflictError(f"This site has reached its limit of {site['max_participants']} participants.")

    if reason := cohorts.reason_to_wait(history.connection, history.trial, current, history.now):
        raise ConflictError(reason)


def _warn_of_duplicate(history: History, request: Record) -> None:
    keys = {"trial": history.trial["id"], "identity": request["identity"]}
    for alike in _ALIKE.rows(history.connection, keys):
        where = f"here, as {alike['participant']}" if alike["site"] == request["site"] else "at another site"
        raise LikelyDuplicateError(
            f"Somebody with the same details has been randomized {where}. "
            "If this is another person, send the request again and say in `not_a_duplicate` how you know."
        )


def _draw(history: History, current: InForce, request: dict[str, Any], remark: str | None) -> dict[str, Any]:
    service, trial, design = history.service, history.trial, current.design
    blind = design.blinding == "double"
    next_kits = stock.next_kits(history, design, current.sites[request["site"]]) if blind else {}
    no_kit = [arm for arm, shelf in next_kits.items() if not shelf]
    offered = current.offered(request, trial["by_arm"], no_kit)
    if offered is None:
        raise ConflictError(WAIT)
    number, secret = trial["allocations"] + 1, secret_of(service, trial)
    draws = {purpose: service.sources.draw(secret, number, request["domain"], purpose) for purpose in PURPOSES}
    assigned = current.assign(offered, list(draws.values()), tally_reader(history.connection, trial["id"]))
    store_tallies(history, assigned.tallies)
    history.begin("participant.randomized", **({"not_a_duplicate": remark} if remark else {}))
    shelf = next_kits.get(assigned.arm)
    row = {"origin": "drawn", "probabilities": assigned.probabilities, "draws": draws, "no_kit": no_kit}
    row = add_allocation(
        history, current, request | row | {"arm": assigned.arm, "kit": shelf[0]["code"] if shelf else None}
    )
    if shelf:
        stock.dispense(history, shelf[0], request["participant"])
        stock.warn_if_low(history, design, request["site"], shelf)
    return row


def _for_site(current: InForce, row: Record) -> dict[str, Any]:
    shown = {name: row[name] for name in BLINDED_COLUMNS}
    shown["local_time"] = row["randomized_at"].astimezone(ZoneInfo(current.sites[row["site"]]["time_zone"]))
    if current.design.blinding == "open":
        shown["arm"] = row["arm"]
        del shown["kit"]
    return shown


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
