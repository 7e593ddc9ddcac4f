"""Allocations made elsewhere, on paper during an outage or before the trial moved here, entered afterwards.

They happened, so neither a pause nor the trial's closing refuses them.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import Any, Literal

from pydantic import Field, StrictBool
from sqlalchemy import select

from app.conduct import envelopes, regimens, stock, tables
from app.conduct.alerts import add_alert
from app.conduct.allocations import add_allocation, allocations_of
from app.conduct.confirmations import confirmed
from app.conduct.errors import ConflictError, ForbiddenError
from app.conduct.events import add_event
from app.conduct.history import History, Record, changing
from app.conduct.identities import alike, identity_hash
from app.conduct.in_force import InForce, eligible_arms, in_force, state_of
from app.conduct.inputs import Id, Identity, Name, Number, Reasoned, Time
from app.conduct.kits import find_kits
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.sites import find_site
from app.conduct.standing import Kind, standing_of
from app.conduct.tallies import store_tallies, tally_reader
from app.design import Design
from app.design.checks import known
from app.engine import single
from app.errors import InputError, Problem
from app.stats.part import listed


class Entry(Reasoned):
    """Names exactly one of `envelope`, `kit` and `arm`, which gives the domain. Enter the earliest first."""

    participant: Name
    site: Id
    factors: dict[str, Any] = Field({})
    line: Number | None = None
    randomized_at: Time
    origin: Literal["paper", "migrated"] = "paper"
    envelope: Number | None = None
    kit: Id | None = None
    arm: Name | None = Field(None, description="For an unblinded role only.")
    nested: list[Name] = Field([], max_length=100, description="With `arm`: the arms in the domains nested in its own.")
    offered: list[Name] | None = Field(
        None, description="For an unblinded role: the arms that could have been drawn, if not those open at the time."
    )
    eligible: StrictBool | None = None
    consent: StrictBool | None = None
    identity: Identity | None = None
    randomized_twice: StrictBool | None = Field(
        None, description="With `envelope`: the id is right, though the service has randomized them too."
    )


def enter(service: Service, *, actor: Actor, trial: str, entry: Entry) -> tuple[Record, bool]:
    """The allocation's whole row, and whether it is new."""
    if sum(each is not None for each in (entry.envelope, entry.kit, entry.arm)) != 1:
        raise InputError(Problem("give exactly one of `envelope`, `kit` and `arm`", "envelope"))
    if (entry.arm or entry.nested or entry.offered) and not actor.unblinded:
        raise ForbiddenError("Only an unblinded role can name an arm. Name the envelope or the kit.")
    with changing(service, trial, actor) as history:
        site, current = find_site(history, entry.site), in_force(service, history.connection, history.trial)
        design = current.design_at(site["design_version"])
        line, factors = regimens.line_of(design, entry.factors, entry.line)
        if before := allocations_of(history, entry.participant):
            entry = entry.model_copy(update={"participant": before[0]["participant"]})
        row: dict[str, Any] = {"participant": entry.participant, "line": line, "site": entry.site}
        row["confirmed"] = confirmed(history.trial, entry.eligible, entry.consent)
        row["identity"] = identity_hash(history, entry.identity)
        envelope = _envelope(history, entry)
        code = envelope["kit"] if envelope else entry.kit
        kit = find_kits(history, [code], "kit")[0] if code else None
        arm = (envelope or kit or {"arm": entry.arm})["arm"]
        for field, named in (("arm", [arm]), ("nested", entry.nested), ("offered", entry.offered or [])):
            if problems := list(known("arm", named, current.design.layout.arms, field)):
                raise InputError(*problems)
        layout = current.design.layout
        row["domain"] = layout.domains[layout.domain_of[layout.arms.index(arm)]]
        if row["domain"] in current.design.nested:
            cause = "its domain is nested, so name it in `nested` of the entry for the arm that leads to it"
            raise InputError(Problem(cause, "arm"))
        own = regimens.of_line(current, row, factors, before)
        if earlier := next((each for each in own if each["domain"] == row["domain"]), None):
            if envelope and earlier["origin"] == "drawn":
                return _beside(history, entry, earlier, envelope, kit)
            # The arms are compared last, so that trying envelopes cannot tell a blinded caller what they hold.
            same = (earlier["randomized_at"], earlier["kit"]) == (entry.randomized_at, code)
            same &= not envelope or envelope["participant"] == entry.participant
            if not same or not {arm, *entry.nested} <= set(regimens.arms_of(own)):
                raise ConflictError(f"Participant {entry.participant} has been randomized already, in another way.")
            return earlier, False
        _check(history, entry, envelope, kit)
        if before and entry.randomized_at < before[0]["randomized_at"]:
            raise InputError(Problem("it lies before this participant's first allocation", "randomized_at"))
        nested = _nested(design, row["domain"], entry.nested, arm, own)
        row["design_version"] = site["design_version"]
        row["factors"] = regimens.stated_factors(design, factors, line, before)
        row["randomized_at"] = entry.randomized_at
        row |= {"origin": entry.origin, "draws": {}, "no_kit": [], "arm": arm, "kit": code}
        given = regimens.given_to(history, current.design, before)
        row["probabilities"] = (
            envelope["probabilities"] if envelope else _by_ratio(history, current, row, given, entry.offered)
        )
        store_tallies(history, current.tallies_after(row, arm, tally_reader(history.connection, trial), given))
        history.begin("participant.entered", reason=entry.reason)
        history.keep(backdated_at=history.now)
        _give_out(history, entry.participant, envelope, kit)
        if not before and (other := alike(history, row["identity"])):
            add_alert(history, "duplicate", f"{entry.participant} has the same `identity` as {other['participant']}.")
        first = add_allocation(history, current, row, before)
        for domain, further in nested.items():
            row = {**row, **regimens.BLANK, "domain": domain, "arm": further}
            if further:
                row["probabilities"] = _by_ratio(history, current, row, given, entry.offered)
                given = (*regimens.arms_of(before), arm, *entry.nested)
                store_tallies(
                    history, current.tallies_after(row, further, tally_reader(history.connection, trial), given)
                )
            history.begin("participant.entered", reason=entry.reason)
            add_allocation(history, current, row, [*before, first])
        return first, True


def _beside(history: History, entry: Entry, drawn: Record, envelope: Record, kit: Record | None) -> tuple[Record, bool]:
    """An envelope for somebody whom the service randomized too. Nothing here depends on whether the arms agree."""
    answer = {**drawn, "randomized_twice": True}
    opened = {(event["details"].get("envelope"), event["happened_at"]) for event in standing_of(history, drawn)}
    if (entry.envelope, entry.randomized_at) in opened:
        return answer, False
    _check(history, entry, envelope, kit)
    if not entry.randomized_twice:
        cause = "has been randomized here already. Check the id, and confirm this only if they had the envelope too"
        raise InputError(Problem(f"participant {entry.participant} {cause}", "randomized_twice"))
    came_first = entry.randomized_at < drawn["randomized_at"].replace(second=0, microsecond=0)  # Paper has minutes.
    details = {"envelope": entry.envelope, "kit": envelope["kit"], "came_first": came_first}
    # Blinded roles read an event's reason, and an entry's may have been written by somebody unblinded.
    reason = f"Envelope {entry.envelope} was opened {'before' if came_first else 'after'} allocation {drawn['number']}."
    add_event(history, drawn, Kind.ENVELOPE_OPENED, reason, details, entry.randomized_at, remark=entry.reason)
    _give_out(history, entry.participant, envelope, kit)
    effect = "Their outcomes are excluded" if came_first else "The allocation stands"
    add_alert(history, "duplicate", f"Participant {entry.participant} was randomized twice. {reason} {effect}.")
    return answer, True


def _give_out(history: History, participant: str, envelope: Record | None, kit: Record | None) -> None:
    if envelope:
        envelopes.use(history, envelope, participant)
    if kit:
        stock.dispense(history, kit, participant)


def _nested(
    design: Design, domain: str, named: Sequence[str], arm: str, own: Sequence[Record]
) -> dict[str, str | None]:
    """By each nested domain that the entry settles, the participant's arm, or None if they stayed out of it."""
    found: dict[str, str | None] = {}
    for name in design.domains:
        if not regimens.parents(design, name).isdisjoint([domain, *found]) and all(
            row["domain"] != name for row in own
        ):
            found[name] = next((each.id for each in design.arms if each.domain == name and each.id in named), None)
    if stray := [each for each in named if each not in found.values()]:
        raise InputError(Problem(f"{stray[0]} is not the one arm of a domain that this entry leads into", "nested"))
    for name, further in found.items():
        if further and {*regimens.arms_of(own), arm, *named}.isdisjoint(design.nested[name]):
            raise InputError(Problem(f"only those on {listed(design.nested[name], 'or')} get {further}", "nested"))
    return found


def _envelope(history: History, entry: Entry) -> Record | None:
    if entry.envelope is None:
        return None
    query = select(tables.envelopes).filter_by(trial=history.trial["id"], site=entry.site, number=entry.envelope)
    if found := history.connection.execute(query).mappings().first():
        return found
    raise InputError(Problem(f"the site has no envelope {entry.envelope}", "envelope"))


def _check(history: History, entry: Entry, envelope: Record | None, kit: Record | None) -> None:
    start = history.trial["activated_at" if entry.origin == "paper" else "began_at"]
    if not start <= entry.randomized_at <= history.now:
        since = "activation" if entry.origin == "paper" else "`began_at`, given at activation"
        raise InputError(Problem(f"it must lie between {start.isoformat()} ({since}) and now", "randomized_at"))
    if envelope and envelope["status"] == envelopes.USED:  # One that was recalled may have been opened before that.
        raise ConflictError(f"Envelope {entry.envelope} is used.")
    unused = (stock.SEALED, stock.LISTED, stock.IN_STOCK) if envelope else (stock.IN_STOCK,)
    if kit and (kit["site"] != entry.site or kit["status"] not in unused):
        raise ConflictError(f"The kit {kit['code']} is not in this site's stock.")


def _by_ratio(
    history: History, current: InForce, row: Record, given: Sequence[str], offered: Sequence[str] | None
) -> dict[str, float]:
    """The true probabilities are unknown. Analyses use only which arms they cover."""
    in_domain = current.design.layout.in_domain[current.design.domains.index(row["domain"])]
    arms = list(compress(current.design.arms, in_domain))
    if offered is None or (offered and all(arm.id not in offered for arm in arms)):
        factors = current.versions[-1].factors(row["factors"], given)
        eligible = eligible_arms(current.design_at(row["design_version"]), factors) - current.spent(given)
        offered = list(eligible & _open_at(history, current, row["randomized_at"], factors))
    ratios = {arm.id: arm.ratio for arm in arms if arm.id in (*offered, row["arm"])}
    return {arm: ratio / sum(ratios.values()) for arm, ratio in ratios.items()}


def _open_at(history: History, current: InForce, moment: datetime, factors: Mapping[str, Any]) -> set[str]:
    releases = tables.releases
    query = select(releases.c.number, releases.c.design_version).filter_by(trial=history.trial["id"])
    query = query.where((releases.c.at <= moment) | (releases.c.number == 0)).order_by(releases.c.number.desc())
    number, version = history.connection.execute(query.limit(1)).one()
    design, state = current.design_at(version), state_of(history.connection, history.trial["id"], number)
    try:
        then = design.checked_factors({name: factors[name] for name in design.factors})
    except InputError:  # A level that came later.
        return set(design.layout.arms)
    table, arms = single.offer(design, state), design.layout.arms
    return {
        arm
        for domain in range(len(design.domains))
        for arm in single.place(design, table, then, 0, domain, arms).offered
    }
