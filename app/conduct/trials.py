"""Setting a trial up and opening it."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import compress
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from app.conduct.chain import GENESIS
from app.conduct.errors import ConflictError
from app.conduct.history import History, changing, read_trial, trial_time
from app.conduct.in_force import add_release, design_of, in_force, require_active, sites_of
from app.conduct.kits import require_list
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.signatures import Meaning, sign
from app.conduct.tables import designs, trials
from app.design import Design, parse_design
from app.engine.state import State
from app.errors import InputError, Problem, inside

MAX_CLOCK_DAYS = 36_500


def checked_design(document: Mapping[str, Any]) -> Design:
    with inside("design"):
        return parse_design(document)


def create_trial(service: Service, *, actor: Actor, trial: str, mode: str, document: Mapping[str, Any]) -> None:
    design = checked_design(document)
    recorded = {"id": trial, "mode": mode, "design_version": 1, "clock_days": 0}
    recorded |= dict.fromkeys(["release", "activated_at", "began_at", "locked_at", "unblinded_at", "secret_hash"])
    row = recorded | dict.fromkeys(["counter", "allocations", "participants", "outcomes", "checked_counter"], 0)
    row |= {"by_arm": {}, "conditions": 0, "entry": 1, "head": GENESIS, "changed_at": service.sources.now()}
    with service.database.write() as connection:
        try:
            connection.execute(trials.insert(), row)
        except IntegrityError:
            raise ConflictError(f"There is a trial {trial!r} already.") from None
        history = History(service, connection, row, actor)
        history.begin("trial.created", added={"trials": recorded})
        first = {"version": 1, "document": design.document, "hash": design.hash, "at": history.now}
        history.add(designs, first | {"reason": None, "closed": [], "earlier_factors": {}})
        history.write()


def activate(service: Service, *, actor: Actor, trial: str, began_at: datetime | None = None) -> None:
    """`began_at` is for a trial that moves here: the design's days count from it."""
    with changing(service, trial, actor) as history:
        if began_at and began_at > history.now:
            raise InputError(Problem("it is in the future", "began_at"))
        if history.trial["activated_at"]:
            raise ConflictError("The trial has been activated already.")
        design = design_of(history.connection, trial, history.trial["design_version"])
        require_list(history.connection, trial, design)
        secret = secrets.token_bytes(32)
        history.begin("trial.activated")
        signed = select(designs).filter_by(trial=trial, version=history.trial["design_version"])
        sign(history, Meaning.ACTIVATION, designs, history.connection.execute(signed).mappings().one())
        times = {"activated_at": history.now, "began_at": began_at or history.now}
        history.change(trials, history.trial, **times, secret_hash=sha256(secret).hexdigest())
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


def summary(service: Service, trial: str, site: str | None = None) -> dict[str, Any]:
    """What every role may know. It shows no decision under review, and no arm's state until that is announced.

    A site is told of the version of the design that it runs under.
    """
    with service.database.snapshot() as connection:
        row = read_trial(connection, trial)
        version = (sites_of(connection, trial)[site] if site else row)["design_version"]
        design, now, status = design_of(connection, trial, version), trial_time(service, row), "draft"
        announced: list[str] = []
        if row["activated_at"]:
            current = in_force(service, connection, row)
            status = "paused" if None in current.paused("safety", site, row["counter"] + 1, now) else "open"
            status = status if current.has_room(row["participants"], row["by_arm"]) else "closed"
            announced = list(compress(current.design.layout.arms, current.state.announced[0] & current.design.platform))
    status = "unblinded" if row["unblinded_at"] else "locked" if row["locked_at"] else status
    return {name: row[name] for name in ("id", "mode", "activated_at", "participants")} | {
        "status": status,
        "now": now,
        "design_version": version,
        "title": design.title,
        "blinding": design.blinding,
        "design_hash": design.hash,
        "factors": {name: factor.model_dump() for name, factor in design.factors.items()},
        "endpoints": {name: endpoint.type for name, endpoint in design.endpoints.items()},
        "domains": design.domains,
        "lines": design.lines and design.lines.model_dump(),
        "announced": announced,
    }
