"""Setting a trial up and opening it."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from hashlib import sha256
from typing import Any
from zoneinfo import available_timezones

from sqlalchemy.exc import IntegrityError

from app.conduct.chain import GENESIS
from app.conduct.errors import ConflictError
from app.conduct.history import History, changing, read_trial, trial_time
from app.conduct.in_force import add_release, design_of, in_force, require_active, site_numbers, tally_reader
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables import designs, sites, trials
from app.design import parse_design
from app.engine.state import State
from app.errors import InputError, Problem

MAX_CLOCK_DAYS = 36_500

_time_zones = cache(available_timezones)


def create_trial(service: Service, *, actor: Actor, trial: str, mode: str, document: Mapping[str, Any]) -> None:
    try:
        design = parse_design(document)
    except InputError as error:
        inside = (Problem(each.cause, f"design.{each.field}".rstrip(".")) for each in error.problems)
        raise InputError(*inside) from None
    recorded = {"id": trial, "mode": mode, "design_version": 1, "clock_days": 0}
    recorded |= dict.fromkeys(["release", "activated_at", "secret_hash"])
    row = recorded | dict.fromkeys(["counter", "allocations", "participants", "outcomes", "checked_counter"], 0)
    row |= {"entry": 1, "head": GENESIS, "changed_at": service.sources.now()}
    with service.database.write() as connection:
        try:
            connection.execute(trials.insert(), row)
        except IntegrityError:
            raise ConflictError(f"There is a trial {trial!r} already.") from None
        history = History(service, connection, row, actor)
        history.begin("trial.created", added={"trials": recorded})
        history.add(designs, {"version": 1, "document": design.document, "hash": design.hash})
        history.write()


def add_site(service: Service, *, actor: Actor, trial: str, site: str, time_zone: str) -> dict[str, Any]:
    if time_zone not in _time_zones():
        raise InputError(Problem(f"{time_zone!r} is not a time zone's name, such as Europe/London", "time_zone"))
    with changing(service, trial, actor) as history:
        known = site_numbers(history.connection, trial)
        if site in known:
            raise ConflictError(f"The trial has a site {site!r} already.")
        history.begin("site.added")
        return history.add(sites, {"id": site, "number": len(known), "time_zone": time_zone})


def activate(service: Service, *, actor: Actor, trial: str) -> None:
    with changing(service, trial, actor) as history:
        if history.trial["activated_at"]:
            raise ConflictError("The trial has been activated already.")
        design = design_of(history.connection, trial, history.trial["design_version"])
        if design.blinding == "double":
            raise ConflictError("A double-blind trial cannot be activated without a kit list.")
        secret = secrets.token_bytes(32)
        history.begin("trial.activated")
        history.change(trials, history.trial, activated_at=history.now, secret_hash=sha256(secret).hexdigest())
        history.keep(secret=service.key.encrypt(secret).decode())
        add_release(history, State.initial(design), cause="activation")


def advance_clock(service: Service, *, actor: Actor, trial: str, days: float) -> datetime:
    with changing(service, trial, actor) as history:
        if history.trial["mode"] != "test":
            raise ConflictError("Only a test trial's clock can be moved.")
        require_active(history.trial)
        if history.trial["clock_days"] + days > MAX_CLOCK_DAYS:
            raise InputError(Problem(f"a clock can be at most {MAX_CLOCK_DAYS} days ahead", "advance_days"))
        history.begin("clock.advanced")
        history.change(trials, history.trial, clock_days=history.trial["clock_days"] + days)
    service.broker.wake()
    return history.now + timedelta(days=days)


def summary(service: Service, trial: str) -> dict[str, Any]:
    """What every role may know. Nothing in it depends on an arm's state or on a decision under review."""
    with service.database.read() as connection:
        row = read_trial(connection, trial)
        if row["activated_at"] is None:
            design, status = design_of(connection, trial, row["design_version"]), "draft"
        else:
            current = in_force(service, connection, row)
            full = current.full_arms(tally_reader(connection, trial))
            design, status = current.design, "open" if current.accruing(row["participants"], full) else "closed"
    return {name: row[name] for name in ("id", "mode", "activated_at", "participants", "design_version")} | {
        "status": status,
        "now": trial_time(service, row),
        "title": design.title,
        "blinding": design.blinding,
        "design_hash": design.hash,
        "factors": {name: factor.model_dump() for name, factor in design.factors.items()},
        "endpoints": {name: endpoint.type for name, endpoint in design.endpoints.items()},
    }
