"""New versions of the design. What one takes away ends everywhere at once; what it adds waits for each site."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from app.conduct.analyses import open_looks
from app.conduct.envelopes import warn_if_outdated
from app.conduct.errors import ConflictError
from app.conduct.grants import suspend_unapproved
from app.conduct.history import changing
from app.conduct.in_force import Version, add_release, conditions_changed, in_force, sites_of, version_of
from app.conduct.regimens import counts_of
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import Meaning, sign
from app.conduct.tables import allocations, designs, kits, sites, trials
from app.conduct.trials import checked_design
from app.design import Design
from app.engine.amendments import carry_over, problems
from app.errors import InputError, Problem


def amend(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    document: Mapping[str, Any],
    reason: str,
    close: Sequence[str] = (),
    earlier_factors: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Before activation, it replaces the old version at every site, and until kits are listed anything can change."""
    design = checked_design(document)
    with changing(service, trial, actor) as history:
        old = version_of(history.connection, trial, history.trial["design_version"])
        current = in_force(service, history.connection, history.trial) if history.trial["activated_at"] else None
        has_kits = history.connection.scalar(select(kits.c.code).filter_by(trial=trial).limit(1))
        if (current or has_kits) and (found := list(problems(old.design, design, close))):
            raise InputError(*found)
        if close and not current:
            raise ConflictError("The trial has not been activated, so no arm is open.")
        if design.hash == old.design.hash and not close:
            raise ConflictError(f"This is version {history.trial['design_version']} of the design, unchanged.")
        if current and not current.state.running[0]:
            raise ConflictError("The trial has ended.")
        if looks := open_looks(history.connection, trial):
            raise ConflictError(f"Analysis {looks[0]['id']} must be released or rejected first.")
        version = history.trial["design_version"] + 1
        row = {"version": version, "document": design.document, "hash": design.hash, "at": history.now}
        row |= {"reason": reason, "closed": sorted(set(close))}
        row["earlier_factors"] = _earlier_factors(old, design, earlier_factors or {}) if current else {}
        history.begin("design.amended", planned=False)
        history.change(trials, history.trial, design_version=version)
        conditions_changed(history)
        if current:
            new, state = Version(design, row["earlier_factors"]), carry_over(old.design, current.state, design, close)
            add_release(history, state, cause="amendment")
            allocated = select(*allocations.c["participant", "arm", "factors"]).filter_by(trial=trial).order_by("entry")
            history.keep(by_arm=counts_of(new, history.connection.execute(allocated).mappings()))
            warn_if_outdated(history, replace(current, versions=[*current.versions, new], state=state))
        else:
            for site in sites_of(history.connection, trial).values():
                history.change(sites, site, design_version=version)
        row = history.add(designs, row)
        sign(history, Meaning.AMENDMENT, designs, row)
        suspend_unapproved(history, design)
        return row


def _earlier_factors(old: Version, design: Design, given: Mapping[str, object]) -> dict[str, Any]:
    added = {name: factor for name, factor in design.factors.items() if name not in old.design.factors}
    if missing := added.keys() - given.keys():
        cause = "give this new factor's value for those who are randomized without it, such as a level `unknown`"
        raise InputError(Problem(cause, f"earlier_factors.{min(missing)}"))
    try:
        return {**old.earlier_factors, **design.changed(factors=added).checked_factors(given)}
    except InputError as error:
        raise InputError(*(Problem(each.cause, f"earlier_{each.field}") for each in error.problems)) from None
